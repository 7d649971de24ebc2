"""Studies: what was asked, by whom, how far it got, and which cells answer it."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

import msgspec
import pandas as pd
import psutil
import pyarrow as pa

from lesionlab.core.datasets.external import External
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.study.plan import Outline
from lesionlab.core.study.spec import Study
from lesionlab.store.database import Database


class Request(msgspec.Struct, frozen=True):
    """All that is needed to run a study again."""

    dataset: str
    version: str
    positive: str
    study: Study
    external: External | None = None
    variant: str = ""  # tells it from another study of the same cells, such as a clone under a new name
    outlines: list[Outline] = []


class StudyRow(msgspec.Struct, frozen=True):
    id: str
    name: str
    note: str
    request: Request
    who: str
    state: str  # running, done, failed, cancelled or interrupted
    error: str
    trashed: bool
    started: datetime
    cells: int
    ended: int


def _process_mark(process: psutil.Process) -> str:
    return f"{process.pid} {process.create_time() - psutil.boot_time():.1f}"


def _alive(mark: str) -> bool:
    try:
        process = psutil.Process(int(mark.split()[0]))
        return _process_mark(process) == mark and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class StudyStore:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._latest = lru_cache(1)(self._all)

    def begin(self, study: str, request: Request, who: str, links: Sequence[tuple[str, str, bool]]) -> None:
        """Record a study as running, with each cell's key, dataset version and whether it is external."""
        mark = _process_mark(psutil.Process())
        with self.database.write() as cursor:
            named = cursor.execute("DELETE FROM studies WHERE id = ? RETURNING name, note", [study]).fetchall()
            cursor.execute(
                "INSERT INTO studies VALUES (?, ?, ?, ?, ?, ?, 'running', '', ?, false, ?)",
                [
                    study,
                    request.dataset,
                    *(named[0] if named else (request.study.name, "")),
                    msgspec.json.encode(request).decode(),
                    who,
                    mark,
                    datetime.now(),
                ],
            )
            cursor.execute("DELETE FROM study_cells WHERE study = ?", [study])
            columns = [[study] * len(links), range(len(links)), *zip(*links)]
            cursor.from_arrow(pa.table(list(map(list, columns)), list("abcde"))).insert_into("study_cells")

    def end(self, study: str, state: str, error: str = "") -> None:
        self.database.run("UPDATE studies SET state = ?, error = ? WHERE id = ?", state, error, study)

    def describe(self, study: str, name: str, note: str) -> None:
        self.database.run("UPDATE studies SET name = ?, note = ? WHERE id = ?", name, note, study)

    def trash(self, study: str, trashed: bool = True) -> None:
        self.database.run("UPDATE studies SET trashed = ? WHERE id = ?", trashed, study)

    def _all(self, revision: int) -> Sequence[tuple[StudyRow, str]]:
        rows = self.database.rows(
            """
            SELECT s.id, name, note, request, who, state, s.error, trashed, started, count(*), count(c.id), process
            FROM studies s JOIN study_cells ON study = s.id LEFT JOIN cells c ON c.key = cell
            GROUP BY ALL ORDER BY started DESC
            """
        )
        return [
            (StudyRow(key, name, note, msgspec.json.decode(request, type=Request), *rest), mark)
            for key, name, note, request, *rest, mark in rows
        ]

    def list(self, dataset: str | None = None) -> list[StudyRow]:
        """List studies, the latest first. One whose process has died while running is interrupted."""
        return [
            msgspec.structs.replace(row, state="interrupted") if row.state == "running" and not _alive(mark) else row
            for row, mark in self._latest(self.database.revision())
            if dataset in (None, row.request.dataset)
        ]

    def results(self, dataset: str) -> pd.DataFrame:
        """Return a row for each ended cell of each study outside the trash, the latest study first."""
        scores = ", ".join(
            f"any_value({column}) FILTER (metric = '{metric}') AS {metric}{suffix}"
            for metric in METRICS
            for column, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
        )
        query = f"""
            SELECT s.id AS study, s.name AS study_name, l.version, l.external, c.key, c.plan, c.recipe, c.error,
                c.seconds, c.software, m.* EXCLUDE (cell)
            FROM studies s JOIN study_cells l ON l.study = s.id JOIN cells c ON c.key = l.cell
            LEFT JOIN (SELECT cell, {scores} FROM scores GROUP BY cell) m ON m.cell = c.id
            WHERE s.dataset = ? AND NOT s.trashed ORDER BY s.started DESC, l.position
        """
        with self.database.read() as cursor:
            return cursor.sql(query, params=[dataset]).to_arrow_table().to_pandas()
