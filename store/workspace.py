"""The workspace folder: its two databases, its models and imported files, and its backups."""

import os
import shutil
import zipfile
from pathlib import Path

from platformdirs import user_data_path

from core.datasets.unpack import filling, unzip
from core.errors import UserError
from store import schema
from store.cells import CellStore
from store.database import Database
from store.datasets import DatasetStore
from store.features import FeatureStore
from store.studies import StudyStore

RESULTS, FEATURES = "results.duckdb", "features.duckdb"
_FOLDERS = ("models", "imports")


def default_home() -> Path:
    return Path(os.environ.get("LESIONLAB_HOME") or user_data_path("lesionlab", False)).expanduser().resolve()


class Workspace:
    def __init__(self, home: Path) -> None:
        self.home, self.models, self.imports = home, home / "models", home / "imports"
        for folder in (home, self.models, self.imports, home / "locks"):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self.database = Database(home / RESULTS, schema.RESULTS)
        self.datasets = DatasetStore(self.database, home)
        self.cells = CellStore(self.database, home / "locks")
        self.studies = StudyStore(self.database)
        self.features = FeatureStore(home / FEATURES)

    def close(self) -> None:
        self.database.close()
        self.features.database.close()

    def sizes(self) -> dict[str, int]:
        parts = {
            "Results": f"{RESULTS}*",
            "Cached features": f"{FEATURES}*",
            "Models": "models/*",
            "Imported files": "imports/**/*",
        }
        return {
            name: sum(path.stat().st_size for path in self.home.glob(pattern) if path.is_file())
            for name, pattern in parts.items()
        }

    def backup(self, target: Path) -> None:
        """Zip all but the cached features. Source folders outside the workspace are not copied."""
        partial = target.with_name(f".{target.name}.partial")
        try:
            with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
                self.datasets.names()  # a new workspace has no file before its first query
                with self.database.closed():
                    for path in filter(Path.exists, (self.database.path, self.home / f"{RESULTS}.wal")):
                        archive.write(path, path.name, zipfile.ZIP_DEFLATED, 1)
                for path in (path for folder in _FOLDERS for path in (self.home / folder).rglob("*") if path.is_file()):
                    archive.write(path, path.relative_to(self.home))
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def restore(backup: Path, home: Path) -> None:
    """Unpack a backup as the workspace `home`, which must hold no results yet."""
    if (home / RESULTS).exists():
        raise UserError(
            f"{home} already holds a workspace, and nothing is overwritten. Set LESIONLAB_HOME to an empty folder."
        )
    staging = home / ".restoring"
    try:
        with filling(staging) as scratch:
            unzip(backup, scratch, lambda done, total: None, largest=None)
            if not (scratch / RESULTS).exists():
                raise zipfile.BadZipFile
    except zipfile.BadZipFile:
        raise UserError(f"{backup} is not a Lesion Lab backup, or is damaged.") from None
    for name in (*_FOLDERS, f"{RESULTS}.wal", RESULTS):
        if (staging / name).exists():
            (staging / name).replace(home / name)
    shutil.rmtree(staging)
