"""What descriptors share that give each pixel a code, made from the pixels around it."""

import numpy as np

from lesionlab.core.jit import inline

COMPASS = ("E", "NE", "N", "NW", "W", "SW", "S", "SE")  # directions 0 to 7, counter-clockwise from east
NO_BIN = -1  # marks a pixel that counts towards no feature


@inline
def three_rows(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lay out the 3 × 3 neighbourhoods for one long loop, which vectorises far better than a loop for each row.

    Return three flat views, each starting a row further down. Neighbourhood `x` is items `x` to `x + 2` of each.
    """
    columns = image.shape[1]
    flat = image.ravel()
    return flat, flat[columns:], flat[2 * columns :]


@inline
def empty_code_map(image: np.ndarray, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """Make room for the codes of a loop over `three_rows`, and return two views of it.

    The first is flat, with an item for each neighbourhood. The second is the code map, (rows − 2, columns − 2), which
    leaves out the neighbourhoods that wrap around from one row to the next.
    """
    rows, columns = image.shape
    room: np.ndarray = np.empty((rows - 2, columns), dtype)
    return room.ravel()[:-2], room[:, :-2]


def full_size_bins(bins: np.ndarray, mask: np.ndarray | None, border: int = 0) -> np.ndarray:
    """Give (layers, rows, columns) of bins back the border that has no code, and blank what is outside the mask."""
    padding = ((0, 0), (border, border), (border, border))
    padded = np.pad(bins.astype(np.int32), padding, constant_values=NO_BIN)
    if mask is None:
        return padded
    return np.where(mask, padded, NO_BIN)
