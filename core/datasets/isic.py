"""Downloading public images from the ISIC Archive, by the protocol of its own client, isic-cli."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.limits import MAX_ARCHIVE_BYTES, MAX_FILES, MAX_IMAGE_BYTES
from lesionlab.core.runtime.jobs import Job

API = "https://api.isic-archive.com/api/v2/"
Json = dict[str, Any]

_ATTEMPTS = 5
_TIMEOUT_SECONDS = 20
_PARALLEL_DOWNLOADS = 4
_BAD_QUERY_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
_SAFE_ID = re.compile(r"[\w-]+")  # an id becomes a file name


@dataclass(frozen=True)
class Selection:
    """The archive's entries of some images, their size in all, and the number under each licence."""

    images: list[Json]
    bytes: int
    licences: dict[str, int]


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == HTTPStatus.TOO_MANY_REQUESTS or error.response.is_server_error
    return isinstance(error, httpx.TransportError)


_retried = retry(
    retry=retry_if_exception(_may_pass),
    stop=stop_after_attempt(_ATTEMPTS),
    wait=wait_exponential(multiplier=0.1),
    reraise=True,
)


@contextmanager
def _client() -> Iterator[httpx.Client]:
    """Connect to the archive. Whatever goes wrong with it inside the block is worded for the user."""
    address = os.environ.get("LESIONLAB_ISIC_API", API)
    try:
        with httpx.Client(base_url=address, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as client:
            yield client
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise UserError("The ISIC Archive cannot be reached. This computer seems to be offline.") from None
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        hint = "Check the query." if status in _BAD_QUERY_STATUSES else "Try again later; it resumes."
        raise UserError(f"The ISIC Archive answered with error {status}. {hint}") from None
    except httpx.HTTPError:
        raise UserError("The connection to the ISIC Archive keeps breaking. Try again; the download resumes.") from None
    except (ValueError, KeyError, TypeError):
        raise UserError("The answer is not the ISIC Archive's. A proxy or a sign-in page may be in the way.") from None


@_retried
def _page(client: httpx.Client, url: str) -> Json:
    return client.get(url).raise_for_status().json()


def _results(client: httpx.Client, url: str | None) -> Iterator[Json]:
    """Go through the entries of a list, page after page."""
    visited = set()
    while url and url not in visited:
        visited.add(url)
        page = _page(client, url)
        yield from page["results"]
        url = page["next"]


def collections() -> dict[int, str]:
    """Return the name of each public collection, by its id."""
    with _client() as client:
        return {entry["id"]: entry["name"] for entry in _results(client, "collections/")}


def select(
    query: str, collection: int | None, count: int, image_type: str | None = None, job: Job | None = None
) -> Selection:
    """List the first `count` images that match, with their size and licences."""
    if image_type:
        query = " AND ".join(filter(None, [query and f"({query})", f'image_type:"{image_type}"']))
    if job:
        job.text = "Searching the ISIC Archive"
    search = httpx.QueryParams(query=query, collections=collection or "")
    with _client() as client:
        found = islice(_results(client, f"images/search/?{search}"), min(count, MAX_FILES))
        by_id = {image["isic_id"]: image for image in found}  # pages can overlap
        images = list(by_id.values())
        size = sum(image["files"]["full"]["size"] for image in images)
        licences = Counter(image["copyright_license"] for image in images)
    if not images:
        raise UserError("No public image matches that search.")
    if size > MAX_ARCHIVE_BYTES:
        raise UserError(f"That is more than the limit of {MAX_ARCHIVE_BYTES >> 30} GB. Ask for fewer images.")
    return Selection(images, size, licences)


def _filename(isic_id: str, url: str) -> str:
    if not _SAFE_ID.fullmatch(isic_id):
        raise ValueError(isic_id)
    extension = httpx.URL(url).path.rpartition(".")[2].casefold()
    if extension not in EXTENSIONS:
        extension = "jpg"
    return f"{isic_id}.{extension}"


def _transfer(client: httpx.Client, url: str, size: int, partial: Path) -> None:
    """Bring a file up to its `size`, asking only for the rest if a part of it is there."""
    received = partial.stat().st_size if partial.exists() else 0
    headers = {}
    if 0 < received < size:
        headers["Range"] = f"bytes={received}-"
    with client.stream("GET", url, headers=headers) as response:
        response.raise_for_status()
        continues = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with partial.open("ab" if continues else "wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > size:
                    break
    if partial.stat().st_size != size:
        raise httpx.ReadError("the transfer was cut")


@_retried
def _fetch(client: httpx.Client, image: Json, folder: Path) -> None:
    url = image["files"]["full"]["url"]
    size = image["files"]["full"]["size"]
    if size > MAX_IMAGE_BYTES:
        raise ValueError(image["isic_id"])
    target = folder / _filename(image["isic_id"], url)
    if target.exists() and target.stat().st_size == size:
        return
    partial = folder / f".{target.name}"  # hidden, so that an import never sees half a file
    _transfer(client, url, size, partial)
    partial.replace(target)


def _metadata_row(image: Json) -> Json:
    credit = {key: image[key] for key in ("isic_id", "attribution", "copyright_license")}
    return credit | image["metadata"]["acquisition"] | image["metadata"]["clinical"]


def download(selection: Selection, folder: Path, progress: Callable[[int, int], None]) -> None:
    """Fetch the images that `folder` lacks, and write the archive's metadata.csv beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    with _client() as client, ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        try:
            fetches = [pool.submit(_fetch, client, image, folder) for image in selection.images]
            for done, fetch in enumerate(fetches, start=1):
                fetch.result()
                progress(done, len(fetches))
        finally:
            pool.shutdown(cancel_futures=True)
        rows = [_metadata_row(image) for image in selection.images]
    pd.DataFrame(rows, dtype=object).to_csv(folder / "metadata.csv", index=False)
