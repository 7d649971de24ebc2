"""Downloading public images from the ISIC Archive, by the protocol of its own client, isic-cli."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.limits import MAX_ARCHIVE_BYTES, MAX_FILES, MAX_IMAGE_BYTES

API = "https://api.isic-archive.com/api/v2/"
Json = dict[str, Any]


def _passing(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, httpx.TransportError)


_retried = retry(
    retry=retry_if_exception(_passing), stop=stop_after_attempt(5), wait=wait_exponential(0.1), reraise=True
)


@contextmanager
def _client() -> Iterator[httpx.Client]:
    try:
        with httpx.Client(
            base_url=os.environ.get("LESIONLAB_ISIC_API", API), timeout=20, follow_redirects=True
        ) as client:
            yield client
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise UserError("The ISIC Archive cannot be reached. This computer seems to be offline.") from None
    except httpx.HTTPStatusError as error:
        hint = "Check the query." if error.response.status_code in (400, 422) else "Try again later; it resumes."
        raise UserError(f"The ISIC Archive answered with error {error.response.status_code}. {hint}") from None
    except httpx.HTTPError:
        raise UserError("The connection to the ISIC Archive keeps breaking. Try again; the download resumes.") from None
    except (ValueError, KeyError, TypeError):
        raise UserError("The answer is not the ISIC Archive's. A proxy or a sign-in page may be in the way.") from None


@_retried
def _page(client: httpx.Client, url: str) -> Json:
    return client.get(url).raise_for_status().json()


def _results(client: httpx.Client, url: str | None) -> Iterator[Json]:
    visited = set()
    while url and url not in visited:
        visited.add(url)
        page = _page(client, url)
        yield from page["results"]
        url = page["next"]


def collections() -> dict[int, str]:
    with _client() as client:
        return {entry["id"]: entry["name"] for entry in _results(client, "collections/")}


@dataclass(frozen=True)
class Selection:
    images: list[Json]
    bytes: int
    licences: dict[str, int]


def select(query: str, collection: int | None, count: int) -> Selection:
    """List the first `count` images that match, with their size and licences."""
    search = httpx.QueryParams(query=query, collections=collection or "")
    with _client() as client:
        found = islice(_results(client, f"images/search/?{search}"), min(count, MAX_FILES))
        images = list({image["isic_id"]: image for image in found}.values())
        size = sum(image["files"]["full"]["size"] for image in images)
        selection = Selection(images, size, Counter(image["copyright_license"] for image in images))
    if not images:
        raise UserError("No public image matches that search.")
    if size > MAX_ARCHIVE_BYTES:
        raise UserError(f"That is more than the limit of {MAX_ARCHIVE_BYTES >> 30} GB. Ask for fewer images.")
    return selection


@_retried
def _fetch(client: httpx.Client, image: Json, folder: Path) -> None:
    url, size = image["files"]["full"]["url"], image["files"]["full"]["size"]
    if not re.fullmatch(r"[\w-]+", image["isic_id"]) or size > MAX_IMAGE_BYTES:
        raise ValueError(image["isic_id"])
    extension = httpx.URL(url).path.rpartition(".")[2].casefold()
    target = folder / f"{image['isic_id']}.{extension if extension in EXTENSIONS else 'jpg'}"
    if target.exists() and target.stat().st_size == size:
        return
    partial = folder / f".{target.name}"
    have = partial.stat().st_size if partial.exists() else 0
    with client.stream("GET", url, headers={"Range": f"bytes={have}-"} if 0 < have < size else {}) as response:
        mode = "ab" if response.raise_for_status().status_code == 206 else "wb"
        with partial.open(mode) as file:
            for chunk in response.iter_bytes():
                if file.write(chunk) and file.tell() > size:
                    break
    if partial.stat().st_size != size:
        raise httpx.ReadError("the transfer was cut")
    partial.replace(target)


def download(selection: Selection, folder: Path, progress: Callable[[int, int], None]) -> None:
    """Fetch the images that `folder` lacks, and write the archive's metadata.csv beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    with _client() as client, ThreadPoolExecutor(4) as pool:
        try:
            for done, _ in enumerate(pool.map(lambda image: _fetch(client, image, folder), selection.images), 1):
                progress(done, len(selection.images))
        finally:
            pool.shutdown(cancel_futures=True)
        rows = [
            {key: image[key] for key in ("isic_id", "attribution", "copyright_license")}
            | image["metadata"]["acquisition"]
            | image["metadata"]["clinical"]
            for image in selection.images
        ]
    pd.DataFrame(rows, dtype=object).to_csv(folder / "metadata.csv", index=False)
