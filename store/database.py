"""A DuckDB file that several processes take turns to own.

DuckDB lets one process open a file. The owner keeps it open, and closes it once another process waits at the door.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from core.errors import UserError

Cursor = duckdb.DuckDBPyConnection
_POLL = 0.005
_TURN = 0.05
_STORAGE = "v1.4.0"
_CONFIG = {
    "autoinstall_known_extensions": "false",
    "storage_compatibility_version": _STORAGE,
    "memory_limit": "1GB",
    "threads": "1",
}


class Database:
    def __init__(self, path: Path, migrations: Sequence[str], row_group: int = 122_880) -> None:
        self.path, self._migrations, self._row_group = path, migrations, row_group
        self._door, self._owner = (FileLock(f"{path}.{name}", thread_local=False) for name in ("door", "owner"))
        self._connection: Cursor | None = None
        self._users = self._changes = 0
        self._entry, self._idle, self._writing = threading.RLock(), threading.Condition(), threading.Lock()
        self._transaction: ContextVar[Cursor | None] = ContextVar("transaction", default=None)

    def _open(self) -> Cursor:
        try:
            with self._door.acquire(timeout=120, poll_interval=_POLL):
                self._owner.acquire(timeout=120, poll_interval=_POLL)
        except Timeout:
            raise UserError(
                f"Another Lesion Lab process holds {self.path} and does not let go. Is it suspended?"
            ) from None
        try:
            connection = duckdb.connect(config={**_CONFIG, "temp_directory": f"{self.path}.tmp"})
            try:
                quoted = str(self.path).replace("'", "''")
                options = f"ROW_GROUP_SIZE {self._row_group}, STORAGE_VERSION '{_STORAGE}'"
                connection.execute(f"ATTACH '{quoted}' AS store ({options}); USE store")
                self._migrate(connection)
            except BaseException:
                connection.close()
                raise
        except BaseException:
            self._owner.release()
            raise
        self._changes += 1
        threading.Thread(target=self._give_way, args=(connection,), daemon=True, name="store door").start()
        return connection

    def _migrate(self, connection: Cursor) -> None:
        """Apply the migrations that the file lacks, each in one transaction with its version number."""
        connection.execute("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)")
        [(version,)] = connection.execute("SELECT count(*) FROM schema_version").fetchall()
        if version > len(self._migrations):
            raise UserError(f"{self.path} was written by a newer Lesion Lab. Upgrade to open it.")
        for number, script in enumerate(self._migrations[version:], version + 1):
            connection.execute(f"BEGIN; {script}; INSERT INTO schema_version VALUES ({number}); COMMIT")

    def _give_way(self, connection: Cursor) -> None:
        while True:
            time.sleep(_TURN)
            if self._connection is not connection:
                return
            try:
                with FileLock(self._door.lock_file, timeout=0):
                    pass
            except OSError:
                self.close()

    def close(self) -> None:
        with self._entry, self._idle:
            self._idle.wait_for(lambda: not self._users)
            if connection := self._connection:
                self._connection = None
                with suppress(duckdb.Error):  # the log is replayed at the next opening
                    connection.close()
                self._owner.release()

    @contextmanager
    def read(self) -> Iterator[Cursor]:
        """Give a cursor for this thread. Do not nest these: a handover waits for the outer and blocks the inner.

        Inside `write`, the cursor is that transaction's.
        """
        if joined := self._transaction.get():
            yield joined
            return
        try:
            with self._entry:
                connection = self._connection = self._connection or self._open()
                with self._idle:
                    self._users += 1
            try:
                with connection.cursor() as cursor:
                    cursor.execute("USE store")
                    yield cursor
            finally:
                with self._idle:
                    self._users -= 1
                    self._idle.notify_all()
        except (
            duckdb.IOException,
            duckdb.FatalException,
            duckdb.TransactionException,
            duckdb.SerializationException,
        ) as error:
            self.close()  # a failed write leaves the connection unusable, and the file as it was at the last commit
            if "No space left" in str(error) or "quota" in str(error):
                raise OSError(28, "No space left on device") from None
            raise UserError(f"{self.path} cannot be used: {str(error).splitlines()[0]}") from None

    @contextmanager
    def write(self) -> Iterator[Cursor]:
        """Give a cursor inside a transaction. Writes take turns, also between processes.

        This thread's reads and writes inside the block join the transaction, so a read, a change and a write are one.
        """
        if joined := self._transaction.get():
            yield joined
            return
        with self._writing, self.read() as cursor:
            cursor.begin()
            token = self._transaction.set(cursor)
            try:
                yield cursor
            finally:
                self._transaction.reset(token)
            cursor.commit()
            self._changes += 1

    def revision(self) -> int:
        """Return a number that changes whenever the content may have: by a write here or in another process."""
        with self.read():
            return self._changes

    def rows(self, query: str, *parameters: object) -> list[tuple]:
        with self.read() as cursor:
            return cursor.execute(query, parameters).fetchall()

    def run(self, statement: str, *parameters: object) -> None:
        with self.write() as cursor:
            cursor.execute(statement, parameters)

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Keep every process out while the file itself is copied or removed."""
        with self._entry:
            self.close()
            with self._door, self._owner:
                yield
