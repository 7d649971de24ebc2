"""A table about images: the rows of a sheet, each beside the images that it is about."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pandas as pd

from lesionlab.core.datasets.listing.files import File
from lesionlab.core.datasets.reading.sheets import Body, Row, Sheet, count_filled
from lesionlab.core.errors import UserError

_ANY_SEPARATOR = re.compile(r"[,;\t|]")


@dataclass(eq=False)
class Table:
    """The rows of one sheet that are about known images."""

    file: File
    id_column: str  # names the images, or is the key that another table has too
    rows: pd.DataFrame  # text, indexed by the position of the image; an image may have several rows
    without_image: int = 0  # the number of other rows
    given: bool = False  # the user has named its file
    places: list[int] = field(default_factory=list)  # of each of `rows` among all of the sheet's, counted from 0
    size: int = 0  # the number of all of the sheet's rows
    ambiguous: set[int] = field(default_factory=set)  # images whose id fits files in several folders
    ties: list[list[int]] = field(default_factory=list)  # images that one row puts together
    layout: str = ""  # the public layout that it follows
    export: str = ""  # the format, if it comes from an annotation tool's export
    is_lookup: bool = False  # it reaches the images through another table
    may_be_template: bool = False  # or else a supplement of one class
    usual_kind: str = ""  # of image, to be kept unless the user chooses another

    @property
    def name(self) -> str:
        """Its file's path inside the source."""
        return self.file.name

    @property
    def other_columns(self) -> list[str]:
        """The names of all columns but the id."""
        return [name for name in self.rows if name != self.id_column]


def _has_swallowed_a_row(row: Row, body: Body) -> bool:
    """Tell whether an unclosed quote has drawn the next row into one of this row's cells."""
    for cell in row.as_read:
        if "\n" in cell:
            second_line = cell.split("\n")[1]
            is_like_a_row = len(_ANY_SEPARATOR.split(second_line)) >= len(body.names)
            if is_like_a_row and (row is body.rows[-1] or len(row.as_read) < len(body.names)):
                return True
    return False


def _refuse_misfit(name: str, row: Row, body: Body) -> None:
    runs_past_header = body.header and any(row.cells[len(body.header.as_read) :])
    if runs_past_header or _has_swallowed_a_row(row, body):
        raise UserError(f"Row {row.number} of {name} does not fit the header. Check its separators and quotes.")


def assemble(sheet: Sheet, body: Body, id_place: int, images: Sequence[Collection[int]]) -> Table:
    """Make a table of a sheet's rows, given the images that each is about."""
    positions: list[int] = []
    places = []
    without_image = 0
    for place, row in enumerate(body.rows):
        if images[place]:
            _refuse_misfit(sheet.file.name, row, body)
            positions += images[place]
            places += [place] * len(images[place])
        elif row.cells[id_place] and count_filled(row.cells) >= min(2, len(body.names)):
            without_image += 1

    cells = [body.rows[place].cells for place in places]
    rows = pd.DataFrame(cells, index=positions, columns=body.names, dtype=str)
    header = body.header.cells if body.header else [""] * len(body.names)
    in_use = [name for name, title in zip(body.names, header) if title or (rows[name] != "").any()]
    return Table(sheet.file, body.names[id_place], rows[in_use], without_image, sheet.given, places, len(body.rows))
