"""What a descriptor is, and the counting that histogram descriptors share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.jit import inline, kernel

COMPASS = ("E", "NE", "N", "NW", "W", "SW", "S", "SE")


class Feature(NamedTuple):
    name: str
    meaning: str
    family: str = ""
    channel: str = ""
    angle: str = ""
    levels: str = ""


@dataclass(frozen=True)
class Descriptor:
    """A way to turn an image into numbers.

    `describe` takes uint8 pixels and a uint8 mask of 0 and 1, or None for the whole image. The pixels are one
    channel (rows, columns) if `per_channel`, and RGB (rows, columns, 3) otherwise.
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
    deep: bool = False
    listed: bool = True  # offered as a choice in studies
    # For values that come from a table and not from pixels: gives float32 (images, features), with NaN for missing.
    look_up: Callable[[Dataset], np.ndarray] | None = None
    revision: str = ""  # of a plugin's code or a user's table

    @property
    def follows_lesion_only(self) -> bool:
        """Whether `lesion_only` confines it to the lesion. That holds for histograms and for every plugin."""
        return self.histogram or (bool(self.revision) and self.describe is not None)


@inline
def neighbourhoods(image: np.ndarray, dtype: type) -> tuple:
    """Lay out the 3 × 3 neighbourhoods for one long loop, which vectorises far better than a loop per row.

    `out[c]` takes the code of the pixel `row[c + 1]`, and `result` shows `out` without the image's border.
    """
    rows, cols = image.shape
    flat, result = image.ravel(), np.empty((rows - 2, cols), dtype)  # type: ignore[var-annotated]
    return flat, flat[cols:], flat[2 * cols :], result.ravel()[:-2], result[:, :-2]


@kernel
def _count(codes: np.ndarray, size: int) -> np.ndarray:
    # Four tables, because neighbours often share a code and would wait for each other's increment.
    tables = np.zeros((4, size), np.uint32)
    a, b, c, d = tables[0], tables[1], tables[2], tables[3]
    whole = codes.shape[1] // 4
    for r in range(len(codes)):
        row = codes[r]
        for i in range(whole):
            a[row[4 * i]] += np.uint32(1)
            b[row[4 * i + 1]] += np.uint32(1)
            c[row[4 * i + 2]] += np.uint32(1)
            d[row[4 * i + 3]] += np.uint32(1)
        for i in range(4 * whole, len(row)):
            a[row[i]] += np.uint32(1)
    return a + b + c + d


def count(codes: np.ndarray, size: int, mask: np.ndarray | None = None) -> np.ndarray:
    """Count unsigned codes below `size`. A code map smaller than the mask lacks an even border."""
    if mask is None:
        return _count(codes, size)
    border = (len(mask) - len(codes)) // 2
    inside = mask[border : border + len(codes), border : border + codes.shape[1]].view(bool)
    return _count(codes[inside][None], size)


def placed(bins: np.ndarray, border: int, mask: np.ndarray | None) -> np.ndarray:
    """Give (layers, rows, columns) of bins back the border that has no code, and blank what is outside the mask."""
    whole = np.pad(bins.astype(np.int32), ((0, 0), (border, border), (border, border)), constant_values=-1)
    return whole if mask is None else np.where(mask, whole, -1)
