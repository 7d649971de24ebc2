"""Users' feature tables, each in a NumPy archive among the imported files, where backups find it.

They are files and not rows of the database, so that looking for a change never waits for another process's turn.
"""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from lesionlab.core.datasets.scratch import scratch_folder
from lesionlab.core.descriptors.base import Descriptor
from lesionlab.core.errors import UserError
from lesionlab.core.features.tables import FeatureTable, Summary, Values, descriptor_of

_PREFIX = "table-"  # Windows forbids a file called `aux` or `con`
_SUFFIX = ".npz"
_TABLES_IN_MEMORY = 4


class _Header(msgspec.Struct, frozen=True):
    summary: Summary
    columns: list[str]


class Stored(NamedTuple):
    """A table in the workspace."""

    summary: Summary
    descriptor: Descriptor | None  # None if its file is damaged


class _Stamp(NamedTuple):
    """What changes when a file is replaced."""

    inode: int
    modified: int
    size: int


@contextmanager
def _opened(path: Path, name: str) -> Iterator[np.lib.npyio.NpzFile]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            yield archive
    except FileNotFoundError:
        raise UserError(f"The feature table '{name}' has been removed meanwhile.") from None
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        raise UserError(f"The feature table '{name}' is damaged. Add it again, or remove it.") from None


def _header(archive: np.lib.npyio.NpzFile) -> _Header:
    return msgspec.json.decode(archive["header"].tobytes(), type=_Header)


@lru_cache(_TABLES_IN_MEMORY)
def _values(path: Path, name: str, revision: str) -> Values:
    with _opened(path, name) as archive:
        if _header(archive).summary.revision != revision:
            raise UserError(f"The feature table '{name}' has been replaced meanwhile. Run it again.")
        return Values(archive["digests"], archive["matrix"])


class TableStore:
    """The feature tables in a folder, which exists only once there has been one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[tuple[str, _Stamp], Stored] = {}

    def _path(self, name: str) -> Path:
        return self._folder / f"{_PREFIX}{name}{_SUFFIX}"

    def _stamps(self) -> dict[str, _Stamp]:
        stamps = {}
        for path in sorted(self._folder.glob(f"{_PREFIX}*{_SUFFIX}")):
            with suppress(FileNotFoundError):
                status = path.stat()
                stamps[path.stem.removeprefix(_PREFIX)] = _Stamp(status.st_ino, status.st_mtime_ns, status.st_size)
        return stamps

    def _read(self, name: str) -> Stored:
        path = self._path(name)
        try:
            with _opened(path, name) as archive:
                header = _header(archive)
        except UserError as error:
            return Stored(Summary(name, features=0, images=0, notes=[str(error)]), None)
        summary = msgspec.structs.replace(header.summary, name=name)
        load = partial(_values, path, name, summary.revision)
        return Stored(summary, descriptor_of(summary, header.columns, load))

    def all(self) -> dict[str, Stored]:
        """Return the tables by name, as any process has left them. Only a file that has changed is opened."""
        seen = {key: self._seen.get(key) or self._read(key[0]) for key in self._stamps().items()}
        self._seen = seen
        return {name: stored for (name, _), stored in seen.items()}

    def save(self, table: FeatureTable) -> None:
        """Keep a table, in place of one with its name. Whatever happens, one of the two is there whole."""
        header = np.frombuffer(msgspec.json.encode(_Header(table.summary, table.columns)), np.uint8)
        with scratch_folder(self._folder.parent) as scratch:
            written = scratch / "table"
            with written.open("wb") as file:
                np.savez(file, header=header, digests=table.values.digests, matrix=table.values.matrix)
                file.flush()
                os.fsync(file.fileno())
            self._folder.mkdir(0o700, exist_ok=True)
            written.replace(self._path(table.summary.name))

    def remove(self, name: str) -> None:
        """Delete a table's file."""
        self._path(name).unlink(missing_ok=True)
