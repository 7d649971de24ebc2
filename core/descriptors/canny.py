"""Canny's edge detector, for PHOG. It follows the algorithm of MATLAB's, but has not been compared with MATLAB.

1. Take the gradient with derivatives of a Gaussian of σ = √2, and scale its magnitude to a peak of 1.
2. Choose a high threshold that 70% of the pixels stay below. The low threshold is 0.4 times that.
3. Keep the ridges: pixels at least as strong as both their neighbours along the gradient.
4. A ridge pixel above the high threshold is an edge, and so is one above the low threshold that touches an edge.

OpenCV's and scikit-image's detectors use other filters and thresholds, and so find other edges than paper A's.
Images are flat arrays here, row after row, so that the loops are long and vectorise.
"""

import cv2
import numpy as np

from lesionlab.core.jit import inline, kernel

_RADIUS = 6  # of the filters, which have 13 taps
_GAUSSIAN = np.exp(-(np.arange(-_RADIUS, _RADIUS + 1) ** 2) / 4)
_GAUSSIAN /= _GAUSSIAN.sum()
_DERIVATIVE = np.gradient(_GAUSSIAN)
_DERIVATIVE /= _DERIVATIVE[_DERIVATIVE > 0].sum()
_EVEN = 1.0
_ODD = -1.0

_THRESHOLD_LEVELS = 64
_SHARE_BELOW_HIGH = 0.7
_LOW_OVER_HIGH = 0.4

# A ridge pixel is marked with the number of thresholds that it exceeds.
_WEAK = 1
_STRONG = 2


def find_edges(channel: np.ndarray) -> np.ndarray:
    """Return the edge pixels of a uint8 channel, as int32 places in `channel.ravel()`. None lies on the border."""
    padded = cv2.copyMakeBorder(channel, _RADIUS, _RADIUS, _RADIUS, _RADIUS, cv2.BORDER_REPLICATE)
    gradient_x, gradient_y, strength = _gradient(padded)
    peak = strength.max()
    if peak == 0:
        return np.empty(0, np.int32)
    strength /= peak
    return _edges(gradient_x, gradient_y, strength, channel.shape[1])


@kernel
def _edges(gradient_x: np.ndarray, gradient_y: np.ndarray, strength: np.ndarray, columns: int) -> np.ndarray:
    high = _high_threshold(strength)
    marks = _mark_ridges(gradient_x, gradient_y, strength, columns, high)
    return _follow_edges(marks, columns)


@inline
def _convolve(out: np.ndarray, source: np.ndarray, step: int, weights: np.ndarray, parity: float) -> None:
    """Fill `out` with an even or odd filter's response, whose taps lie `step` apart in `source`.

    Pairs of taps are added from the outside in, as SciPy does. Step edges tie in the test for a ridge, and the order
    of rounding decides those ties. Unsigned places spare a check for negative ones, which would not vectorise.
    """
    for x in range(len(out)):
        total = source[np.uintp(x + _RADIUS * step)] * weights[_RADIUS]
        for tap in range(_RADIUS):
            before = source[np.uintp(x + tap * step)]
            after = source[np.uintp(x + (2 * _RADIUS - tap) * step)]
            total += (before + parity * after) * weights[tap]
        out[x] = total


@kernel
def _gradient(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradient's x and y parts and its magnitude. Each part is smoothed one way, and derived the other."""
    padded_rows, padded_columns = padded.shape
    rows = padded_rows - 2 * _RADIUS
    columns = padded_columns - 2 * _RADIUS
    image = padded.ravel().astype(np.float64)

    smoothed_across = np.empty(padded_rows * columns)
    for y in range(padded_rows):
        _convolve(smoothed_across[y * columns : (y + 1) * columns], image[y * padded_columns :], 1, _GAUSSIAN, _EVEN)

    gradient_x = np.empty(rows * columns)
    gradient_y = np.empty(rows * columns)
    smoothed_down = np.empty(padded_columns)
    for y in range(rows):
        _convolve(smoothed_down, image[y * padded_columns :], padded_columns, _GAUSSIAN, _EVEN)
        _convolve(gradient_x[y * columns : (y + 1) * columns], smoothed_down, 1, _DERIVATIVE, _ODD)
    _convolve(gradient_y, smoothed_across, columns, _DERIVATIVE, _ODD)
    return gradient_x, gradient_y, np.sqrt(gradient_x * gradient_x + gradient_y * gradient_y)


@inline
def _high_threshold(strength: np.ndarray) -> float:
    # Four tables, because neighbours often share a level and would wait for each other's increment.
    tables = np.zeros((4, _THRESHOLD_LEVELS), np.uint32)
    for place in range(len(strength)):
        level = np.uint8((_THRESHOLD_LEVELS - 1) * strength[place] + 0.5)
        tables[place & 3, level] += np.uint32(1)
    pixels_up_to_level = tables.sum(axis=0).cumsum()
    first_level = int(np.argmax(pixels_up_to_level > _SHARE_BELOW_HIGH * len(strength)))
    return (first_level + 1) / _THRESHOLD_LEVELS


@inline
def _mark_ridges(
    gradient_x: np.ndarray, gradient_y: np.ndarray, strength: np.ndarray, columns: int, high: float
) -> np.ndarray:
    """Mark each pixel as _STRONG, _WEAK or 0.

    The gradient points between a straight neighbour and a diagonal one, so the strengths ahead and behind are
    interpolated. Every neighbour is read before any is chosen, so that the choices need no jumps and vectorise.
    """
    low = _LOW_OVER_HIGH * high
    marks = np.zeros(len(strength), np.uint8)
    for start in range(columns, len(strength) - columns, columns):
        above = strength[start - columns :]
        middle = strength[start:]
        below = strength[start + columns :]
        row_gradient_x = gradient_x[start + 1 :]
        row_gradient_y = gradient_y[start + 1 :]
        row_marks = marks[start + 1 :]
        for x in range(columns - 2):
            north_west = above[x]
            north = above[x + 1]
            north_east = above[x + 2]
            west = middle[x]
            here = middle[x + 1]
            east = middle[x + 2]
            south_west = below[x]
            south = below[x + 1]
            south_east = below[x + 2]

            across = abs(row_gradient_x[x])
            down = abs(row_gradient_y[x])
            is_horizontal = across >= down
            straight_ahead = east if is_horizontal else south
            straight_behind = west if is_horizontal else north
            if row_gradient_x[x] * row_gradient_y[x] > 0:
                diagonal_ahead = south_east
                diagonal_behind = north_west
            elif is_horizontal:
                diagonal_ahead = north_east
                diagonal_behind = south_west
            else:
                diagonal_ahead = south_west
                diagonal_behind = north_east

            slant = min(across, down) / max(across, down)
            ahead = (1 - slant) * straight_ahead + slant * diagonal_ahead
            behind = (1 - slant) * straight_behind + slant * diagonal_behind
            is_ridge = (here >= ahead) & (here >= behind)
            thresholds_exceeded = (here > low) + (here > high)
            row_marks[x] = is_ridge * thresholds_exceeded
    return marks


@inline
def _follow_edges(marks: np.ndarray, columns: int) -> np.ndarray:
    """List the strong pixels, and then the weak ones that they reach. The list is also the queue of the search."""
    edges = np.empty(len(marks) + 1, np.int32)
    found = 0
    for place in range(len(marks)):
        edges[np.uintp(found)] = place  # overwritten unless it is strong, which spares a branch
        found += marks[place] == _STRONG

    steps = (-columns - 1, -columns, -columns + 1, -1, 1, columns - 1, columns, columns + 1)
    visited = 0
    while visited < found:
        edge = edges[visited]
        for step in steps:
            neighbour = np.uintp(edge + step)
            if marks[neighbour] == _WEAK:
                marks[neighbour] = _STRONG
                edges[found] = neighbour
                found += 1
        visited += 1
    return edges[:found]
