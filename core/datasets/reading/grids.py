"""Reading a table file of any format as rows of text, with nothing taken for a number or for a missing value."""

import csv
import io
from collections import Counter
from pathlib import Path

from lesionlab.core.datasets.reading import records
from lesionlab.core.datasets.reading.workbooks import read_workbook
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.limits import MAX_TABLE_BYTES

Grid = list[list[str]]

_SEPARATORS = "\t;|,"  # of two that fit equally well, the earlier is taken
_SAMPLED_LINES = 200
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # the last takes the five bytes that Windows leaves undefined
_PIXEL_TABLE = b"pixel0000,"  # HAM10000's download has 130 MB of such tables beside its images
_PARQUET = b"PAR1"
_WORKBOOK = b"PK\x03\x04"
_JSON_ENDINGS = (".json", ".jsonl", ".ndjson")


def refuse_large_table(path: Path) -> None:
    """Stop at a file that is past the stated limit for a table."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table.")


def read_text(path: Path) -> str:
    """Read a file as editors and Excel save it: UTF-16 with a byte-order mark, UTF-8, or else Windows-1252."""
    from bs4 import UnicodeDammit

    refuse_large_table(path)
    content = path.read_bytes() or b"\n"  # the library logs a warning for no bytes at all
    return UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""


def _begins_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) == start


def is_parquet(path: Path) -> bool:
    """Tell a Parquet file by its name or by its first bytes."""
    return path.suffix.casefold() in (".parquet", ".pq") or _begins_with(path, _PARQUET)


def is_json(path: Path) -> bool:
    """Tell JSON and JSON Lines by the file's name or by its first bytes."""
    return path.suffix.casefold() in _JSON_ENDINGS or _begins_with(path, b'{"') or _begins_with(path, b"[{")


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """Count the lines that a separator cuts into the same number of cells. That number comes second, for ties."""
    rows = csv.reader(lines, delimiter=separator)
    lines_by_width = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in lines_by_width.items()), default=(0, 0))


def _is_file_name(word: str) -> bool:
    return word.rpartition(".")[2].casefold() in EXTENSIONS


def _separator(lines: list[str]) -> str:
    """Choose the most regular separator. Spaces count only without any other, and not in a list of file names."""
    best = max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))
    if any(best in line for line in lines):
        return best
    names_per_line = [[_is_file_name(word) for word in line.split()] for line in lines if line.strip()]
    lists_files = any(are_names[-1] and not are_names[0] for are_names in names_per_line)  # as in `IMG 7.jpg`
    return best if lists_files else " "


def _has_row_names(grid: Grid) -> bool:
    """Tell a table as R writes it, with no title above the names of the rows."""
    rows = [row for row in grid[1:] if row]
    return len(rows) > 1 and all(len(row) == len(grid[0]) + 1 and row[0] and row[-1] for row in rows)


def _cut(name: str, text: str) -> Grid:
    text = io.StringIO(text, newline=None).read()  # any line ending becomes \n
    first_lines = text.split("\n", maxsplit=_SAMPLED_LINES)[:_SAMPLED_LINES]
    csv.field_size_limit(MAX_TABLE_BYTES)  # one cell may hold a long outline
    try:
        grid = list(csv.reader(io.StringIO(text), delimiter=_separator(first_lines), skipinitialspace=True))
    except csv.Error as error:
        raise UserError(f"{name} cannot be read as a table: {error}") from None
    if text.startswith('"') and _has_row_names(grid):
        grid[0].insert(0, "")
    return grid


def read_grids(path: Path) -> list[Grid]:
    """Return each sheet of a workbook, or the one table of any other file."""
    try:
        if is_parquet(path):
            return [records.parquet_grid(path)]
        refuse_large_table(path)
        if path.suffix.casefold() == ".xlsx" or _begins_with(path, _WORKBOOK):
            return read_workbook(path)
        if is_json(path):
            return [records.as_grid(records.parse_json(path.name, read_text(path)))]
        if _begins_with(path, _PIXEL_TABLE):
            return []
        return [_cut(path.name, read_text(path))]
    except OSError as error:
        raise UserError(f"{path.name} cannot be read ({error.strerror}).") from None
