"""Which columns of a sheet could name the images, judged by their cells."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lesionlab.core.datasets.label_tables.matching import Matcher
from lesionlab.core.datasets.label_tables.name_parts import RIVAL_SHARE, Matches
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.sheets import HEADER_DEPTH, count_filled

Column = Sequence[str]  # its cells, with the header and whatever stands above that

_NUMERAL = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*([eE][+-]?\d+)?")
_TOP_ROWS = 100  # they hold the header, and enough of the rest to tell what a column is like


class IdColumn(NamedTuple):
    """A column that names some images."""

    place: int
    matches: Matches

    @property
    def images(self) -> set[int]:
        """All that it names."""
        return {image for found in self.matches.values() for image in found}

    @property
    def is_numbers(self) -> bool:
        """Whether it fits only by bare numbers, which a row counter or an age may do by chance."""
        return all(map(_NUMERAL.fullmatch, self.matches))


def could_be_ids(column: Column, matcher: Matcher) -> bool:
    """Rule out a column of measurements by its top cells. Nearly all of a wide table's are such."""
    filled = [cell for cell in column[:_TOP_ROWS] if cell]
    numerals = [cell for cell in filled if _NUMERAL.fullmatch(cell)]
    if len(numerals) <= len(filled) / 2 or any(map(matcher.is_dotted_name, numerals)):
        return True
    return matcher.has_numbered_files and not _has_fractions(numerals)


def _has_fractions(column: Column) -> bool:
    top = column[:_TOP_ROWS]
    return sum(bool(_FRACTION.fullmatch(cell)) for cell in top) > count_filled(top) / 2


def _is_titled(column: Column, is_title: Callable[[str], bool]) -> bool:
    return any(is_title(cell) for cell in column[:HEADER_DEPTH] if not any(map(str.isdigit, cell[:-1])))


def _is_titled_as_id(column: Column) -> bool:
    return any(_is_titled(column, each) for each in (titles.names_images, titles.names_groups, titles.is_numbering))


def _could_be_key(column: Column) -> bool:
    """Tell a column that is called an id, or whose cells mostly differ."""
    return len(set(column)) > count_filled(column) / 2 or _is_titled_as_id(column)


def _whole_names(place: int, column: Column, matcher: Matcher) -> IdColumn:
    return IdColumn(place, {cell: found for cell in set(column) if (found := matcher.find(cell))})


def _name_different_images(first: IdColumn, second: IdColumn, columns: Sequence[Column]) -> bool:
    for cell, other_cell in zip(columns[first.place], columns[second.place]):
        images = first.matches.get(cell)
        other_images = second.matches.get(other_cell)
        if images and other_images and images != other_images:
            return True
    return False


def _distinct(found: list[IdColumn], columns: Sequence[Column]) -> list[IdColumn]:
    """Keep the fullest of the columns that name the same images, as an id and a path do, and the most exact."""
    kept: list[IdColumn] = []
    for each in sorted(found, key=lambda each: (-len(each.images), -len(each.matches))):
        if all(_name_different_images(other, each, columns) for other in kept):
            kept.append(each)
    return sorted(kept, key=lambda each: each.place)


def _likeliest_numbers(found: list[IdColumn], columns: Sequence[Column]) -> list[IdColumn]:
    titled = [each for each in found if _is_titled(columns[each.place], titles.names_images)]
    found = titled or [each for each in found if _could_be_key(columns[each.place])]
    most = max((len(each.matches) for each in found), default=0)
    return [each for each in found if len(each.matches) > RIVAL_SHARE * most]


def by_whole_names(columns: Sequence[Column], matcher: Matcher) -> list[IdColumn]:
    """List the columns that hold names of images. Bare numbers count only where no column holds more than that."""
    possible = [place for place, column in enumerate(columns) if could_be_ids(column, matcher)]
    found = [_whole_names(place, columns[place], matcher) for place in possible]
    found = [each for each in found if each.matches]
    named = [each for each in found if not each.is_numbers]
    return _distinct(named or _likeliest_numbers(found, columns), columns)


def _fits_most(each: IdColumn, column: Column, matcher: Matcher) -> bool:
    """Tell whether most of a column's ids, or most of the images, have found their match."""
    most_ids = len(each.matches) >= len(set(column)) / 2
    return bool(each.matches) and (most_ids or len(each.images) >= len(matcher.images) / 2)


def _key_columns(columns: Sequence[Column]) -> dict[int, Column]:
    return {place: cells for place, cells in enumerate(columns) if _could_be_key(cells) and not _has_fractions(cells)}


def by_names_inside(columns: Sequence[Column], matcher: Matcher) -> list[IdColumn]:
    """Find the column whose ids, such as P12, stand inside the names of images. Of several, the finest is taken."""
    found = [IdColumn(place, matcher.parts.find_names(set(cells))) for place, cells in _key_columns(columns).items()]
    found = [each for each in found if _fits_most(each, columns[each.place], matcher)]
    return [max(found, key=lambda each: len(each.matches))] if found else []


def _numbers_inside(column: Column, matcher: Matcher) -> Matches:
    """Take the numbers that follow the column's own title in the names, or else those in the place that fits best."""
    ids = set(column)
    nouns = {word for cell in column[:HEADER_DEPTH] for word in titles.subject(cell) if word.isalpha()}
    return matcher.parts.find_numbers_after(ids, nouns) or next(iter(matcher.parts.find_numbers(ids)), {})


def by_numbers_inside(columns: Sequence[Column], matcher: Matcher) -> list[IdColumn]:
    """List the columns of ids whose numbers stand inside the names of images."""
    ids = {place: cells for place, cells in _key_columns(columns).items() if place == 0 or _is_titled_as_id(cells)}
    found = [IdColumn(place, _numbers_inside(cells, matcher)) for place, cells in ids.items()]
    found = [each for each in found if _fits_most(each, columns[each.place], matcher)]
    return _distinct(_likeliest_numbers(found, columns), columns)


def as_told(place: int, column: Column, matcher: Matcher) -> IdColumn:
    """Match a column that is known to be the id, in whichever way fits."""
    return IdColumn(place, matcher.find_all(set(column)) or _numbers_inside(column, matcher))
