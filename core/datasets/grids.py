"""Reading a text file or a workbook as rows of text, with nothing taken for a number or for a missing value."""

import csv
import io
import zipfile
from collections import Counter
from pathlib import Path

import pandas as pd

from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_TABLE_BYTES

Grid = list[list[str]]

_SEPARATORS = "\t;|,"  # of two that fit equally well, the earlier is taken
_SAMPLED_LINES = 200


def refuse_large_table(path: Path) -> None:
    """Stop at a file that is past the stated limit for a table."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table.")


def _sheets(path: Path) -> list[Grid]:
    with zipfile.ZipFile(path) as book:
        if sum(entry.file_size for entry in book.infolist()) > MAX_TABLE_BYTES:
            raise UserError(f"{path.name} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MB.")
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
    return [sheet.fillna("").to_numpy().tolist() for sheet in sheets.values()]


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """Count the lines that a separator cuts into the same number of cells. That number comes second, for ties."""
    rows = csv.reader(lines, delimiter=separator)
    lines_by_width = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in lines_by_width.items()), default=(0, 0))


def _cut(text: str) -> Grid:
    first_lines = text.split("\n", maxsplit=_SAMPLED_LINES)[:_SAMPLED_LINES]
    separator = max(_SEPARATORS, key=lambda separator: _regularity(first_lines, separator))
    return list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))


def read_grids(path: Path) -> list[Grid]:
    """Return each sheet of a workbook, or a text file cut at its likeliest separator."""
    refuse_large_table(path)
    try:
        if path.suffix.casefold() == ".xlsx":
            return _sheets(path)
        text = path.read_text("utf-8-sig")
        if text.startswith("pixel0000,"):  # HAM10000's download has 130 MB of such tables beside its images
            return []
        return [_cut(text)]
    except UnicodeDecodeError:
        raise UserError(f"{path.name} is not UTF-8 text. Save it as “CSV UTF-8” or as .xlsx.") from None
    except (csv.Error, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"{path.name} cannot be read as a table: {error}") from None
