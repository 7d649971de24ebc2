"""Writing a backup: one zip of the results, models and imports, which never replaces a file that holds more.

Each backup has a random id, which its manifest names and the table `backups` records, in the workspace and in the
backup alike. A workspace that knows a backup's id wrote that backup or was restored from it, so only it may replace it.
"""

import os
import shutil
import uuid
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from lesionlab.core.datasets.unpack import scratch_folder, whole_zip
from lesionlab.core.errors import UserError
from lesionlab.store import duckfile, layout, schema
from lesionlab.store.database import Database
from lesionlab.store.datasets import HOME_MARK
from lesionlab.store.duckfile import Cursor
from lesionlab.store.layout import FEATURES, IMPORTS, LOCKS, LOG, MODELS, RESULTS, finished_files

_MANIFEST = "lesionlab-backup.json"
_DATABASE_FILES = (RESULTS, f"{RESULTS}.wal")
_BACKUPS_TABLE = "CREATE TABLE IF NOT EXISTS backups (id TEXT NOT NULL)"


class Manifest(msgspec.Struct, frozen=True):
    """What a backup says about itself. Those of releases up to 0.2.0 have none."""

    id: str
    holds_work: bool


def write(home: Path, database: Database, target: Path) -> None:
    """Back up the workspace `home`. Whatever goes wrong, `target` is either as it was or a whole, checked backup."""
    _check_place(home, target)
    target = target.resolve()
    with scratch_folder(target.parent) as snapshot:
        _take_snapshot(home, database, snapshot)
        manifest = _check_snapshot(home, snapshot, target)
        partial = snapshot / "backup.zip"
        _write_zip(home, snapshot, manifest, partial)
        with suppress(OSError), database.write() as cursor:  # on a full disk, the backup is needed all the more
            _record(cursor, manifest)
        partial.replace(target)
    with suppress(OSError):
        target.with_name(f".{target.name}.partial").unlink()  # of a killed backup by a release up to 0.2.0


def _check_place(home: Path, target: Path) -> None:
    """Refuse a target that cannot be a file, or that is or leads to a part of the workspace."""
    if target.exists() and not target.is_file():
        raise UserError(f"{target} is not a file. Name the file to write, such as lesionlab-backup.zip.")
    real = Path(os.path.realpath(target))
    if real.is_symlink():
        raise UserError(f"{target} is a link that leads back to itself. Choose another name.")
    for folder in (real.parent, target.parent):
        if not folder.is_dir():
            raise UserError(f"There is no folder {folder} to write the backup to.")
    if not os.access(real.parent, os.W_OK):
        raise UserError(f"The folder {real.parent} cannot be written to.")
    for place in (real, target.parent.resolve() / target.name):
        if _belongs_to(home, place):
            raise UserError(f"{target} would be part of the workspace itself. Write the backup outside {home}.")


def _belongs_to(home: Path, place: Path) -> bool:
    if place.parent.samefile(home) and place.name.casefold().startswith((RESULTS, FEATURES, LOG)):
        return True
    own_folders = [home / name for name in (MODELS, IMPORTS, LOCKS, *duckfile.LOG_SUFFIXES) if (home / name).exists()]
    return any(parent.samefile(folder) for parent in place.parents for folder in own_folders)


def _take_snapshot(home: Path, database: Database, snapshot: Path) -> None:
    """Copy the database and the models at one moment. Imports need no copy: they are only ever added to."""
    if not database.path.exists():
        database.revision()  # a new workspace has no file before its first query
    with database.closed():
        for file in (database.path, *duckfile.gather_logs(database.path)):
            shutil.copyfile(file, snapshot / file.name)
        for name in finished_files(home, MODELS):
            (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(home / name, snapshot / name)


def _check_snapshot(home: Path, snapshot: Path, target: Path) -> Manifest:
    """Make sure that the snapshot is sound and may replace `target`, and give it its id."""
    try:
        with duckfile.checked_copy(snapshot / RESULTS, schema.RESULTS) as cursor:
            manifest = Manifest(uuid.uuid4().hex, layout.holds_work(cursor) or bool(layout.users_files(home)))
            _record(cursor, manifest)
            if target.exists() and target.stat().st_size > 0:
                _check_replacing(home, snapshot, cursor, manifest, target)
    except duckfile.Unusable as error:
        raise UserError(
            f"{home / RESULTS} is damaged, so no backup was written. Restore an earlier one into a new folder. "
            f"Reading its copy gave: {error.reason}"
        ) from None
    except duckfile.TooNew:
        raise UserError(f"{home} was written by a newer Lesion Lab. Upgrade to back it up.") from None
    return manifest


def _record(cursor: Cursor, manifest: Manifest) -> None:
    cursor.execute(_BACKUPS_TABLE)
    cursor.execute("INSERT INTO backups VALUES (?)", [manifest.id])


def _check_replacing(home: Path, snapshot: Path, cursor: Cursor, manifest: Manifest, target: Path) -> None:
    try:
        with whole_zip(target) as earlier:
            objection = _objection(home, snapshot, cursor, manifest, earlier)
    except (zipfile.BadZipFile, msgspec.DecodeError, duckfile.Unusable):
        objection = "it is not a Lesion Lab backup, or is damaged"
    except duckfile.TooNew:
        objection = "a newer Lesion Lab wrote it"
    if objection:
        raise UserError(f"{target} was not replaced: {objection}. Choose another name, or move that file away.")


def _objection(home: Path, snapshot: Path, cursor: Cursor, manifest: Manifest, earlier: zipfile.ZipFile) -> str | None:
    """Say why the snapshot must not replace an earlier file, or return None."""
    if not _is_backup(earlier):
        return "it is not a Lesion Lab backup"
    if _MANIFEST in earlier.namelist():
        old = msgspec.json.decode(earlier.read(_MANIFEST), type=Manifest)
        held_work = old.holds_work
        is_ours = bool(cursor.execute("SELECT 1 FROM backups WHERE id = ?", [old.id]).fetchall())
    else:
        held_work, is_ours = _judge_by_content(snapshot, cursor, earlier)
    if not held_work:
        return None
    if not manifest.holds_work:
        return f"it holds work, and the workspace {home} holds none"
    if not is_ours:
        return f"it is a backup of another workspace, or of a later state than that of {home}"
    if lost := _lost_files(home, snapshot, cursor, earlier):
        return f"it holds files that are missing or damaged in the workspace, such as {lost[0]}"
    return None


def _is_backup(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    others = [name for name in names if not name.startswith((f"{MODELS}/", f"{IMPORTS}/"))]
    return RESULTS in names and set(others) <= {_MANIFEST, *_DATABASE_FILES}


def _history(cursor: Cursor) -> set[tuple]:
    """Return the studies and the versions of datasets. Removing or trashing one leaves its row."""
    return set(cursor.execute("SELECT id FROM studies UNION SELECT version FROM versions").fetchall())


def _moments(cursor: Cursor) -> set[tuple]:
    """Return when datasets were saved and studies began, to the microsecond. Two workspaces share none."""
    return set(cursor.execute("SELECT saved FROM datasets UNION SELECT started FROM studies").fetchall())


def _judge_by_content(snapshot: Path, cursor: Cursor, earlier: zipfile.ZipFile) -> tuple[bool, bool]:
    """Tell of a backup without a manifest whether it holds work, and whether the snapshot continues that work."""
    models = [entry for entry in earlier.infolist() if entry.filename.startswith(f"{MODELS}/")]
    with scratch_folder(snapshot) as folder:
        for name in set(_DATABASE_FILES) & set(earlier.namelist()):
            earlier.extract(name, folder)
        with duckfile.checked_copy(folder / RESULTS, schema.RESULTS) as old:
            held_work = layout.holds_work(old) or any(map(layout.is_users_file, earlier.namelist()))
            continues_history = _history(old) <= _history(cursor)
            same_origin = bool(_moments(old) & _moments(cursor))
    keeps_models = all(_is_same_file(snapshot / entry.filename, entry) for entry in models)
    return held_work, continues_history and (same_origin or keeps_models)


def _is_same_file(path: Path, entry: zipfile.ZipInfo) -> bool:
    return path.is_file() and zlib.crc32(path.read_bytes()) == entry.CRC


def _is_sound_model(path: Path) -> bool:
    try:
        with whole_zip(path) as model:
            return model.testzip() is None
    except zipfile.BadZipFile:
        return False


def _lost_files(home: Path, snapshot: Path, cursor: Cursor, earlier: zipfile.ZipFile) -> list[str]:
    """List what only the earlier backup has whole: imported files that a dataset uses, and models now damaged."""
    entries = {entry.filename: entry for entry in earlier.infolist()}
    lost = []
    for name in _imports_in_use(cursor) & entries.keys():
        has_content = (home / name).is_file() and (home / name).stat().st_size > 0
        if entries[name].file_size > 0 and not has_content:
            lost.append(name)
    for name in finished_files(snapshot, MODELS):
        changed = name in entries and not _is_same_file(snapshot / name, entries[name])
        if changed and not _is_sound_model(snapshot / name):
            lost.append(name)
    return sorted(lost)


def _imports_in_use(cursor: Cursor) -> set[str]:
    """Return the images and masks of the datasets that lie inside the workspace, named as in a backup."""
    rows = cursor.execute("SELECT unnest([path, mask]) FROM images JOIN datasets USING (version)").fetchall()
    inside = [path for (path,) in rows if path and path.startswith(HOME_MARK)]
    return {Path(path.removeprefix(HOME_MARK)).as_posix() for path in inside}


def _write_zip(home: Path, snapshot: Path, manifest: Manifest, path: Path) -> None:
    with path.open("wb") as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
            archive.write(snapshot / RESULTS, RESULTS, zipfile.ZIP_DEFLATED, compresslevel=1)
            for name in finished_files(snapshot, MODELS):
                archive.write(snapshot / name, name)
            for name in finished_files(home, IMPORTS):
                archive.write(home / name, name)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave neither the earlier backup nor this one
