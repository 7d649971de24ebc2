"""Cross-channel codes: whether small structures are darker, redder and yellower than their surroundings, jointly.

Formula
    In 8-bit Lab, take each pixel's differences ΔL, Δa, Δb from the mean of its 5 × 5 neighbourhood, to an eighth of
    a level. ΔL falls into five classes, cut at ±1.5 and ±6. Δa and Δb each fall into three, cut at ±0.6.

        code = 9 · class(ΔL) + 3 · class(Δa) + class(Δb)

    Codes are counted on the image at 1, 1/2, 1/4 and 1/8 size, without its dark corners.

Values
    360 shares: 4 scales × lesion and skin × 45 codes. The 45 of one scale and side sum to 1. Unlike histograms of
    single channels, they tell a dark brown dot from a dark blue one.

Source
    This project's own design. docs/best.md measures what it adds.
"""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.codemaps import NO_BIN
from lesionlab.core.descriptors.regions import SIDES, pyramid, resize_labels, zone_histograms, zone_map

_SCALES = 4
_NEIGHBOURHOOD = (5, 5)
_LIGHTNESS_CUTS = (-6, -1.5, 1.5, 6)
_COLOR_CUTS = (-0.6, 0.6)
_CODES_IN_WORDS = [
    ", ".join(classes)
    for classes in product(
        ("much darker", "darker", "as light", "lighter", "much lighter"),
        ("greener", "as red", "redder"),
        ("bluer", "as yellow", "yellower"),
    )
]
_CODES = len(_CODES_IN_WORDS)

# A difference is held in one byte, so that a table can classify it.
_STEPS_PER_LEVEL = 8
_NO_DIFFERENCE = 128


def _terms_table() -> np.ndarray:
    """Tabulate the three terms of the code for each byte, as `cv2.LUT` takes them: uint8 (1, 256, 3)."""
    differences = (np.arange(256) - _NO_DIFFERENCE) / _STEPS_PER_LEVEL
    lightness_class = np.digitize(differences, _LIGHTNESS_CUTS)
    color_class = np.digitize(differences, _COLOR_CUTS)
    return np.dstack([9 * lightness_class, 3 * color_class, color_class]).astype(np.uint8)


_TERMS = _terms_table()
_SUM_OF_CHANNELS = np.ones((1, 3))


def _code_map(lab: np.ndarray) -> np.ndarray:
    nearby = cv2.blur(lab, _NEIGHBOURHOOD)
    differences = cv2.addWeighted(lab, _STEPS_PER_LEVEL, nearby, -_STEPS_PER_LEVEL, _NO_DIFFERENCE, dtype=cv2.CV_8U)
    return cv2.transform(cv2.LUT(differences, _TERMS), _SUM_OF_CHANNELS)


def _codes_and_sides(rgb: np.ndarray, mask: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each scale's codes, with each pixel's index in SIDES, or 2 in a dark corner."""
    sides = zone_map(rgb, mask) >> 1  # each side has two zones
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32)
    for scaled in pyramid(lab, _SCALES):
        yield _code_map(scaled), resize_labels(sides, scaled.shape)


def cross(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 360 shares. Without a mask, the whole image is the lesion."""
    histograms = [zone_histograms(codes, sides, _CODES, len(SIDES)) for codes, sides in _codes_and_sides(rgb, mask)]
    counts = np.array(histograms)
    shares = counts / counts.sum(axis=2, keepdims=True)
    return shares.ravel()


def _bins(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    layers = []
    for scale, (codes, sides) in enumerate(_codes_and_sides(rgb, mask)):
        histogram = len(SIDES) * scale + sides.astype(np.int16)
        bins = np.where(sides < len(SIDES), histogram * _CODES + codes, NO_BIN)
        layers.append(resize_labels(bins, rgb.shape))
    return np.array(layers)


CROSS = Descriptor(
    title="Cross-channel codes",
    about="How brightness, redness and yellowness change together in small structures, at four scales.",
    features=[
        Feature(f"{side} 1/{2**scale} {code}", f"Share of the {side} that is {code} than nearby")
        for scale in range(_SCALES)
        for side in SIDES
        for code in _CODES_IN_WORDS
    ],
    describe=cross,
    bins=_bins,
    per_channel=False,
    histogram=True,
    needs_mask=True,
    cost=20,
)
