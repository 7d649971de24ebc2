"""Classes that a table gives as columns of flags, or by the rules of a public layout."""

import unicodedata
from collections.abc import Iterable
from pathlib import PurePath

import numpy as np
import pandas as pd

from lesionlab.core.datasets.label_tables.columns import CLASS, holds_words, respelled, say_the_same
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.datasets.reading import layouts, titles
from lesionlab.core.datasets.reading.layouts import Layout
from lesionlab.core.errors import UserError

ONE_HOT = "one-hot"

_FLAG_NUMBERS = {0.0: False, 1.0: True}
_FLAG_WORDS = dict.fromkeys(("x", "true", "yes", "y", "wahr", "ja", "vrai", "✓"), True)
_FLAG_WORDS |= dict.fromkeys(("", "false", "no", "n", "falsch", "nein", "faux", "-"), False)
_LEAST_FLAG_SHARE = 0.8  # of a column's filled cells, for it to be one of flags
_LEAST_SHARE_WITH_DIAGNOSES = 0.8  # of the rows that raise exactly one flag, if some flags are known diagnoses
_LEAST_SHARE_WITHOUT = 0.95
_MOST_OVERLAP = 0.2  # share of the rarer of two classes that may also have the other's flag, as slips
_MOST_TRIES = 20


def _flag(text: str) -> bool | None:
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return _FLAG_WORDS.get(text.casefold())
    return _FLAG_NUMBERS.get(number)


def _flags(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Read the named columns whose filled cells are mostly flags. Any other value in them becomes None."""
    found = {}
    for name in names:
        counts = rows[name].value_counts().drop("", errors="ignore")
        most_others = counts.sum() * (1 - _LEAST_FLAG_SHARE) + 1e-9
        if len(counts) > most_others + len(_FLAG_WORDS):
            continue
        meanings = {text: _flag(text) for text in ["", *counts.index]}
        if sum(count for text, count in counts.items() if meanings[text] is None) <= most_others:
            found[name] = rows[name].map(meanings).to_numpy()
    return pd.DataFrame(found, index=rows.index)


def _replace_by_class(table: Table, flags: pd.DataFrame, unflagged: str = "") -> None:
    """Replace columns of flags by CLASS, the name of the flag that a row raises. With several, it has no class."""
    for name in flags:
        unreadable = flags[name].isna().to_numpy()
        if unreadable.any():
            row = table.rows[unreadable].iloc[0]
            whose = row.get(table.id_column, "one row")
            raise UserError(f"The column {name} of {table.name} holds '{row[name]}' for {whose}, where 0 or 1 belongs.")
    flags = flags.astype(bool)
    raised = flags.sum(axis=1).to_numpy()
    labels = flags.idxmax(axis=1).mask(raised > 1, "").mask(raised == 0, unflagged)
    table.rows = table.rows.drop(columns=list(flags)).assign(**{CLASS: labels.array})


def _follows(table: Table, layout: Layout) -> bool:
    """Tell whether a table has a layout's columns and codes, and no class of its own beside them."""
    spelled = {words(name): name for name in table.rows}
    if not set(spelled).issuperset(layout.needs):
        return False
    others = [name for title, name in spelled.items() if title not in layout.needs + layout.beside]
    if not layout.label:
        return not any(map(diagnosis_of, others))
    labels = respelled(table.rows[spelled[layout.label]])
    if layout.values and not set(filter(str.isdecimal, labels.unique())) <= set(layout.values):
        return False
    own_labels = [table.rows[name] for name in others if titles.names_label(name)]
    return all(say_the_same(labels, column) and not holds_words(column) for column in own_labels)


def _apply_layout(table: Table, layout: Layout) -> None:
    spelled = {words(name): name for name in table.rows}
    table.layout = layout.title
    if layout.label:
        labels = respelled(table.rows[spelled[layout.label]]).replace(layout.values)
        table.rows = table.rows.assign(**{CLASS: labels.array})
        return
    names = [spelled[name] for name in layout.needs[1:]]
    flags = _flags(table.rows, names)
    if not_flags := set(names) - set(flags):
        raise UserError(f"The column {min(not_flags)} of {table.name} should hold only 0 and 1.")
    _replace_by_class(table, flags, layout.unflagged)


def _exclusive_with(first: int, together: np.ndarray) -> list[int]:
    """Gather, in order, the flags that are not raised together. `together` counts the rows that raise each two."""
    counts = together.diagonal()
    chosen = [first]
    for flag in range(len(counts)):
        rarer = np.minimum(counts[chosen], counts[flag])
        if flag != first and (together[flag, chosen] <= _MOST_OVERLAP * rarer).all():
            chosen.append(flag)
    return chosen


def _is_one_hot(raised: pd.DataFrame) -> bool:
    """Two flags that are not both diagnoses must be exact opposites, as unrelated ones are often nearly so."""
    diagnoses = sum(bool(diagnosis_of(name)) for name in raised)
    in_use = raised.any().sum()
    share = (raised.sum(axis=1) == 1).mean()
    if diagnoses >= 2:
        return share >= _LEAST_SHARE_WITH_DIAGNOSES
    if in_use < 2 or any(map(titles.is_bystander, raised)):
        return False
    return share >= (1 if in_use == 2 else _LEAST_SHARE_WITHOUT)


def _one_hot_columns(flags: pd.DataFrame) -> list[str]:
    """Find the flags of which each row raises one. Others, such as `biopsied`, may stand among them."""
    diagnoses_first = sorted(flags, key=lambda name: not diagnosis_of(name))
    raised = flags[diagnoses_first].eq(True)
    numbers = raised.to_numpy(np.float32)
    together = numbers.T @ numbers
    tries = [raised.iloc[:, _exclusive_with(first, together)] for first in range(min(len(together), _MOST_TRIES))]
    one_hot = [list(each) for each in tries if _is_one_hot(each)]
    return max(one_hot, key=lambda names: (sum(bool(diagnosis_of(name)) for name in names), len(names)), default=[])


def _class_flags(table: Table) -> pd.DataFrame:
    names = [name for name in table.other_columns if diagnosis_of(name) or not titles.names_label(name)]
    return _flags(table.rows, names)


def has_one_hot_columns(table: Table) -> bool:
    """Tell whether some of a table's columns are one-hot, whatever they are called."""
    flags = _class_flags(table)
    return len(flags.columns) > 1 and bool(_one_hot_columns(flags))


def add_class(table: Table) -> None:
    """Add a CLASS column to a table that follows a public layout, is one-hot, or lists the images of one class."""
    for layout in layouts.LAYOUTS:
        if _follows(table, layout):
            _apply_layout(table, layout)
            return
    stem = PurePath(table.name).stem
    if not table.other_columns and diagnosis_of(stem):  # such as melanoma.txt
        table.rows[CLASS] = stem
        return
    flags = _class_flags(table)
    classes = _one_hot_columns(flags) if len(flags.columns) > 1 else []
    other_labels = [name for name in table.other_columns if titles.names_label(name) and name not in classes]
    are_diagnoses = any(map(diagnosis_of, classes))
    if classes and all(are_diagnoses and name in flags for name in other_labels):
        own_columns = table.rows[classes]
        _replace_by_class(table, flags[classes])
        may_be_two_facts = len(classes) == 2 and not all(map(diagnosis_of, classes))
        if may_be_two_facts:  # either could be the label
            table.rows = pd.concat([table.rows, own_columns], axis=1)
        table.layout = ONE_HOT
