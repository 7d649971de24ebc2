"""Reading a user's own table, of features or of predictions, from a file or a DataFrame.

The importer's code cuts a file into cells, finds the header and the id column, and matches the ids. It looks at each
cell that it is given, so here it is given only the columns that could be ids. That keeps a wide table quick.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from lesionlab.core.datasets.label_tables import id_columns
from lesionlab.core.datasets.label_tables.columns import named
from lesionlab.core.datasets.label_tables.matching import Matcher
from lesionlab.core.datasets.label_tables.name_parts import RIVAL_SHARE
from lesionlab.core.datasets.listing.files import File
from lesionlab.core.datasets.naming.spelling import tidy, words
from lesionlab.core.datasets.reading import records
from lesionlab.core.datasets.reading.grids import Grid, is_json, is_parquet, read_grids, read_text
from lesionlab.core.datasets.reading.sheets import column_names, find_header
from lesionlab.core.errors import UserError

OwnTable: TypeAlias = Path | pd.DataFrame
_TOP_ROWS = 100  # they hold the header, and enough of the rest to tell what a column is like


class Sheet(NamedTuple):
    """The rows below a table's header."""

    cells: pd.DataFrame  # text or numbers, indexed by the number of the row
    id_column: str  # empty if no column names an image


class Finder(Matcher):
    """Also finds an image by its name or digest in an export."""

    def __init__(self, images: pd.DataFrame) -> None:
        paths = map(PurePath, images["path"])
        super().__init__([File(str(path), path.parent.parts, path.name) for path in paths])
        self._exactly: dict[str, list[int]] = defaultdict(list)
        for column in ("name", "digest"):
            for position, text in enumerate(images[column].tolist()):
                self._exactly[text].append(position)

    def find(self, text: str, hints: Sequence[str] = ()) -> list[int]:
        """List the positions of the images that an id could name."""
        unquoted = text.removeprefix("'")  # an export guards a name such as `-1.jpg` against spreadsheets
        for spelling in (text, unquoted):
            if spelling in self._exactly:
                return self._exactly[spelling]
        return super().find(text, hints) or super().find(unquoted, hints)


def _titled(titles: Sequence[str]) -> list[str]:
    return column_names([tidy(title) for title in titles])


def _as_text(column: pd.Series) -> list[str]:
    return column.astype(str).fillna("").tolist()


def _id_place(title: str, cells: pd.DataFrame, finder: Finder, header: Sequence[str] = ()) -> int:
    """Let the importer choose the id column, with every column left empty that cannot be it."""
    columns: list[list[str]] = []
    for place, top in enumerate(cells.iloc[:_TOP_ROWS].to_numpy(object).T):
        top_cells = [str(cell).strip() for cell in top if not pd.isna(cell)]
        is_possible = id_columns.could_be_ids(top_cells, finder)
        columns.append([*header[place : place + 1], *_as_text(cells.iloc[:, place])] if is_possible else [])
    found = id_columns.by_whole_names(columns, finder) or id_columns.by_names_inside(columns, finder)
    most = max((len(each.images) for each in found), default=0)
    places = [each.place for each in found if len(each.images) > RIVAL_SHARE * most]
    if len(places) > 1:
        raise UserError(
            f"Column {places[0] + 1} and column {places[1] + 1} of {title} could both name the images. "
            "Choose one (--id-column)."
        )
    return places[0] if places else 0


def _cells_of(grid: Grid) -> pd.DataFrame:
    """Hold the filled rows of a grid as columns of text, indexed by the number of the row."""
    width = max(map(len, grid), default=0)
    filled = {number: row for number, row in enumerate(grid, start=1) if any(map(str.strip, row))}
    padded = [row + [""] * (width - len(row)) for row in filled.values()]
    flat = pa.array(padded, pa.list_(pa.large_string())).flatten()
    columns = {str(place): flat.take(np.arange(place, len(flat), width)) for place in range(width)}
    return pa.table(columns).to_pandas().set_axis(list(filled))


def _header_number(cells: pd.DataFrame, id_place: int, first_match: int) -> int:
    """Return the number of the row that holds the titles, or 0 if there is none."""
    above = cells.iloc[: min(first_match, _TOP_ROWS)]
    below = cells.iloc[first_match : first_match + _TOP_ROWS]
    grid = [list(map(tidy, row)) for row in pd.concat([above, below]).to_numpy()]
    header = find_header(grid, id_place, len(above))
    if header is not None:
        return above.index[header]
    if first_match and not grid[0][id_place]:  # pandas gives its index no title
        return above.index[0]
    return 0


def _refuse_misfit(title: str, number: int, row: list[str], header: list[str]) -> None:
    """Refuse a row whose cells may have slipped under other titles."""
    lacks_cells = any(map(str.strip, header[len(row) :]))
    has_extra_cells = any(map(str.strip, row[len(header) :]))
    if lacks_cells or has_extra_cells:
        raise UserError(
            f"Row {number} of {title} has {len(row):,} cells, and its header has {len(header):,}. "
            "Check its separators and quotes."
        )


def _wanted_place(cells: pd.DataFrame, wanted: str) -> int | None:
    """Find the column that has a title among its top cells, before it is known which row is the header."""
    for row in [_titled([""] * cells.shape[1]), *cells.iloc[:_TOP_ROWS].to_numpy().tolist()]:
        if wanted in row:
            return row.index(wanted)
        spelled = [words(cell) for cell in row]
        if words(wanted) in spelled:
            return spelled.index(words(wanted))
    return None


def _read_grid(title: str, grid: Grid, finder: Finder, wanted: str | None) -> Sheet:
    cells = _cells_of(grid)
    if cells.empty:
        return Sheet(cells, "")
    id_place = _wanted_place(cells, wanted) if wanted else _id_place(title, cells, finder)
    if id_place is None:
        return Sheet(cells, "")
    ids = cells.iloc[:, id_place].tolist()
    matches = finder.find_all(set(ids))
    matching = [place for place, text in enumerate(ids) if text in matches]
    if not matching:
        return Sheet(cells, "")

    header_number = _header_number(cells, id_place, matching[0])
    titles = [""] * cells.shape[1]
    if header_number:
        titles = cells.loc[header_number].tolist()
        for number in cells.index[matching]:
            _refuse_misfit(title, number, grid[number - 1], grid[header_number - 1])
    cells = cells[cells.index > header_number].set_axis(_titled(titles), axis=1)
    return Sheet(cells, cells.columns[id_place])


def _read_file(path: Path, finder: Finder, wanted: str | None) -> Sheet:
    sheets = [_read_grid(path.name, grid, finder, wanted) for grid in read_grids(path)]
    naming_images = [sheet for sheet in sheets if sheet.id_column]
    if len(naming_images) > 1:
        raise UserError(f"{len(naming_images)} sheets of {path.name} name the images. Save the right one on its own.")
    return naming_images[0] if naming_images else Sheet(pd.DataFrame(), "")


def _spread(title: str, column: pd.Series) -> pd.DataFrame:
    """Give a column as numbers or as text. One that holds a vector in each row becomes a column for each place."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_frame()
    filled = column.dropna()
    if filled.empty or not isinstance(filled.iloc[0], list | tuple | np.ndarray):
        return column.astype(str).fillna("").to_frame()
    try:
        vectors = pd.DataFrame(np.array(filled.tolist(), float).reshape(len(filled), -1), filled.index)
    except (ValueError, TypeError):
        raise UserError(f"The lists in the column {column.name} of {title} are not numbers of one length.") from None
    return vectors.add_prefix(f"{column.name} ").reindex(column.index)


def _read_frame(title: str, frame: pd.DataFrame, finder: Finder, wanted: str | None) -> Sheet:
    """Take a DataFrame with its index among the columns, unless that only counts the rows."""
    if frame.empty:
        return Sheet(frame, "")
    titles = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    index_titles = ["" if name is None else str(name) for name in frame.index.names]
    index = frame.index.to_frame(index=False)
    cells = pd.concat([index, frame.reset_index(drop=True)], axis=1)
    if index_titles == [""] and frame.index.equals(pd.RangeIndex(len(frame))) and wanted != "index":
        cells = cells.iloc[:, 1:]
    else:
        titles = [name or "index" for name in index_titles] + titles
    cells = cells.set_axis(_titled(titles), axis=1).set_axis(range(1, len(cells) + 1))
    cells = pd.concat([_spread(title, column) for _, column in cells.items()], axis=1)
    cells.columns = _titled(list(cells))
    if wanted:
        return Sheet(cells, named(wanted, list(cells), "id"))
    return Sheet(cells, cells.columns[_id_place(title, cells, finder, list(cells))])


def read_own_table(table: OwnTable, title: str, finder: Finder, wanted: str | None) -> Sheet:
    """Read a table and find its id column, unless that is `wanted`. Messages call the table by `title`."""
    if isinstance(table, pd.DataFrame):
        return _read_frame(title, table, finder, wanted)
    if not table.is_file():
        raise UserError(f"There is no file {table}.")
    if is_json(table):
        frame = pd.DataFrame(records.parse_json(title, read_text(table)), dtype=object)
        return _read_frame(title, frame, finder, wanted)
    if not is_parquet(table):
        return _read_file(table, finder, wanted)
    try:
        frame = pd.read_parquet(table)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{title} cannot be read as a Parquet file: {error}") from None
    return _read_frame(title, frame, finder, wanted)
