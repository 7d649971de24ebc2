"""The part of a `Lab` that concerns its folder as a whole: opening, closing and upkeep."""

from pathlib import Path
from typing import Self

import pandas as pd

from lesionlab.api import plugins
from lesionlab.api.connection import Connection
from lesionlab.api.notices import notify
from lesionlab.api.paths import AnyPath, absolute
from lesionlab.service import upkeep


class Workspace:
    """An open workspace folder. `Lab` adds the datasets, studies and models in it, and documents the parameters."""

    _who = "Python"  # `studies.PYTHON`: a dashboard names it as the owner of a study, and never resumes that study

    def __init__(self, path: AnyPath | None = None, *, scheduler: str | None = None, progress: bool = True) -> None:
        self._connection = Connection(_home(path), scheduler, progress, self._who)

    @property
    def home(self) -> Path:
        """The workspace folder."""
        return self._connection.home

    def close(self) -> None:
        """Stop the worker processes and free their memory.

        Using the lab afterwards, or anything that it has returned, opens it again, without a scheduler.
        """
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Lab({str(self.home)!r})"

    def plugins(self) -> pd.DataFrame:
        """List the plugins with their `kind`, `name`, `source` and `revision`, and broken ones with their `error`."""
        self._connection.ready()
        return plugins.table()

    def sizes(self) -> dict[str, int]:
        """Return the bytes that results, cached features, models and imported files take."""
        return self._connection.ready().sizes()

    def drop_features(self) -> None:
        """Free the space of the cached features. No result is lost, and they are computed again when needed."""
        upkeep.drop_features(self._connection.ready())

    def backup(self, file: AnyPath) -> Path:
        """Write a zip of all but the cached features and the source folders, and return its path."""
        target = Path(file).expanduser()
        self._connection.ready().backup(target)
        return target

    @classmethod
    def restore(cls, file: AnyPath, path: AnyPath | None = None) -> Self:
        """Unpack a backup into a workspace that holds no work, and open it.

        Parameters
        ----------
        file
            A zip that `backup` or the dashboard has written.
        path
            The workspace folder. By default it is the one that `Lab()` opens.
        """
        home = _home(path)
        upkeep.restore(Path(file).expanduser(), home)
        if note := upkeep.note_on_restored_plugins(home):
            notify(note)
        return cls(path)


def _home(path: AnyPath | None) -> Path:
    if path is None:
        return upkeep.default_home()
    return absolute(path)
