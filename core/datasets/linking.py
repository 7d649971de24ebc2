"""Joining one sheet to the images by a column that names them. Where chance could explain the fit, it asks."""

from collections.abc import Collection
from functools import cached_property

from lesionlab.core.datasets import id_columns, image_types, questions, titles
from lesionlab.core.datasets.files import key_of
from lesionlab.core.datasets.id_columns import IdColumn
from lesionlab.core.datasets.matching import Matcher
from lesionlab.core.datasets.name_parts import parts_of
from lesionlab.core.datasets.questions import Candidate, Question, Sample, Undecided
from lesionlab.core.datasets.sheets import HEADER_DEPTH, Body, Row, Sheet
from lesionlab.core.datasets.tables import Table, assemble
from lesionlab.core.datasets.vocabulary import diagnosis_of, tidy, words

BOTH = " + "  # stands between the names of several id columns

_DENIALS = {"0", "false", "no", "different", "distinct", "not duplicate", "no duplicate", "rejected"}
_LEAST_COVERAGE = 0.9  # of numbered files, that the numbers of lesions or patients must fit to be their names
_MOST_NAMESAKES = 50  # an id that fits more files of one name tells nothing about any of them
_CELLS_IN_CAPTION = 3
_CAPTIONS_IN_TEXT = 2
_LONGEST_NUMBER = 9  # digits of a row's number
_LEAVE_OUT = Candidate("", "None of them: leave this table out", [])


def _counts_rows(column: list[str]) -> bool:
    """Tell the numbers from 0 or 1 upwards, also in a table that has been sorted since."""
    numbers = sorted(int(cell) for cell in column if cell.isdecimal() and len(cell) <= _LONGEST_NUMBER)
    return bool(numbers) and numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def holds_file_names(column: Collection[str]) -> bool:
    """Tell whether most cells of a column end in the extension of an image."""
    names = [cell.partition("?")[0] for cell in column if cell]
    return sum(key_of(name) != name.casefold() for name in names) > len(names) / 2


class Link:
    """The columns of a sheet that name images, and what follows from them."""

    def __init__(self, sheet: Sheet, found: list[IdColumn], matcher: Matcher, is_told: bool = False) -> None:
        self.sheet = sheet
        self._found = found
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
        if any(diagnosis_of(self._title(each)) for each in self._found):
            return False
        places = {each.place for each in self._found}
        others = [place for place in range(len(self.body.names)) if place not in places]
        return not any(self._could_hold_labels(place) for place in others)

    def _could_hold_labels(self, place: int) -> bool:
        name = self.body.names[place]
        cells = set(self.body.column(place))
        if titles.names_groups(name) or any(map(diagnosis_of, cells)):
            return True
        if titles.mentions_copies(self.sheet.file.filename) or titles.mentions_copies(name) or titles.is_remark(name):
            return False
        is_text = any(any(map(str.isalpha, cell)) for cell in cells)
        return titles.mentions_label(name) or is_text or cells == {"0", "1"}

    def _is_denied(self, row: Row) -> bool:
        """Tell a pair that someone has looked at, and found to be two different images."""
        places = {each.place for each in self._found}
        verdicts = [
            cell
            for place, (name, cell) in enumerate(zip(self.body.names, row.cells))
            if place not in places
            and (titles.mentions_copies(name) or titles.mentions_label(name) or not cell.isdecimal())
        ]
        return any(cell.casefold() in _DENIALS for cell in verdicts)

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

    def _doubt_of_numbers(self, column: IdColumn) -> str:
        title = self._title(column)
        cells = self.body.column(column.place)
        if titles.names_images(title):
            return ""
        for place, name in enumerate(self.body.names):
            if place != column.place and (titles.names_only_images(name) or holds_file_names(self.body.column(place))):
                return f"those in {name} do not"
        if not any(map(self._matcher.find, column.matches)):
            names = (self._matcher.images[images[0]].name for images in column.matches.values())
            is_called_so = titles.subject(title) and all(titles.subject(title) <= set(parts_of(n)) for n in names)
            return "" if is_called_so else "only as a number inside them"
        if titles.names_groups(title) and len(column.images) < _LEAST_COVERAGE * len(self._matcher.images):
            return "it may number something else"
        names_few = len(column.images) < len(self._matcher.images) / 2
        is_called_id = words(title) == "id" or titles.names_groups(title) or not self.body.header
        if titles.is_patient_fact(title) or titles.mentions_label(title) or (names_few and not is_called_id):
            return "it seems to hold something else"
        if self.body.header and titles.is_counter(title) and len(column.matches) < len(cells):
            return "it may just number the rows"
        is_like_a_legend = names_few and all(len(set(each)) == len(each) for each in self.sheet.columns)
        if _counts_rows(cells) and (not is_called_id or is_like_a_legend):
            return "it may just number the rows"
        return ""

    @cached_property
    def doubt(self) -> str:
        """Why the user has to choose the id column, or an empty text."""
        if self._is_told or self._by_kind or self.lists_pairs:
            return ""
        names = [self._title(each) for each in self._subjects]
        if len(names) > 1:
            verb = "could both" if len(names) == 2 else "could all"
            return f"The columns {' and '.join(names)} of {self.sheet.file.name} {verb} name the images."
        reason = self._doubt_of_numbers(self._subjects[0]) if self._subjects[0].is_numbers else ""
        return reason and f"The column {names[0]} of {self.sheet.file.name} fits the images' names, but {reason}."

    def _candidate(self, columns: list[IdColumn]) -> Candidate:
        """Show some images beside what their rows would say of them."""
        taken = {each.place for each in self._found}
        others = [place for place in range(len(self.body.names)) if place not in taken]
        shown = sorted(others, key=lambda place: not titles.mentions_label(self.body.names[place]))[:_CELLS_IN_CAPTION]
        samples = []
        for row in self.body.rows:
            for column in columns:
                for position in column.matches.get(row.cells[column.place], [])[:1]:
                    image = self._matcher.images[position]
                    cells = ", ".join(filter(None, (row.cells[place][: questions.LONGEST_VALUE] for place in shown)))
                    samples.append(Sample(image.path, f"{image.filename}: {cells}"))
            if len(samples) >= questions.SAMPLES:
                break
        count = len(set().union(*(column.images for column in columns)))
        value = BOTH.join(map(self._title, columns))
        about = f"{count:,} images" + "".join(f"; {sample.caption}" for sample in samples[:_CAPTIONS_IN_TEXT])
        return Candidate(value, about, samples[: questions.SAMPLES])

    def _question(self) -> Question:
        candidates = [self._candidate([each]) for each in self._subjects]
        if len(self._subjects) > 1 and self.is_plain:
            candidates.append(self._candidate(self._subjects))
        return Question("id", self.doubt, [*candidates, _LEAVE_OUT])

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

    def _matches_with_parts(self, column: IdColumn) -> dict[str, list[int]]:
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
            if len(images) > 1 and not (self.lists_pairs and self._is_denied(row)):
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
    names = {words(name) for name in (wanted, *wanted.split(BOTH))}
    found = []
    for place, column in enumerate(sheet.columns):
        if f"column {place + 1}" in names or not names.isdisjoint(filter(None, map(words, column[:HEADER_DEPTH]))):
            found.append(id_columns.as_told(place, column, matcher))
    found = [each for each in found if each.matches]
    return Link(sheet, found, matcher, is_told=True) if found else None
