"""What a descriptor is, and the counting that histogram descriptors share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.jit import kernel


class Feature(NamedTuple):
    """One of a descriptor's values. Charts can group features by the last four fields."""

    name: str
    meaning: str  # one line, for someone who does not know the descriptor
    family: str = ""  # such as "Texture" or "Color"
    channel: str = ""
    angle: str = ""
    levels: str = ""  # the number of gray levels


@dataclass(frozen=True)
class Descriptor:
    """A way to turn an image into numbers.

    `describe` takes uint8 pixels and a uint8 mask of 0 and 1, or None for the whole image. The pixels are one
    channel (rows, columns) if `per_channel`, and RGB (rows, columns, 3) otherwise. It returns one value for each of
    `features`, in their order.
    """

    title: str
    about: str
    features: Sequence[Feature]
    describe: Callable[[np.ndarray, np.ndarray | None], np.ndarray] | None  # None where `look_up` gives the values
    cost: float  # nanoseconds per pixel, to put cheap work first
    per_channel: bool = True
    histogram: bool = False  # the values are counts, which learning normalises
    needs_mask: bool = False  # it measures the lesion whatever the preparation says
    # The feature that each pixel counts towards, as (layers, rows, columns), with -1 for none.
    bins: Callable[[np.ndarray, np.ndarray | None], np.ndarray] | None = None
    # Raise the version when any value changes. A function serves descriptors that depend on weights.
    version: int | Callable[[], str] = 1
    fusion_weight: float = 1  # how much it counts in kernel fusion
    deep: bool = False  # it needs the deep extra
    listed: bool = True  # offered as a choice in studies
    # For values that come from a table and not from pixels: gives float32 (images, features), with NaN for missing.
    look_up: Callable[[Dataset], np.ndarray] | None = None
    revision: str = ""  # of a plugin's code or a user's table

    @property
    def follows_lesion_only(self) -> bool:
        """Whether `lesion_only` confines it to the lesion. That holds for histograms and for every plugin."""
        return self.histogram or (bool(self.revision) and self.describe is not None)


def count(codes: np.ndarray, size: int, mask: np.ndarray | None = None) -> np.ndarray:
    """Count how often each code from 0 to `size` − 1 occurs inside the mask, as uint32 (size,).

    `codes` is (rows, columns) of an unsigned type, and every code must be below `size`. It may be smaller than the
    mask, by the same border on all four sides.
    """
    if mask is None:
        return _count(codes, size)
    rows, columns = codes.shape
    border = (len(mask) - rows) // 2
    inside = mask[border : border + rows, border : border + columns].view(bool)
    return _count(codes[inside][np.newaxis], size)


@kernel
def _count(codes: np.ndarray, size: int) -> np.ndarray:
    # Four tables, because neighbours often share a code and would wait for each other's increment.
    tables = np.zeros((4, size), np.uint32)
    first = tables[0]
    second = tables[1]
    third = tables[2]
    fourth = tables[3]
    quartets = codes.shape[1] // 4
    for y in range(len(codes)):
        row = codes[y]
        for quartet in range(quartets):
            first[row[4 * quartet]] += np.uint32(1)
            second[row[4 * quartet + 1]] += np.uint32(1)
            third[row[4 * quartet + 2]] += np.uint32(1)
            fourth[row[4 * quartet + 3]] += np.uint32(1)
        for x in range(4 * quartets, len(row)):
            first[row[x]] += np.uint32(1)
    return first + second + third + fourth
