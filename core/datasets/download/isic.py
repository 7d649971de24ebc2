"""Searching the ISIC Archive's public images, by the protocol of its own client, isic-cli."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

import httpx
import msgspec

from lesionlab.core.datasets.download.isic_client import Client, connect
from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_ARCHIVE_BYTES, MAX_FILES
from lesionlab.core.runtime.jobs import Job

DERMOSCOPIC = "dermoscopic"
UNTYPED = "unspecified"  # stands for the type of an image that has none
ALL_TYPES = "all"
IMAGE_TYPES = (
    DERMOSCOPIC,
    "clinical: close-up",
    "clinical: overview",
    "TBP tile: close-up",
    "TBP tile: overview",
    "RCM: macroscopic",
    "RCM: tile",
    "RCM: mosaic",
    UNTYPED,
)

_MOST_IMAGES = MAX_FILES - 1  # the table is a file too
_MOST_PASSED_OVER = 1000  # images of other types to page through, before the archive is asked for one type alone

Entry = TypeVar("Entry")


class _Page(msgspec.Struct, Generic[Entry]):
    results: list[Entry]
    next: str | None


class _Collection(msgspec.Struct):
    id: int
    name: str


class _File(msgspec.Struct):
    url: str
    size: int | None = None  # an estimate: the archive measures it before it embeds the licence


class _Files(msgspec.Struct):
    full: _File


class _Metadata(msgspec.Struct):
    acquisition: dict[str, Any] = {}
    clinical: dict[str, Any] = {}


class Image(msgspec.Struct):
    """The archive's entry of an image. Its metadata holds only the fields that have a value."""

    isic_id: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]{1,100}\Z")]  # it becomes a file name
    files: _Files
    attribution: str | None = None
    copyright_license: str | None = None
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)

    @property
    def row(self) -> dict[str, Any]:
        """Its row in the archive's metadata.csv."""
        credit = {"isic_id": self.isic_id, "attribution": self.attribution, "copyright_license": self.copyright_license}
        return credit | self.metadata.acquisition | self.metadata.clinical

    @property
    def image_type(self) -> str:
        """How it was taken, as a rule one of IMAGE_TYPES."""
        return self.row.get("image_type") or UNTYPED


@dataclass(frozen=True)
class Selection:
    """Some images of the archive, and the number of other matches that were passed over for their type."""

    images: list[Image]
    passed_over: Counter[str]

    @property
    def bytes(self) -> int:
        """About how much there is to download."""
        return sum(image.files.full.size or 0 for image in self.images)

    @property
    def licences(self) -> dict[str, int]:
        """The number of images under each licence."""
        return Counter(image.copyright_license or "not stated" for image in self.images)

    @property
    def types_in_words(self) -> str:
        """Say which types of image were taken, and which were not."""
        taken = Counter(image.image_type for image in self.images)
        text = f"Image type: {_counts_in_words(taken)}."
        if self.passed_over:
            text += (
                f" Left out of the matches that were looked at: {_counts_in_words(self.passed_over)}."
                " To get those, choose another image type (--image-type)."
            )
        return text


@dataclass
class _Sifted:
    """The matches of a search that have been looked at."""

    wanted: dict[str, Image] = field(default_factory=dict)  # by id, as pages can overlap
    others: dict[str, Image] = field(default_factory=dict)
    gave_up: bool = False  # too many were of other types

    @property
    def other_types(self) -> Counter[str]:
        return Counter(image.image_type for image in self.others.values())


def _counts_in_words(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())


def _page(client: Client, url: str, shape: type[_Page[Entry]]) -> _Page[Entry]:
    answer = client.retried(lambda: client.http.get(url).raise_for_status())
    return msgspec.json.decode(answer.content, type=shape)


def _entries(client: Client, url: str | None, shape: type[_Page[Entry]]) -> Iterator[Entry]:
    """Go through the entries of a list, page after page."""
    visited = set()
    while url and url not in visited:
        visited.add(url)
        page = _page(client, url, shape)
        yield from page.results
        url = page.next


def collections(job: Job | None = None) -> dict[int, str]:
    """Return the name of each public collection, by its id."""
    with connect(job or Job()) as client:
        return {entry.id: entry.name for entry in _entries(client, "collections/", _Page[_Collection])}


def _types_named(image_type: str) -> list[str] | None:
    """List the types that a name means, such as both clinical ones for `clinical`. None stands for all."""
    name = words(image_type)
    if name == ALL_TYPES:
        return None
    if name.startswith("derm"):  # as dermoscopy and dermatoscopic do
        return [DERMOSCOPIC]
    types = [known for known in IMAGE_TYPES if f"{words(known)} ".startswith(f"{name} ")]
    if not types:
        choices = ", ".join((*IMAGE_TYPES, ALL_TYPES))
        raise UserError(f"The ISIC Archive has no image type '{image_type}'. Choose from: {choices}.")
    return types


def _narrowed(query: str, types: Collection[str]) -> str:
    """Add the types to a query, in the archive's syntax."""
    terms = ["-image_type:*" if name == UNTYPED else f'image_type:"{name}"' for name in types]
    of_types = " OR ".join(terms)
    return f"({query}) AND ({of_types})" if query else of_types


@dataclass(frozen=True)
class _Search:
    """A user's search, which can be run for any types of image."""

    client: Client
    query: str
    collection: int | None
    count: int

    def _sift(self, query: str, types: Collection[str] | None) -> _Sifted:
        parameters = httpx.QueryParams(query=query, collections=self.collection)
        sifted = _Sifted()
        for image in _entries(self.client, f"images/search/?{parameters}", _Page[Image]):
            is_wanted = types is None or image.image_type in types
            pile = sifted.wanted if is_wanted else sifted.others
            pile[image.isic_id] = image
            self.client.job.text = f"Searching the ISIC Archive: {len(sifted.wanted):,} images so far"
            sifted.gave_up = len(sifted.others) >= _MOST_PASSED_OVER
            if sifted.gave_up or len(sifted.wanted) == self.count:
                break
        return sifted

    def of_types(self, types: Collection[str] | None) -> Selection:
        """Select matches of these types. The search runs as it was typed first, to learn what that leaves out."""
        as_typed = self._sift(self.query, types)
        wanted = as_typed.wanted
        if types and as_typed.gave_up:
            wanted = self._sift(_narrowed(self.query, types), types).wanted
        return Selection(list(wanted.values()), as_typed.other_types)


def _refuse_empty(selection: Selection) -> None:
    if selection.images:
        return
    if selection.passed_over:
        found = _counts_in_words(selection.passed_over)
        raise UserError(f"No match is of that image type. The search found: {found}.")
    raise UserError("No public image matches that search. Check the collection, and the query's spelling and case.")


def select(
    query: str, collection: int | None, count: int, image_type: str | None = None, job: Job | None = None
) -> Selection:
    """List the first `count` matches of one type of image.

    Without an `image_type` they are the dermoscopic ones, or those of the commonest type if there is none.
    """
    if count < 1:
        raise UserError("Ask for at least one image.")
    types = _types_named(image_type or DERMOSCOPIC)
    with connect(job or Job()) as client:
        client.job.text = "Searching the ISIC Archive"
        search = _Search(client, query.strip(), collection, min(count, _MOST_IMAGES))
        selection = search.of_types(types)
        if not image_type and not selection.images and selection.passed_over:
            [(commonest, _)] = selection.passed_over.most_common(1)
            selection = search.of_types([commonest])
    _refuse_empty(selection)
    if selection.bytes > MAX_ARCHIVE_BYTES:
        raise UserError(f"That is more than the limit of {MAX_ARCHIVE_BYTES >> 30} GB. Ask for fewer images.")
    return selection
