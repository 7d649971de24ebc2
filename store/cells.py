"""Cells: per-image predictions and their summary, written in one transaction."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from core.learning.metrics import METRICS, Predictions
from core.learning.statistics import estimate
from core.study.cache import Cell
from core.study.plan import Outline
from store import locks
from store.database import Database


def _lists(matrix: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(matrix.astype(np.float32).ravel(), matrix.shape[1])


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    return column.combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)


class CellStore:
    def __init__(self, database: Database, lock_folder: Path) -> None:
        self.database = database
        self._locks = lock_folder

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
                "INSERT INTO cells VALUES (nextval('cell_ids'), ?, ?, ?, ?, ?, ?) RETURNING id",
                [cell.key, plan, recipe, cell.error, cell.seconds, selection.getvalue() or None],
            ).fetchall()
            if cell.predictions is None or cell.replicates is None or cell.by_fold is None:
                return
            summary = np.array([estimate(row) for row in cell.replicates])
            scores = [pa.array(column, from_pandas=True) for column in summary.T]  # NaN becomes NULL
            p = cell.predictions
            for table, columns in {
                "scores": [list(METRICS), *scores, _lists(cell.replicates), _lists(cell.by_fold)],
                "predictions": [p.row, p.repeat, p.fold, _lists(p.scores)],
            }.items():
                columns = [np.full(len(columns[0]), number), *columns]
                cursor.from_arrow(pa.table(columns, list(map(str, range(len(columns)))))).insert_into(table)

    def _number(self, key: str) -> int:
        return self.database.rows("SELECT id FROM cells WHERE key = ?", key)[0][0]

    def predictions(self, key: str) -> Predictions:
        number = self._number(key)
        with self.database.read() as cursor:
            query = "SELECT position, repeat, fold, scores FROM predictions WHERE cell = ? ORDER BY fold, position"
            table = cursor.sql(query, params=[number]).to_arrow_table()
        row, repeat, fold = (table[i].to_numpy() for i in range(3))
        return Predictions(row, repeat, fold, _matrix(table["scores"]))

    def replicates(self, keys: Sequence[str], metric: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the bootstrap replicates and the per-fold scores of done cells of one plan, in the order given."""
        with self.database.read() as cursor:
            cursor.register("wanted", pa.table({"key": list(keys), "place": np.arange(len(keys))}))
            query = (
                "SELECT place, replicates, folds FROM wanted JOIN cells USING (key) JOIN scores ON cell = id WHERE "
                "metric = ?"
            )
            table = cursor.sql(query, params=[metric]).to_arrow_table()
        order = np.argsort(table["place"].to_numpy())
        return _matrix(table["replicates"])[order], _matrix(table["folds"])[order]

    def scores(self, key: str) -> dict[str, float | None]:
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
