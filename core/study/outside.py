"""Working with another tool: a plan as a table for it, and its predictions as a cell on that plan."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lesionlab.core.datasets.naming.spelling import some_of, words
from lesionlab.core.datasets.naming.vocabulary import split_of
from lesionlab.core.datasets.own.joining import Joined, join
from lesionlab.core.datasets.own.own_tables import OwnTable
from lesionlab.core.errors import UserError
from lesionlab.core.keys import digest
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.study.cache import Cell
from lesionlab.core.study.plan import Plan
from lesionlab.core.study.spec import Recipe
from lesionlab.core.study.verdicts import Verdicts, read_verdicts

_REPEAT_NAMES = {"repeat", "repetition", "rep", "repeat id", "repeat index"}
_FOLD_NAMES = {"fold", "kfold", "k fold", "test fold", "cv fold", "fold id", "fold index", "fold number"}
_USE_THE_FOLDS = "Export the folds of this study, and let the tool train and test on those."


class Imported(NamedTuple):
    """Another tool's predictions, scored."""

    cell: Cell
    notes: list[str]  # for a reader of its scores


def folds_table(plan: Plan) -> pd.DataFrame:
    """Give a row for each split and image, whose `role` is train, test or left out.

    `repeat` and `fold` count from 0, and the folds run on through the repeats, as in the export of predictions.
    """
    images = plan.dataset.images[["name", "label", "group"]]
    parts = []
    for fold, split in enumerate(plan.splits):
        role = np.full(len(images), "left out", object)
        role[split.train] = "train"
        role[split.tested] = "test"
        parts.append(images.assign(repeat=split.repeat, fold=fold, role=role))
    return pd.concat(parts, ignore_index=True)


def _tests(plan: Plan) -> pd.DataFrame:
    """List the `image`, `repeat` and `fold` of each test, in the order of a cell's predictions."""
    parts = [
        pd.DataFrame({"image": split.tested, "repeat": split.repeat, "fold": fold})
        for fold, split in enumerate(plan.splits)
    ]
    return pd.concat(parts, ignore_index=True)


def _column_named(joined: Joined, names: Collection[str]) -> str:
    return next((column for column in joined.cells if words(column) in names), "")


def _without_training_rows(joined: Joined) -> Joined:
    """A tool may have written its answers into the table of folds, which also lists the images that it trained on."""
    column = _column_named(joined, {"role"})
    if not column:
        return joined
    is_test = (joined.texts(column).map(split_of) == "test").to_numpy()
    return joined.only(is_test) if is_test.any() else joined


def _numbered(joined: Joined, column: str, count: int, what: str) -> np.ndarray:
    """Number a column's values from 0 in their order, so that the tool may count from 1 or write `fold 3`."""
    digits = joined.texts(column).str.extract(r"^\D*(\d{1,9})$")[0]
    if digits.isna().any():
        raise joined.cell_error(column, digits.isna().to_numpy(), f"It takes the number of one of the {what}.")
    distinct, numbers = np.unique(digits.to_numpy(int), return_inverse=True)
    if len(distinct) != count:
        raise UserError(
            f"The column {column} of {joined.title} has {len(distinct):,} {what}, and the study has {count:,}. "
            + _USE_THE_FOLDS
        )
    return numbers


def _repeats(joined: Joined, plan: Plan, repeat_column: str, fold_column: str) -> np.ndarray:
    """Return the repeat that each row is about."""
    repeat_of_fold = np.array([split.repeat for split in plan.splits])
    count = repeat_of_fold.max() + 1
    if repeat_column:
        return _numbered(joined, repeat_column, count, "repeats")
    if count == 1:
        return np.zeros(len(joined.image), int)
    if fold_column:
        return repeat_of_fold[_numbered(joined, fold_column, len(plan.splits), "folds")]
    raise UserError(
        f"The study has {count} repeats, so {joined.title} needs a column 'repeat' or 'fold', as in the export of "
        "the folds."
    )


def _refuse_missing(joined: Joined, plan: Plan, tests: pd.DataFrame, answered: np.ndarray) -> None:
    missing = tests.drop(index=answered)
    if missing.empty:
        return
    names = sorted(plan.dataset.images["name"].iloc[missing["image"].unique()])
    when = f", first in repeat {missing['repeat'].iloc[0]}" if tests["repeat"].any() else ""
    raise UserError(
        f"There is no prediction in {joined.title} for {len(names):,} of the {plan.outline.tested:,} test images"
        f"{when}: {some_of(names)}. A score without them could not be compared. {_USE_THE_FOLDS}"
    )


def _refuse_other_folds(joined: Joined, column: str, tests: pd.DataFrame) -> None:
    """Refuse folds that divide the images otherwise than the plan, whatever they are called. `tests` has each row's."""
    rows = tests.assign(theirs=joined.texts(column).to_numpy())
    usual_name = rows.groupby("fold")["theirs"].transform(lambda names: names.mode().iloc[0])
    usual_fold = rows.groupby(["repeat", "theirs"])["fold"].transform(lambda folds: folds.mode().iloc[0])
    wrong = ((rows["theirs"] != usual_name) | (rows["fold"] != usual_fold)).to_numpy()
    if wrong.any():
        own_fold = rows["fold"].iloc[wrong.argmax()]
        remedy = f"The study tests that image in fold {own_fold}, so the tool had other folds. {_USE_THE_FOLDS}"
        raise joined.cell_error(column, wrong, remedy)


def _one_row_for_each_test(joined: Joined, verdicts: Verdicts, test_of_row: np.ndarray) -> np.ndarray:
    """Put the scores in the order of the tests. Refuse two rows about one test that disagree."""
    _, firsts = np.unique(test_of_row, return_index=True)
    scores = verdicts.scores[firsts]
    differs = (verdicts.scores != scores[test_of_row]).any(axis=1)
    if differs.any():
        row = int(differs.argmax())
        raise UserError(
            f"In {joined.title}, {joined.place(firsts[test_of_row[row]])} and {joined.place(row)} give one image "
            "different predictions. Keep only that of the fold which tests it, and of one model."
        )
    return scores


def _without_auc(cell: Cell) -> Cell:
    """Labels alone give an ROC curve of one point. Its area would pass for an AUC and is none."""
    is_auc = (np.array(list(METRICS)) == "auc")[:, None]
    assert cell.replicates is not None
    assert cell.by_fold is not None
    assert cell.steps is not None
    return replace(
        cell,
        replicates=np.where(is_auc, np.nan, cell.replicates),
        by_fold=np.where(is_auc, np.nan, cell.by_fold),
        steps=np.where(is_auc, np.nan, cell.steps),
    )


def _cell(name: str, plan: Plan, scores: np.ndarray, graded: bool) -> Cell:
    recipe = Recipe(color_space=None, descriptor="", classifier="", imported=name)
    key = digest("imported", name, plan.outline.key, scores, graded)
    ends = np.cumsum([len(split.tested) for split in plan.splits])
    cell = Cell(key, recipe, plan.outline).with_scores(plan, np.split(scores, ends[:-1]))
    return cell if graded else _without_auc(cell)


def read_predictions(
    name: str, table: OwnTable, plan: Plan, others: pd.DataFrame, id_column: str | None = None
) -> Imported:
    """Score a table that has a prediction for every test of a plan. `others` is as in `join`."""
    joined = _without_training_rows(join(table, plan.dataset.images, others, id_column))
    repeat_column = _column_named(joined, _REPEAT_NAMES)
    fold_column = _column_named(joined, _FOLD_NAMES)

    tests = _tests(plan)
    asked = pd.MultiIndex.from_arrays([joined.image, _repeats(joined, plan, repeat_column, fold_column)])
    test_of_row = pd.MultiIndex.from_frame(tests[["image", "repeat"]]).get_indexer(asked)
    is_test = test_of_row >= 0
    unused_rows = joined.without_image + np.count_nonzero(~is_test)
    joined = joined.only(is_test)
    test_of_row = test_of_row[is_test]
    _refuse_missing(joined, plan, tests, test_of_row)
    if fold_column:
        _refuse_other_folds(joined, fold_column, tests.iloc[test_of_row].reset_index(drop=True))

    columns = [column for column in joined.cells if column not in (joined.id_column, repeat_column, fold_column)]
    verdicts = read_verdicts(joined, columns, plan.dataset.y[joined.image], plan.outline)
    scores = _one_row_for_each_test(joined, verdicts, test_of_row)
    note = (
        f"'{name}' comes from another tool. Lesion Lab cannot check that the tool kept to these folds. "
        + verdicts.reading
    )
    if unused_rows:
        note += f" Rows about no test image are left out: {unused_rows:,}."
    return Imported(_cell(name, plan, scores, verdicts.graded), [note])
