"""Inferring which columns hold the label, the group and the split."""

import unicodedata
from collections.abc import Collection, Iterable

import pandas as pd

from lesionlab.core.datasets import layouts
from lesionlab.core.datasets.vocabulary import PATIENT_COLUMNS, diagnosis_of, one_spelling, split_of, words
from lesionlab.core.errors import UserError

CLASS = "class (from the table)"
FOLDER = "class (from folders)"
FOLDER_SPLIT = "split (from folders)"
_FLAGS = {"x": True, "true": True, "yes": True, "": False, "false": False, "no": False}
_NOT_LABELS = (
    {name for names in PATIENT_COLUMNS.values() for name in names}
    | layouts.SPLIT_NAMES
    | layouts.LESION_NAMES
    | layouts.PATIENT_NAMES
)


def _respelled(column: pd.Series) -> pd.Series:
    return column.map(one_spelling(column))


def _flag(text: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(unicodedata.normalize("NFKC", text).replace(",", ".")))
    except ValueError:
        return _FLAGS.get(text.casefold())


def _flags(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Read the named columns that mostly hold flags. Any other value in them becomes None."""
    found = {name: rows[name].map({text: _flag(text) for text in rows[name].unique()}) for name in names}
    return pd.DataFrame(
        {
            name: column
            for name, column in found.items()
            if column[rows[name] != ""].isna().sum() <= (rows[name] != "").sum() // 5
        }
    )


def _named_labels(names: Iterable[str]) -> list[str]:
    tokens = {name: set(words(name).split()) for name in names}
    return [
        name for name, parts in tokens.items() if parts & layouts.LABEL_WORDS and not parts & layouts.NOT_LABEL_WORDS
    ]


def with_class(rows: pd.DataFrame, id_column: str) -> tuple[pd.DataFrame, str]:
    """Add a CLASS column where the table follows a public layout or is one-hot. Also name the layout."""
    spelled = {words(name): name for name in rows}
    layout = next((layout for layout in layouts.LAYOUTS if set(layout.needs) <= set(spelled)), None)
    if layout and layout.label:
        column = _respelled(rows[spelled[layout.label]])
        return rows.assign(**{CLASS: column.replace(layout.values)}), layout.title
    names = [spelled[name] for name in layout.needs[1:]] if layout else [name for name in rows if name != id_column]
    flags = _flags(rows, names)
    if layout and len(flags.columns) < len(names):
        raise UserError(f"The column {min(set(names) - set(flags))} should hold only 0 and 1.")
    if len(flags.columns) < 2 or (
        not layout and (set(_named_labels(names)) - set(flags) or (flags.eq(True).sum(axis=1) == 1).mean() < 0.8)
    ):
        return rows, ""
    for name in flags.columns[flags.isna().any()]:
        row = rows[flags[name].isna()].iloc[0]
        raise UserError(f"The column {name} holds '{row[name]}' for {row[id_column]}, where 0 or 1 belongs.")
    flags = flags.astype(bool)
    raised = flags.sum(axis=1)
    label = flags.idxmax(axis=1).where(raised == 1, "").mask(raised == 0, layout.unflagged if layout else "")
    return rows.drop(columns=list(flags)).assign(**{CLASS: label}), layout.title if layout else "one-hot"


def named(wanted: str, names: Collection[str], role: str) -> str:
    """Find the column that a user named, in any case and spacing."""
    found = [name for name in names if name == wanted] or [name for name in names if words(name) == words(wanted)]
    if wanted and not found:
        raise UserError(f"There is no {role} column '{wanted}'. The columns are: {', '.join(names) or 'none'}.")
    return found[0] if wanted else ""


def label_candidates(table: pd.DataFrame, folders: pd.Series) -> list[str]:
    """List the columns that could be the label. Columns that sort the images alike count once."""
    if CLASS in table:
        return [CLASS]
    names = [name for name in _named_labels(table) if (table[name] != "").any()]
    if _named_labels(table) and not names and folders[folders != ""].nunique() < 2:
        raise UserError(
            f"The label column {_named_labels(table)[0]} is empty. Fill it in, or choose another (--label-column)."
        )
    if not names:
        few, classes = max(3, min(30, len(table) // 2)), set(folders) - {""}
        if classes and (table.columns.empty or all(map(diagnosis_of, classes))):
            return [FOLDER]
        plausible = [
            name for name in table if words(name) not in _NOT_LABELS and not all(map(split_of, table[name].unique()))
        ]
        names = [FOLDER] * (len(classes) > 1) + [
            name for name in plausible if 1 < _respelled(table[name]).nunique() <= few
        ]
        table = table.assign(**{FOLDER: folders})
    distinct: dict[bytes, str] = {}
    for name in sorted(names, key=lambda name: table[name].str.isdecimal().all()):
        distinct.setdefault(pd.factorize(_respelled(table[name]))[0].tobytes(), name)
    return list(distinct.values())


def first_named(table: pd.DataFrame, names: Collection[str]) -> str:
    """The filled column with one of these names, an id before others."""
    found = [name for name in table if words(name) in names and (table[name] != "").any()]
    return min(found, key=lambda name: not words(name).endswith("id"), default="")


def split_column(table: pd.DataFrame) -> str:
    for name in table:
        values = [value for value in table[name].unique() if value]
        if values and len(values) < 20 and (any if words(name) in layouts.SPLIT_NAMES else all)(map(split_of, values)):
            return name
    return ""
