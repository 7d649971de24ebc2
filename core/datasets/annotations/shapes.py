"""The ways in which tools store a region, and the pixels that each covers."""

import io
import re
import warnings
from typing import NamedTuple

import numpy as np

from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import resize_mask
from lesionlab.core.limits import MAX_OUTLINE_LENGTH, MAX_PIXELS

_FEWEST_CORNERS = 3
_MARGIN = 0.5  # how far, in widths of the image, a corner may lie outside it
_COMPRESSED_RUNS = re.compile(rb"(?:[P-o]{0,5}[0-O])+")  # pycocotools reads past the end of any other text

# A Label Studio brush stroke is a stream of bits. These are the widths of its fields.
_TOTAL_BITS = 32
_VALUE_WIDTH_BITS = 5
_LENGTH_WIDTH_BITS = 4
_LENGTH_CHOICE_BITS = 2
_CHANNELS = 4  # it holds RGBA pixels, whose alpha is the paint


class BadShape(UserError):
    """A shape cannot be drawn. The message completes "because ..."."""


class Size(NamedTuple):
    """The size of a picture."""

    rows: int
    columns: int

    def check(self) -> None:
        """Refuse a declared size that no image may have."""
        if min(self) < 1 or self.rows * self.columns > MAX_PIXELS:
            raise BadShape(f"it declares a size of {self.columns} × {self.rows}")


def _decoded(runs: dict) -> np.ndarray:
    from pycocotools import mask as coco_masks

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its use of NumPy
        return np.ascontiguousarray(coco_masks.decode(runs))


class Polygon(NamedTuple):
    """An outline: x and y of each corner in turn, as fractions of the image's width and height."""

    coordinates: list[float]

    def pixels(self, size: Size) -> np.ndarray:
        """Return a mask of 0 and 1 of that size."""
        from pycocotools import mask as coco_masks

        if len(self.coordinates) % 2 or len(self.coordinates) < 2 * _FEWEST_CORNERS:
            raise BadShape(f"a polygon needs x and y for at least {_FEWEST_CORNERS} corners")
        corners = np.reshape(self.coordinates, (-1, 2))
        if not ((corners >= -_MARGIN) & (corners <= 1 + _MARGIN)).all():
            raise BadShape("a polygon lies far outside its image")
        if np.abs(np.diff(corners, axis=0)).max(axis=1).sum() > MAX_OUTLINE_LENGTH:
            raise BadShape(f"a polygon is longer than the limit of {MAX_OUTLINE_LENGTH} times its image's side")
        in_pixels = corners * (size.columns, size.rows)
        [runs] = coco_masks.frPyObjects([in_pixels.ravel().tolist()], *size)
        return _decoded(runs)


class Runs(NamedTuple):
    """COCO's run lengths, down the columns: as numbers, or compressed into a text."""

    counts: list[int] | bytes
    size: Size

    def pixels(self, size: Size) -> np.ndarray:
        """Return a mask of 0 and 1 of that size."""
        self.size.check()
        mask = self._from_text(self.counts) if isinstance(self.counts, bytes) else self._from_numbers(self.counts)
        return resize_mask(mask, size)

    def _misfit(self) -> BadShape:
        return BadShape(f"its run lengths do not fill {self.size.columns} × {self.size.rows} pixels")

    def _from_numbers(self, counts: list[int]) -> np.ndarray:
        from pycocotools import mask as coco_masks

        if sum(counts) != self.size.rows * self.size.columns or min(counts) < 0:
            raise self._misfit()
        return _decoded(coco_masks.frPyObjects({"counts": counts, "size": self.size}, *self.size))

    def _from_text(self, counts: bytes) -> np.ndarray:
        from pycocotools import mask as coco_masks

        if not _COMPRESSED_RUNS.fullmatch(counts):
            raise self._misfit()
        try:
            mask = _decoded({"counts": counts, "size": self.size})
        except ValueError:  # too many pixels
            raise self._misfit() from None
        # With too few, pycocotools leaves the rest of the mask as it found that memory.
        if coco_masks.encode(np.asfortranarray(mask))["counts"] != counts:
            raise self._misfit()
        return mask


class _Bits:
    """Reads numbers of any width from the start of some bytes."""

    def __init__(self, data: bytes) -> None:
        digits = np.unpackbits(np.frombuffer(data, np.uint8)) + ord("0")
        self._digits = io.BytesIO(digits.tobytes())

    def read(self, width: int) -> int:
        digits = self._digits.read(width)
        if len(digits) < width:
            raise BadShape("its brush stroke is cut short")
        return int(digits, 2)


class Brush(NamedTuple):
    """A region that was painted in Label Studio."""

    data: bytes
    size: Size

    def pixels(self, size: Size) -> np.ndarray:
        """Return a mask of 0 and 1 of that size."""
        self.size.check()
        paint = self._paint().reshape(self.size)
        mask = (paint > paint.max() // 2).view(np.uint8)
        return resize_mask(mask, size)

    def _paint(self) -> np.ndarray:
        """Read the runs. Each gives its length, and then one value for all of it or a value for each place."""
        bits = _Bits(self.data)
        total = bits.read(_TOTAL_BITS)
        value_width = bits.read(_VALUE_WIDTH_BITS) + 1
        length_widths = [bits.read(_LENGTH_WIDTH_BITS) + 1 for _ in range(2**_LENGTH_CHOICE_BITS)]
        paint = np.zeros(self.size.rows * self.size.columns, np.uint8)
        if total != paint.size * _CHANNELS or value_width > np.iinfo(paint.dtype).bits:
            raise BadShape(f"its brush stroke does not fill {self.size.columns} × {self.size.rows} pixels")
        start = 0
        while start < total:
            is_one_value = bits.read(1)
            length = bits.read(length_widths[bits.read(_LENGTH_CHOICE_BITS)]) + 1
            for step in [length] if is_one_value else [1] * length:
                paint[start // _CHANNELS : (start + step) // _CHANNELS] = bits.read(value_width)
                start += step
        return paint


Shape = Polygon | Runs | Brush
