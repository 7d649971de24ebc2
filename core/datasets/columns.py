"""Inferring which columns hold the label, the group and the split. Every cell is text."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets import layouts
from lesionlab.core.datasets.layouts import Layout
from lesionlab.core.datasets.vocabulary import PATIENT_COLUMNS, diagnosis_of, one_spelling, split_of, words
from lesionlab.core.errors import UserError

# The columns that an import adds to those of a user's table.
CLASS = "class (from the table)"
FOLDER = "class (from folders)"
FOLDER_SPLIT = "split (from folders)"

_FLAG_NUMBERS = {0.0: False, 1.0: True}
_FLAG_WORDS = {"x": True, "true": True, "yes": True, "": False, "false": False, "no": False}
_NOT_LABELS = (
    {name for names in PATIENT_COLUMNS.values() for name in names}
    | layouts.SPLIT_NAMES
    | layouts.LESION_NAMES
    | layouts.PATIENT_NAMES
)
_LEAST_ONE_HOT_SHARE = 0.8
_MOST_GUESSED_CLASSES = 30
_MOST_SPLIT_SPELLINGS = 19


class Classified(NamedTuple):
    """A table's rows, and the title of the layout that gave them a CLASS column, or an empty text."""

    rows: pd.DataFrame
    layout: str


def _is_filled(column: pd.Series) -> bool:
    return bool((column != "").any())


def _respelled(column: pd.Series) -> pd.Series:
    return column.map(one_spelling(column))


def _flag(text: str) -> bool | None:
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return _FLAG_WORDS.get(text.casefold())
    return _FLAG_NUMBERS.get(number)


def _flags(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Read the named columns in which four filled cells in five are flags. Any other value in them becomes None."""
    found = {}
    for name in names:
        texts = rows[name]
        flags = texts.map({text: _flag(text) for text in texts.unique()})
        filled = flags[texts != ""]
        if filled.isna().sum() <= len(filled) // 5:
            found[name] = flags
    return pd.DataFrame(found)


def _flags_as_class(rows: pd.DataFrame, flags: pd.DataFrame, id_column: str, unflagged: str = "") -> pd.DataFrame:
    """Replace columns of flags by CLASS, the name of the flag that a row raises. With several, it has no class."""
    for name in flags:
        unreadable = flags[name].isna()
        if unreadable.any():
            row = rows[unreadable].iloc[0]
            raise UserError(f"The column {name} holds '{row[name]}' for {row[id_column]}, where 0 or 1 belongs.")
    flags = flags.astype(bool)
    raised = flags.sum(axis=1)
    labels = flags.idxmax(axis=1)
    labels = labels.mask(raised > 1, "")
    labels = labels.mask(raised == 0, unflagged)
    return rows.drop(columns=list(flags)).assign(**{CLASS: labels})


def _named_like_labels(names: Iterable[str]) -> list[str]:
    found = []
    for name in names:
        own_words = set(words(name).split())
        if own_words & layouts.LABEL_WORDS and not own_words & layouts.NOT_LABEL_WORDS:
            found.append(name)
    return found


def _by_layout(rows: pd.DataFrame, id_column: str, layout: Layout) -> Classified:
    spelled = {words(name): name for name in rows}
    if layout.label:
        labels = _respelled(rows[spelled[layout.label]]).replace(layout.values)
        return Classified(rows.assign(**{CLASS: labels}), layout.title)
    names = [spelled[name] for name in layout.needs[1:]]
    flags = _flags(rows, names)
    not_flags = set(names) - set(flags)
    if not_flags:
        raise UserError(f"The column {min(not_flags)} should hold only 0 and 1.")
    return Classified(_flags_as_class(rows, flags, id_column, layout.unflagged), layout.title)


def _is_one_hot(flags: pd.DataFrame, names: list[str]) -> bool:
    """Tell whether most rows raise exactly one flag, and no other column is named like a label."""
    other_labels = set(_named_like_labels(names)) - set(flags)
    if len(flags.columns) < 2 or other_labels:
        return False
    raised = flags.eq(True).sum(axis=1)
    return (raised == 1).mean() >= _LEAST_ONE_HOT_SHARE


def with_class(rows: pd.DataFrame, id_column: str) -> Classified:
    """Add a CLASS column where the table follows a public layout or is one-hot."""
    present = {words(name) for name in rows}
    for layout in layouts.LAYOUTS:
        if present.issuperset(layout.needs):
            return _by_layout(rows, id_column, layout)
    names = [name for name in rows if name != id_column]
    flags = _flags(rows, names)
    if _is_one_hot(flags, names):
        return Classified(_flags_as_class(rows, flags, id_column), "one-hot")
    return Classified(rows, "")


def named(wanted: str, names: Collection[str], role: str) -> str:
    """Find the column that a user named, in any case and spacing. An empty text names none."""
    if not wanted or wanted in names:
        return wanted
    for name in names:
        if words(name) == words(wanted):
            return name
    raise UserError(f"There is no {role} column '{wanted}'. The columns are: {', '.join(names) or 'none'}.")


def _with_few_values(table: pd.DataFrame) -> list[str]:
    """List the columns that sort the images into a few sets, and are not known to hold something else."""
    most_classes = max(3, min(_MOST_GUESSED_CLASSES, len(table) // 2))
    found = []
    for name, column in table.items():
        if words(name) in _NOT_LABELS or all(split_of(value) for value in column.unique()):
            continue
        if 1 < _respelled(column).nunique() <= most_classes:
            found.append(name)
    return found


def _distinct(table: pd.DataFrame, names: list[str]) -> list[str]:
    """Keep one of the columns that sort the images alike, and one of words before one of numbers."""
    words_first = sorted(names, key=lambda name: table[name].str.isdecimal().all())
    by_sorting: dict[bytes, str] = {}
    for name in words_first:
        sorting, _ = pd.factorize(_respelled(table[name]))
        by_sorting.setdefault(sorting.tobytes(), name)
    return list(by_sorting.values())


def label_candidates(table: pd.DataFrame, folders: pd.Series) -> list[str]:
    """List the columns that could be the label. `folders` has each image's class folder, which FOLDER stands for."""
    if CLASS in table:
        return [CLASS]
    label_columns = _named_like_labels(table)
    filled = [name for name in label_columns if _is_filled(table[name])]
    if filled:
        return _distinct(table, filled)

    folder_classes = set(folders) - {""}
    if label_columns and len(folder_classes) < 2:
        raise UserError(
            f"The label column {label_columns[0]} is empty. Fill it in, or choose another (--label-column)."
        )
    folders_are_diagnoses = all(diagnosis_of(name) for name in folder_classes)
    if folder_classes and (table.columns.empty or folders_are_diagnoses):
        return [FOLDER]
    names = _with_few_values(table)
    if len(folder_classes) > 1:
        names.insert(0, FOLDER)
    return _distinct(table.assign(**{FOLDER: folders}), names)


def first_named(table: pd.DataFrame, names: Collection[str]) -> str:
    """The filled column with one of these names, an id before others. An empty text if there is none."""
    found = [name for name in table if words(name) in names and _is_filled(table[name])]
    ids = [name for name in found if words(name).endswith("id")]
    if ids:
        return ids[0]
    return found[0] if found else ""


def split_column(table: pd.DataFrame) -> str:
    """Find the column that holds train, val and test. One that is named like a split may hold other values too."""
    for name, column in table.items():
        values = [value for value in column.unique() if value]
        if not values or len(values) > _MOST_SPLIT_SPELLINGS:
            continue
        splits = [split_of(value) for value in values]
        if all(splits) or (any(splits) and words(name) in layouts.SPLIT_NAMES):
            return name
    return ""
