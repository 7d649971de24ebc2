"""Laying one picture on another, and judging by their pixels whether they show the same skin.

Landmarks can agree on a ruler, a caption or dust on the lens. But only the same skin has the same fine pattern over
most of a picture. So a faint pixel counts as much as a strong one, and blank areas do not count at all.
"""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from lesionlab.core.datasets.likeness.sketch import Imported, read_gray
from lesionlab.core.imaging.decode import fit

_SIDE = 128  # pictures are compared at this longer side, or at that of the smaller
_PLACE_TOLERANCE = 0.04  # of that side; wide, since skin gives under the lens and a tight fit would follow one part
_TRIALS = 200
_MOST_ZOOM = 8
_MOST_STRETCH = 2.0  # of one direction against another; 4:3 squeezed to a square and then turned needs 1.8

_BLANK_AREA = np.ones((7, 7), np.uint8)  # the smallest that is blank, if it is all of one gray
_BLANK_WITH_EDGE = np.ones((11, 11), np.uint8)
_MOST_BLANK_RANGE = 1  # gray levels

# In pixels at the full side. The pattern is what the fine blur keeps and the wide one loses.
_FINE_BLUR = 0.8
_WIDE_BLUR = 2.0
_NEIGHBOURHOOD = 6  # from its centre to its edge
_CENTRE_SPREAD = 0.18  # of the side
_WORST_SHARE = 0.25  # of the neighbourhoods may disagree, as under a hair or a bubble
_TINY = 1e-6

# Agreement runs from -1 to 1. Different lesions stay below 0.2, but come higher by chance where few pixels count.
_SAME_SKIN = 0.25
_NEARLY_IDENTICAL = 0.65
_CHANCE = 14  # over the root of the pixels that count
_FEWEST_PIXELS = 250


class Likeness(IntEnum):
    """What two pictures are to each other."""

    NONE = 0
    SAME_SKIN = 1
    NEARLY_IDENTICAL = 2  # a copy, or a second photograph that is as close as one


class Marked(NamedTuple):
    """An image file, and some places in it, which another picture is thought to have too."""

    file: Imported
    places: np.ndarray


class _Agreement(NamedTuple):
    value: float
    pixels: float


def _in_pixels(places: np.ndarray, picture: np.ndarray) -> np.ndarray:
    rows, columns = picture.shape
    points = places * max(rows, columns) + complex(columns - 1, rows - 1) / 2
    return np.column_stack([points.real, points.imag]).astype(np.float32)


def _is_plausible(transform: np.ndarray | None) -> bool:
    if transform is None or not np.isfinite(transform).all():
        return False
    longest, shortest = np.linalg.svd(transform[:, :2], compute_uv=False)
    return bool(longest < _MOST_STRETCH * shortest)


def _not_blank(gray: np.ndarray) -> np.ndarray:
    is_flat = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, _BLANK_AREA) <= _MOST_BLANK_RANGE
    return 1 - cv2.dilate(is_flat.view(np.uint8), _BLANK_WITH_EDGE)


def _patterns(pictures: list[np.ndarray], counted: np.ndarray, scale: float) -> np.ndarray:
    """Say of each pixel whether it is lighter (1) or darker (-1) than the counted pixels around it."""
    layers = cv2.merge([*(picture * counted for picture in pictures), counted])
    means = []
    for deviation in (_FINE_BLUR, _WIDE_BLUR):
        blurred = cv2.GaussianBlur(layers, (0, 0), deviation * scale)
        means.append(blurred[..., :-1] / (blurred[..., -1:] + _TINY))
    fine, wide = means
    return np.sign(fine - wide)


def _centrality(shape: tuple[int, ...]) -> np.ndarray:
    """Weigh each pixel by how near it is to the centre, where the lesion is and frames are not."""
    down, across = (cv2.getGaussianKernel(length, _CENTRE_SPREAD * max(shape)) for length in shape)
    return down * across.T


def _low_value(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the value, from -1 to 1, that only _WORST_SHARE of the weight lies below."""
    hundredths = np.rint(100 * (values.clip(-1, 1) + 1)).astype(int)
    weight_below = np.bincount(hundredths.ravel(), weights.ravel()).cumsum()
    return float(np.searchsorted(weight_below, _WORST_SHARE * weight_below[-1]) / 100 - 1)


def _evidence(counted: np.ndarray, centrality: np.ndarray) -> float:
    """Count the pixels that a verdict rests on. A rim alone counts for less, as it shows more of the lens than skin."""
    worth = np.sqrt(centrality)
    return float(min(counted.sum(), (worth * counted).sum() / worth.mean()))


def _agreement(close: np.ndarray, wide: np.ndarray, transform: np.ndarray) -> _Agreement:
    """Lay the wide picture on the close one, and measure how alike their patterns are nearly everywhere."""
    size = close.shape[::-1]
    laid = cv2.warpAffine(wide.astype(np.float32), transform, size, borderMode=cv2.BORDER_REPLICATE)
    has_skin = cv2.warpAffine(_not_blank(wide), transform, size, flags=cv2.INTER_NEAREST)
    counted = (has_skin & _not_blank(close)).astype(np.float32)
    scale = np.sqrt(max(size) / _SIDE)  # a small picture has to be looked at more closely
    patterns = _patterns([close, laid], counted, scale)
    agrees = patterns[..., 0] * patterns[..., 1] * counted
    width = 2 * int(_NEIGHBOURHOOD * scale) + 1
    nearby = cv2.blur(agrees, (width, width)) / (cv2.blur(counted, (width, width)) + _TINY)
    centrality = _centrality(close.shape)
    return _Agreement(_low_value(nearby, centrality * counted), _evidence(counted, centrality))


def _at_one_scale(wide: Marked, close: Marked) -> tuple[np.ndarray, np.ndarray]:
    """Read both pictures so that a pixel of either covers as much skin."""
    zoom = float(np.std(close.places) / np.std(wide.places))
    wide_gray = read_gray(wide.file, round(_SIDE * zoom))
    close_gray = read_gray(close.file, _SIDE)
    side = min(max(close_gray.shape), max(wide_gray.shape) / zoom)
    return fit(wide_gray, round(side * zoom)), fit(close_gray, round(side))


def likeness(pair: tuple[Marked, Marked]) -> Likeness:
    """Judge two pictures, laid so that their marked places meet."""
    wide, close = sorted(pair, key=lambda marked: np.std(marked.places))
    if np.std(close.places) >= _MOST_ZOOM * np.std(wide.places):
        return Likeness.NONE
    wide_gray, close_gray = _at_one_scale(wide, close)
    transform, _ = cv2.estimateAffine2D(
        _in_pixels(wide.places, wide_gray),
        _in_pixels(close.places, close_gray),
        ransacReprojThreshold=_PLACE_TOLERANCE * max(close_gray.shape),
        maxIters=_TRIALS,
    )
    if not _is_plausible(transform):
        return Likeness.NONE
    agreement = _agreement(close_gray, wide_gray, transform)
    if agreement.pixels < _FEWEST_PIXELS or agreement.value < max(_SAME_SKIN, _CHANCE / np.sqrt(agreement.pixels)):
        return Likeness.NONE
    return Likeness.NEARLY_IDENTICAL if agreement.value >= _NEARLY_IDENTICAL else Likeness.SAME_SKIN
