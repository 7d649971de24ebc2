"""Telling a submission template or a model's predictions from the truth, which has the same columns."""

from functools import cached_property
from pathlib import PurePath

from lesionlab.core.datasets import columns, titles
from lesionlab.core.datasets.tables import Table
from lesionlab.core.datasets.vocabulary import diagnosis_of

_SUBMISSION_WORDS = {"submission", "submissions", "submit"}
_EXAMPLE_WORDS = {"template", "example", "sample", "dummy", "baseline"}
_LEAST_ROWS = 5  # fewer may well have one class by chance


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
        is_about_class = titles.names_label(name) or diagnosis_of(name) or columns.holds_diagnoses(column)
        if is_about_class and column.nunique() > 1:
            return True
    return False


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

    def why_not_truth(self, table: Table) -> str:
        """Say why a table is no source of labels, or return an empty text. The user's own table always is one."""
        if table.given or table.export:
            return ""
        stem = PurePath(table.name).stem
        if titles.word_set(stem) & _SUBMISSION_WORDS and _answer_columns(table):
            return "it is a submission or a template for one"
        if _holds_scores(table) or (titles.is_guess(stem) and self._varied - {table}):
            return "it holds predictions"
        if table in self._constant and self._is_filler(table):
            return "it gives every image the same answer, as a submission template does"
        return ""
