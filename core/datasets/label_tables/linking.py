"""Joining one sheet to the images by a column that names them. Where chance could explain the fit, it asks."""

from functools import cached_property

from lesionlab.core.datasets.label_tables import id_columns, id_doubts, image_types, pair_lists
from lesionlab.core.datasets.label_tables.id_columns import IdColumn
from lesionlab.core.datasets.label_tables.matching import Matcher
from lesionlab.core.datasets.label_tables.name_parts import Matches
from lesionlab.core.datasets.label_tables.tables import Table, assemble
from lesionlab.core.datasets.naming.spelling import tidy, words
from lesionlab.core.datasets.questions import Question, Undecided
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.sheets import HEADER_DEPTH, Body, Sheet

_MOST_NAMESAKES = 50  # an id that fits more files of one name tells nothing about any of them


class Link:
    """The columns of a sheet that name images, and what follows from them."""

    def __init__(self, sheet: Sheet, found: list[IdColumn], matcher: Matcher, is_told: bool = False) -> None:
        self.sheet = sheet
        self._found = found
        self._places = {each.place for each in found}
        self._matcher = matcher
        self._is_told = is_told

    @cached_property
    def body(self) -> Body:
        """The rows below the header."""
        fullest = max(self._found, key=lambda each: len(each.matches))
        cells = self.sheet.columns[fullest.place]
        first_match = next(place for place, cell in enumerate(cells) if cell in fullest.matches)
        return self.sheet.body(fullest.place, first_match)

    def _title(self, column: IdColumn) -> str:
        return self.body.names[column.place]

    @property
    def is_plain(self) -> bool:
        """Whether it goes by names, or by numbers that are called images. Other numbers may be a key instead."""
        return all(not each.is_numbers or titles.names_images(self._title(each)) for each in self._found)

    @property
    def is_by_group(self) -> bool:
        """Whether its ids are those of lesions or patients, which another table may map to the images."""
        return any(titles.names_groups(self._title(each)) for each in self._found)

    @cached_property
    def lists_pairs(self) -> bool:
        """Whether each row only says that some images belong together."""
        if len(self._found) < 2 or self._by_kind or not self.is_plain or self._is_told:
            return False
        return pair_lists.lists_pairs(self.body, self._places, self.sheet.file.filename)

    @cached_property
    def _by_kind(self) -> dict[str, IdColumn]:
        """The columns, if each is for one kind of image, as Derm7pt's `clinic` and `derm` are."""
        by_kind = {image_types.kind_in(self._title(each)): each for each in self._found}
        is_one_for_each = "" not in by_kind and len(by_kind) == len(self._found) > 1
        return by_kind if is_one_for_each else {}

    @cached_property
    def _subjects(self) -> list[IdColumn]:
        """The columns whose images a row is about. Others, such as `duplicate_of`, only refer to images."""
        if self._is_told or self._by_kind or self.lists_pairs or not self.is_plain:
            return self._found
        own = [each for each in self._found if not titles.mentions_copies(self._title(each))] or self._found
        most = max(len(each.matches) for each in own)
        fullest = [each for each in own if len(each.matches) == most]
        images = fullest[0].images
        return [each for each in own if each in fullest or not each.images <= images]

    @cached_property
    def doubt(self) -> str:
        """Why the user has to choose the id column, or an empty text."""
        if self._is_told or self._by_kind or self.lists_pairs:
            return ""
        names = [self._title(each) for each in self._subjects]
        if len(names) > 1:
            verb = "could both" if len(names) == 2 else "could all"
            return f"The columns {' and '.join(names)} of {self.sheet.file.name} {verb} name the images."
        reason = id_doubts.reason_to_doubt(self._subjects[0], self.body, self._matcher)
        return reason and f"The column {names[0]} of {self.sheet.file.name} fits the images' names, but {reason}."

    def _question(self) -> Question:
        choices = [[each] for each in self._subjects]
        if len(self._subjects) > 1 and self.is_plain:
            choices.append(self._subjects)
        candidates = [id_doubts.candidate(columns, self.body, self._matcher) for columns in choices]
        return Question("id", self.doubt, [*candidates, id_doubts.LEAVE_OUT])

    def _images_of_rows(self, column: IdColumn) -> list[list[int]]:
        """Match each row. Its other cells, such as the split or the patient, may tell namesakes apart by folder."""
        matches = column.matches
        if not column.is_numbers and len(column.images) < len(self._matcher.images) and len(self._found) == 1:
            matches = self._matches_with_parts(column)
        images = []
        for row in self.body.rows:
            cell = row.cells[column.place]
            found = matches.get(cell, [])
            if len(found) > 1 and self._are_namesakes(found):
                found = self._matcher.find(cell, hints=row.cells) or found
                if len(found) > _MOST_NAMESAKES:
                    found = []
            images.append(found)
        return images

    def _matches_with_parts(self, column: IdColumn) -> Matches:
        """Add the images with longer names. A lesion's id also covers `L1_b.jpg` where there is an `L1.jpg`."""
        ids = set(self.body.column(column.place))
        if titles.names_groups(self._title(column)):
            return column.matches | self._matcher.parts.find_names(ids)
        return column.matches | self._matcher.parts.find_names(ids - set(column.matches), taken=column.images)

    def _are_namesakes(self, positions: list[int]) -> bool:
        first_key = self._matcher.images[positions[0]].key
        return all(self._matcher.images[position].key == first_key for position in positions[:_MOST_NAMESAKES])

    def _is_ambiguous(self, positions: list[int], id_text: str) -> bool:
        """Tell whether an id fits files of one name in several folders, other than one for each kind of image."""
        files = [self._matcher.images[position] for position in positions]
        if not self._are_namesakes(positions) or not self._matcher.find(id_text):
            return False
        places = {tuple(tidy(name) for name in file.folders if not image_types.kind_in(name)) for file in files}
        return len(places) > 1

    def table(self) -> Table:
        """Join the rows to their images, or ask which column to go by."""
        if self.doubt:
            raise Undecided(self._question())
        by_column = {each.place: self._images_of_rows(each) for each in self._subjects}
        of_rows = [[image for images in row for image in images] for row in zip(*by_column.values())]
        main = self._by_kind.get(image_types.DERMOSCOPIC, self._subjects[0])
        table = assemble(self.sheet, self.body, main.place, of_rows)

        for place, of_column in by_column.items():
            for row, images in zip(self.body.rows, of_column):
                if len(images) > 1 and self._is_ambiguous(images, row.cells[place]):
                    table.ambiguous.update(images)
        for row, images in zip(self.body.rows, self._with_copies(of_rows)):
            if len(images) > 1 and not (self.lists_pairs and pair_lists.is_denied(row, self.body, self._places)):
                table.ties.append(images)
        if self._by_kind:
            kinds = {image: kind for kind, column in self._by_kind.items() for image in column.images}
            table.rows[image_types.COLUMN] = table.rows.index.map(kinds)
            table.usual_kind = image_types.DERMOSCOPIC
        return table

    def _with_copies(self, of_rows: list[list[int]]) -> list[list[int]]:
        """Add to each row's images those that a column such as `duplicate_of` names."""
        for column in self._found:
            if column not in self._subjects and titles.mentions_copies(self._title(column)):
                copies = [column.matches.get(cell, []) for cell in self.body.column(column.place)]
                of_rows = [images + more for images, more in zip(of_rows, copies)]
        return of_rows


def by_whole_names(sheet: Sheet, matcher: Matcher) -> Link | None:
    """Link a sheet that holds the names of images."""
    found = id_columns.by_whole_names(sheet.columns, matcher)
    return Link(sheet, found, matcher) if found else None


def by_parts_of_names(sheet: Sheet, matcher: Matcher) -> Link | None:
    """Link a sheet whose ids stand inside the names of images or of their folders."""
    found = id_columns.by_names_inside(sheet.columns, matcher) or id_columns.by_numbers_inside(sheet.columns, matcher)
    return Link(sheet, found, matcher) if found else None


def as_told(sheet: Sheet, matcher: Matcher, wanted: str) -> Link | None:
    """Link a sheet by the id columns that the user has named, if it has any of them."""
    names = {words(name) for name in (wanted, *wanted.split(id_doubts.BOTH))}
    found = []
    for place, column in enumerate(sheet.columns):
        if f"column {place + 1}" in names or not names.isdisjoint(filter(None, map(words, column[:HEADER_DEPTH]))):
            found.append(id_columns.as_told(place, column, matcher))
    found = [each for each in found if each.matches]
    return Link(sheet, found, matcher, is_told=True) if found else None
