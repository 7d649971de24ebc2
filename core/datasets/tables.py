"""Reading a label table as text: its separator, its header and the image that each row is about."""

import csv
import io
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lesionlab.core.datasets import layouts
from lesionlab.core.datasets.files import File, key_of
from lesionlab.core.datasets.vocabulary import tidy, words
from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_TABLE_BYTES

Grid = list[list[str]]
_SAMPLE = 50
_KNOWN = layouts.ID_NAMES | layouts.LABEL_WORDS | layouts.LESION_NAMES | layouts.PATIENT_NAMES | layouts.SPLIT_NAMES


@dataclass
class Table:
    name: str
    id_column: str
    rows: pd.DataFrame  # text, indexed by the position of the image; an image may have several rows
    without_image: int
    ambiguous: set[int]  # images whose id fits files in several folders


class Matcher:
    """Finds the images that an id names."""

    def __init__(self, images: Sequence[File]) -> None:
        self.images = images
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._by_number: dict[str, list[str]] = defaultdict(list)
        for position, image in enumerate(images):
            self._by_key[image.key].append(position)
        for key in filter(str.isdecimal, self._by_key):
            self._by_number[key.lstrip("0")].append(key)

    def find(self, text: str) -> list[int]:
        *folders, filename = text.replace("\\", "/").split("/")
        key = key_of(filename)
        if key not in self._by_key and (number := re.fullmatch(r"0*(\d*)(?:[.,]0+)?", key)) and key:
            padded = self._by_number.get(number[1], [])  # a spreadsheet has turned 007 into 7
            key = padded[0] if len(padded) == 1 else key
        found = self._by_key.get(key, [])
        if len(found) > 1:
            wanted = [folder.casefold() for folder in folders]

            def fit(position: int) -> tuple[int, bool]:
                image = self.images[position]
                own = [tidy(folder).casefold() for folder in image.folders]
                return sum(a == b for a, b in zip(own[::-1], wanted[::-1])), image.filename == filename

            found = [position for position in found if fit(position) == max(map(fit, found))]
        return found


def _grids(path: Path) -> list[Grid]:
    """Return each sheet of a workbook, or a text file cut at its likeliest separator."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table.")
    try:
        if path.suffix.casefold() == ".xlsx":
            with zipfile.ZipFile(path) as book:
                if sum(entry.file_size for entry in book.infolist()) > MAX_TABLE_BYTES:
                    raise UserError(f"{path.name} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MB.")
            sheets = pd.read_excel(
                path, sheet_name=None, header=None, dtype=str, keep_default_na=False, engine="openpyxl"
            )
            return [sheet.fillna("").to_numpy().tolist() for sheet in sheets.values()]
        text = path.read_text("utf-8-sig")
        if text.startswith("pixel0000,"):  # HAM10000's download has 130 MB of such tables beside its images
            return []

        def regularity(separator: str) -> tuple[int, int]:
            widths = Counter(len(row) for row in csv.reader(sample, delimiter=separator) if len(row) > 1)
            return max(((count, width) for width, count in widths.items()), default=(0, 0))

        sample = text.split("\n", 4 * _SAMPLE)[: 4 * _SAMPLE]
        separator = max("\t;|,", key=regularity)
        return [list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))]
    except UnicodeDecodeError:
        raise UserError(f"{path.name} is not UTF-8 text. Save it as “CSV UTF-8” or as .xlsx.") from None
    except (csv.Error, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"{path.name} cannot be read as a table: {error}") from None


def _header_row(grid: Grid, column: int, first_match: int) -> int | None:
    """Find the header among the rows above the first image: not a title, and not a row without an image."""

    def pattern(text: str) -> str:
        return re.sub(r"\d+", "0", key_of(text))

    below = [set(cells) for cells in zip(*grid[first_match:])]

    def merit(at: int) -> tuple[int, int, int]:
        return sum(words(cell) in _KNOWN for cell in grid[at]), sum(map(bool, grid[at])), -at

    candidates = [
        at
        for at, row in enumerate(grid[: min(first_match, _SAMPLE)])
        if pattern(row[column]) != pattern(grid[first_match][column])
        and sum(map(bool, row)) > 1
        and (merit(at)[0] or not any(cell and cell in values for cell, values in zip(row, below)))
    ]
    return max(candidates, key=merit, default=None)


def _id_column(name: str, grid: Grid, matcher: Matcher, wanted: str | None) -> int:
    """Choose the column that names the images. With numbered files, a row counter may name as many as the id does."""
    columns = list(zip(*grid))
    tops = [set(map(words, cells[:_SAMPLE])) for cells in columns]
    for i, top in enumerate(tops):
        if wanted and (words(wanted) in top or wanted == f"column {i + 1}"):
            return i
    counts = [len({image for cell in set(cells) for image in matcher.find(cell)}) for cells in columns]

    def merit(i: int) -> tuple[bool, bool, bool]:
        spelled_out = any(matcher.find(cell) and not re.fullmatch(r"[\d.,]+", cell) for cell in set(columns[i]))
        return spelled_out, bool(tops[i] & layouts.ID_NAMES - {"id"}), "id" in tops[i]

    best, *others = sorted(
        (i for i, count in enumerate(counts) if 2 * count > max(counts)), key=merit, reverse=True
    ) or [0]
    for other in others:
        pairs = ((matcher.find(a), matcher.find(b)) for a, b in zip(columns[best], columns[other]))
        if (
            merit(other) == merit(best)
            and counts[other] > 0.8 * counts[best]
            and any(a and b and a != b for a, b in pairs)
        ):
            raise UserError(
                f"Column {best + 1} and column {other + 1} of {name} could both name the images. Choose one "
                "(--id-column)."
            )
    return max((i for i in (best, *others) if merit(i) == merit(best)), key=counts.__getitem__)


def _table(name: str, raw: Grid, matcher: Matcher, id_column: str | None) -> Table | None:
    lines = [number for number, row in enumerate(raw, 1) if any(map(str.strip, row))]
    width = max(map(len, raw), default=0)
    if not lines or width < 2:
        return None
    grid = [[*map(tidy, raw[number - 1]), *[""] * (width - len(raw[number - 1]))] for number in lines]
    column = _id_column(name, grid, matcher, id_column)
    matches = [matcher.find(row[column]) for row in grid]
    if not any(matches):
        return None
    header = _header_row(grid, column, next(at for at, found in enumerate(matches) if found))
    start, titles = (0, [""] * width) if header is None else (header + 1, grid[header])
    expected = width if header is None else len(raw[lines[header] - 1])
    names: list[str] = []
    for i, title in enumerate(titles):
        names.append(f"column {i + 1}" if not title else f"{title} ({i + 1})" if title in names else title)
    positions, rows, ambiguous = [], [], set()
    for at in range(start, len(grid)):
        if matches[at] and (
            any(grid[at][expected:])
            or any(
                "\n" in cell and matcher.find(re.split(r"[,;\t]", cell.split("\n")[1])[0])
                for cell in raw[lines[at] - 1]
            )
        ):
            raise UserError(f"Row {lines[at]} of {name} does not fit the header. Check its separators and quotes.")
        positions += matches[at]
        rows += [grid[at]] * len(matches[at])
        if len({matcher.images[i].folders for i in matches[at]}) > 1:
            ambiguous.update(matches[at])
    frame = pd.DataFrame(rows, positions, names, dtype=str)
    filled = [name for name, title in zip(names, titles) if title or (frame[name] != "").any()]
    missing = sum(
        bool(row[column]) and sum(map(bool, row)) > 1 and not found for row, found in zip(grid[start:], matches[start:])
    )
    return Table(name, names[column], frame[filled], missing, ambiguous)


def read_tables(path: Path, matcher: Matcher, id_column: str | None = None) -> list[Table]:
    """Read the sheets of a file that name any of the images."""
    tables = (_table(path.name, grid, matcher, id_column) for grid in _grids(path))
    return [table for table in tables if table]
