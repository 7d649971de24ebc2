"""Writing a backup: one zip of the user's work, which never replaces a file that holds more."""

import os
import shutil
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path

import msgspec

from lesionlab.core.datasets.scratch import scratch_folder
from lesionlab.core.errors import UserError
from lesionlab.store import duckfile, layout, manifest, replacing, schema
from lesionlab.store.database import Database
from lesionlab.store.layout import FEATURES, IMPORTS, LOCKS, LOG, MODELS, RESULTS, finished_files
from lesionlab.store.manifest import Manifest


def write(home: Path, database: Database, target: Path) -> None:
    """Back up the workspace `home`. Whatever goes wrong, `target` is either as it was or a whole, checked backup."""
    _check_place(home, target)
    target = target.resolve()
    with scratch_folder(target.parent) as snapshot:
        _take_snapshot(home, database, snapshot)
        new_manifest = _check_snapshot(home, snapshot, target)
        partial = snapshot / "backup.zip"
        _write_zip(home, snapshot, new_manifest, partial)
        with suppress(OSError), database.write() as cursor:  # on a full disk, the backup is needed all the more
            manifest.remember(cursor, new_manifest)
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
    """Tell whether a place is one of the workspace's own files, or lies in one of its own folders."""
    has_own_name = place.name.casefold().startswith((RESULTS, FEATURES, LOG))
    if has_own_name and place.parent.samefile(home):
        return True
    for name in (MODELS, IMPORTS, LOCKS, *duckfile.LOG_SUFFIXES):
        folder = home / name
        if folder.exists() and any(parent.samefile(folder) for parent in place.parents):
            return True
    return False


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
            holds_work = layout.holds_work(cursor) or bool(layout.users_files(home))
            new_manifest = Manifest(id=uuid.uuid4().hex, holds_work=holds_work)
            manifest.remember(cursor, new_manifest)
            replacing.check(replacing.Snapshot(home, snapshot, cursor, holds_work), target)
    except duckfile.Unusable as error:
        raise UserError(
            f"{home / RESULTS} is damaged, so no backup was written. Restore an earlier one into a new folder. "
            f"Reading its copy gave: {error.reason}"
        ) from None
    except duckfile.TooNew:
        raise UserError(f"{home} was written by a newer Lesion Lab. Upgrade to back it up.") from None
    return new_manifest


def _write_zip(home: Path, snapshot: Path, new_manifest: Manifest, path: Path) -> None:
    with path.open("wb") as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.writestr(manifest.FILE_NAME, msgspec.json.encode(new_manifest))
            archive.write(snapshot / RESULTS, RESULTS, zipfile.ZIP_DEFLATED, compresslevel=1)
            for name in finished_files(snapshot, MODELS):
                archive.write(snapshot / name, name)
            for name in finished_files(home, IMPORTS) + layout.plugin_files(home):
                archive.write(home / name, name)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave neither the earlier backup nor this one
