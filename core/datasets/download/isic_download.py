"""Fetching a selection of the ISIC Archive into a folder. An image that fails is listed, and holds up no other."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import httpx
import msgspec
import pandas as pd

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.download.isic import Image, Selection
from lesionlab.core.datasets.download.isic_client import POLL_SECONDS, Client, connect, is_throttling, may_pass
from lesionlab.core.datasets.download.receipt import RECEIPT, Receipt
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import EXTENSIONS, BadImage, decode_reduced
from lesionlab.core.keys import digest
from lesionlab.core.limits import MAX_IMAGE_BYTES, MIN_SIDE
from lesionlab.core.runtime.jobs import Job

TABLE = "metadata.csv"

_LEVELS = ("diagnosis_1", "diagnosis_2", "diagnosis_3")
_PARALLEL_TRANSFERS = 4
_SECONDS_PER_IMAGE = 0.1
_FAILURES_OF_AN_OUTAGE = 12  # in a row


class _Failure(NamedTuple):
    """Why an image did not arrive. The reason completes "skipped because ..."."""

    reason: str
    may_pass: bool


class _Transfer:
    """The bytes of one file. After a cut, the next attempt asks only for the rest."""

    def __init__(self, client: Client, url: str) -> None:
        self.client = client
        self.url = url
        self.received = bytearray()
        self.version = ""  # the server's tag of the file that those bytes are of

    def _headers(self) -> dict[str, str]:
        headers = {"Accept-Encoding": "identity"}  # so that a range counts the file's own bytes
        if self.received:
            headers["Range"] = f"bytes={len(self.received)}-"
            if self.version:
                headers["If-Range"] = self.version
        return headers

    def _receive(self) -> None:
        with self.client.http.stream("GET", self.url, headers=self._headers()) as answer:
            if answer.status_code in (HTTPStatus.OK, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):
                self.received.clear()
                self.version = answer.headers.get("ETag", "")
            answer.raise_for_status()
            for chunk in answer.iter_bytes():
                self.client.check()
                self.received += chunk
                if len(self.received) > MAX_IMAGE_BYTES:
                    self.received.clear()
                    raise BadImage(f"it is larger than the limit of {MAX_IMAGE_BYTES >> 20} MB")

    def attempt(self) -> bytes:
        """Return the whole file. The listed size is an estimate, so only decoding shows that it is an image."""
        self._receive()
        data = bytes(self.received)
        self.received.clear()
        decode_reduced(data, MIN_SIDE)
        return data


def _filename(image: Image) -> str:
    path = PurePosixPath(image.files.full.url.partition("?")[0])
    extension = path.suffix.removeprefix(".").casefold()
    return f"{image.isic_id}.{extension if extension in EXTENSIONS else 'jpg'}"


def _write(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")  # hidden, so that an import never sees half a file
    partial.write_bytes(data)
    partial.replace(path)


def _reason(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        return f"the ISIC Archive answered with error {status} ({httpx.codes.get_reason_phrase(status)})"
    if isinstance(error, BadImage):
        return f"what the ISIC Archive sent cannot be used: {error}"
    if may_pass(error):
        return "its transfer from the ISIC Archive kept breaking"
    return "its address in the ISIC Archive leads to no file"


def _fetch(client: Client, image: Image, folder: Path) -> _Failure | None:
    target = folder / _filename(image)
    if target.exists():
        return None
    transfer = _Transfer(client, image.files.full.url)
    try:
        data = client.retried(transfer.attempt)
    except (httpx.HTTPError, httpx.InvalidURL, BadImage) as error:
        if is_throttling(error):  # it concerns every image
            raise
        return _Failure(_reason(error), may_pass(error))
    client.check()
    _write(target, data)
    return None


def _outcomes(client: Client, images: list[Image], folder: Path) -> Generator[_Failure | None, None, None]:
    """Fetch several images at a time, and yield how each went, in their order."""
    pool = ThreadPoolExecutor(_PARALLEL_TRANSFERS)
    try:
        fetches = [pool.submit(_fetch, client, image, folder) for image in images]
        for fetch in fetches:
            while not wait([fetch], POLL_SECONDS).done:
                client.check()
            yield fetch.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # a stalled transfer must not hold up a cancel


def _fetch_all(selection: Selection, folder: Path, job: Job) -> dict[str, _Failure]:
    """Return the failures, by file name. The order is mixed, so that one broken batch does not look like an outage."""
    images = sorted(selection.images, key=lambda image: digest(image.isic_id))
    progress = job.stage("Downloading", _SECONDS_PER_IMAGE)
    progress(0, len(images))
    failures = {}
    in_a_row = 0
    with connect(job) as client, closing(_outcomes(client, images, folder)) as outcomes:
        for done, (image, failure) in enumerate(zip(images, outcomes), start=1):
            progress(done, len(images))
            in_a_row = in_a_row + 1 if failure and failure.may_pass else 0
            if not failure:
                continue
            failures[_filename(image)] = failure
            if in_a_row == _FAILURES_OF_AN_OUTAGE or len(failures) == len(images):
                raise UserError(
                    f"No images are arriving. The last one failed because {failure.reason}. "
                    "Try again later; the download resumes."
                )
    return failures


def _levels(table: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the diagnoses that are given at each level, the coarsest level first."""
    given = {level: table[level].dropna() for level in _LEVELS if level in table}
    return {level: diagnoses for level, diagnoses in given.items() if len(diagnoses)}


def _levels_in_words(table: pd.DataFrame) -> str:
    levels = _levels(table)
    if not levels:
        return "The archive gives no diagnosis for these images."
    phrases = []
    for level, diagnoses in levels.items():
        classes = "1 class" if diagnoses.nunique() == 1 else f"{diagnoses.nunique():,} classes"
        phrases.append(f"{level} ({classes}, for {len(diagnoses):,} of the images)")
    return (
        f"Levels of diagnosis: {', '.join(phrases)}. Each can be the label column, with no new download "
        "(`lesionlab rescan NAME --label-column LEVEL`)."
    )


def _receipt(selection: Selection, table: pd.DataFrame, failures: dict[str, _Failure]) -> Receipt:
    notes = [selection.types_in_words, _levels_in_words(table)]
    if failures:
        notes.append(
            f"{len(failures):,} of {len(selection.images):,} images could not be downloaded, and are listed as "
            "skipped. Repeating the download tries only those again."
        )
    skipped = [Skipped(file, failure.reason) for file, failure in sorted(failures.items())]
    return Receipt(skipped, notes)


def download(selection: Selection, folder: Path, job: Job) -> None:
    """Fetch the images that `folder` lacks. Beside them, write the archive's table and a receipt for the import."""
    folder.mkdir(parents=True, exist_ok=True)
    failures = _fetch_all(selection, folder, job)
    rows = [image.row for image in selection.images if _filename(image) not in failures]
    table = pd.DataFrame(rows, dtype=object)
    _write(folder / TABLE, table.to_csv(index=False).encode())
    _write(folder / RECEIPT, msgspec.json.encode(_receipt(selection, table, failures)))


def usual_level(folder: Path) -> str:
    """Name the coarsest level of diagnosis that divides a download into classes. It is empty if none has a value."""
    levels = _levels(pd.read_csv(folder / TABLE, dtype=str))
    dividing = [level for level, diagnoses in levels.items() if diagnoses.nunique() > 1]
    return next(iter([*dividing, *levels]), "")
