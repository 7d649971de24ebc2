"""Reading an Excel workbook as rows of text."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_TABLE_BYTES

_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def _fill_merged(cells: np.ndarray, worksheet: Any) -> None:
    """Repeat a cell that is merged over several rows, such as a patient's id, in each of them."""
    from openpyxl.utils import range_boundaries

    with worksheet._get_source() as xml:  # openpyxl lists merged cells only in a mode that is ten times slower
        ranges = _MERGED_RANGE.findall(xml.read())
    for merged in ranges:
        left, top, _, bottom = range_boundaries(merged.decode())
        column = cells[top - 1 : bottom, left - 1 : left]
        column[:] = column[:1]


def _read(path: Path) -> list[list[list[str]]]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_TABLE_BYTES:
            raise UserError(f"{path.name} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MB.")
    grids = []
    with pd.ExcelFile(path, engine="openpyxl") as workbook:
        for name in workbook.sheet_names:
            sheet = pd.read_excel(workbook, name, header=None, dtype=str, keep_default_na=False)
            cells = sheet.fillna("").to_numpy(object, copy=True)
            _fill_merged(cells, workbook.book[name])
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
