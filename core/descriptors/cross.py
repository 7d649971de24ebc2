"""Cross-channel codes: whether small structures are darker, redder and yellower than their surroundings, jointly."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import SIDES, histograms, nearest, pyramid, zone_map

_SCALES, _CODES = 4, 45
_LIGHT = ("much darker", "darker", "as light", "lighter", "much lighter")
_RED, _YELLOW = ("greener", "as red", "redder"), ("bluer", "as yellow", "yellower")
_STEPS = (np.arange(256) - 128) / 8  # differences are held in eighths of a level
_TABLE = np.stack(
    [
        9 * np.digitize(_STEPS, (-6, -1.5, 1.5, 6)),
        3 * np.digitize(_STEPS, (-0.6, 0.6)),
        np.digitize(_STEPS, (-0.6, 0.6)),
    ],
    -1,
).astype(np.uint8)[None]


def _code_maps(rgb: np.ndarray, mask: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each scale's codes, and each pixel's index in SIDES or 2 in a dark corner."""
    sides = zone_map(rgb, mask) >> 1
    for level in pyramid(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32), _SCALES):
        detail = cv2.addWeighted(level, 8, cv2.blur(level, (5, 5)), -8, 128, dtype=cv2.CV_8U)
        yield cv2.transform(cv2.LUT(detail, _TABLE), np.ones((1, 3))), nearest(sides, level.shape)


def cross(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    counts = np.array([histograms(codes, sides, _CODES, 2) for codes, sides in _code_maps(rgb, mask)])
    return (counts / counts.sum(2, keepdims=True)).ravel()


def _bins(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    layers = (
        np.where(sides < 2, (2 * scale + sides.astype(np.int16)) * _CODES + codes, -1)
        for scale, (codes, sides) in enumerate(_code_maps(rgb, mask))
    )
    return np.array([nearest(layer, rgb.shape) for layer in layers])


CROSS = Descriptor(
    title="Cross-channel codes",
    about="How brightness, redness and yellowness change together in small structures, at four scales.",
    features=[
        Feature(f"{side} 1/{2**scale} {', '.join(code)}", f"Share of the {side} that is {', '.join(code)} than nearby")
        for scale in range(_SCALES)
        for side in SIDES
        for code in product(_LIGHT, _RED, _YELLOW)
    ],
    describe=cross,
    bins=_bins,
    per_channel=False,
    histogram=True,
    needs_mask=True,
    cost=20,
)
