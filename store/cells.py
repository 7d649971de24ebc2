"""Cells: per-image predictions and their summary, written in one transaction.

Callers name a cell by its key. The tables `scores` and `predictions` name it by its id, which takes less room.
"""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from lesionlab.core.learning import intervals, metrics
from lesionlab.core.learning.metrics import METRICS, Predictions
from lesionlab.core.learning.statistics import Resampled, estimate
from lesionlab.core.study.cache import Cell
from lesionlab.core.study.plan import Outline
from lesionlab.store import columnar, locks
from lesionlab.store.database import Cursor, Database
from lesionlab.store.datasets import DatasetStore


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _packed(arrays: dict[str, np.ndarray]) -> bytes | None:
    if not arrays:
        return None
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _score_rows(cell_id: int, replicates: np.ndarray, by_fold: np.ndarray, steps: np.ndarray) -> pa.Table:
    """Lay out a row for each metric. The arrays are those of a `Cell`."""
    value, low, high = np.array(estimate(replicates, steps)).T
    step_down, step_up = steps.T
    return pa.table(
        {
            "cell": np.full(len(METRICS), cell_id),
            "metric": list(METRICS),
            "value": columnar.nullable(value),
            "low": columnar.nullable(low),
            "high": columnar.nullable(high),
            "replicates": columnar.from_matrix(replicates),
            "folds": columnar.from_matrix(by_fold),
            "step_down": columnar.nullable(step_down),
            "step_up": columnar.nullable(step_up),
            "up_to_date": np.full(len(METRICS), True),
        }
    )


def _prediction_rows(cell_id: int, predictions: Predictions) -> pa.Table:
    return pa.table(
        {
            "cell": np.full(len(predictions.row), cell_id),
            "position": predictions.row,
            "repeat": predictions.repeat,
            "fold": predictions.fold,
            "scores": columnar.from_matrix(predictions.scores),
        }
    )


def _insert_cell(cursor: Cursor, cell: Cell) -> int:
    """Write a cell's own row, and its plan's if that is new. Return the cell's id."""
    plan = cell.outline.key
    cursor.execute(
        "INSERT INTO plans SELECT $1, $2 WHERE $1 NOT IN (SELECT key FROM plans)", [plan, _json(cell.outline)]
    )
    [(cell_id,)] = cursor.execute(
        """
        INSERT INTO cells (id, key, plan, recipe, error, seconds, selection, software)
        VALUES (nextval('cell_ids'), ?, ?, ?, ?, ?, ?, ?) RETURNING id
        """,
        [cell.key, plan, _json(cell.recipe), cell.error, cell.seconds, _packed(cell.selection), cell.software],
    ).fetchall()
    return cell_id


class CellStore:
    """The cells of all studies, which is the runner's `CellCache`, and the reports of audits and checks."""

    def __init__(self, database: Database, lock_folder: Path, datasets: DatasetStore) -> None:
        self.database = database
        self._lock_folder = lock_folder
        self._datasets = datasets

    def done(self, keys: Sequence[str]) -> set[str]:
        """Return those of the keys whose cells are there and have not failed."""
        found = self.database.rows("SELECT key FROM cells WHERE error = '' AND key IN ?", list(keys))
        return {key for (key,) in found}

    def claim(self, key: str) -> AbstractContextManager[bool]:
        """Try briefly to become the only one, in any process, that computes this key."""
        return locks.claim(self._lock_folder, key)

    def save(self, cell: Cell) -> None:
        """Keep a cell, in place of an earlier failure. A cell that is done already stays as it is."""
        with self.database.write() as cursor:
            if cursor.execute("SELECT 1 FROM cells WHERE key = ? AND error = ''", [cell.key]).fetchall():
                return
            cursor.execute("DELETE FROM cells WHERE key = ?", [cell.key])
            cell_id = _insert_cell(cursor, cell)
            if cell.predictions is None or cell.replicates is None or cell.by_fold is None:
                return
            if cell.steps is None:
                raise ValueError("A cell with scores needs its steps, from `intervals.steps`.")
            columnar.insert(cursor, "scores", _score_rows(cell_id, cell.replicates, cell.by_fold, cell.steps))
            columnar.insert(cursor, "predictions", _prediction_rows(cell_id, cell.predictions))

    def rescore(self, keys: Sequence[str]) -> bool:
        """Derive anew, from their predictions, the scores of any of these cells that an earlier release stored.

        Return whether there were any.
        """
        outdated = self.database.rows(
            "SELECT DISTINCT id, key, plan FROM cells JOIN scores ON cell = id WHERE NOT up_to_date AND key IN ?",
            list(keys),
        )
        if not outdated:
            return False
        version_of_plan = self._dataset_versions()
        outlines = self.outlines(list(version_of_plan))
        for cell_id, key, plan in outdated:
            if plan in version_of_plan:
                images = self._datasets.images(version_of_plan[plan])
                self._replace_scores(cell_id, self.predictions(key), outlines[plan], images)
        return True

    def _dataset_versions(self) -> dict[str, str]:
        """Find a dataset version for each plan. Its cells share their labels and groups, so any study's will do."""
        query = "SELECT DISTINCT plan, version FROM cells JOIN study_cells ON cell = key JOIN versions USING (version)"
        return dict(self.database.rows(query))

    def _replace_scores(self, cell_id: int, predictions: Predictions, outline: Outline, images: pd.DataFrame) -> None:
        y = pd.Index(outline.classes).get_indexer(images["label"])
        groups = images["group"].to_numpy()
        positive = outline.classes.index(outline.positive)
        rows = _score_rows(
            cell_id,
            replicates=metrics.bootstrap(predictions, y, groups, positive),
            by_fold=metrics.by_fold(predictions, y, positive),
            steps=intervals.steps(predictions, y, groups, positive),
        )
        with self.database.write() as cursor:
            cursor.execute("DELETE FROM scores WHERE cell = ?", [cell_id])
            columnar.insert(cursor, "scores", rows)

    def predictions(self, key: str) -> Predictions:
        """Return a done cell's scores for each tested image, split by split."""
        [(cell_id,)] = self.database.rows("SELECT id FROM cells WHERE key = ?", key)
        query = "SELECT position, repeat, fold, scores FROM predictions WHERE cell = ? ORDER BY fold, position"
        with self.database.read() as cursor:
            table = columnar.select(cursor, query, cell_id)
        return Predictions(
            row=table["position"].to_numpy(),
            repeat=table["repeat"].to_numpy(),
            fold=table["fold"].to_numpy(),
            scores=columnar.to_matrix(table["scores"]),
        )

    def resampled(self, keys: Sequence[str], metric: str) -> Resampled:
        """Return what a comparison needs of done cells of one plan, in the order given."""
        self.rescore(keys)
        query = """
            SELECT place, replicates, folds, step_down, step_up
            FROM wanted JOIN cells USING (key) JOIN scores ON cell = id WHERE metric = ?
        """
        with self.database.read() as cursor:
            cursor.register("wanted", pa.table({"key": list(keys), "place": np.arange(len(keys))}))
            table = columnar.select(cursor, query, metric)
        order = np.argsort(table["place"].to_numpy())
        replicates = columnar.to_matrix(table["replicates"])
        by_fold = columnar.to_matrix(table["folds"])
        steps = np.column_stack([table["step_down"].to_numpy(), table["step_up"].to_numpy()])
        return Resampled(replicates[order], by_fold[order], steps[order])

    def scores(self, key: str) -> dict[str, float | None]:
        """Return a cell's score in each metric, or None where it is undefined."""
        self.rescore([key])
        return dict(self.database.rows("SELECT metric, value FROM scores JOIN cells ON cell = id WHERE key = ?", key))

    def error(self, key: str) -> str:
        """Say why a stored cell failed, or return "" if it is done."""
        [(error,)] = self.database.rows("SELECT error FROM cells WHERE key = ?", key)
        return error

    def selection(self, key: str) -> dict[str, np.ndarray]:
        """Return a stored cell's `Cell.selection`, which is empty if it selected no features."""
        [(packed,)] = self.database.rows("SELECT selection FROM cells WHERE key = ?", key)
        if not packed:
            return {}
        return dict(np.load(io.BytesIO(packed)))

    def outlines(self, keys: Sequence[str]) -> dict[str, Outline]:
        """Return the outlines of those of these plans that have a stored cell, by the plan's key."""
        found = self.database.rows("SELECT key, outline FROM plans WHERE key IN ?", list(keys))
        return {key: msgspec.json.decode(outline, type=Outline) for key, outline in found}

    def report(self, key: str) -> Any:
        """Return a result that is not a cell, such as an audit's, or None."""
        found = self.database.rows("SELECT content FROM reports WHERE key = ?", key)
        if not found:
            return None
        [(content,)] = found
        return msgspec.json.decode(content)

    def save_report(self, key: str, content: object) -> None:
        """Keep anything that JSON can hold, in place of an earlier report of that key."""
        with self.database.write() as cursor:
            cursor.execute("DELETE FROM reports WHERE key = ?", [key])
            cursor.execute("INSERT INTO reports VALUES (?, ?)", [key, _json(content)])
