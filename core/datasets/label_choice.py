"""Choosing the column that holds the class, or asking where more than one could, or none clearly does."""

import re

from lesionlab.core.datasets import columns, flags, questions, splits, titles
from lesionlab.core.datasets.columns import CLASS, FOLDER, filled, holds_diagnoses
from lesionlab.core.datasets.evidence import Evidence
from lesionlab.core.datasets.questions import NO_LABELS, Question, Undecided
from lesionlab.core.datasets.sheets import HEADER_DEPTH
from lesionlab.core.datasets.vocabulary import diagnosis_of, words

_MOST_GUESSED_CLASSES = 30
_TRUTH_FILE = re.compile(r"\b(ground ?truth|truth|gt)\b")


class _Choice:
    """Weighs some of the columns, and perhaps the folders."""

    def __init__(self, evidence: Evidence, names: list[str], with_folders: bool) -> None:
        self._evidence = evidence
        self._table = evidence.offered
        self._origins = evidence.stack.origins
        self._names = [name for name in names if self._could_be_label(name)]
        self._empty = [name for name in names if self._is_called_label(name) and name not in self._names]
        self._folders = set(evidence.folder_classes) - {""} if with_folders else set()

    def _title(self, name: str) -> str:
        return self._origins[name].title if name in self._origins else name

    def _could_be_label(self, name: str) -> bool:
        column = self._table[name]
        title = self._title(name)
        if name == self._evidence.kinds.column or titles.is_patient_fact(title) or words(title) in titles.CREDITS:
            return False
        if filled(column).empty or columns.holds_fractions(column):
            return False
        return not splits.holds_splits(name, column)

    def _is_called_label(self, name: str) -> bool:
        return self._title(name) != CLASS and titles.names_label(self._title(name))

    def _is_certain(self, name: str) -> bool:
        """Tell the class of a public layout, and that of one-hot columns of diagnoses."""
        if self._title(name) != CLASS:
            return False
        is_public = any(table.layout != flags.ONE_HOT for table in self._origins[name].tables)
        return is_public or any(map(diagnosis_of, self._table[name].unique()))

    def _has_many_flags(self, name: str) -> bool:
        """Three or more flags do not exclude each other by chance."""
        return self._title(name) == CLASS and filled(self._table[name]).nunique() > 2

    def _with_diagnoses(self) -> list[str]:
        names = [name for name in self._names if not titles.is_guess(self._title(name))]
        found = [name for name in names if holds_diagnoses(self._table[name])]
        if self._folders and holds_diagnoses(self._table[FOLDER]):
            found.insert(0, FOLDER)
        return found

    def _distinct(self, names: list[str]) -> list[str]:
        """Keep one of the columns that sort the images alike, and one of words before one of numbers."""
        words_first = sorted(names, key=lambda name: filled(self._table[name]).str.isdecimal().all())
        kept: list[str] = []
        for name in words_first:
            if not any(self._say_the_same(name, other) for other in kept):
                kept.append(name)
        return kept

    def _say_the_same(self, name: str, other: str) -> bool:
        """Two columns of one title that sort alike have their classes swapped, unless one of them is in code."""
        if columns.sorting(self._table[name]) != columns.sorting(self._table[other]):
            return False
        cells = self._table[name].str.casefold()
        other_cells = self._table[other].str.casefold()
        return cells.equals(other_cells) or set(filled(cells)).isdisjoint(other_cells)

    def _is_of_truth_file(self, name: str) -> bool:
        tables = self._origins[name].tables if name in self._origins else []
        return bool(tables) and all(_TRUTH_FILE.search(words(table.file.filename)) for table in tables)

    def _from_truth_files(self, names: list[str]) -> list[str]:
        """Prefer the columns of a file that calls itself the ground truth."""
        return list(filter(self._is_of_truth_file, names)) or names

    def likely(self) -> list[str]:
        """List the columns that are the label by their layout, their title or their values, the first that applies."""
        if certain := [name for name in self._names if self._is_certain(name)]:
            return self._distinct(self._from_truth_files(certain))
        called = [name for name in self._names if self._is_called_label(name)]
        if not called:
            found = self._with_diagnoses()
            if FOLDER in found:
                return [FOLDER]
            found = found or [name for name in self._names if self._has_many_flags(name)]
            return self._distinct(self._from_truth_files(found))
        called += [name for name in self._names if self._title(name) == CLASS and self._is_of_label_file(name)]
        are_vague = all(titles.is_vague_label(self._title(name)) for name in called)
        if are_vague and not any(holds_diagnoses(self._table[name]) for name in called):
            sortings = {columns.sorting(self._table[name]) for name in called}
            called += [name for name in self._with_diagnoses() if columns.sorting(self._table[name]) not in sortings]
        return self._distinct(self._from_truth_files(called))

    def possible(self) -> list[str]:
        """List the columns that sort the images into a few sets, and are not known to hold ids."""
        names = (
            [FOLDER]
            if self._folders and (len(self._folders) > 1 or not self._names) and not self._folders_repeat_ids()
            else []
        )
        for name in self._names:
            title = self._title(name)
            cells = filled(self._table[name])
            is_id = titles.names_patients(title) or (titles.names_lesions(title) and titles.is_numbering(title))
            most_classes = max(3, min(_MOST_GUESSED_CLASSES, len(cells) // 2))
            if titles.mentions_label(title) or (not is_id and 1 < cells.str.casefold().nunique() <= most_classes):
                names.append(name)
        return self._distinct(names)

    def _folders_repeat_ids(self) -> bool:
        ids = [name for name in self._origins if titles.names_groups(name) and titles.is_numbering(name)]
        return any(columns.sorting(self._table[name]) == columns.sorting(self._table[FOLDER]) for name in ids)

    def _is_of_label_file(self, name: str) -> bool:
        """Tell whether a column is from the table that the user gave, or from one with a name such as labels.csv."""
        tables = self._origins[name].tables
        is_called_so = all(table.given or titles.mentions_label(table.file.filename) for table in tables)
        return is_called_so or self._is_of_truth_file(name)

    def is_safe_alone(self, name: str) -> bool:
        """Tell whether the only possible column can be taken without asking."""
        if name == FOLDER:
            return not self._evidence.folders_are_doubtful
        title = self._title(name)
        if titles.is_bystander(title) or titles.names_groups(title) or self._empty:
            return False
        speaks_for_itself = (
            title == CLASS or diagnosis_of(title) or titles.UNTITLED.fullmatch(title) or title == "value"
        )
        return bool(speaks_for_itself) or self._is_of_label_file(name)

    def choose(self) -> str | None:
        """Return the label's column, or None if nothing here could be it."""
        likely = self.likely()
        if len(likely) == 1:
            return likely[0]
        if likely:
            raise self.question(f"Several columns could be the label: {', '.join(likely)}.", likely)
        possible = self.possible()
        serious = [name for name in possible if name == FOLDER or not titles.is_bystander(self._title(name))]
        if len(serious) == 1 and self.is_safe_alone(serious[0]):
            return serious[0]
        if self._empty and FOLDER not in possible:
            raise self.question(f"The label column {self._empty[0]} is empty.", possible)
        if len(possible) > 1:
            raise self.question(f"Several columns could be the label: {', '.join(possible)}.", possible)
        if possible:
            raise self.question(f"Only {possible[0]} could be the label, and it may hold something else.", possible)
        return None

    def question(self, text: str, names: list[str]) -> Undecided:
        """Offer columns, each with some images of its classes."""
        images = self._evidence.images
        candidates = [questions.label_candidate(name, columns.respelled(self._table[name]), images) for name in names]
        return Undecided(Question("label", text, [*candidates, NO_LABELS]))


def _ask_about_lost_labels(evidence: Evidence) -> None:
    """Images do not become unlabelled in silence beside a table of labels whose ids fit none of them."""
    for sheet in evidence.gathered.unrelated:
        top = [cell for row in sheet.rows[:HEADER_DEPTH] for cell in row.cells]
        if len(sheet.columns) > 1 and any(titles.names_label(cell) or diagnosis_of(cell) for cell in top):
            example = evidence.images[0].filename
            text = f"{sheet.file.name} seems to hold labels, but no column of it names the images, such as {example}."
            raise Undecided(Question("label", text, [NO_LABELS]))


def choose_label(evidence: Evidence) -> str:
    """Return the column of the label, or an empty text if nothing gives a class. The user's own table goes first."""
    origins = evidence.stack.origins
    given = [name for name, origin in origins.items() if origin.tables[0].given]
    label = _Choice(evidence, given, with_folders=False).choose() if given else None
    label = label or _Choice(evidence, list(origins), with_folders=True).choose()
    if not label:
        _ask_about_lost_labels(evidence)
    return label or ""
