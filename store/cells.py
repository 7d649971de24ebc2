"""Cells: per-image predictions and their summary, written in one transaction."""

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
from lesionlab.store import locks
from lesionlab.store.database import Cursor, Database
from lesionlab.store.datasets import DatasetStore


def _lists(matrix: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(matrix.astype(np.float32).ravel(), matrix.shape[1])


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    return column.combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)


def _numbers(column: np.ndarray) -> pa.Array:
    return pa.array(column, from_pandas=True)  # NaN becomes NULL


def _insert(cursor: Cursor, table: str, cell: int, columns: dict[str, Any]) -> None:
    rows = pa.table(columns)
    cursor.register("incoming", rows.append_column("cell", pa.array(np.full(len(rows), cell))))
    cursor.execute(f"INSERT INTO {table} BY NAME FROM incoming")


def _score_columns(replicates: np.ndarray, by_fold: np.ndarray, steps: np.ndarray) -> dict[str, Any]:
    value, low, high = np.array(estimate(replicates, steps)).T
    return {
        "metric": list(METRICS),
        "value": _numbers(value),
        "low": _numbers(low),
        "high": _numbers(high),
        "replicates": _lists(replicates),
        "folds": _lists(by_fold),
        "step_down": _numbers(steps[:, 0]),
        "step_up": _numbers(steps[:, 1]),
        "up_to_date": [True] * len(METRICS),
    }


class CellStore:
    def __init__(self, database: Database, lock_folder: Path, datasets: DatasetStore) -> None:
        self.database = database
        self._locks = lock_folder
        self._datasets = datasets

    def done(self, keys: Sequence[str]) -> set[str]:
        return {key for (key,) in self.database.rows("SELECT key FROM cells WHERE error = '' AND key IN ?", list(keys))}

    def claim(self, key: str) -> AbstractContextManager[bool]:
        return locks.claim(self._locks, key)

    def save(self, cell: Cell) -> None:
        selection = io.BytesIO()
        if cell.selection:
            np.savez_compressed(selection, allow_pickle=False, **cell.selection)
        plan, recipe, outline = (
            cell.outline.key,
            *(msgspec.json.encode(v).decode() for v in (cell.recipe, cell.outline)),
        )
        with self.database.write() as cursor:
            if cursor.execute("SELECT 1 FROM cells WHERE key = ? AND error = ''", [cell.key]).fetchall():
                return
            cursor.execute("DELETE FROM cells WHERE key = ?", [cell.key])
            cursor.execute("INSERT INTO plans SELECT $1, $2 WHERE $1 NOT IN (SELECT key FROM plans)", [plan, outline])
            [(number,)] = cursor.execute(
                "INSERT INTO cells VALUES (nextval('cell_ids'), ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                [cell.key, plan, recipe, cell.error, cell.seconds, selection.getvalue() or None, cell.software],
            ).fetchall()
            if cell.predictions is None or cell.replicates is None or cell.by_fold is None:
                return
            if cell.steps is None:
                raise ValueError("A cell with scores needs its steps, from `intervals.steps`.")
            _insert(cursor, "scores", number, _score_columns(cell.replicates, cell.by_fold, cell.steps))
            tests = cell.predictions
            columns = {
                "position": tests.row,
                "repeat": tests.repeat,
                "fold": tests.fold,
                "scores": _lists(tests.scores),
            }
            _insert(cursor, "predictions", number, columns)

    def rescore(self, keys: Sequence[str]) -> bool:
        """Derive anew, from their predictions, the scores of any of these cells that an earlier release stored.

        Return whether there were any.
        Cells of one plan have the same labels and groups, so any study with a cell of that plan names their dataset.
        """
        outdated = self.database.rows(
            "SELECT DISTINCT id, key, plan FROM cells JOIN scores ON cell = id WHERE NOT up_to_date AND key IN ?",
            list(keys),
        )
        if not outdated:
            return False
        query = "SELECT DISTINCT plan, version FROM cells JOIN study_cells ON cell = key JOIN versions USING (version)"
        versions = dict(self.database.rows(query))
        outlines = self.outlines(list(versions))
        for number, key, plan in outdated:
            if plan in versions:
                self._rescore(number, self.predictions(key), outlines[plan], self._datasets.images(versions[plan]))
        return True

    def _rescore(self, number: int, predictions: Predictions, outline: Outline, images: pd.DataFrame) -> None:
        y = pd.Index(outline.classes).get_indexer(images["label"])
        groups = images["group"].to_numpy()
        positive = outline.classes.index(outline.positive)
        columns = _score_columns(
            metrics.bootstrap(predictions, y, groups, positive),
            metrics.by_fold(predictions, y, positive),
            intervals.steps(predictions, y, groups, positive),
        )
        with self.database.write() as cursor:
            cursor.execute("DELETE FROM scores WHERE cell = ?", [number])
            _insert(cursor, "scores", number, columns)

    def _number(self, key: str) -> int:
        return self.database.rows("SELECT id FROM cells WHERE key = ?", key)[0][0]

    def predictions(self, key: str) -> Predictions:
        number = self._number(key)
        with self.database.read() as cursor:
            query = "SELECT position, repeat, fold, scores FROM predictions WHERE cell = ? ORDER BY fold, position"
            table = cursor.sql(query, params=[number]).to_arrow_table()
        row, repeat, fold = (table[i].to_numpy() for i in range(3))
        return Predictions(row, repeat, fold, _matrix(table["scores"]))

    def resampled(self, keys: Sequence[str], metric: str) -> Resampled:
        """Return what a comparison needs of done cells of one plan, in the order given."""
        self.rescore(keys)
        with self.database.read() as cursor:
            cursor.register("wanted", pa.table({"key": list(keys), "place": np.arange(len(keys))}))
            query = """
                SELECT place, replicates, folds, step_down, step_up
                FROM wanted JOIN cells USING (key) JOIN scores ON cell = id WHERE metric = ?
            """
            table = cursor.sql(query, params=[metric]).to_arrow_table()
        order = np.argsort(table["place"].to_numpy())
        steps = np.column_stack([table["step_down"].to_numpy(), table["step_up"].to_numpy()])
        return Resampled(_matrix(table["replicates"])[order], _matrix(table["folds"])[order], steps[order])

    def scores(self, key: str) -> dict[str, float | None]:
        """Return a cell's score in each metric, or None where it is undefined."""
        self.rescore([key])
        return dict(self.database.rows("SELECT metric, value FROM scores JOIN cells ON cell = id WHERE key = ?", key))

    def error(self, key: str) -> str:
        return self.database.rows("SELECT error FROM cells WHERE key = ?", key)[0][0]

    def selection(self, key: str) -> dict[str, np.ndarray]:
        [(content,)] = self.database.rows("SELECT selection FROM cells WHERE key = ?", key)
        return dict(np.load(io.BytesIO(content))) if content else {}

    def outlines(self, keys: Sequence[str]) -> dict[str, Outline]:
        found = self.database.rows("SELECT key, outline FROM plans WHERE key IN ?", list(keys))
        return {key: msgspec.json.decode(outline, type=Outline) for key, outline in found}

    def report(self, key: str) -> Any:
        """Return a result that is not a cell, such as an audit's, or None."""
        found = self.database.rows("SELECT content FROM reports WHERE key = ?", key)
        return msgspec.json.decode(found[0][0]) if found else None

    def save_report(self, key: str, content: object) -> None:
        with self.database.write() as cursor:
            cursor.execute("DELETE FROM reports WHERE key = ?", [key])
            cursor.execute("INSERT INTO reports VALUES (?, ?)", [key, msgspec.json.encode(content).decode()])
