"""Making sense of a table about images: its id column, its header and the image that each row is about."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets import layouts
from lesionlab.core.datasets.files import File, key_of
from lesionlab.core.datasets.grids import Grid, read_grids
from lesionlab.core.datasets.vocabulary import tidy, words
from lesionlab.core.errors import UserError

_HEADER_DEPTH = 50  # a header is looked for in so many rows
_KNOWN_TITLES = (
    layouts.ID_NAMES | layouts.LABEL_WORDS | layouts.LESION_NAMES | layouts.PATIENT_NAMES | layouts.SPLIT_NAMES
)
_IMAGE_TITLES = layouts.ID_NAMES - {"id"}
_WHOLE_NUMBER = re.compile(r"0*(\d*)(?:[.,]0+)?")  # captures the 7 of 007 and of 7.0
_ANY_NUMBER = re.compile(r"[\d.,]+")
_RIVAL_SHARE = 0.8  # a second column that names this share of as many images could be the id too


@dataclass
class Table:
    """The rows of one sheet that are about known images."""

    name: str  # of its file
    id_column: str
    rows: pd.DataFrame  # text, indexed by the position of the image; an image may have several rows
    without_image: int  # the number of other rows
    ambiguous: set[int]  # images whose id fits files in several folders


class Matcher:
    """Finds the images that an id names."""

    def __init__(self, images: Sequence[File]) -> None:
        self.images = images
        self._positions_by_key: dict[str, list[int]] = defaultdict(list)
        for position, image in enumerate(images):
            self._positions_by_key[image.key].append(position)
        self._keys_by_number: dict[str, list[str]] = defaultdict(list)
        for key in self._positions_by_key:
            if key.isdecimal():
                self._keys_by_number[key.lstrip("0")].append(key)

    def find(self, text: str) -> list[int]:
        """Return the positions of the images that an id, a file name or a path fits best."""
        *folders, filename = text.replace("\\", "/").split("/")
        key = key_of(filename)
        if key and key not in self._positions_by_key:
            key = self._as_files_spell_it(key)
        positions = self._positions_by_key.get(key, [])
        if len(positions) <= 1:
            return positions
        fits = [self._fit(self.images[position], folders, filename) for position in positions]
        best_fit = max(fits)
        return [position for position, fit in zip(positions, fits) if fit == best_fit]

    def _as_files_spell_it(self, key: str) -> str:
        """Undo a spreadsheet's turning 007 into 7 or 7.0, if only one spelling of that number is among the files."""
        number = _WHOLE_NUMBER.fullmatch(key)
        if not number:
            return key
        spellings = self._keys_by_number.get(number[1], [])
        return spellings[0] if len(spellings) == 1 else key

    @staticmethod
    def _fit(image: File, folders: list[str], filename: str) -> tuple[int, bool]:
        """Rank namesakes by the folders that agree, from the inside out, and then by the exact file name."""
        pairs = zip(reversed(image.folders), reversed(folders))
        agreeing = sum(tidy(own).casefold() == given.casefold() for own, given in pairs)
        return agreeing, image.filename == filename


class _IdMerit(NamedTuple):
    """Reasons to take a column for the id, the strongest first."""

    is_more_than_numbers: bool
    is_titled_as_image: bool
    is_titled_id: bool


class _Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    as_read: list[str]
    cells: list[str]  # tidied, and as many in every row


def _filled_rows(grid: Grid, width: int) -> list[_Row]:
    rows = []
    for number, as_read in enumerate(grid, start=1):
        if any(map(str.strip, as_read)):
            cells = list(map(tidy, as_read))
            cells += [""] * (width - len(cells))
            rows.append(_Row(number, as_read, cells))
    return rows


def _count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _count_images(column: Sequence[str], matcher: Matcher) -> int:
    return len({image for cell in set(column) for image in matcher.find(cell)})


def _id_merit(column: Sequence[str], titles: set[str], matcher: Matcher) -> _IdMerit:
    return _IdMerit(
        is_more_than_numbers=any(matcher.find(cell) and not _ANY_NUMBER.fullmatch(cell) for cell in set(column)),
        is_titled_as_image=bool(titles & _IMAGE_TITLES),
        is_titled_id="id" in titles,
    )


def _name_different_images(column: Sequence[str], other_column: Sequence[str], matcher: Matcher) -> bool:
    for cell, other_cell in zip(column, other_column):
        images = matcher.find(cell)
        other_images = matcher.find(other_cell)
        if images and other_images and images != other_images:
            return True
    return False


def find_id_column(name: str, grid: Grid, matcher: Matcher, wanted: str | None) -> int:
    """Return the place of the column that names the images, in a grid whose rows are equally long.

    With numbered files, a row counter may name as many as the id does. If nothing decides, the user has to.
    """
    columns = list(zip(*grid))
    possible_titles = [set(map(words, column[:_HEADER_DEPTH])) for column in columns]
    if wanted:
        for place, titles in enumerate(possible_titles):
            if words(wanted) in titles or wanted == f"column {place + 1}":
                return place

    counts = [_count_images(column, matcher) for column in columns]
    half_of_most = max(counts) / 2
    contenders = [place for place, count in enumerate(counts) if count > half_of_most]
    if not contenders:
        return 0
    merits = {place: _id_merit(columns[place], possible_titles[place], matcher) for place in contenders}
    best_merit = max(merits.values())
    first, *rivals = [place for place in contenders if merits[place] == best_merit]
    for rival in rivals:
        names_as_many = counts[rival] > _RIVAL_SHARE * counts[first]
        if names_as_many and _name_different_images(columns[first], columns[rival], matcher):
            raise UserError(
                f"Column {first + 1} and column {rival + 1} of {name} could both name the images. Choose one "
                "(--id-column)."
            )
    return max([first, *rivals], key=lambda place: counts[place])


def _id_pattern(text: str) -> str:
    """Give ids that differ only in their digits one form."""
    return re.sub(r"\d+", "0", key_of(text))


def find_header(grid: Grid, id_place: int, first_match: int) -> int | None:
    """Return the header's place among the rows above the first image: not a title, and not a row without an image."""
    id_pattern = _id_pattern(grid[first_match][id_place])
    values_below = [set(column) for column in zip(*grid[first_match:])]
    merits = {}
    for place, cells in enumerate(grid[: min(first_match, _HEADER_DEPTH)]):
        filled = _count_filled(cells)
        if filled < 2 or _id_pattern(cells[id_place]) == id_pattern:
            continue
        known_titles = sum(words(cell) in _KNOWN_TITLES for cell in cells)
        repeats_a_value = any(cell and cell in values for cell, values in zip(cells, values_below))
        if known_titles or not repeats_a_value:
            merits[place] = (known_titles, filled)
    return max(merits, key=lambda place: merits[place], default=None)


def column_names(titles: list[str]) -> list[str]:
    """Give each column a name of its own, also one whose title is missing or repeats another."""
    names: list[str] = []
    for number, title in enumerate(titles, start=1):
        if not title:
            names.append(f"column {number}")
        elif title in names:
            names.append(f"{title} ({number})")
        else:
            names.append(title)
    return names


def _has_swallowed_a_row(row: _Row, matcher: Matcher) -> bool:
    """Tell whether an unclosed quote has drawn the next image's row into one of this row's cells."""
    for cell in row.as_read:
        if "\n" in cell:
            second_line = cell.split("\n")[1]
            first_cell = re.split(r"[,;\t]", second_line)[0]
            if matcher.find(first_cell):
                return True
    return False


def _table(name: str, grid: Grid, matcher: Matcher, id_column: str | None) -> Table | None:
    width = max(map(len, grid), default=0)
    rows = _filled_rows(grid, width)
    if not rows or width < 2:
        return None
    tidied = [row.cells for row in rows]
    id_place = find_id_column(name, tidied, matcher, id_column)
    matches = [matcher.find(cells[id_place]) for cells in tidied]
    if not any(matches):
        return None
    first_match = next(place for place, images in enumerate(matches) if images)
    header_place = find_header(tidied, id_place, first_match)
    untitled = [""] * width
    header = _Row(0, untitled, untitled) if header_place is None else rows[header_place]

    positions = []
    values = []
    ambiguous = set()
    without_image = 0
    for row, images in zip(rows, matches):
        if row.number <= header.number:
            continue
        if not images:
            if row.cells[id_place] and _count_filled(row.cells) > 1:
                without_image += 1
            continue
        runs_past_header = any(row.cells[len(header.as_read) :])
        if runs_past_header or _has_swallowed_a_row(row, matcher):
            raise UserError(f"Row {row.number} of {name} does not fit the header. Check its separators and quotes.")
        for position in images:
            positions.append(position)
            values.append(row.cells)
        if len({matcher.images[position].folders for position in images}) > 1:
            ambiguous.update(images)

    names = column_names(header.cells)
    frame = pd.DataFrame(values, index=positions, columns=names, dtype=str)
    in_use = [column for column, title in zip(names, header.cells) if title or (frame[column] != "").any()]
    return Table(name, names[id_place], frame[in_use], without_image, ambiguous)


def read_tables(path: Path, matcher: Matcher, id_column: str | None = None) -> list[Table]:
    """Read the sheets of a file that name any of the images. Without an `id_column`, it is inferred."""
    tables = [_table(path.name, grid, matcher, id_column) for grid in read_grids(path)]
    return [table for table in tables if table]
