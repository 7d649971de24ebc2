"""Clearing what killed processes have left in a workspace, and nothing that a live one uses."""

import shutil
from contextlib import suppress
from pathlib import Path

from lesionlab.core.datasets.scratch import clear_scratch
from lesionlab.core.errors import UserError
from lesionlab.store import locks
from lesionlab.store.database import Database
from lesionlab.store.layout import IMPORTS, LOCKS, MODELS


def clear(home: Path, database: Database) -> None:
    """Remove abandoned claims, scratch folders and partial models. What cannot go now is left for the next time."""
    with suppress(OSError, UserError):
        locks.clear_abandoned(home / LOCKS)
        for folder in (home, home / IMPORTS, home / MODELS):
            clear_scratch(folder)
        for folder in _folders_of_earlier_releases(home):
            shutil.rmtree(folder, ignore_errors=True)
        _clear_partial_models(home / MODELS, database)


def _folders_of_earlier_releases(home: Path) -> list[Path]:
    """List the scratch folders of releases up to 0.2.0. They have no lock, and no hyphen in their names."""
    folders = [home / ".restoring"]
    folders.extend((home / IMPORTS).glob(".partial[!-]*"))
    folders.extend(content.parent for content in home.glob(".partial[!-]*/content"))
    for download in home.glob("tmp????????/"):
        content = [path.name for path in download.iterdir()]
        if content in (["backup.zip"], [".backup.zip.partial"]):
            folders.append(download)
    return folders


def _clear_partial_models(models: Path, database: Database) -> None:
    """Models are saved inside a transaction, so a partial one that is seen from inside another has no writer."""
    if not any(models.glob("*.partial")):
        return
    with database.write():
        for path in models.glob("*.partial"):
            path.unlink(missing_ok=True)
