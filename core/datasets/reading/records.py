"""Tables whose rows are records with named fields: JSON, JSON Lines and Parquet."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from lesionlab.core.datasets.naming.vocabulary import split_of
from lesionlab.core.datasets.reading import titles
from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_TABLE_BYTES

Record = dict[str, Any]

_MOST_CELLS = MAX_TABLE_BYTES // 2  # as many as a CSV file within the limit can hold
_MOST_CELLS_FOR_A_VALUE = 20
# Numbers stay as they are written, so that a long id keeps its digits. NaN is no value.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def _documents(name: str, text: str) -> list[Any]:
    """Parse one JSON document, or several that follow each other, as the lines of JSON Lines do."""
    documents = []
    position = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        try:
            document, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise UserError(f"Line {error.lineno} of {name} is not valid JSON: {error.msg}.") from None
        documents.append(document)
    return documents


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _as_columns(document: Record) -> list[list[Any]]:
    """Return the columns of a document that maps titles to equally long lists, or to cells by row, as pandas does."""
    columns = list(document.values())
    if all(isinstance(column, dict) and all(map(str.isdecimal, column)) for column in columns):
        rows = list(columns[0]) if columns else []
        return [[column.get(row) for row in rows] for column in columns]
    are_lists = all(isinstance(column, list) for column in columns)
    has_titles = any(map(titles.names_images, document))
    return columns if are_lists and has_titles and len(set(map(len, columns))) == 1 else []


def _rows_in(document: Any) -> list[Any]:
    """Find the rows of a document: it is a list of them, wraps such a list, maps ids to them, or is one itself."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return []
    lists = [value for value in document.values() if _is_list_of_records(value)]
    if len(lists) == 1:
        return lists[0]
    if lists and len(lists) == len(document) and all(map(split_of, document)):
        return [row | {"split": split} for split, rows in document.items() for row in rows if isinstance(row, dict)]
    if columns := _as_columns(document):
        return [dict(zip(document, cells)) for cells in zip(*columns)]
    if all(isinstance(value, dict) for value in document.values()):
        return [{"key": key} | fields for key, fields in document.items()]
    keys_are_ids = all(any(map(str.isdigit, key)) or "." in key for key in document)
    if keys_are_ids:
        return [{"key": key, "value": value} for key, value in document.items()]
    return [document]


def _storable(value: Any) -> Any:
    """Replace the half characters that JSON can spell, and that nothing can store."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _flat(record: Record, prefix: str = "") -> Record:
    """Name nested fields by their path, as in `image.path`."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[_storable(f"{prefix}{key}")] = _storable(value)
    return flat


def are_of_one_kind(records: list[Record]) -> bool:
    """Tell whether records share enough fields for a table of them not to be nearly all gaps."""
    fields = {field for record in records for field in record}
    return len(fields) * len(records) <= _MOST_CELLS_FOR_A_VALUE * sum(len(record) + 1 for record in records)


def parse_json(name: str, text: str) -> list[Record]:
    """Return the flat records in JSON or JSON Lines. Each item of a plain list becomes a record of one field."""
    try:
        documents = _documents(name, text)
        rows = _rows_in(documents[0]) if len(documents) == 1 else documents
        records = [_flat(row) if isinstance(row, dict) else {"value": _storable(row)} for row in rows]
    except RecursionError:
        raise UserError(f"{name} is nested too deeply to be a table.") from None
    if not are_of_one_kind(records):
        raise UserError(f"{name} is not a table: its records do not have the same fields.")
    return records


def _cell(value: Any) -> str:
    """Write a value as a spreadsheet would show it. A list of one item is that item."""
    if isinstance(value, list) and len(value) <= 1:
        value = _storable(value[0]) if value else None
    is_nan = value != value
    if value is None or is_nan:
        return ""
    return str(value)


def as_grid(records: list[Record]) -> list[list[str]]:
    """Lay records out as rows of text, below a header of their fields."""
    fields = list(dict.fromkeys(field for record in records for field in record))
    return [fields, *([_cell(record.get(field)) for field in fields] for record in records)]


def parquet_grid(path: Path) -> list[list[str]]:
    """Lay a Parquet file out as rows of text. Columns of bytes, such as embedded images, are not read."""
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            leaves = [file.schema.column(place) for place in range(len(file.schema))]
            wanted = [leaf.path for leaf in leaves if not _holds_bytes(leaf) and not leaf.max_repetition_level]
            _refuse_large_parquet(path.name, file.metadata, set(wanted))
            rows = file.read(columns=wanted).to_pylist()
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(f"{path.name} cannot be read as a Parquet file: {error}") from None
    return as_grid([_flat(row) for row in rows])


def _holds_bytes(column: Any) -> bool:
    return column.physical_type == "BYTE_ARRAY" and column.logical_type.type == "NONE"


def _refuse_large_parquet(name: str, metadata: Any, wanted: set[str]) -> None:
    row_groups = [metadata.row_group(place) for place in range(metadata.num_row_groups)]
    chunks = [group.column(place) for group in row_groups for place in range(group.num_columns)]
    unpacked_bytes = sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in wanted)
    if unpacked_bytes > MAX_TABLE_BYTES or metadata.num_rows * len(wanted) > _MOST_CELLS:
        raise UserError(f"{name} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MB for a table.")
