"""Landmarks: the spots of a picture that are darker or lighter than all around them, such as a lesion's globules.

They are found as in Lowe's SIFT, as extremes of the difference between two blurs, and so are found again when the
picture is turned or scaled. The picture is halved from one octave to the next.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from lesionlab.core.datasets.likeness.codes import SQUARE, encoded
from lesionlab.core.jit import inline, kernel

_STEPS = 3  # of blur in an octave
_BLURS = 2 ** (np.arange(_STEPS + 3) / _STEPS)  # as standard deviations, in pixels
_CAMERA_BLUR = 0.5
_MARGIN = 4  # pixels
_FAINTEST = 0.05  # gray levels
_LONGEST = 8.0  # the most (trace² / determinant) of a spot's curvature; beyond it lie hairs and edges
_FARTHEST_PEAK = 0.75  # pixels from the spot's own

# Where the picture is sampled around a landmark, in units of its arrow.
_RINGS = np.outer([2.4, 4.0, 5.6], np.exp(2j * np.pi * np.arange(12) / 12)).ravel().astype(np.complex64)
_RING_DIRECTIONS = _RINGS / abs(_RINGS)
_TICKS = 16 * ((np.arange(SQUARE) + 0.5) / SQUARE - 0.5)
_GRID = np.add.outer(1j * _TICKS, _TICKS).ravel().astype(np.complex64)


def _bell(deviation: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * round(3 * deviation) + 1, deviation, cv2.CV_32F)


_FIRST_BELL = _bell(np.sqrt(_BLURS[0] ** 2 - _CAMERA_BLUR**2))
_NEXT_BELLS = [_bell(deviation) for deviation in np.sqrt(np.diff(_BLURS**2))]


@inline
def _mark_extremes(bands: np.ndarray, level: int, y: int, is_extreme: np.ndarray) -> None:
    """Mark the pixels of a row that lie above, or below, their six neighbours in place and blur."""
    row = bands[level, y]
    above = bands[level, y - 1]
    below = bands[level, y + 1]
    finer = bands[level - 1, y]
    coarser = bands[level + 1, y]
    for left in range(len(row) - 2):
        x = left + 1
        highest = max(row[left], row[left + 2], above[x], below[x], finer[x], coarser[x], np.float32(_FAINTEST))
        lowest = min(row[left], row[left + 2], above[x], below[x], finer[x], coarser[x], np.float32(-_FAINTEST))
        is_extreme[x] = (row[x] > highest) | (row[x] < lowest)


@inline
def _peak(band: np.ndarray, y: int, x: int) -> tuple[complex, float]:
    """Fit a paraboloid around a pixel. Return the way to its peak, and how round it is: 1 at best, 0 for no spot."""
    slope_x = (band[y, x + 1] - band[y, x - 1]) / 2
    slope_y = (band[y + 1, x] - band[y - 1, x]) / 2
    bend_x = band[y, x + 1] + band[y, x - 1] - 2 * band[y, x]
    bend_y = band[y + 1, x] + band[y - 1, x] - 2 * band[y, x]
    twist = (band[y + 1, x + 1] + band[y - 1, x - 1] - band[y + 1, x - 1] - band[y - 1, x + 1]) / 4
    determinant = bend_x * bend_y - twist**2
    trace = bend_x + bend_y
    if trace**2 >= _LONGEST * determinant:
        return 0j, 0.0
    way_x = (twist * slope_y - bend_y * slope_x) / determinant
    way_y = (twist * slope_x - bend_x * slope_y) / determinant
    if max(abs(way_x), abs(way_y)) > _FARTHEST_PEAK:
        return 0j, 0.0
    return complex(way_x, way_y), 2 * np.sqrt(determinant) / abs(trace)


@kernel
def _spots(bands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the places, levels and strengths of the spots in (levels, rows, columns), all finer than a pixel."""
    _, rows, columns = bands.shape
    places = []
    levels = []
    strengths = []
    is_extreme = np.zeros(columns, np.bool_)
    for level in range(1, len(bands) - 1):
        for y in range(_MARGIN, rows - _MARGIN):
            _mark_extremes(bands, level, y, is_extreme)
            for x in range(_MARGIN, columns - _MARGIN):
                if not is_extreme[x]:
                    continue
                way, roundness = _peak(bands[level], y, x)
                if roundness:
                    finer = bands[level - 1, y, x]
                    own = bands[level, y, x]
                    coarser = bands[level + 1, y, x]
                    places.append(complex(x, y) + way)
                    levels.append(level + (finer - coarser) / (2 * (finer + coarser - 2 * own)))
                    strengths.append(abs(own) * roundness)
    return np.array(places), np.array(levels), np.array(strengths)


@kernel
def _sampled(blurred: np.ndarray, levels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Interpolate (landmarks, samples) points, each landmark's at its own level. Past the border, the edge goes on."""
    _, rows, columns = blurred.shape
    last_x = np.float32(columns - 1.001)
    last_y = np.float32(rows - 1.001)
    samples = np.empty(points.shape, np.float32)
    for landmark in range(len(points)):
        picture = blurred[levels[landmark]]
        for sample, point in enumerate(points[landmark]):
            x = min(max(point.real, np.float32(0)), last_x)
            y = min(max(point.imag, np.float32(0)), last_y)
            left = np.uint32(x)
            top = np.uint32(y)
            across = x - np.float32(left)
            upper = picture[top, left] + across * (picture[top, left + 1] - picture[top, left])
            lower = picture[top + 1, left] + across * (picture[top + 1, left + 1] - picture[top + 1, left])
            samples[landmark, sample] = upper + (y - np.float32(top)) * (lower - upper)
    return samples


def _ever_more_blurred(picture: np.ndarray) -> np.ndarray:
    blurred = np.empty((len(_BLURS), *picture.shape), np.float32)
    blurred[0] = picture
    for level, bell in enumerate(_NEXT_BELLS):
        cv2.sepFilter2D(blurred[level], -1, bell, bell, dst=blurred[level + 1])
    return blurred


def _of_octave(blurred: np.ndarray, count: int, centre: complex, unit: float) -> np.ndarray:
    """Describe the strongest spots. Those near the centre come first: the lesion is there, and rulers are not."""
    places, levels, strengths = _spots(blurred[1:] - blurred[:-1])
    off_centre = 2 * abs(places - centre) / unit
    chosen = np.argsort(-strengths * np.exp(-(off_centre**2)))[:count]
    places = places[chosen, None].astype(np.complex64)
    sizes = 2 ** (levels[chosen, None] / _STEPS).astype(np.float32)
    sharper_levels = np.rint(levels[chosen] - 1).astype(np.int64).clip(min=0)

    rings = _sampled(blurred, sharper_levels, places + sizes * _RINGS)
    to_the_light = rings @ _RING_DIRECTIONS
    arrows = sizes * np.exp(1j * np.angle(to_the_light[:, None]))
    squares = _sampled(blurred, sharper_levels, places + arrows * _GRID)
    return encoded((places[:, 0] - centre) / unit, arrows[:, 0] / unit, squares)


def find_landmarks(gray: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    """Return an array of LANDMARK for each octave, the finest first, with at most its count of them."""
    rows, columns = gray.shape
    centre = complex(columns - 1, rows - 1) / 2
    picture = cv2.sepFilter2D(gray.astype(np.float32), -1, _FIRST_BELL, _FIRST_BELL)
    found = []
    for octave, count in enumerate(counts):
        blurred = _ever_more_blurred(picture)
        found.append(_of_octave(blurred, count, centre / 2**octave, unit=max(rows, columns) / 2**octave))
        picture = blurred[_STEPS, ::2, ::2]
    return found
