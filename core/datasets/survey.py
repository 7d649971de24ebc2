"""Noticing, without reading any file, that something in a dataset's source has changed."""

import os
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.annotations.class_names import label_files_around
from lesionlab.core.datasets.dataset import Record, Source
from lesionlab.core.datasets.listing.file_kinds import is_usable, may_be_read
from lesionlab.core.datasets.listing.files import walk
from lesionlab.core.keys import digest

# All that releases watched before they searched for changed copies. Never add to the list.
_WATCHED_EARLIER = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".csv", ".tsv", ".txt", ".xlsx")


class Survey(NamedTuple):
    """The state of a source's images, masks and tables.

    A file's status-change time moves with every write, also one that keeps its size and modification time.
    """

    fingerprint: str
    change_times: dict[str, int]
    states: dict[str, tuple[int, int, int]]  # each file's size, modification time and status-change time

    @property
    def latest_change(self) -> int:
        """The time of the last change, by the file system's own clock."""
        return max(self.change_times.values(), default=0)

    def is_as_scanned(self, record: Record) -> bool:
        """Tell whether nothing has changed since a dataset's last scan, among the files which that scan watched."""
        if self.fingerprint == record.fingerprint:
            return True
        if record.searched or not record.source:
            return False
        watched_then = {}
        for path, state in self.states.items():
            if path == record.source.labels or (path.isprintable() and path.casefold().endswith(_WATCHED_EARLIER)):
                watched_then[path] = state
        return digest(watched_then) == record.fingerprint


def _watched_paths(root: Path, source: Source) -> list[str]:
    files = walk(root).files
    if source.masks:
        files += walk(Path(source.masks)).files
    if source.labels and not Path(source.labels).is_relative_to(root):
        files += label_files_around(Path(source.labels))
    paths = [file.path for file in files if is_usable(file.path) and may_be_read(file.filename)]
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
    return Survey(digest(states), change_times, states)
