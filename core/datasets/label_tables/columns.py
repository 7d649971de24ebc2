"""The columns that an import adds to a user's, and what the cells of a column look like. Every cell is text."""

from collections.abc import Collection

import pandas as pd

from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.naming.spelling import one_spelling, words
from lesionlab.core.errors import UserError

CLASS = "class (from the table)"
FOLDER = "class (from folders)"
FOLDER_CASE = "case (from folders)"
FOLDER_SPLIT = "split (from folders)"

MOST_ARMS = 6  # a column called Group or Case with so few values may hold the arms of a study
_MOST_TESTED_VALUES = 100
_YES_AND_NO = {"yes", "no", "true", "false", "y", "n", "unk", "unknown"}


def named(wanted: str, names: Collection[str], role: str) -> str:
    """Find the column that a user named, in any case and spacing. An empty text names none."""
    if not wanted or wanted in names:
        return wanted
    for name in names:
        if words(name) == words(wanted):
            return name
    raise UserError(f"There is no {role} column '{wanted}'. The columns are: {', '.join(names) or 'none'}.")


def filled(column: pd.Series) -> pd.Series:
    """Keep the cells that are not blank."""
    return column[column != ""]


def respelled(column: pd.Series) -> pd.Series:
    """Give values that differ only in case or spacing one spelling."""
    return column.map(one_spelling(column.tolist()))


def sorting(column: pd.Series) -> bytes:
    """Return what two columns share if they sort the images into the same sets."""
    numbers, _ = pd.factorize(respelled(column))
    return numbers.tobytes()


def say_the_same(column: pd.Series, other: pd.Series) -> bool:
    """Tell whether two columns are equal, or one is a code for the other. Swapped classes are neither."""
    if sorting(column) != sorting(other):
        return False
    cells = column.str.casefold()
    other_cells = other.str.casefold()
    return cells.equals(other_cells) or set(filled(cells)).isdisjoint(other_cells)


def cut_across(column: pd.Series, other: pd.Series) -> bool:
    """Tell whether, where both are filled, neither column's classes are made up of whole classes of the other."""
    both = pd.DataFrame({"own": column.str.casefold(), "other": other.str.casefold()})
    pairs = both[(both != "").all(axis=1)].drop_duplicates()
    return not pairs["own"].is_unique and not pairs["other"].is_unique


def holds_words(column: pd.Series) -> bool:
    """Tell a column of words, other than yes and no."""
    values = set(filled(column).str.casefold().unique()) - _YES_AND_NO
    return any(any(map(str.isalpha, value)) for value in values)


def holds_diagnoses(column: pd.Series) -> bool:
    """Tell whether at least half of the filled cells are known diagnoses."""
    counts = filled(column).value_counts()
    known = sum(count for value, count in counts.head(_MOST_TESTED_VALUES).items() if diagnosis_of(value))
    return bool(known) and known >= counts.sum() / 2


def holds_fractions(column: pd.Series) -> bool:
    """Tell whether most filled cells are numbers such as 0.37, as scores are and classes are not."""
    cells = filled(column)
    return cells.str.fullmatch(r"-?0?[.,]\d*[1-9]\d*|-?\d[.,]?\d*[eE]-\d+").sum() > len(cells) / 2
