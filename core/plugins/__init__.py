"""Users' own color spaces, descriptors and classifiers, from files, entry points, scripts and notebooks."""

from pathlib import Path
from typing import NamedTuple


class Status(NamedTuple):
    """One plugin, or one file or entry point that is broken."""

    kind: str  # "color space", "descriptor" or "classifier"; empty for a broken file or entry point
    name: str
    source: str  # a file's name, an entry point, or "this program"
    revision: str
    error: str


def refresh(folder: Path | None = None) -> None:
    """Bring the registries up to date with a folder of plugins, the entry points and this program's own."""


def statuses() -> list[Status]:
    """List what the last `refresh` found."""
    return []


def folder() -> Path | None:
    """Return the folder of the last `refresh`."""
    return None


descriptor = classifier = color_space = refresh
