"""Finding the exports that are one file each, among the files that could be tables."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from lesionlab.core.datasets.annotations import coco, label_studio
from lesionlab.core.datasets.annotations.export import PREDICTIONS, BadExport, Export
from lesionlab.core.datasets.listing.file_kinds import extension_of
from lesionlab.core.datasets.listing.files import File
from lesionlab.core.datasets.reading.grids import read_grids, refuse_large_table
from lesionlab.core.errors import UserError

_HEAD_BYTES = 2**16
# Keys of which every export has one near its start. They spare us the parsing of other files.
_JSON_MARK = re.compile(
    rb'"(annotations|completions|predictions|annotation_id|categories|category_id|images|rle|points)"\s*:'
)
_SURE_MARK = re.compile(rb'"(annotations|annotation_id|categories)"\s*:|"images"\s*:\s*\[\s*\{')


class NoLabels(UserError):
    """A file looks like an export, but holds no labels. The message completes "skipped because ..."."""


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).replace(b"\0", b"")  # which makes UTF-16 readable enough


def _json_document(path: Path) -> Any:
    head = _head(path)
    if not _JSON_MARK.search(head):
        return None
    refuse_large_table(path)
    try:
        return json.loads(path.read_bytes())  # unlike msgspec, it takes the NaN that Python's scripts write
    except ValueError as error:
        is_json_lines = isinstance(error, json.JSONDecodeError) and error.msg == "Extra data"
        if is_json_lines or not _SURE_MARK.search(head):
            return None
        raise


def _csv_document(path: Path) -> Any:
    """Read Label Studio's CSV as its JSON-MIN."""
    header = _head(path).partition(b"\n")[0]
    if not all(key.encode() in header for key in label_studio.RECORD_KEYS):
        return None
    grids = read_grids(path)
    records = label_studio.records_in(grids[0]) if grids and grids[0] else []
    has_regions = any(not isinstance(cell, str) for record in records for cell in record.values())
    return records if has_regions else None  # one of plain choices is a table like any other


def _export(file: File) -> Export | None:
    extension = extension_of(file.filename)
    document: Any = None
    if extension in ("json", ""):
        document = _json_document(Path(file.path))
    elif extension in ("csv", "tsv"):
        document = _csv_document(Path(file.path))

    if coco.is_export(document):
        return Export(file, coco.FORMAT, coco.entries(document))
    if label_studio.is_export(document):
        return Export(file, label_studio.FORMAT, label_studio.entries(document))
    if coco.is_predictions(document):
        raise NoLabels(PREDICTIONS)
    return None


def read_export(file: File) -> Export | None:
    """Read a COCO or Label Studio file. Any other file gives None, and a damaged export is a `UserError`."""
    try:
        return _export(file)
    except OSError:  # the reader of tables meets the same fault, and reports it
        return None
    except (BadExport, msgspec.ValidationError, ValueError, OverflowError, RecursionError) as error:
        raise UserError(f"{file.name} cannot be read as a COCO or Label Studio export: {error}") from None
