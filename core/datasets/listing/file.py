"""A file in a source, and the key that its name shares with an id in a table."""

from typing import NamedTuple

from lesionlab.core.datasets.listing.folders import Folders
from lesionlab.core.datasets.naming.spelling import tidy
from lesionlab.core.imaging.decode import EXTENSIONS


class File(NamedTuple):
    """A file's full path, and its place inside the folder that was walked."""

    path: str
    folders: Folders
    filename: str

    @property
    def name(self) -> str:
        """The path inside that folder, with forward slashes on every system."""
        return "/".join((*self.folders, self.filename))

    @property
    def key(self) -> str:
        """What the file's name shares with its id in a table."""
        return key_of(self.filename)


def key_of(name: str) -> str:
    """Reduce a file name or an id to what both share: `A_downsampled.JPG` and `a` both give `a`."""
    key = tidy(name).casefold()
    stem, dot, extension = key.rpartition(".")
    if dot and extension in EXTENSIONS:
        key = stem
    return key.removesuffix("_downsampled")
