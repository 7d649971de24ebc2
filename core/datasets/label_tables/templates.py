"""Telling a submission template or a model's predictions from the truth, which has the same columns."""

from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from lesionlab.core.datasets.label_tables import columns, flags
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.naming.diagnoses import diagnosis_of, malignancy_of
from lesionlab.core.datasets.naming.vocabulary import split_of
from lesionlab.core.datasets.reading import titles

_SUBMISSION_WORDS = {"submission", "submissions", "submit"}
_EXAMPLE_WORDS = {"template", "example", "sample", "dummy", "baseline"}
_LEAST_ROWS = 5  # fewer may well have one class by chance


class Verdict(NamedTuple):
    """The columns of a table that are no labels, although they look like them."""

    columns: list[str]
    reason: str


def _label_columns(table: Table) -> list[str]:
    return [name for name in table.other_columns if titles.names_label(name) or diagnosis_of(name)]


def _is_id(name: str) -> bool:
    is_called_id = titles.is_numbering(name) or titles.names_images(name) or titles.names_groups(name)
    return titles.is_counter(name) or (is_called_id and not titles.mentions_label(name))


def _answer_columns(table: Table) -> list[str]:
    """List a table's answers, if it has nothing else but ids: a label, or a column for each class."""
    names = [name for name in table.other_columns if not _is_id(name)]
    only_answers = all(titles.mentions_label(name) or titles.is_guess(name) for name in names)
    return names if only_answers or any(map(diagnosis_of, names)) else []


def _is_constant(table: Table) -> bool:
    names = _answer_columns(table)
    return bool(names) and len(table.rows) > 1 and len(table.rows[names].drop_duplicates()) == 1


def _are_zeros(answers: list[str]) -> bool:
    return any(answers) and set(answers) <= {"", "0", "0.0"}


def _holds_scores(table: Table) -> bool:
    names = _answer_columns(table)
    scores = [name for name in names if columns.holds_fractions(table.rows[name])]
    return len(scores) > len(names) / 2


def _varies(table: Table) -> bool:
    """Tell whether a table gives different images different classes."""
    for name in table.other_columns:
        column = table.rows[name]
        is_about_class = titles.may_name_label(name) or diagnosis_of(name) or columns.holds_diagnoses(column)
        if is_about_class and column.nunique() > 1:
            return True
    return flags.has_one_hot_columns(table) and not _is_constant(table)


class Judge:
    """Weighs each table of a source against the others."""

    def __init__(self, tables: list[Table]) -> None:
        self._tables = tables

    @cached_property
    def _varied(self) -> set[Table]:
        return set(filter(_varies, self._tables))

    @cached_property
    def _constant(self) -> set[Table]:
        return set(filter(_is_constant, self._tables))

    def _is_filler(self, table: Table) -> bool:
        """Tell whether a table's one answer is a filler, and not the class of images that are listed class by class."""
        answers = table.rows[_answer_columns(table)].iloc[0].tolist()
        name_words = titles.word_set(table.name)
        if any(answer[:1].isalpha() and titles.word_set(answer) <= name_words for answer in answers):
            return False
        is_suspect = len(table.rows) >= _LEAST_ROWS or bool(name_words & _EXAMPLE_WORDS)
        if self._varied:
            return is_suspect or _are_zeros(answers)
        return is_suspect and _are_zeros(answers) and len(self._constant) == 1

    def is_in_doubt(self, table: Table) -> bool:
        """Tell a table of one class that may be a template, or may add melanomas or healthy controls."""
        is_called_so = titles.word_set(table.name) & (_EXAMPLE_WORDS | _SUBMISSION_WORDS) or titles.is_guess(table.name)
        if table.given or table.export or is_called_so:
            return False
        if table in self._constant:
            answer = table.rows[_answer_columns(table)[0]].iloc[0]
            return malignancy_of(answer) == "malignant" and self._is_filler(table)
        return split_of(table.name) != "test" and self._has_zeros_for_labels(table)

    def _has_zeros_for_labels(self, table: Table) -> bool:
        """Tell a table such as test.csv, which has patient data, and a label that is 0 in every row."""
        names = _label_columns(table)
        if not names or len(table.rows) < _LEAST_ROWS or len(self._tables) < 2:
            return False
        return all(_are_zeros(list(table.rows[name].unique())) for name in names) and bool(self._varied)

    def verdict(self, table: Table) -> Verdict | None:
        """Say which columns of a table only pose as labels. None of the user's own table do."""
        if table.given or table.export or self.is_in_doubt(table):
            return None
        stem = PurePath(table.name).stem
        answers = _answer_columns(table)
        is_example = bool(titles.word_set(stem) & _EXAMPLE_WORDS)
        if answers and titles.word_set(stem) & _SUBMISSION_WORDS and (is_example or self._varied != {table}):
            return Verdict(answers, "it is a submission, or a template for one")
        if _holds_scores(table):
            return Verdict(answers, "it holds predictions")
        if titles.is_guess(stem) and self._varied - {table}:
            return Verdict(answers or _label_columns(table), "it holds predictions")
        if table in self._constant and self._is_filler(table):
            remedy = "if that is their class, put it in the file's name"
            return Verdict(answers, f"it gives every image the same answer, as a template does; {remedy}")
        if self._has_zeros_for_labels(table):
            return Verdict(_label_columns(table), "its label is 0 in every row, as in a template")
        return None
