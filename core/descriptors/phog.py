"""Pyramid of Histograms of Oriented Gradients (PHOG): which way the edges run, in each part of the image.

Formula
    At each edge pixel (see `canny`), take the gradient (gx, gy) by central differences, with y pointing down. Cut the
    image into 1, 2 × 2 and 4 × 4 cells, and the circle into eight sectors of 45°.

        h(cell, sector) = Σ √(gx² + gy²), over the cell's edge pixels whose gradient points into the sector

    The values are h / Σh. Rows and columns that are left over when a side is divided belong to no cell of that level.

Values
    168 shares that sum to 1: 21 cells, level by level and column by column, each with its sectors from −180° on.
    A channel without edges, or an almost black one, gives zeros.

Source
    Paper A, which used `desc_PHOG` of Turan and Lam's ToolboxDESC. docs/descriptors.md has the references.
"""

from itertools import product

import cv2
import numpy as np

from lesionlab.core.descriptors import canny
from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.codemaps import NO_BIN
from lesionlab.core.jit import inline, kernel

_LEVELS = 3
_FIRST_CELL = (0, 1, 5)  # of each level
_CELLS = 21
_SECTORS = 8
_SECTOR_DEGREES = 360 // _SECTORS
_ALMOST_BLACK = 100  # the sum of all pixels, up to which the toolbox looks for no edges


@inline
def _sector(gx: np.int32, gy: np.int32) -> np.bool | np.integer | int:
    """Number a gradient's sector by counting the bounds that it has passed.

    A sector includes its upper bound. As in the toolbox, a vertical gradient counts as leaning a little to the right.
    """
    if gy < 0:
        return (gx > gy) + (gx >= 0) + (gx > -gy)  # −135°, −90° and −45°
    if gy == 0:
        return 7 if gx < 0 else 3  # exactly 180° or 0°
    return 4 + (gx < gy) + (gx < 0) + (gx < -gy)  # 45°, 90° and 135°


@kernel
def _cells_along(side: int) -> np.ndarray:
    """Number the cell of each pixel along one side of the image, as (levels, side)."""
    cells = np.empty((_LEVELS, side), np.int32)
    for level in range(_LEVELS):
        cell_size = side >> level
        cells[level] = np.arange(side) // cell_size
    return cells


@kernel
def _pyramid(channel: np.ndarray, edges: np.ndarray, mask: np.ndarray | None, bins: np.ndarray | None) -> np.ndarray:
    rows, columns = channel.shape
    cell_rows = _cells_along(rows)
    cell_columns = _cells_along(columns)
    sums = np.zeros(_CELLS * _SECTORS)
    for place in edges:
        y, x = divmod(np.uint32(place), np.uint32(columns))
        if mask is not None and not mask[y, x]:
            continue
        gx = np.int32(channel[y, x + 1]) - np.int32(channel[y, x - 1])
        gy = np.int32(channel[y + 1, x]) - np.int32(channel[y - 1, x])
        magnitude = np.sqrt(gx * gx + gy * gy)
        sector = _sector(gx, gy)
        for level in range(_LEVELS):
            cells_a_side = 1 << level
            cell_row = cell_rows[level, y]
            cell_column = cell_columns[level, x]
            if max(cell_row, cell_column) < cells_a_side:
                cell = _FIRST_CELL[level] + cell_column * cells_a_side + cell_row
                feature = np.uintp(_SECTORS * cell + sector)  # unsigned, which spares a check for a negative index
                sums[feature] += magnitude
                if bins is not None:
                    bins[level, y, x] = feature
    total = sums.sum()
    return sums / total if total else sums


def phog(channel: np.ndarray, mask: np.ndarray | None = None, bins: np.ndarray | None = None) -> np.ndarray:
    """Return the 168 shares of the edges inside the mask. `bins` receives each edge pixel's feature at each level."""
    if cv2.sumElems(channel)[0] <= _ALMOST_BLACK:
        return np.zeros(_CELLS * _SECTORS)
    return _pyramid(channel, canny.find_edges(channel), mask, bins)


def _bins(channel: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    bins = np.full((_LEVELS, *channel.shape), NO_BIN, np.int32)
    phog(channel, mask, bins)
    return bins


def _cell_names() -> list[str]:
    names = ["the whole image"]
    for side in (2, 4):
        for column, row in product(range(1, side + 1), repeat=2):
            names.append(f"row {row}, column {column} of {side} × {side}")
    return names


PHOG = Descriptor(
    title="PHOG",
    about="Pyramid of Histograms of Oriented Gradients: which way the edges run, in each part of the image.",
    features=[
        Feature(
            f"cell {cell} at {angle}°",
            f"Edges with a gradient of {angle}° to {angle + _SECTOR_DEGREES}° in {cell_name}",
            angle=f"{angle}°",
        )
        for cell, cell_name in enumerate(_cell_names())
        for angle in range(-180, 180, _SECTOR_DEGREES)
    ],
    describe=phog,
    bins=_bins,
    histogram=True,
    cost=10,
)
