"""Restoring a backup into a workspace that holds none of the user's work.

The backup is unpacked and checked in a scratch folder, and its database moves in last. Until then the workspace has
gained only files that equal the backup's. Those are no obstacle, so an interrupted restore can be repeated.
"""

import filecmp
import os
import shutil
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lesionlab.core.datasets.scratch import scratch_folder
from lesionlab.core.datasets.unpacking.zips import extract, whole_zip
from lesionlab.core.errors import UserError
from lesionlab.store import duckfile, leftovers, locks, schema
from lesionlab.store.database import Database
from lesionlab.store.layout import (
    DEMO,
    IMPORTS,
    LOCKS,
    MODELS,
    PLUGINS,
    RESTORED_PLUGINS,
    RESULTS,
    finished_files,
    holds_work,
    users_files,
)

_UNKNOWN_SUMMER_TIME = -1


def restore(backup: Path, home: Path) -> None:
    """Unpack a backup as the workspace `home`, which a dashboard may have open. A refusal changes nothing."""
    if not backup.is_file():
        raise UserError(f"There is no file {backup}. Name a zip that `lesionlab backup` wrote.")
    with _created(home), closing(Database(home / RESULTS, schema.RESULTS)) as database:
        if database.path.exists():
            with database.closed():
                _check_database_is_unused(home, database)  # again below, but this spares a long wait for a refusal
        with scratch_folder(home) as unpacked:
            _unpack(backup, unpacked)
            _check_files_are_kept(home, unpacked)
            with _no_demo_being_drawn(home), database.closed():
                _check_database_is_unused(home, database)
                _check_files_are_kept(home, unpacked)
                _move_in(unpacked, home)
        leftovers.clear(home, database)


@contextmanager
def _created(home: Path) -> Iterator[None]:
    """Make the folder `home`. After a failure, remove the folders that this made."""
    missing = [folder for folder in (home, *home.parents) if not folder.exists()]
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for folder in missing:
            with suppress(OSError):
                folder.rmdir()
        raise


def _occupied(home: Path, what: str) -> UserError:
    return UserError(f"{home} already holds {what}, and nothing is overwritten. Set LESIONLAB_HOME to an empty folder.")


def _check_database_is_unused(home: Path, database: Database) -> None:
    if not database.path.exists():
        return
    try:
        with database.look_inside() as cursor:
            if holds_work(cursor):
                raise _occupied(home, "datasets, corrections or studies")
    except duckfile.Unusable:
        raise _occupied(home, "a database that cannot be read") from None


def _check_files_are_kept(home: Path, unpacked: Path) -> None:
    """Refuse if the workspace has a model or an import that the backup lacks, or has with other content."""
    for name in users_files(home):
        in_backup = (unpacked / name).is_file() and filecmp.cmp(home / name, unpacked / name, shallow=False)
        if not in_backup:
            raise _occupied(home, f"models or imported files, such as {name}")


def _keep_times(archive: zipfile.ZipFile, folder: Path) -> None:
    """Give imported files their modification times back, by which an unchanged table is recognised."""
    entries = {entry.filename: entry for entry in archive.infolist()}
    for name in finished_files(folder, IMPORTS):
        if name in entries:
            modified = time.mktime((*entries[name].date_time, 0, 0, _UNKNOWN_SUMMER_TIME))
            os.utime(folder / name, (modified, modified))


def _unpack(backup: Path, folder: Path) -> None:
    """Unpack a backup, check every value of its database, and bring that up to date."""
    damaged = UserError(f"{backup} is not a Lesion Lab backup, or is damaged.")
    try:
        with whole_zip(backup) as archive:
            if RESULTS not in archive.namelist():
                raise damaged
            extract(archive, folder, lambda done, total: None)
            _keep_times(archive, folder)
        with duckfile.checked_copy(folder / RESULTS, schema.RESULTS):
            pass
    except (zipfile.BadZipFile, duckfile.Unusable):
        raise damaged from None
    except duckfile.TooNew:
        raise UserError(f"{backup} was written by a newer Lesion Lab. Upgrade to restore it.") from None


@contextmanager
def _no_demo_being_drawn(home: Path) -> Iterator[None]:
    """Wait for a dashboard that draws its demo set, which it would then save over the restored one."""
    while True:
        with locks.claim(home / LOCKS, DEMO) as claimed:
            if claimed:
                yield
                return


def _move_in(unpacked: Path, home: Path) -> None:
    """Move the files first. The database comes last, and in one step."""
    for folder in (MODELS, IMPORTS):
        (home / folder).mkdir(mode=0o700, exist_ok=True)
        if (unpacked / folder).is_dir():
            _merge(unpacked / folder, home / folder)
    for folder in (RESTORED_PLUGINS, PLUGINS):  # a backup can be a stranger's, so its code must not run unasked
        if (unpacked / folder).is_dir():
            (home / RESTORED_PLUGINS).mkdir(mode=0o700, exist_ok=True)
            _merge(unpacked / folder, home / RESTORED_PLUGINS)
    for log in duckfile.gather_logs(home / RESULTS):
        log.unlink()
    (unpacked / RESULTS).replace(home / RESULTS)


def _merge(source: Path, target: Path) -> None:
    """Move each file and folder of `source` into `target` whole, also if `target` is a link to another disk."""
    with scratch_folder(target) as scratch:
        incoming = Path(shutil.move(source, scratch / "incoming"))
        outgoing = scratch / "outgoing"
        outgoing.mkdir()
        for entry in sorted(incoming.iterdir()):
            with suppress(FileNotFoundError):
                (target / entry.name).rename(outgoing / entry.name)
            entry.rename(target / entry.name)
