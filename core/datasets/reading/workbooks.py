"""Reading an Excel workbook as rows of text."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_TABLE_BYTES

_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def _merged_ranges(path: Path) -> dict[str, list[bytes]]:
    """List each sheet's merged cells from its XML. openpyxl lists them only in a mode that is ten times slower."""
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(path, read_only=True)
    with reader.archive as archive:
        reader.read_manifest()
        reader.read_workbook()
        sheets = reader.parser.find_sheets()
        return {sheet.name: _MERGED_RANGE.findall(archive.read(part.target)) for sheet, part in sheets}


def _fill_merged(cells: np.ndarray, ranges: list[bytes]) -> None:
    """Repeat a cell that is merged over several rows, such as a patient's id, in each of them."""
    from openpyxl.utils import range_boundaries

    for merged in ranges:
        left, top, _, bottom = range_boundaries(merged.decode())
        column = cells[top - 1 : bottom, left - 1 : left]
        column[:] = column[:1]


def _read(path: Path) -> list[list[list[str]]]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_TABLE_BYTES:
            raise UserError(f"{path.name} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MB.")
    merged = _merged_ranges(path)
    grids = []
    with pd.ExcelFile(path, engine="openpyxl") as workbook:
        for name in workbook.sheet_names:
            sheet = pd.read_excel(workbook, name, header=None, dtype=str, keep_default_na=False)
            cells = sheet.fillna("").to_numpy(object, copy=True)
            _fill_merged(cells, merged[name])
            grids.append(cells.tolist())
    return grids


def read_workbook(path: Path) -> list[list[list[str]]]:
    """Return the rows of each sheet."""
    try:
        return _read(path)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl each have their own for a damaged file
        raise UserError(f"{path.name} cannot be read as a workbook: {error}") from None
