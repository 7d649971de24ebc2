"""Datasets that an earlier release read. This one would group and label them otherwise, so they stay as they are
stored until a file really changes.

Their fingerprint is missing or covers other files, and moving a workspace changes it. So images and masks are compared
by content. Of tables no digest was stored: their times tell whether to read them, and the stored metadata what they
said.
"""

import filecmp
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import pandas as pd

from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.earlier_tables import Stored, hold_stored_rows, read_as_stored
from lesionlab.core.datasets.listing.files import File, list_files, match_masks, walk
from lesionlab.core.datasets.probe import Mapper, stamp
from lesionlab.core.datasets.scan import Found
from lesionlab.core.datasets.survey import Survey
from lesionlab.core.imaging.decode import BadImage, read
from lesionlab.core.keys import digest_bytes

# How earlier releases began the reason for skipping a file that they could not read. Never add to the list.
_UNKNOWN_TO_THEM = ("it is not a supported type", "its name holds unprintable characters")


class _Times:
    """What the times of a source's files tell of the days since its last scan."""

    def __init__(self, stored: Stored, state: Survey) -> None:
        self._since = stored.record.latest_change
        self._state = state
        self._images = stored.images["path"].tolist()

    def is_touched(self, path: str) -> bool:
        """Tell whether a file has been written, copied or renamed."""
        return self._state.change_times.get(path, 0) > self._since

    def _is_modified(self, path: str) -> bool:
        file_stamp = stamp(path)
        return file_stamp is not None and file_stamp.modified > self._since

    @cached_property
    def _were_copied(self) -> bool:
        return all(map(self.is_touched, self._images))

    @cached_property
    def are_lost(self) -> bool:
        """Whether the whole source was copied without its times, which then tell nothing."""
        return self._were_copied and all(map(self._is_modified, self._images))

    def is_written(self, path: str) -> bool:
        """Tell whether a file has been written or added, other than by a copy of the whole source."""
        if not self._were_copied:
            return self.is_touched(path)
        return not self.are_lost and self._is_modified(path)

    def hint_at_removal(self, root: Path) -> bool:
        """Tell whether a folder has changed later than any file, as it does when a file is removed."""
        folders = {root, *(Path(path).parent for path in self._state.change_times)}
        latest = max(self._since, self._state.latest_change)
        return any(folder.stat().st_mtime_ns > latest for folder in folders)


def _digest_of(path: str) -> str:
    try:
        return digest_bytes(read(path))
    except BadImage:
        return ""


def same_files(first: Path, second: Path) -> bool:
    """Tell whether two folders hold the same names with the same content."""
    names = [file.name for file in walk(first).files]
    if names != [file.name for file in walk(second).files]:
        return False
    equal, _, _ = filecmp.cmpfiles(first, second, names, shallow=False)
    return len(equal) == len(names)


def _same_content(images: pd.DataFrame, times: _Times, mapper: Mapper) -> bool:
    """Tell whether every stored image and mask is still there, with its content."""
    files = [
        *images[["path", "digest", "bytes", "modified"]].itertuples(index=False),
        *images[["mask", "mask_digest", "mask_bytes", "mask_modified"]].itertuples(index=False),
    ]
    doubtful = {}
    for path, digest, size, modified in files:
        if path and (times.is_touched(path) or stamp(path) != (size, modified)):
            doubtful[path] = digest
    return list(mapper(_digest_of, list(doubtful))) == list(doubtful.values())


def _gained_images(stored: Stored, times: _Times, files: Iterable[File]) -> bool:
    """Tell whether an image is new, or has been written again since it was skipped."""
    names = stored.images["name"]
    known = set(names.tolist())
    skipped = {each.file for each in stored.record.skipped}
    unknown_to_them = stored.skipped_for(_UNKNOWN_TO_THEM)
    contents = set(zip(names.str.rpartition("/")[2].tolist(), stored.images["digest"].tolist()))
    for file in files:
        if file.name in known or not times.is_touched(file.path):
            continue
        if file.name in unknown_to_them or ascii(file.name) in unknown_to_them:
            continue
        if times.is_written(file.path):
            return True
        if file.name not in skipped and (file.filename, _digest_of(file.path)) not in contents:  # no repeated folder
            return True
    return False


def _gained_masks(stored: Stored, times: _Times, mask_of_image: dict[str, str]) -> bool:
    """Tell whether an image has a mask that it did not have, other than one that was skipped and is unchanged."""
    skipped = {each.file for each in stored.record.skipped}
    for name, stored_mask in stored.images[["name", "mask"]].itertuples(index=False):
        mask = mask_of_image.get(name, "")
        if mask != stored_mask and times.is_touched(mask) and (mask not in skipped or times.is_written(mask)):
            return True
    return False


def is_unchanged(stored: Stored, state: Survey, mapper: Mapper, scan: Callable[[Source], Found]) -> bool:
    """Tell whether no image, mask or table has been changed, added or removed since the last scan."""
    source = stored.record.source
    assert source
    times = _Times(stored, state)
    if not _same_content(stored.images, times, mapper):
        return False
    listing = list_files(stored.root, Path(source.masks) if source.masks else None)
    mask_of_image = dict(zip((file.name for file in listing.images), match_masks(listing)))
    if _gained_images(stored, times, listing.images) or _gained_masks(stored, times, mask_of_image):
        return False

    if state.is_as_scanned(stored.record):
        return True
    never_read = stored.skipped_for(_UNKNOWN_TO_THEM)
    tables = [file for file in listing.tables if file.name not in never_read]
    if source.labels:
        tables.append(File(source.labels, (), Path(source.labels).name))
    if any(times.is_written(file.path) for file in tables):
        return read_as_stored(stored, scan, were_written=True)
    if stored.had_tables and (times.are_lost or times.hint_at_removal(stored.root)):
        return hold_stored_rows(stored, tables) or read_as_stored(stored, scan, were_written=False)
    return True
