"""Joining a user's own table, of features or of predictions, to images by their ids.

The importer's code cuts the file into cells, finds the header and the id column, and matches the ids. It looks at each
cell that it is given, so here it is given only the columns that could be ids. That keeps a wide table quick.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import pyarrow as pa

from lesionlab.core.datasets import tables
from lesionlab.core.datasets.columns import named
from lesionlab.core.datasets.files import File
from lesionlab.core.datasets.numerals import Numbers, decimal_mark, read_numbers
from lesionlab.core.datasets.vocabulary import tidy
from lesionlab.core.errors import UserError

OwnTable = Path | pd.DataFrame
EXTENSIONS = ("csv", "tsv", "txt", "xlsx", "parquet")
UNTITLED = re.compile(r"column \d+|Unnamed: \d+(\.\d+)?")  # what the importer and pandas call a column without a title
_CONVERTED = re.compile(r"\.(nrrd|nii|nii\.gz|mha|mhd|dcm|npy|npz|pt)$", re.IGNORECASE)
_FRACTION = r"\s*[+-]?\d*[.,]\d*[1-9].*"
_TOP_ROWS = 100  # they hold the header, and enough of the rest to tell what a column is like
_CELLS_FOR_MARK = 20_000


def _folders_in_common(text: str, image: File) -> int:
    """Count the folders of an id that are the image's too, from the file outwards."""
    theirs = tidy(text).casefold().replace("\\", "/").split("/")[:-1]
    ours = [tidy(folder).casefold() for folder in image.folders]
    return sum(their == our for their, our in zip(reversed(theirs), reversed(ours)))


class _Finder(tables.Matcher):
    """Also finds an image by its name or digest in an export, and by the name of a converted copy, such as `7.nrrd`."""

    def __init__(self, images: pd.DataFrame) -> None:
        paths = map(PurePath, images["path"])
        super().__init__([File(str(path), path.parent.parts, path.name) for path in paths])
        self._exactly: dict[str, list[int]] = defaultdict(list)
        for column in ("name", "digest"):
            for position, text in enumerate(images[column].tolist()):
                self._exactly[text].append(position)
        self.has_numbered_files = any(image.key.isdecimal() for image in self.images)

    def find(self, text: str) -> list[int]:
        """List the positions of the images that an id could name."""
        unquoted = text.removeprefix("'")  # an export guards a name such as `-1.jpg` against spreadsheets
        for spelling in (text, unquoted):
            if spelling in self._exactly:
                return self._exactly[spelling]
        return super().find(text) or super().find(_CONVERTED.sub("", unquoted.strip()))


@dataclass(frozen=True, eq=False)
class Joined:
    """The rows of a table that name an image. A row that names identical files is there once for each."""

    title: str  # of the table, for messages
    id_column: str
    cells: pd.DataFrame  # text or numbers, in the table's order and indexed by the number of the row
    image: np.ndarray  # the position of each row's image
    without_image: int  # rows

    @cached_property
    def _decimal_mark(self) -> str:
        text = self.cells.drop(columns=self.id_column).select_dtypes("str")
        step = 1 + text.size // _CELLS_FOR_MARK
        return decimal_mark(text.iloc[::step].to_numpy().ravel())

    def numbers(self, column: str) -> Numbers:
        """Read a column as numbers."""
        return read_numbers(self.cells[column], self._decimal_mark)

    def texts(self, column: str) -> pd.Series:
        """Read a column as tidy text, in which a whole number has no decimals."""
        text = self.cells[column].astype(str).fillna("").map(tidy)
        return text.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)

    def only(self, rows: np.ndarray) -> "Joined":
        """Keep the marked rows."""
        return Joined(self.title, self.id_column, self.cells[rows], self.image[rows], self.without_image)

    def place(self, row: int) -> str:
        """Tell a user where to find a row."""
        return f"row {self.cells.index[row]} ({self.cells[self.id_column].iloc[row]})"

    def cell_error(self, column: str, wrong: np.ndarray, remedy: str) -> UserError:
        """Word the first of the marked cells of a column as an error."""
        row = int(wrong.argmax())
        value = self.cells[column].iloc[row]
        content = "nothing" if pd.isna(value) or value == "" else f"'{value}'"
        return UserError(f"The column {column} of {self.title} holds {content} in {self.place(row)}. {remedy}")


def _distinct_titles(titles: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, title in enumerate(map(tidy, titles), start=1):
        name = title or f"column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def _could_be_ids(column: pd.Series, finder: _Finder) -> bool:
    """Rule out the columns of measurements, which are nearly all of a wide table."""
    top = column.iloc[:_TOP_ROWS].astype(str).fillna("")
    numerals = top.str.fullmatch(r"\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*")
    if (numerals & top.str.fullmatch(_FRACTION)).any() and numerals.mean() > 0.5:
        return False
    return finder.has_numbered_files or numerals.mean() < 0.9


def _id_position(title: str, cells: pd.DataFrame, finder: _Finder, header: Sequence[str] = ()) -> int:
    """Let the importer choose the id column, with every column blanked that cannot be it."""
    candidates = [place for place in range(cells.shape[1]) if _could_be_ids(cells.iloc[:, place], finder)]
    grid = np.full((len(cells), max(candidates, default=0) + 1), "", object)
    for place in candidates:
        grid[:, place] = cells.iloc[:, place].astype(str).fillna("").to_numpy()
    rows = grid.tolist()
    if header:
        rows.insert(0, list(header[: grid.shape[1]]))
    return tables._id_column(title, rows, finder, None)


def _cells_of_grid(grid: list[list[str]]) -> pd.DataFrame:
    """Hold the filled rows of a sheet as columns of text, indexed by the number of the row."""
    width = max(map(len, grid), default=0)
    lines = [number for number, row in enumerate(grid, start=1) if any(map(str.strip, row))]
    padded = [grid[line - 1] + [""] * (width - len(grid[line - 1])) for line in lines]
    flat = pa.array(padded, pa.list_(pa.large_string())).flatten()
    columns = {str(place): flat.take(np.arange(place, len(flat), width)) for place in range(width)}
    return pa.table(columns).to_pandas().set_axis(lines)


def _refuse_misfits(title: str, grid: list[list[str]], lines: Sequence[int], width: int) -> None:
    """Refuse a row whose cells may have slipped under other titles, or that has swallowed the next rows."""
    for line in lines:
        row = grid[line - 1]
        if len(row) < width or any(map(str.strip, row[width:])):
            raise UserError(
                f"Row {line} of {title} has {len(row):,} cells, and its header has {width:,}. "
                "Check its separators and quotes."
            )


def _read_sheet(title: str, grid: list[list[str]], finder: _Finder, wanted: str | None) -> tuple[pd.DataFrame, str]:
    """Return the rows below a sheet's header under their titles, and the id column. That is empty if none is found."""
    cells = _cells_of_grid(grid)
    if cells.empty:
        return cells, ""
    if wanted:
        position = tables._id_column(title, cells.iloc[:_TOP_ROWS].to_numpy().tolist(), finder, wanted)
    else:
        position = _id_position(title, cells, finder)
    ids = cells.iloc[:, position].tolist()
    first = next((row for row, text in enumerate(ids) if finder.find(text)), None)
    if first is None:
        return cells, ""

    above = cells.iloc[: min(first, _TOP_ROWS)].to_numpy().tolist()
    below = cells.iloc[first : first + _TOP_ROWS].to_numpy().tolist()
    header = tables._header_row(above + below, position, len(above))
    if header is None and above and not ids[0]:  # pandas gives its index no title
        header = 0
    if header is None:
        cells.columns = _distinct_titles([""] * cells.shape[1])
    else:
        titles = above[header]
        width = len(grid[cells.index[header] - 1])
        cells = cells.iloc[header + 1 :].set_axis(_distinct_titles(titles), axis=1)
        named_rows = [line for line, text in zip(cells.index, ids[header + 1 :]) if finder.find(text)]
        _refuse_misfits(title, grid, named_rows, width)
    return cells, cells.columns[position]


def _read_file(path: Path, finder: _Finder, wanted: str | None) -> tuple[pd.DataFrame, str]:
    sheets = [_read_sheet(path.name, grid, finder, wanted) for grid in tables._grids(path)]
    naming_images = [(cells, id_column) for cells, id_column in sheets if id_column]
    if len(naming_images) > 1:
        raise UserError(f"{len(naming_images)} sheets of {path.name} name the images. Save the right one on its own.")
    return naming_images[0] if naming_images else (pd.DataFrame(), "")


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


def _read_frame(title: str, frame: pd.DataFrame, finder: _Finder, wanted: str | None) -> tuple[pd.DataFrame, str]:
    """Return a DataFrame with its index among the columns and its rows numbered from 1, and the id column."""
    if frame.empty:
        return frame, ""
    titles = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    index_titles = ["" if name is None else str(name) for name in frame.index.names]
    index = frame.index.to_frame(index=False)
    cells = pd.concat([index, frame.reset_index(drop=True)], axis=1)
    if index_titles == [""] and frame.index.equals(pd.RangeIndex(len(frame))) and wanted != "index":
        cells = cells.iloc[:, 1:]
    else:
        titles = [name or "index" for name in index_titles] + titles
    cells = cells.set_axis(_distinct_titles(titles), axis=1).set_axis(range(1, len(cells) + 1))
    cells = pd.concat([_spread(title, column) for _, column in cells.items()], axis=1)
    cells.columns = _distinct_titles(list(cells))
    if wanted:
        return cells, named(wanted, list(cells), "id")
    return cells, cells.columns[_id_position(title, cells, finder, list(cells))]


def _read(table: OwnTable, title: str, finder: _Finder, wanted: str | None) -> tuple[pd.DataFrame, str]:
    if isinstance(table, pd.DataFrame):
        return _read_frame(title, table, finder, wanted)
    if not table.is_file():
        raise UserError(f"There is no file {table}.")
    if table.suffix.casefold() not in (".parquet", ".pq"):
        return _read_file(table, finder, wanted)
    try:
        frame = pd.read_parquet(table)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{title} cannot be read as a Parquet file: {error}") from None
    return _read_frame(title, frame, finder, wanted)


def _refuse_row_numbers(title: str, id_column: str, ids: list[str]) -> None:
    """With files called 1.jpg and so on, the numbers of the rows would pass for ids."""
    untitled = UNTITLED.fullmatch(id_column) or id_column == "index"
    if untitled and all(map(str.isdecimal, ids)) and min(map(int, ids)) <= 1:
        raise UserError(
            f"Only '{id_column}' of {title} fits the names of the images, and it may just number the rows. "
            f"Add a column of file names, or confirm this one (--id-column '{id_column}')."
        )


def _best_fitting(pairs: pd.DataFrame, ids: list[str], finder: _Finder) -> pd.DataFrame:
    """Of `a/1.jpg` and `b/1.jpg`, only the first is about the image in `a`, also if that in `b` is not among ours."""
    fits = [_folders_in_common(ids[row], finder.images[image]) for row, image in zip(pairs["row"], pairs["image"])]
    fit = pd.Series(fits, pairs.index)
    has_folder = pd.Series([bool(re.search(r"[/\\]", ids[row])) for row in pairs["row"]], pairs.index)
    return pairs[~has_folder | (fit == fit.groupby(pairs["image"]).transform("max"))]


def _pairs(title: str, ids: list[str], finder: _Finder, images: pd.DataFrame, needed: int) -> pd.DataFrame:
    """List each `row` with its `image`. Refuse an id that fits different pictures, if one of them is needed."""
    digests = images["digest"].to_numpy()
    matches = {text: finder.find(text) for text in ids}
    for text, found in matches.items():
        if len(set(digests[found])) < 2:
            continue
        if min(found) < needed:
            fitting = " and ".join(finder.images[image].path for image in found[:2])
            if images["name"].iloc[found].is_unique:
                fitting = " and ".join(images["name"].iloc[found[:2]])
            raise UserError(
                f"The id '{text}' in {title} fits different images: {fitting}. "
                "Write each id with its folder and extension."
            )
        matches[text] = []
    rows = [(row, image) for row, text in enumerate(ids) for image in matches[text]]
    return _best_fitting(pd.DataFrame(rows, columns=["row", "image"], dtype=int), ids, finder)


def join(table: OwnTable, images: pd.DataFrame, others: pd.DataFrame, id_column: str | None = None) -> Joined:
    """Find the rows of a table that are about `images`, which has the columns `name`, `path` and `digest`.

    The table may also be about `others`, such as the images that a view leaves out. Knowing them keeps their rows from
    being taken for those of a namesake.
    """
    title = "the table" if isinstance(table, pd.DataFrame) else table.name
    others = others[~others["path"].isin(images["path"])].drop_duplicates("path")
    known = pd.concat([images, others], ignore_index=True)
    finder = _Finder(known)
    cells, found_column = _read(table, title, finder, id_column)
    if found_column and id_column:
        found_column = named(id_column, list(cells), "id")
    ids = cells[found_column].astype(str).fillna("").tolist() if found_column else []

    pairs = _pairs(title, ids, finder, known, len(images))
    pairs = pairs[pairs["image"] < len(images)]
    if pairs.empty:
        place = f"The column {id_column} of {title} does not name" if id_column else f"No column of {title} names"
        raise UserError(f"{place} the images. It takes ids such as {images['name'].iloc[0]}.")
    if not id_column:
        _refuse_row_numbers(title, found_column, ids)
    without_image = sum(map(bool, ids)) - pairs["row"].nunique()
    return Joined(title, found_column, cells.iloc[pairs["row"]], pairs["image"].to_numpy(), without_image)


def some_of(names: Sequence[str], most: int = 5) -> str:
    """List the first few names for a message, and count the rest."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed
