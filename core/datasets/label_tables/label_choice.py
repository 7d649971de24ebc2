"""Choosing the column that holds the class, or asking where more than one could, or none clearly does."""

import re

from lesionlab.core.datasets import questions
from lesionlab.core.datasets.label_tables import columns, flags, image_types, splits
from lesionlab.core.datasets.label_tables.columns import CLASS, FOLDER, filled, holds_diagnoses
from lesionlab.core.datasets.label_tables.evidence import Evidence
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.datasets.questions import NO_LABELS, Question, Undecided
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.sheets import HEADER_DEPTH, Sheet

_MOST_GUESSED_CLASSES = 30
_LEAST_COVERAGE = 0.8  # of the images in class folders, that a table must label to replace the folders unasked
_TRUTH_FILE = re.compile(r"\b(ground ?truth|truth|gt)\b")


class _Choice:
    """Weighs some of the columns, and perhaps the folders."""

    def __init__(self, evidence: Evidence, names: list[str], with_folders: bool) -> None:
        self._evidence = evidence
        self._offered = evidence.offered
        self._origins = evidence.stack.origins
        self._names = [name for name in names if self._could_be_label(name)]
        self._empty = [name for name in names if titles.names_label(name) and filled(self._offered[name]).empty]
        self._folders = set(evidence.folder_classes) - {""} if with_folders else set()

    def _title(self, name: str) -> str:
        return self._origins[name].title if name in self._origins else name

    def _tables(self, name: str) -> list[Table]:
        return self._origins[name].tables if name in self._origins else []

    def _holds_diagnoses(self, name: str) -> bool:
        return holds_diagnoses(self._offered[name])

    def _could_be_label(self, name: str) -> bool:
        column = self._offered[name]
        title = self._title(name)
        if name == self._evidence.kinds.column or titles.is_patient_fact(title) or words(title) in titles.CREDITS:
            return False
        if filled(column).empty or columns.holds_fractions(column):
            return False
        return not splits.holds_splits(name, column)

    def _is_certain(self, name: str) -> bool:
        """Tell the class of a public layout, and that of one-hot columns of diagnoses."""
        if self._title(name) != CLASS:
            return False
        is_public = any(table.layout not in ("", flags.ONE_HOT) for table in self._tables(name))
        has_diagnosis = any(map(diagnosis_of, self._offered[name].unique()))
        return is_public or (has_diagnosis and not self._may_be_two_facts(name))

    def _may_be_two_facts(self, name: str) -> bool:
        """Tell two flags such as `melanoma` and `biopsied`, which may be opposites by chance, from two classes."""
        classes = filled(self._offered[name]).unique()
        return self._title(name) == CLASS and len(classes) == 2 and not all(map(diagnosis_of, classes))

    def _has_many_flags(self, name: str) -> bool:
        """Three or more flags do not exclude each other by chance."""
        return filled(self._offered[name]).nunique() > 2

    def _is_called_label(self, name: str) -> bool:
        """Go by the title, or for flags by the file's name. A patient's `diagnosis` may well be asthma."""
        if self._title(name) == CLASS:
            return self._has_many_flags(name) and self._is_of_label_file(name)
        is_of_patient = all(table.is_lookup and titles.names_patients(table.id_column) for table in self._tables(name))
        return titles.names_label(self._title(name)) and (not is_of_patient or self._holds_diagnoses(name))

    def _is_of_truth_file(self, name: str) -> bool:
        tables = self._tables(name)
        return bool(tables) and all(_TRUTH_FILE.search(words(table.file.filename)) for table in tables)

    def _is_of_label_file(self, name: str) -> bool:
        """Tell whether a column is from the table that the user gave, or from one with a name such as labels.csv."""
        is_called_so = all(table.given or titles.mentions_label(table.file.filename) for table in self._tables(name))
        return is_called_so or self._is_of_truth_file(name)

    def _with_diagnoses(self) -> list[str]:
        names = [name for name in self._names if not titles.is_bystander(self._title(name))]
        return list(filter(self._holds_diagnoses, [FOLDER, *names] if self._folders else names))

    def _distinct(self, names: list[str]) -> list[str]:
        """Keep one of the columns that say the same, and one of words before one of numbers."""
        words_first = sorted(names, key=lambda name: filled(self._offered[name]).str.isdecimal().all())
        kept: list[str] = []
        for name in words_first:
            if not any(columns.say_the_same(self._offered[name], self._offered[other]) for other in kept):
                kept.append(name)
        return kept

    def _best_of(self, names: list[str]) -> list[str]:
        """Prefer the columns of a file that calls itself the ground truth."""
        return self._distinct(list(filter(self._is_of_truth_file, names)) or names)

    def _challenges(self, rival: str, name: str) -> bool:
        """Tell whether diagnoses elsewhere cast doubt on a column that is called the label."""
        column = self._offered[name]
        other = self._offered[rival]
        if rival == FOLDER:
            return len(filled(column)) < _LEAST_COVERAGE * len(filled(other)) or columns.cut_across(column, other)
        return not self._holds_diagnoses(name) and columns.cut_across(column, other)

    def _likely(self) -> list[str]:
        """List the columns that are the label by their layout, or else by their title, and what speaks against it."""
        if certain := list(filter(self._is_certain, self._names)):
            return self._best_of(certain)
        called = self._best_of(list(filter(self._is_called_label, self._names)))
        if len(called) != 1:
            return called
        rivals = [name for name in self._with_diagnoses() if name not in called and self._challenges(name, called[0])]
        return list(dict.fromkeys(called + rivals + self._rivals_of_weak(called[0])))

    def _rivals_of_weak(self, name: str) -> list[str]:
        """Any class outweighs a label with one value. A table of lesions outweighs a `category` of the images."""
        if filled(self._offered[name]).nunique() == 1:
            return [other for other in self._possible() if other == FOLDER or not titles.is_bystander(other)]
        is_vague = titles.is_vague_label(self._title(name)) and not self._holds_diagnoses(name)
        if is_vague and not self._is_from_lookup(name):
            return list(filter(self._is_from_lookup, self._possible()))
        return []

    def _is_from_lookup(self, name: str) -> bool:
        """A table that describes lesions, and no images, is there to say what they are."""
        is_of_lesions = any(
            table.is_lookup and not titles.names_patients(table.id_column) for table in self._tables(name)
        )
        return is_of_lesions and not titles.is_bystander(name)

    def _possible(self) -> list[str]:
        """List the columns that sort the images into a few sets, and are not known to hold ids."""
        has_class_folders = len(self._folders) > 1 or (self._folders and not self._names)
        names = [FOLDER] if has_class_folders and not self._folders_repeat_ids() else []
        for name in self._names:
            title = self._title(name)
            cells = filled(self._offered[name])
            is_id = titles.names_patients(title) or (titles.names_groups(title) and titles.is_numbering(title))
            most_classes = max(3, min(_MOST_GUESSED_CLASSES, len(cells) // 2))
            has_few_values = not is_id and 1 < cells.str.casefold().nunique() <= most_classes
            if has_few_values or titles.mentions_label(title) or holds_diagnoses(cells):
                names.append(name)
        names.sort(key=lambda name: not (self._holds_diagnoses(name) or titles.may_name_label(name)))
        distinct = self._distinct(names)
        if CLASS in distinct and not self._has_many_flags(CLASS):  # each of its two flags could be the label too
            distinct += [name for name in self._offered[CLASS].unique() if name in names and name not in distinct]
        return distinct

    def _folders_repeat_ids(self) -> bool:
        ids = [name for name in self._origins if titles.names_groups(name) and titles.is_numbering(name)]
        return any(columns.sorting(self._offered[name]) == columns.sorting(self._offered[FOLDER]) for name in ids)

    def _outstanding(self, possible: list[str]) -> str:
        """Return the one of the possible columns that can be taken without asking, or an empty text."""
        serious = [name for name in possible if name == FOLDER or not titles.is_bystander(self._title(name))]
        with_diagnoses = self._distinct(self._with_diagnoses())
        if FOLDER in with_diagnoses:
            return FOLDER
        with_words = [name for name in serious if columns.holds_words(self._offered[name]) and name != FOLDER]
        if len(with_diagnoses) == 1 and with_words == with_diagnoses:
            return with_diagnoses[0]
        if CLASS in serious and self._has_many_flags(CLASS) and not with_diagnoses:
            return CLASS
        return serious[0] if len(serious) == 1 and self._is_safe_alone(serious[0]) else ""

    def _is_safe_alone(self, name: str) -> bool:
        if name == FOLDER:
            return not self._evidence.folders_are_doubtful and not all(map(image_types.kind_in, self._folders))
        title = self._title(name)
        if titles.names_groups(title) or self._empty:
            return False
        has_no_title = titles.UNTITLED.fullmatch(title) or title == "value"
        return bool(has_no_title or diagnosis_of(title)) or titles.may_name_label(title) or self._is_of_label_file(name)

    def choose(self) -> str:
        """Return the label's column, or an empty text if nothing here could be it."""
        likely = self._likely()
        if len(likely) == 1:
            return likely[0]
        if likely:
            raise self._question(f"Several columns could be the label: {', '.join(likely)}.", likely)
        possible = self._possible()
        outstanding = self._outstanding(possible)
        if outstanding and not self._may_be_two_facts(outstanding):
            return outstanding
        if self._empty and FOLDER not in possible:
            raise self._question(f"The label column {self._empty[0]} is empty.", possible)
        if len(possible) > 1:
            raise self._question(f"Several columns could be the label: {', '.join(possible)}.", possible)
        if possible:
            raise self._question(f"Only {possible[0]} could be the label, and it may hold something else.", possible)
        return ""

    def _question(self, text: str, names: list[str]) -> Undecided:
        images = self._evidence.images
        candidates = [questions.label_candidate(name, columns.respelled(self._offered[name]), images) for name in names]
        return Undecided(Question("label", text, [*candidates, NO_LABELS]))


def _seems_to_hold_labels(sheet: Sheet) -> bool:
    top = [cell for row in sheet.rows[:HEADER_DEPTH] for cell in row.cells]
    if len(sheet.columns) < 2:
        return bool(top) and titles.names_label(top[0])
    is_titled = any(titles.names_only_images(cell) for cell in sheet.rows[0].cells)
    return is_titled or any(titles.names_label(cell) or diagnosis_of(cell) for cell in top)


def _ask_about_lost_labels(evidence: Evidence) -> None:
    """Images do not become unlabelled in silence beside a table of labels whose ids fit none of them."""
    for sheet in filter(_seems_to_hold_labels, evidence.gathered.unrelated):
        example = evidence.images[0].filename
        text = f"{sheet.file.name} seems to hold labels, but no column of it names the images, such as {example}."
        raise Undecided(Question("label", text, [NO_LABELS]))


def choose_label(evidence: Evidence) -> str:
    """Return the column of the label, or an empty text if nothing gives a class. The user's own table goes first."""
    origins = evidence.stack.origins
    given = [name for name, origin in origins.items() if origin.tables[0].given]
    label = _Choice(evidence, given, with_folders=False).choose()
    label = label or _Choice(evidence, list(origins), with_folders=True).choose()
    if not label:
        _ask_about_lost_labels(evidence)
    return label
