"""A DuckDB file that several processes take turns to own.

DuckDB lets one process open a file. So two lock files lie beside it. The process that holds the owner's lock keeps the
file open. Another that wants it holds the door's lock while it waits. The owner watches the door, and once somebody is
there it finishes its queries and closes the file.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import duckdb
from filelock import FileLock

from lesionlab.core.errors import UserError
from lesionlab.store import duckfile, locks
from lesionlab.store.duckfile import Cursor

_LOOK_SECONDS = 0.05  # between the owner's looks at the door
_TRY_SECONDS = 2 * _LOOK_SECONDS  # of one try for a lock: long enough for the owner to look
_BUSY_SECONDS = 120.0  # how long to wait for an owner that runs
_SUSPENDED_SECONDS = 5.0  # how long to wait for one that is suspended
_FILE_ERRORS = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException, duckdb.SerializationException)


def _concerns_the_file(error: duckdb.Error) -> bool:
    """Tell a damaged or unwritable file from a mistake in a query. A wrong checksum has no class of its own."""
    return isinstance(error, _FILE_ERRORS) or type(error) is duckdb.Error


class Database:
    """The file at `path`, opened and migrated on first use. Any thread may read and write."""

    def __init__(self, path: Path, migrations: Sequence[str], row_group: int = duckfile.ROW_GROUP) -> None:
        self.path = path
        self._migrations = migrations
        self._row_group = row_group
        self._door = Path(f"{path}.door")
        self._owner = locks.SignedLock(Path(f"{path}.owner"))
        self._connection: Cursor | None = None
        self._open_cursors = 0
        self._revision = 0
        self._entry = threading.RLock()  # held to keep new cursors from being opened
        self._cursor_closed = threading.Condition()  # guards `_open_cursors`
        self._writing = threading.Lock()  # two transactions that change one row would conflict
        self._transaction: ContextVar[Cursor | None] = ContextVar("transaction", default=None)

    def _become_owner(self) -> None:
        """Wait at the door until the owner lets go. Go on without the door if it is taken: its holder may be asleep."""
        door = FileLock(self._door)
        started = time.monotonic()
        last_seen_running = started
        try:
            while True:
                if not door.is_locked:
                    locks.take(door, _TRY_SECONDS)
                if self._owner.acquire(_TRY_SECONDS):
                    return
                now = time.monotonic()
                suspended_owner = self._owner.suspended_holder()
                if suspended_owner is None:
                    last_seen_running = now
                elif now - last_seen_running > _SUSPENDED_SECONDS:
                    raise UserError(
                        f"A suspended Lesion Lab (process {suspended_owner}) holds {self.path}. "
                        "Resume it, such as with `fg` in its terminal, or end it. Then try again."
                    )
                if now - started > _BUSY_SECONDS:
                    raise UserError(f"Another Lesion Lab process holds {self.path} and does not let go. Try again.")
        finally:
            door.release()

    def _connect(self) -> Cursor:
        connection = duckfile.attach(self.path, self._row_group)
        try:
            duckfile.migrate(connection, self.path, self._migrations)
        except BaseException:
            connection.close()
            raise
        return connection

    def _open(self) -> Cursor:
        self._become_owner()
        try:
            connection = self._connect()
        except BaseException:
            self._owner.release()
            raise
        self._connection = connection  # before the thread starts, which ends once this is another connection
        self._revision += 1
        threading.Thread(target=self._give_way, args=(connection,), daemon=True, name="store door").start()
        return connection

    def _give_way(self, connection: Cursor) -> None:
        """Watch the door for as long as this connection is open."""
        while True:
            time.sleep(_LOOK_SECONDS)
            if self._connection is not connection:
                return
            if self._somebody_waits():
                self.close()

    def _somebody_waits(self) -> bool:
        try:
            with FileLock(self._door, timeout=0):
                return False
        except OSError:  # filelock's Timeout is one
            return True

    def close(self) -> None:
        """Hand the file over once this process's reads and writes have ended. The next one opens it again."""
        with self._entry, self._cursor_closed:
            self._cursor_closed.wait_for(lambda: self._open_cursors == 0)
            connection = self._connection
            if connection is None:
                return
            self._connection = None
            with suppress(duckdb.Error):  # the log is replayed at the next opening
                connection.close()
            self._owner.release()

    @contextmanager
    def _cursor(self) -> Iterator[Cursor]:
        """Open a cursor, and the file if need be. The file is not handed over until the cursor is closed."""
        with self._entry:
            connection = self._connection or self._open()
            with self._cursor_closed:
                self._open_cursors += 1
        try:
            with connection.cursor() as cursor:
                cursor.execute("USE store")
                yield cursor
        finally:
            with self._cursor_closed:
                self._open_cursors -= 1
                self._cursor_closed.notify_all()

    @contextmanager
    def read(self) -> Iterator[Cursor]:
        """Give a cursor for this thread. Do not nest these: a handover waits for the outer and blocks the inner.

        Inside `write`, the cursor is that transaction's.
        """
        transaction = self._transaction.get()
        if transaction is not None:
            yield transaction
            return
        try:
            with self._cursor() as cursor:
                yield cursor
        except duckdb.Error as error:
            if not _concerns_the_file(error):
                raise
            self.close()  # a failed write leaves the connection unusable, and the file as it was at the last commit
            raise duckfile.failure(self.path, error) from None

    @contextmanager
    def write(self) -> Iterator[Cursor]:
        """Give a cursor inside a transaction. Writes take turns, also between processes.

        This thread's reads and writes inside the block join the transaction, so a read, a change and a write are one.
        """
        transaction = self._transaction.get()
        if transaction is not None:
            yield transaction
            return
        with self._writing, self.read() as cursor:
            cursor.begin()
            token = self._transaction.set(cursor)
            try:
                yield cursor
            finally:
                self._transaction.reset(token)
            cursor.commit()
            self._revision += 1

    def revision(self) -> int:
        """Return a number that changes whenever the content may have: by a write here or in another process."""
        with self.read():
            return self._revision

    def rows(self, query: str, *parameters: object) -> list[tuple]:
        """Return all rows of a query."""
        with self.read() as cursor:
            return cursor.execute(query, parameters).fetchall()

    def run(self, statement: str, *parameters: object) -> None:
        """Carry out one statement that writes."""
        with self.write() as cursor:
            cursor.execute(statement, parameters)

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Keep every thread and process out while the file itself is copied, replaced or removed."""
        with self._entry:
            self.close()
            self._become_owner()
            try:
                yield
            finally:
                self._owner.release()

    @contextmanager
    def look_inside(self) -> Iterator[Cursor]:
        """Give a cursor within `closed`, to decide about the file while nobody can change it."""
        try:
            with closing(self._connect()) as connection:
                yield connection
        except duckdb.Error as error:
            raise duckfile.failure(self.path, error) from None
