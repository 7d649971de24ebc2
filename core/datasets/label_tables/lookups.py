"""Joining a sheet that names no image through a key that another table has too, such as the lesion's id."""

from collections import defaultdict
from pathlib import PurePath
from typing import NamedTuple

from lesionlab.core.datasets.label_tables.columns import MOST_ARMS
from lesionlab.core.datasets.label_tables.id_doubts import holds_file_names
from lesionlab.core.datasets.label_tables.name_parts import parts_of
from lesionlab.core.datasets.label_tables.splits import split_of_file
from lesionlab.core.datasets.label_tables.stacking import Stack
from lesionlab.core.datasets.label_tables.tables import Table, assemble
from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.datasets.naming.vocabulary import NO_VALUE, PATIENT_COLUMNS
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.sheets import Body, Sheet

Key = tuple[str, ...]

_PLACES = {*PATIENT_COLUMNS["site"], "region", "side"}  # with the patient, they tell which lesion is meant
_MOST_ROWS_FOR_A_KEY = 10  # on average; with more, the key is a category and does not identify a row


class _Shared(NamedTuple):
    """A column of the sheet that holds the same ids as a known column."""

    place: int
    known: str
    overlap: int  # distinct values


def _spelled(cell: str) -> str:
    """Give an id one form, in whatever case it is written, and whether as 7, 007 or 7.0."""
    folded = cell.casefold().removesuffix(".0")
    if folded.isdecimal():
        return folded.lstrip("0") or "0"
    return "" if folded.replace("/", " ") in NO_VALUE else folded


def _is_code(value: str) -> bool:
    return any(map(str.isalpha, value)) and any(map(str.isdigit, value))


class Keys:
    """The columns of the tables joined so far that another sheet could share."""

    def __init__(self, known: Stack, id_columns: set[str]) -> None:
        self._id_titles = {words(name) for name in id_columns if not titles.names_groups(name) and words(name) != "id"}
        self._origins = known.origins
        self._columns: dict[str, list[str]] = {}
        for name, column in known.metadata.items():
            filled = column[column != ""]
            is_called_id = titles.names_groups(name) or titles.is_numbering(name) or words(name) in _PLACES
            may_hold_arms = titles.names_cases(name) and not titles.is_numbering(name) and filled.nunique() <= MOST_ARMS
            if len(filled) and not may_hold_arms and (is_called_id or _is_code(filled.iloc[0])):
                self._columns[name] = [_spelled(cell) for cell in column.tolist()]
        self._values = {name: set(cells) - {""} for name, cells in self._columns.items()}

    def _overlaps(self, sheet: Sheet) -> list[_Shared]:
        found = []
        for place, column in enumerate(sheet.columns):
            values = set(map(_spelled, set(column)))
            found += [_Shared(place, name, len(values & known)) for name, known in self._values.items()]
        return sorted((each for each in found if each.overlap), key=lambda each: -each.overlap)

    def _is_same_key(self, shared: _Shared, body: Body, sheet: Sheet) -> bool:
        """Numbers overlap by chance, so their titles must agree. Codes such as IL_0652 speak for themselves."""
        title = body.names[shared.place]
        subject = titles.subject(title)
        if not subject:  # as the `id` of lesions.csv
            subject = frozenset(word.removesuffix("s") for word in parts_of(PurePath(sheet.file.filename).stem))
            if titles.subject(shared.known) and titles.subject(shared.known) <= subject:
                return True
        elif subject == titles.subject(shared.known):
            return True
        values = set(map(_spelled, body.column(shared.place)))
        common = values & self._values[shared.known]
        mostly_shared = len(common) > min(len(values), len(self._values[shared.known])) / 2
        are_of_lesions = all(titles.names_lesions(name) or titles.names_cases(name) for name in (title, shared.known))
        may_be_counters = "1" in values  # two of those would agree too
        if are_of_lesions and values == self._values[shared.known] and not may_be_counters:
            return True
        return mostly_shared and all(map(_is_code, common)) and not titles.mentions_label(title)

    def _is_about_other_images(self, body: Body) -> bool:
        """A row about an image that is not here says nothing of the other images of its patient."""
        for place, name in enumerate(body.names):
            if titles.names_only_images(name) or words(name) in self._id_titles or holds_file_names(body.column(place)):
                return True
        return False

    def _partner_images(self, sheet: Sheet, key: str) -> set[int]:
        """Keep train_cases.csv to the images of train_images.csv, as ids may start again in each split or folder."""
        place = (sheet.file.folders, split_of_file(sheet.file))
        tables = self._origins[key].tables
        partners = [
            table for table in tables if any(place) and (table.file.folders, split_of_file(table.file)) == place
        ]
        return {image for table in partners or tables for image in table.rows.index}

    def _images_by_key(self, shared: list[_Shared], sheet: Sheet) -> dict[Key, list[int]]:
        images = defaultdict(list)
        partners = self._partner_images(sheet, shared[0].known)
        for image, key in enumerate(zip(*(self._columns[each.known] for each in shared))):
            if key[0] and image in partners:
                images[key].append(image)
        return images

    def _key_columns(self, overlaps: list[_Shared], body: Body, sheet: Sheet) -> list[_Shared]:
        """Take the finest shared key, and the patient with it, as a lesion's id may be unique only within one."""
        shared = [each for each in overlaps if self._is_same_key(each, body, sheet)]
        of_lesions = [each for each in shared if titles.names_lesions(each.known)]
        of_cases = [each for each in shared if titles.names_cases(each.known)]
        of_patients = [each for each in shared if titles.names_patients(each.known)]
        if of_lesions or of_cases:
            return of_lesions[:1] + of_cases[:1] + of_patients[:1]
        places = [each for each in shared if words(each.known) in _PLACES]
        finest = [each for each in shared if each not in places][:1]
        return finest + places if of_patients and finest == of_patients[:1] else finest

    def join(self, sheet: Sheet) -> Table | None:
        """Give each row of a sheet to the images that have its key. None if the sheet shares no key."""
        overlaps = self._overlaps(sheet)
        if not overlaps:
            return None
        widest = overlaps[0]
        is_known = [_spelled(cell) in self._values[widest.known] for cell in sheet.columns[widest.place]]
        body = sheet.body(widest.place, is_known.index(True))
        shared = self._key_columns(overlaps, body, sheet)
        if not shared or self._is_about_other_images(body):
            return None
        keys = [tuple(_spelled(row.cells[each.place]) for each in shared) for row in body.rows]
        images = self._images_by_key(shared, sheet)
        if len(keys) > _MOST_ROWS_FOR_A_KEY * len(set(keys)) or images.keys().isdisjoint(keys):
            return None

        table = assemble(sheet, body, shared[0].place, [images.get(key, []) for key in keys])
        table.rows = table.rows.drop(columns=[body.names[each.place] for each in shared])
        table.id_column = shared[0].known
        table.is_lookup = True
        return table
