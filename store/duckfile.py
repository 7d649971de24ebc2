"""One DuckDB file on disk: opening it under any path, its logs, its migrations and its soundness.

Nothing here takes a lock. `store.database` decides whose turn it is.
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from lesionlab.core.datasets.scratch import scratch_folder
from lesionlab.core.errors import UserError

Cursor = duckdb.DuckDBPyConnection
ROW_GROUP = 122_880  # DuckDB's own default
LOG_SUFFIXES = (".wal", ".wal.checkpoint", ".wal.recovery")
_STORAGE_VERSION = "v1.4.0"  # the file format, pinned so that a newer DuckDB writes what an older one reads
_CONFIG = {
    "autoinstall_known_extensions": "false",
    "storage_compatibility_version": _STORAGE_VERSION,
    "memory_limit": "1GB",
    "threads": "1",
}


class Unusable(UserError):
    """A database file is damaged, or cannot be read or written."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} cannot be used: {reason}")
        self.reason = reason


class TooNew(UserError):
    """A database file has migrations that this release does not know."""


def failure(path: Path, error: duckdb.Error) -> Exception:
    """Turn DuckDB's complaint about a file into an error for the user."""
    if "No space left" in str(error) or "quota" in str(error):
        return OSError(errno.ENOSPC, "No space left on device")
    return Unusable(path, str(error).splitlines()[0])


def _has_character(path: Path, character: str) -> bool:
    """Tell whether a path holds a character that DuckDB misreads. Windows allows neither `?` nor `\\` in a name."""
    return os.name != "nt" and character in str(path.resolve())


def _log_beside(path: Path, suffix: str) -> Path:
    """Say where DuckDB keeps a log."""
    return Path(f"{path}{suffix}")


def _log_aside(path: Path, suffix: str) -> Path:
    """Say where a log lies after `_redirect_logs`."""
    return path.parent / suffix / path.name


def possible_files(path: Path) -> list[Path]:
    """List a database's file and every place where a log of it can lie."""
    beside = [_log_beside(path, suffix) for suffix in LOG_SUFFIXES]
    aside = [_log_aside(path, suffix) for suffix in LOG_SUFFIXES]
    return [path, *beside, *aside]


def gather_logs(path: Path) -> list[Path]:
    """Return the logs of a closed database, each lying beside it. They hold the last commits of a killed process."""
    logs = []
    for suffix in LOG_SUFFIXES:
        log = _log_beside(path, suffix)
        redirected = _log_aside(path, suffix)
        if redirected.exists():
            redirected.replace(log)
        if log.exists():
            logs.append(log)
    return logs


def _redirect_logs(path: Path) -> None:
    """Keep the logs of a database in its own folder, although its path holds a `?`.

    DuckDB takes the `?` for the start of a URL's query, and writes the log of `/a?b/file` to `/a.wal?b/file`. It
    resolves links first and has no setting for the log's place. So `/a.wal?b` is made a link to `/a?b/.wal`.
    """
    folder = path.parent.resolve()
    for suffix in LOG_SUFFIXES:
        aside = _log_aside(folder / path.name, suffix)
        aside.parent.mkdir(exist_ok=True)
        link = Path(str(folder).replace("?", f"{suffix}?", 1))
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(os.path.relpath(aside.parent, link.parent.resolve()))
        if not link.samefile(aside.parent):
            raise UserError(f"The workspace {folder} needs the name {link} for itself. Rename one of the two.")
        with suppress(FileNotFoundError):
            _log_beside(path, suffix).replace(aside)


@contextmanager
def _spelled_for_duckdb(path: Path) -> Iterator[str]:
    """Give a name for `path` without a backslash. DuckDB reads one as a slash, except behind a link."""
    if not _has_character(path, "\\"):
        yield str(path.resolve())
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "link")
        link.symlink_to(path.parent.resolve())
        yield str(link / path.name)


def attach(path: Path, row_group: int = ROW_GROUP) -> Cursor:
    """Open or create a database file. The connection calls it `store`."""
    gather_logs(path)
    if _has_character(path, "?"):
        _redirect_logs(path)
    connection = duckdb.connect(config={**_CONFIG, "temp_directory": f"{path}.tmp"})
    try:
        with _spelled_for_duckdb(path) as name:
            quoted = name.replace("'", "''")
            options = f"TYPE duckdb, ROW_GROUP_SIZE {row_group}, STORAGE_VERSION '{_STORAGE_VERSION}'"
            connection.execute(f"ATTACH '{quoted}' AS store ({options}); USE store")
    except BaseException:
        connection.close()
        raise
    return connection


def migrate(connection: Cursor, path: Path, migrations: Sequence[str]) -> None:
    """Apply the migrations that the file lacks, each in one transaction with its version number."""
    connection.execute("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)")
    [(version,)] = connection.execute("SELECT count(*) FROM schema_version").fetchall()
    if version > len(migrations):
        raise TooNew(f"{path} was written by a newer Lesion Lab. Upgrade to open it.")
    for number, script in enumerate(migrations[version:], start=version + 1):
        connection.execute(f"BEGIN; {script}; INSERT INTO schema_version VALUES ({number}); COMMIT")


@contextmanager
def _under_plain_path(path: Path) -> Iterator[Path]:
    """Move a temporary copy away from a `?` for a while, so that it leaves no links behind."""
    if not _has_character(path, "?"):
        yield path
        return
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        for file in (path, *gather_logs(path)):
            shutil.move(file, folder)
        yield folder / path.name
        shutil.move(folder / path.name, path)


def _read_every_value(cursor: Cursor) -> None:
    """DuckDB checks a block's checksum only when it reads that block."""
    tables = cursor.execute("SELECT table_name FROM duckdb_tables() WHERE database_name = 'store'").fetchall()
    for (table,) in tables:
        quoted = table.replace('"', '""')
        cursor.execute(f'SELECT max(hash(COLUMNS(*))) FROM "{quoted}"').fetchall()


@contextmanager
def checked_copy(path: Path, migrations: Sequence[str]) -> Iterator[Cursor]:
    """Open a copy of a database that nobody else uses, or raise `Unusable` or `TooNew`.

    Afterwards the copy is up to date, and is one file without logs.
    """
    try:
        with _under_plain_path(path) as plain, closing(attach(plain)) as connection:
            connection.execute("SELECT version FROM schema_version")  # another program's database has none
            _read_every_value(connection)
            migrate(connection, path, migrations)
            yield connection
            connection.execute("CHECKPOINT store")
    except duckdb.Error as error:
        raise failure(path, error) from None
