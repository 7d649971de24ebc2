"""Paths as users write them: as text or as a `Path`, and with `~` for the home folder."""

import os
from collections.abc import Iterable
from pathlib import Path

AnyPath = str | os.PathLike[str]


def absolute(path: AnyPath) -> Path:
    """Return a path that stays right when the working folder changes."""
    return Path(path).expanduser().resolve()


def as_written(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    """List one path or several. Only `~` is spelled out, so that answers name the files as they were given."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    return [os.path.expanduser(path) for path in paths]  # noqa: PTH111 (a Path would drop a leading "./")
