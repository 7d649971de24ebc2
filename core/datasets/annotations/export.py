"""What an export holds, in terms that all formats share."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lesionlab.core.datasets.annotations.shapes import Shape, Size
from lesionlab.core.datasets.listing.files import File

PREDICTIONS = "it holds a model's predictions, which are no labels"  # completes "skipped because ..."


class BadExport(Exception):
    """A part of an export makes no sense. The message says what is wrong with it."""


class Region(NamedTuple):
    """A marked part of an image. A box or a point has no shape, because it is no mask."""

    name: str  # its class, or an empty text
    shape: Shape | None = None


@dataclass
class Entry:
    """What one annotator says of one image."""

    reference: str  # the image's name, path or address, as the export has it
    regions: list[Region] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=dict)  # the values of other columns
    size: Size | None = None  # of the picture that the shapes were drawn on; None stands for the upright photo
    problem: str = ""  # why none of it can be used

    def add(self, column: str, value: Any) -> None:
        """Keep a text, a number or a truth value in a column. Anything else has no place in a table."""
        if isinstance(value, str | int | float):
            self.cells.setdefault(column, []).append(str(value))


class Export(NamedTuple):
    """The entries of one file, or of one folder of YOLO's label files."""

    file: File
    format: str
    entries: list[Entry]
    is_given: bool = False  # the user named it as the source of labels
