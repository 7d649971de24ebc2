"""Whether a new backup may replace an existing file. It may not if that file holds work that it lacks."""

import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from lesionlab.core.datasets.scratch import scratch_folder
from lesionlab.core.datasets.unpacking.zips import whole_zip
from lesionlab.core.errors import UserError
from lesionlab.store import duckfile, layout, manifest, schema
from lesionlab.store.datasets import HOME_MARK
from lesionlab.store.duckfile import Cursor
from lesionlab.store.layout import IMPORTS, MODELS, RESULTS, finished_files

_DATABASE_FILES = {RESULTS, f"{RESULTS}.wal"}


class Snapshot(NamedTuple):
    """A workspace as it is about to be backed up."""

    home: Path  # the workspace itself, which has the imports
    folder: Path  # has copies of its database and its models
    cursor: Cursor  # on the copy of the database
    holds_work: bool


class _Origin(NamedTuple):
    """What is known about an earlier backup."""

    holds_work: bool
    is_ours: bool  # the snapshot continues it


def check(snapshot: Snapshot, target: Path) -> None:
    """Raise a UserError that says why, if the snapshot must not be written over `target`."""
    if not target.exists() or target.stat().st_size == 0:
        return
    try:
        with whole_zip(target) as earlier:
            objection = _objection(snapshot, earlier)
    except (zipfile.BadZipFile, msgspec.DecodeError, duckfile.Unusable):
        objection = "it is not a Lesion Lab backup, or is damaged"
    except duckfile.TooNew:
        objection = "a newer Lesion Lab wrote it"
    if objection:
        raise UserError(f"{target} was not replaced: {objection}. Choose another name, or move that file away.")


def _objection(snapshot: Snapshot, earlier: zipfile.ZipFile) -> str | None:
    if not _is_backup(earlier):
        return "it is not a Lesion Lab backup"
    origin = _origin_of(earlier, snapshot)
    if not origin.holds_work:
        return None
    if not snapshot.holds_work:
        return f"it holds work, and the workspace {snapshot.home} holds none"
    if not origin.is_ours:
        return f"it is a backup of another workspace, or of a later state than that of {snapshot.home}"
    lost = _lost_imports(snapshot, earlier) + _damaged_models(snapshot, earlier)
    if lost:
        return f"it holds files that are missing or damaged in the workspace, such as {min(lost)}"
    return None


def _is_backup(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    outside_folders = {name for name in names if not name.startswith((f"{MODELS}/", f"{IMPORTS}/"))}
    return RESULTS in names and outside_folders <= {manifest.FILE_NAME, *_DATABASE_FILES}


def _origin_of(earlier: zipfile.ZipFile, snapshot: Snapshot) -> _Origin:
    earlier_manifest = manifest.read(earlier)
    if earlier_manifest is None:
        return _origin_by_content(earlier, snapshot)
    return _Origin(earlier_manifest.holds_work, is_ours=manifest.is_remembered(snapshot.cursor, earlier_manifest))


def _origin_by_content(earlier: zipfile.ZipFile, snapshot: Snapshot) -> _Origin:
    """Judge a backup without a manifest by its database and its models."""
    names = earlier.namelist()
    with scratch_folder(snapshot.folder) as folder:
        for name in _DATABASE_FILES.intersection(names):
            earlier.extract(name, folder)
        with duckfile.checked_copy(folder / RESULTS, schema.RESULTS) as earlier_cursor:
            holds_work = layout.holds_work(earlier_cursor) or any(map(layout.is_users_file, names))
            continues_history = _history(earlier_cursor) <= _history(snapshot.cursor)
            shares_a_moment = bool(_moments(earlier_cursor) & _moments(snapshot.cursor))
    models = [entry for entry in earlier.infolist() if entry.filename.startswith(f"{MODELS}/")]
    keeps_models = all(_is_same_file(snapshot.folder / entry.filename, entry) for entry in models)
    return _Origin(holds_work, is_ours=continues_history and (shares_a_moment or keeps_models))


def _history(cursor: Cursor) -> set[tuple]:
    """Return the studies and the versions of datasets. Removing or trashing one leaves its row."""
    return set(cursor.execute("SELECT id FROM studies UNION SELECT version FROM versions").fetchall())


def _moments(cursor: Cursor) -> set[tuple]:
    """Return when datasets were saved and studies began, to the microsecond. Two workspaces share none."""
    return set(cursor.execute("SELECT saved FROM datasets UNION SELECT started FROM studies").fetchall())


def _is_same_file(path: Path, entry: zipfile.ZipInfo) -> bool:
    return path.is_file() and zlib.crc32(path.read_bytes()) == entry.CRC


def _lost_imports(snapshot: Snapshot, earlier: zipfile.ZipFile) -> list[str]:
    """List the imported files that a dataset uses, and whose content only the earlier backup has."""
    backed_up = {entry.filename for entry in earlier.infolist() if entry.file_size > 0}
    lost = []
    for name in _imports_in_use(snapshot.cursor) & backed_up:
        path = snapshot.home / name
        if not path.is_file() or path.stat().st_size == 0:
            lost.append(name)
    return lost


def _imports_in_use(cursor: Cursor) -> set[str]:
    """Return the images and masks of the datasets that lie inside the workspace, named as in a backup."""
    rows = cursor.execute("SELECT unnest([path, mask]) FROM images JOIN datasets USING (version)").fetchall()
    inside = [path for (path,) in rows if path and path.startswith(HOME_MARK)]
    return {Path(path.removeprefix(HOME_MARK)).as_posix() for path in inside}


def _damaged_models(snapshot: Snapshot, earlier: zipfile.ZipFile) -> list[str]:
    """List the models that have changed since the earlier backup, and can no longer be read."""
    backed_up = set(earlier.namelist())
    damaged = []
    for name in finished_files(snapshot.folder, MODELS):
        path = snapshot.folder / name
        has_changed = name in backed_up and not _is_same_file(path, earlier.getinfo(name))
        if has_changed and not _is_sound_model(path):
            damaged.append(name)
    return damaged


def _is_sound_model(path: Path) -> bool:
    try:
        with whole_zip(path) as model:
            return model.testzip() is None
    except zipfile.BadZipFile:
        return False
