"""Kinds of image, such as dermoscopic and clinical: where a source states them, and keeping only one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets.listing.files import File, key_of
from lesionlab.core.datasets.naming.spelling import one_spelling, words
from lesionlab.core.datasets.reading import titles
from lesionlab.core.errors import UserError

DERMOSCOPIC = "dermoscopic"
CLINICAL = "clinical"
ALL = "all"
COLUMN = "image type"  # added to a table that has a column of images for each kind

_SPELLINGS = {
    DERMOSCOPIC: re.compile(r"\b(derm|dermo|dsc|dscope|derm(at)?os[ck]op\w*)\b"),
    CLINICAL: re.compile(r"\b(clin|clinic|clinical|smartphone|macro|macroscopic|klinisch)\b"),
}
_TITLES = {COLUMN, "img type", "photo type", "image kind", "modality", "image modality", "imaging modality"}
_VAGUE_TITLES = {"type", "kind", "view"}
_NUMBER_WORDS = {2: "two", 3: "three", 4: "four"}


class Kinds(NamedTuple):
    """Each image's kind, or an empty text, and the column that says so."""

    values: pd.Series
    column: str = ""

    @property
    def counts(self) -> dict[str, int]:
        """The number of images of each kind, if there are several kinds."""
        counts = self.values[self.values != ""].value_counts().sort_index()
        return {str(kind): int(count) for kind, count in counts.items()} if len(counts) > 1 else {}


def kind_in(text: str) -> str:
    """Return the kind that a title, a cell or a name mentions, or an empty text."""
    spelled = words(text)
    found = [kind for kind, spelling in _SPELLINGS.items() if spelling.search(spelled)]
    return found[0] if len(found) == 1 else ""


def without_kind(name: str) -> str:
    """Reduce a path to what the images of one lesion share: `clinical/7.jpg` and `7_derm.png` both give `7`."""
    spelled = words(key_of(name))
    for spelling in _SPELLINGS.values():
        spelled = spelling.sub("", spelled)
    return " ".join(spelled.split())


def _holds_kinds(name: str, column: pd.Series) -> bool:
    values = [value for value in column.unique() if value]
    if words(name) in _TITLES:
        return any(map(kind_in, values))
    if words(name) in _VAGUE_TITLES:
        return DERMOSCOPIC in map(kind_in, values)
    is_about_diagnosis = titles.word_set(name) & {"dx", "diagnosis", "confirm", "method"}  # which can be clinical too
    return not is_about_diagnosis and all(map(kind_in, values)) and len(set(map(kind_in, values))) > 1


def _kinds_in_names(images: Sequence[File]) -> list[str]:
    """Read kinds from folders and file names, if both kinds occur there."""
    all_names = " ".join(image.name for image in images).casefold()
    if "derm" not in all_names or not re.search("clin|macro", all_names):
        return [""] * len(images)
    kinds = []
    for image in images:
        from_inside_out = map(kind_in, (image.filename, *reversed(image.folders)))
        kinds.append(next(filter(None, from_inside_out), ""))
    return kinds if {DERMOSCOPIC, CLINICAL} <= set(kinds) else [""] * len(images)


def find_kinds(metadata: pd.DataFrame, images: Sequence[File]) -> Kinds:
    """Take the kinds from a column that holds them, or else from the names of files and folders."""
    for name, column in metadata.items():
        if _holds_kinds(name, column):
            return Kinds(column.map(one_spelling(column)), name)
    return Kinds(pd.Series(_kinds_in_names(images), dtype=str))


def _plainly(kind: str) -> str:
    spelled = words(kind)
    for name, spelling in _SPELLINGS.items():
        spelled = spelling.sub(name, spelled)
    return spelled.replace(" ", "")


def kinds_named(wanted: str, kinds: Kinds) -> list[str]:
    """List the kinds that a user means by any spelling: `clinical` covers `clinical: close-up`."""
    present = sorted(set(kinds.values) - {""})
    found = [kind for kind in present if _plainly(wanted) and _plainly(wanted) in _plainly(kind)]
    exact = [kind for kind in found if _plainly(kind) == _plainly(wanted)]
    if not present:
        raise UserError(f"Nothing in this source says which images are '{wanted}'. Leave the kind of image open.")
    if not found:
        raise UserError(f"There are no images of the kind '{wanted}'. The kinds are: {', '.join(present)}.")
    return exact or found


def note_on(kinds: Kinds, lesions: pd.Series, kept: list[str]) -> str:
    """Say which kinds there are, and whether all lesions have them all. An empty `kept` stands for every kind."""
    counts = kinds.counts
    listed = ", ".join(f"{kind} ({count:,})" for kind, count in counts.items())
    how_many = _NUMBER_WORDS.get(len(counts), str(len(counts)))
    kinds_per_lesion = kinds.values.groupby(lesions).nunique().drop("", errors="ignore")
    each_has_all = len(kinds_per_lesion) and (kinds_per_lesion == len(counts)).all()
    start = "Each lesion has" if each_has_all else "There are"
    if kept:
        choice = f"Kept: {', '.join(kept)}. You can choose another kind, or all (--image-type)."
    else:
        choice = "All are kept, so a study mixes them. You can keep one kind (--image-type)."
    return f"{start} {how_many} kinds of image: {listed}. {choice}"
