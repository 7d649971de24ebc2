"""A dataset's own split: from a column, from folders, from the names of tables, or from lists of row numbers."""

from pathlib import PurePath

import pandas as pd

from lesionlab.core.datasets import questions
from lesionlab.core.datasets.label_tables.columns import FOLDER_SPLIT, filled
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.listing.files import File
from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.datasets.naming.vocabulary import split_of
from lesionlab.core.datasets.questions import Candidate, Question, Undecided
from lesionlab.core.datasets.reading import layouts, titles
from lesionlab.core.datasets.reading.sheets import Sheet
from lesionlab.core.errors import UserError

FROM_TABLES = "split (from the tables' names)"
FROM_NUMBERS = "split (by the table's own numbers)"
FROM_ROWS = {0: "split (rows counted from 0)", 1: "split (rows counted from 1)"}

_INDEX_WORDS = {"index", "indexes", "indices", "idx", "row", "rows"}
_HELD_OUT = {"holdout", "hold out", "held out", "heldout"}
_FLAGS = {
    "is test": ("test", "train"),
    "is train": ("train", "test"),
    "is valid": ("val", "train"),
}  # if true, if false
_TRUE = ("1", "true", "yes")
_FALSE = ("0", "false", "no")
_MOST_SPELLINGS = 19
_LONGEST_ROW_NUMBER = 9


def split_of_file(file: File) -> str:
    """Return the split that a file is named for, or an empty text."""
    return split_of(PurePath(file.filename).stem)


def row_numbers(sheet: Sheet) -> list[int]:
    """Return the numbers in a sheet such as `train_indexes.csv`: it is named for a split, and holds nothing else."""
    has_own_index = len(sheet.columns) == 2 and not sheet.columns[0][0]  # which pandas writes without a title
    if not split_of_file(sheet.file) or (len(sheet.columns) > 1 and not has_own_index):
        return []
    cells = list(sheet.columns[-1])
    if has_own_index or not cells[0].isdecimal():
        cells = cells[1:]
    are_numbers = all(cell.isdecimal() and len(cell) <= _LONGEST_ROW_NUMBER for cell in cells)
    return [int(cell) for cell in cells] if are_numbers else []


def is_called_indexes(sheet: Sheet) -> bool:
    """Tell whether a sheet's name or title says that its numbers count rows, and are not ids."""
    return bool(titles.word_set(f"{sheet.file.filename} {sheet.columns[-1][0]}") & _INDEX_WORDS)


def _one_split_each(images: list[int], splits: list[str], count: int) -> pd.Series | None:
    """Spread splits over all `count` images. None if any is in two, as with the lists of several folds."""
    pairs = pd.DataFrame({"image": images, "split": splits}).drop_duplicates()
    if pairs.empty or pairs["image"].duplicated().any():
        return None
    return pairs.set_index("image")["split"].reindex(range(count), fill_value="").astype(str)


def _by_own_numbers(table: Table, numbered: list[tuple[int, str]], count: int) -> dict[str, pd.Series | None]:
    """Read the numbers as those of a column such as `case_num`, if it has them all."""
    splits = {str(number): split for number, split in numbered}
    for name in filter(titles.is_numbering, table.rows):
        listed = table.rows[name].map(splits).dropna()
        if set(splits) <= set(table.rows[name]) and len(splits) == len(numbered):
            return {FROM_NUMBERS: _one_split_each(listed.index.tolist(), listed.tolist(), count)}
    return {}


def from_row_numbers(lists: list[Sheet], tables: list[Table], count: int) -> dict[str, pd.Series]:
    """Read lists of row numbers as a split of the one table that they fit, for each way of counting that fits."""
    numbered = [(number, split_of_file(sheet.file)) for sheet in lists for number in row_numbers(sheet)]
    if not numbered:
        return {}
    lowest = min(number for number, _ in numbered)
    highest = max(number for number, _ in numbered)
    long_enough = [table for table in tables if table.places and table.size >= highest]
    beside = [table for table in long_enough if table.file.folders == lists[0].file.folders] or long_enough
    with_labels = [table for table in beside if any(map(titles.mentions_label, table.rows))] or beside
    if len(with_labels) != 1:
        return {}
    table = with_labels[0]
    rows = pd.DataFrame({"image": table.rows.index, "place": table.places})
    found = {}
    for first, name in FROM_ROWS.items():
        if lowest >= first and highest < table.size + first:
            listed = pd.DataFrame(numbered, columns=["number", "split"])
            joined = rows.assign(number=rows["place"] + first).merge(listed, on="number")
            found[name] = _one_split_each(joined["image"].tolist(), joined["split"].tolist(), count)
    if not all(map(is_called_indexes, lists)):
        found |= _by_own_numbers(table, numbered, count)
    return {name: splits for name, splits in found.items() if splits is not None}


def from_table_names(tables: list[Table], count: int) -> dict[str, pd.Series]:
    """Read `train.csv` beside `test.csv` as a split. Plain lists of ids go before tables that hold more."""
    named = [table for table in tables if split_of_file(table.file) and not table.export]
    lists = [table for table in named if not table.other_columns]
    named = lists or named
    if not lists and len({split_of_file(table.file) for table in named}) < 2:
        return {}
    images = [image for table in named for image in table.rows.index]
    splits = [split_of_file(table.file) for table in named for _ in range(len(table.rows))]
    found = _one_split_each(images, splits, count)
    return {} if found is None else {FROM_TABLES: found}


def _meaning(title: str, value: str) -> str:
    """Read a cell as a split. Under a title such as `is_test`, it is a flag."""
    flags = _FLAGS.get(words(title))
    if flags and value.casefold() in _TRUE + _FALSE:
        return flags[0] if value.casefold() in _TRUE else flags[1]
    return "test" if words(value) in _HELD_OUT else split_of(value)


def holds_splits(name: str, column: pd.Series) -> bool:
    """Tell a column of train, val and test. One that is named like a split may hold other values too."""
    values = filled(column).unique()
    if not 0 < len(values) <= _MOST_SPELLINGS:
        return False
    splits = [_meaning(name, value) for value in values]
    return all(splits) or (any(splits) and words(name) in layouts.SPLIT_NAMES)


def _meanings(column: pd.Series) -> pd.Series:
    return column.map({value: _meaning(str(column.name), value) for value in column.unique()})


def _divides(splits: pd.Series) -> bool:
    """Tell whether there is something to train on and something to test on."""
    return splits.nunique() > 1 and set(splits) != {"train", ""}


def _is_a_fragment(column: pd.Series) -> bool:
    """A column that marks training images, and yet leaves most images blank, is about a few of them only."""
    return len(filled(column)) < len(column) / 2 and "train" in set(_meanings(column))


def _question(text: str, names: list[str], offered: pd.DataFrame, images: list[File]) -> Undecided:
    candidates = [questions.split_candidate(name, offered[name], images) for name in names]
    no_split = Candidate("", "No split: studies use cross-validation", [])
    return Undecided(Question("split", text, [*candidates, no_split]))


def choose_column(offered: pd.DataFrame, images: list[File]) -> str:
    """Choose among the columns of the images that are kept: a table's own, else row numbers, folders, table names."""
    from_lists = [*FROM_ROWS.values(), FROM_NUMBERS]
    added = [*from_lists, FOLDER_SPLIT, FROM_TABLES]
    own = [name for name, column in offered.items() if name not in added and holds_splits(name, column)]
    own = [name for name in own if not _is_a_fragment(offered[name])]
    for name in own:
        if strange := [value for value in filled(offered[name]).unique() if not _meaning(name, value)]:
            text = f"The split column {name} holds '{strange[0]}', which is not train, val or test."
            raise _question(text, [other for other in own if other != name], offered, images)
    dividing = [name for name in own if _divides(_meanings(offered[name]))]
    dividing = dividing or [name for name in from_lists if name in offered]
    distinct = list({tuple(_meanings(offered[name])): name for name in reversed(dividing)}.values())[::-1]
    called_split = [name for name in distinct if words(name) == "split"]
    if len(distinct) > 1 and not called_split:
        raise _question(f"Several columns could be the split: {', '.join(distinct)}.", distinct, offered, images)
    from_names = [name for name in (FOLDER_SPLIT, FROM_TABLES) if name in offered and _divides(offered[name])]
    return next(iter(called_split + distinct + from_names + own), "")


def read_splits(column: pd.Series, notes: list[str]) -> pd.Series | str:
    """Read a column as train, val and test. One that leaves nothing to test on gives no split."""
    splits = _meanings(column)
    strange = column[(column != "") & (splits == "")]
    if len(strange):
        raise UserError(f"The split column {column.name} holds '{strange.iloc[0]}'. Use train, val or test.")
    if not _divides(splits):
        return ""
    if unassigned := (splits == "").sum():
        notes.append(f"{unassigned:,} images belong to no split and count as training images.")
    return splits.replace("", "train")
