"""Joining a user's own table to images by their ids. What could be wrong in silence is refused."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lesionlab.core.datasets.listing.files import File
from lesionlab.core.datasets.naming.spelling import tidy
from lesionlab.core.datasets.own.numerals import Numbers, decimal_mark, read_numbers
from lesionlab.core.datasets.own.own_tables import Finder, OwnTable, read_own_table
from lesionlab.core.datasets.reading.titles import is_counter
from lesionlab.core.errors import UserError

_CELLS_FOR_MARK = 20_000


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


def _folders_in_common(text: str, image: File) -> int:
    """Count the folders of an id that are the image's too, from the file outwards."""
    theirs = tidy(text).casefold().replace("\\", "/").split("/")[:-1]
    ours = [tidy(folder).casefold() for folder in image.folders]
    return sum(their == our for their, our in zip(reversed(theirs), reversed(ours)))


def _refuse_row_numbers(title: str, id_column: str, ids: list[str]) -> None:
    """With files called 1.jpg and so on, the numbers of the rows would pass for ids."""
    if is_counter(id_column) and all(map(str.isdecimal, ids)) and min(map(int, ids)) <= 1:
        raise UserError(
            f"Only '{id_column}' of {title} fits the names of the images, and it may just number the rows. "
            f"Add a column of file names, or confirm this one (--id-column '{id_column}')."
        )


def _best_fitting(pairs: pd.DataFrame, ids: list[str], finder: Finder) -> pd.DataFrame:
    """Of `a/1.jpg` and `b/1.jpg`, only the first is about the image in `a`, also if that in `b` is not among ours."""
    fits = [_folders_in_common(ids[row], finder.images[image]) for row, image in zip(pairs["row"], pairs["image"])]
    fit = pd.Series(fits, pairs.index)
    has_folder = pd.Series([bool(re.search(r"[/\\]", ids[row])) for row in pairs["row"]], pairs.index)
    return pairs[~has_folder | (fit == fit.groupby(pairs["image"]).transform("max"))]


def _pairs(title: str, ids: list[str], finder: Finder, images: pd.DataFrame, needed: int) -> pd.DataFrame:
    """List each `row` with its `image`. Refuse an id that fits different pictures, if one of them is needed."""
    digests = images["digest"].to_numpy()
    matches = finder.find_all(dict.fromkeys(ids))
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
    rows = [(row, image) for row, text in enumerate(ids) for image in matches.get(text, [])]
    return _best_fitting(pd.DataFrame(rows, columns=["row", "image"], dtype=int), ids, finder)


def join(table: OwnTable, images: pd.DataFrame, others: pd.DataFrame, id_column: str | None = None) -> Joined:
    """Find the rows of a table that are about `images`, which has the columns `name`, `path` and `digest`.

    The table may also be about `others`, such as the images that a view leaves out. Knowing them keeps their rows from
    being taken for those of a namesake.
    """
    title = "the table" if isinstance(table, pd.DataFrame) else table.name
    others = others[~others["path"].isin(images["path"])].drop_duplicates("path")
    known = pd.concat([images, others], ignore_index=True)
    finder = Finder(known)
    cells, found_column = read_own_table(table, title, finder, id_column)
    ids = cells[found_column].astype(str).fillna("").tolist() if found_column else []

    pairs = _pairs(title, ids, finder, known, len(images))
    pairs = pairs[pairs["image"] < len(images)]
    if pairs.empty:
        place = f"No column '{id_column}' of {title} names" if id_column else f"No column of {title} names"
        raise UserError(f"{place} the images. It takes ids such as {images['name'].iloc[0]}.")
    if not id_column:
        _refuse_row_numbers(title, found_column, ids)
    without_image = sum(map(bool, ids)) - pairs["row"].nunique()
    return Joined(title, found_column, cells.iloc[pairs["row"]], pairs["image"].to_numpy(), without_image)
