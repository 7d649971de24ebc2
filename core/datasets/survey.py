"""Noticing, without reading any file, that something in a dataset's source has changed."""

import os
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.files import TABLE_EXTENSIONS, walk
from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.keys import digest

_WATCHED = tuple(f".{extension}" for extension in (*EXTENSIONS, *TABLE_EXTENSIONS))


class Survey(NamedTuple):
    """The state of a source's images, masks and tables.

    A file's status-change time moves with every write, also one that keeps its size and modification time.
    """

    fingerprint: str
    change_times: dict[str, int]

    @property
    def latest_change(self) -> int:
        """The time of the last change, by the file system's own clock."""
        return max(self.change_times.values(), default=0)


def _watched_paths(root: Path, source: Source) -> list[str]:
    files = walk(root)
    if source.masks:
        files += walk(Path(source.masks))
    paths = [file.path for file in files if file.path.isprintable() and file.filename.casefold().endswith(_WATCHED)]
    if source.labels:
        paths.append(source.labels)
    return paths


def survey(root: Path, source: Source) -> Survey:
    """Look at every file that a scan of `root` could read."""
    states = {}
    change_times = {}
    for path in _watched_paths(root, source):
        try:
            status = os.stat(path)  # noqa: PTH116 - three times faster than Path.stat, and runs before every study
        except OSError:  # a broken link, or a file that has just gone
            continue
        states[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        change_times[path] = status.st_ctime_ns
    return Survey(digest(states), change_times)
