"""Looking after a workspace: its size, its cached features and its backups."""

from pathlib import Path

from lesionlab.core.errors import UserError
from lesionlab.service.lab import Lab
from lesionlab.store.layout import RESULTS
from lesionlab.store.restoring import restore
from lesionlab.store.workspace import default_home

__all__ = ["default_home", "drop_features", "require_results", "restore"]


def drop_features(lab: Lab) -> None:
    """Free the space of the cached features. No result is lost."""
    lab.features.drop()


def require_results(home: Path) -> None:
    """Refuse to back up a folder that is no workspace, before opening it would make it an empty one."""
    if not (home / RESULTS).is_file():
        raise UserError(f"There is no workspace with results in {home}, so nothing was written. Check LESIONLAB_HOME.")
