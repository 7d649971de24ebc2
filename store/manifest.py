"""What a backup says about itself, and how a workspace knows its own backups.

Each backup has a random id, which its manifest names and the table `backups` records, in the workspace and in the
backup alike. A workspace that knows a backup's id wrote that backup or was restored from it, so only it may replace it.
"""

import zipfile

import msgspec

from lesionlab.store.duckfile import Cursor

FILE_NAME = "lesionlab-backup.json"


class Manifest(msgspec.Struct, frozen=True):
    """The file `FILE_NAME` in a backup."""

    id: str
    holds_work: bool


def read(backup: zipfile.ZipFile) -> Manifest | None:
    """Return a backup's manifest. Those of releases up to 0.2.0 have none."""
    if FILE_NAME not in backup.namelist():
        return None
    return msgspec.json.decode(backup.read(FILE_NAME), type=Manifest)


def remember(cursor: Cursor, manifest: Manifest) -> None:
    """Record a backup as one of a results database's own."""
    cursor.execute("CREATE TABLE IF NOT EXISTS backups (id TEXT NOT NULL)")
    cursor.execute("INSERT INTO backups VALUES (?)", [manifest.id])


def is_remembered(cursor: Cursor, manifest: Manifest) -> bool:
    """Tell whether a results database, which has remembered some backup, has remembered this one."""
    return bool(cursor.execute("SELECT 1 FROM backups WHERE id = ?", [manifest.id]).fetchall())
