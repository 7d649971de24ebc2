"""One sheet of a table file: its filled rows, and which of them is the header."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.listing.files import File, key_of
from lesionlab.core.datasets.naming.spelling import tidy
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.grids import Grid, read_grids
from lesionlab.core.datasets.reading.records import are_of_one_kind, as_grid
from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_TABLE_BYTES

HEADER_DEPTH = 50  # a header is looked for in so many rows


class Row(NamedTuple):
    """A row that is not blank."""

    number: int  # as a spreadsheet shows it
    as_read: list[str]
    cells: list[str]  # tidied, and as many in every row


class Body(NamedTuple):
    """The rows below a header."""

    header: Row | None
    names: list[str]
    rows: list[Row]

    def column(self, place: int) -> list[str]:
        """List the cells of one column."""
        return [row.cells[place] for row in self.rows]


@dataclass(eq=False)
class Sheet:
    """Rows of text, of which nothing is understood yet."""

    file: File
    rows: list[Row]
    given: bool  # the user has named this file as the table of labels

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        """The cells of each column, with whatever stands above the data."""
        return list(zip(*(row.cells for row in self.rows)))

    def body(self, id_place: int, first_match: int) -> Body:
        """Cut off the header, given the id column and the first row that is known to hold data."""
        grid = [row.cells for row in self.rows]
        place = find_header(grid, id_place, first_match)
        if place is None:
            return Body(None, column_names([""] * len(self.columns)), self.rows)
        header = self.rows[place]
        if place + 1 < first_match and _are_subtitles(grid[place + 1], header.cells, id_place):
            place += 1
            merged = _with_subtitles(header.cells, grid[place])
            header = Row(self.rows[place].number, merged, merged)
        return Body(header, column_names(header.cells), self.rows[place + 1 :])


def _are_subtitles(cells: list[str], header: list[str], id_place: int) -> bool:
    """Tell the second row of a header, which has `Clinical` and `Histological` below one `Diagnosis`."""
    fills_a_gap = any(cell and not title for cell, title in zip(cells, header))
    has_only_words = all(any(map(str.isalpha, cell)) for cell in cells if cell)
    return cells[id_place] in ("", header[id_place]) and fills_a_gap and has_only_words


def _with_subtitles(header: list[str], subtitles: list[str]) -> list[str]:
    merged = []
    heading = ""
    for title, subtitle in zip(header, subtitles):
        heading = title or heading
        merged.append(f"{heading} {subtitle}".strip() if subtitle and subtitle != title else title)
    return merged


def _filled_rows(name: str, grid: Grid) -> list[Row]:
    rows = [Row(number, cells, list(map(tidy, cells))) for number, cells in enumerate(grid, start=1)]
    rows = [row for row in rows if any(row.cells)]
    width = max((len(row.cells) for row in rows), default=0)
    if width * len(rows) > MAX_TABLE_BYTES // 2:
        raise UserError(f"{name} has {len(rows):,} rows of up to {width:,} cells, which is too many for a table.")
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    return rows


def read_sheets(file: File, given: bool = False) -> list[Sheet]:
    """Read the sheets of a file that are not empty."""
    sheets = [Sheet(file, _filled_rows(file.name, grid), given) for grid in read_grids(Path(file.path))]
    return [sheet for sheet in sheets if sheet.rows]


def with_records_merged(sheets: list[Sheet]) -> list[Sheet]:
    """Make one sheet of a folder's JSON files of one record each, as some archives write beside every image."""
    by_folder = defaultdict(list)
    merged = []
    for sheet in sheets:
        if len(sheet.rows) == 2 and sheet.file.filename.casefold().endswith(".json") and not sheet.given:
            by_folder[sheet.file.folders].append(sheet)
        else:
            merged.append(sheet)
    for folders, single in by_folder.items():
        records = [dict(zip(sheet.rows[0].cells, sheet.rows[1].cells)) for sheet in single]
        if len(single) > 1 and are_of_one_kind(records):
            file = File("", folders, "*.json")
            merged.append(Sheet(file, _filled_rows(file.name, as_grid(records)), given=False))
        else:
            merged += single
    return merged


def count_filled(cells: Sequence[str]) -> int:
    """Count the cells that are not blank."""
    return len(cells) - cells.count("")


def _id_pattern(text: str) -> str:
    """Give ids that differ only in their digits one form."""
    return re.sub(r"\d+", "0", key_of(text))


def find_header(grid: Grid, id_place: int, first_match: int) -> int | None:
    """Return the header's place among the rows above the first match: not a title, and not a row without an image."""
    id_pattern = _id_pattern(grid[first_match][id_place])
    values_below = [set(column) for column in zip(*grid[first_match:])]
    filled_columns = sum(values != {""} for values in values_below)
    merits = {}
    for place, cells in enumerate(grid[: min(first_match, HEADER_DEPTH)]):
        filled = count_filled(cells)
        titles_all_but_the_id = not cells[id_place] and filled == filled_columns - 1  # as pandas writes its index
        is_too_short = filled < min(2, filled_columns) and not titles_all_but_the_id
        if is_too_short or _id_pattern(cells[id_place]) == id_pattern:
            continue
        known_titles = sum(map(titles.is_known, cells))
        repeats_a_value = any(cell and cell in values for cell, values in zip(cells, values_below))
        if known_titles or not repeats_a_value:
            merits[place] = (known_titles, filled)
    return max(merits, key=lambda place: merits[place], default=None)


def column_names(header: Sequence[str]) -> list[str]:
    """Give each column a name of its own, also one whose title is missing or repeats another."""
    names: dict[str, None] = {}  # a set that keeps its order
    for number, title in enumerate(header, start=1):
        name = title or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)
