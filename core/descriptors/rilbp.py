"""Multi-scale LBP: rotation-invariant patterns with their contrast, in the lesion and in the skin apart.

Formula
    Each pixel's `lbp` code becomes one of 11 kinds, which do not change when the code's bits are rotated:

        0 to 8   at most one arc of neighbours that are at least as bright; the kind is its length
        9        two arcs: a line or a saddle
        10       three or four arcs: speckle

    The contrast is the range of the 3 × 3 neighbourhood, in six classes that start at 0, 2, 4, 8, 16 and 32 levels.
    Kind and contrast are counted jointly, on the channel at 1, 1/2, 1/4 and 1/8 size.

Values
    528 shares: 4 scales × lesion and skin × 6 contrasts × 11 kinds. The 66 of one scale and side sum to 1.

Source
    Kinds 0 to 8 are the "uniform" patterns of scikit-image's `local_binary_pattern`, which credits Ojala, Pietikäinen
    and Mäenpää (2002). The last two kinds, the contrasts, the scales and the sides are this project's own design.
"""

import cv2
import numpy as np

from lesionlab.core.descriptors import lbp
from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import SIDES, pyramid, resize_labels, zone_histograms

_SCALES = 4
_KINDS = [f"an arc of {length} brighter neighbours" for length in range(9)] + ["a line or saddle", "speckle"]
_LEAST_CONTRASTS = (0, 2, 4, 8, 16, 32)
_CODES = len(_LEAST_CONTRASTS) * len(_KINDS)


def _kind_of(pattern: int) -> int:
    rotated = pattern >> 1 | pattern << 7
    arcs = (pattern & ~rotated).bit_count()  # an arc ends where a set bit is followed by a clear one
    if arcs <= 1:
        return pattern.bit_count()
    if arcs == 2:
        return _KINDS.index("a line or saddle")
    return _KINDS.index("speckle")


_KIND_OF_PATTERN = np.array([_kind_of(pattern) for pattern in range(lbp.CODES)], np.uint8)
_CLASS_OF_CONTRAST = np.digitize(np.arange(256), _LEAST_CONTRASTS[1:])
_FIRST_CODE_OF_CONTRAST = (len(_KINDS) * _CLASS_OF_CONTRAST).astype(np.uint8)


def _code_map(channel: np.ndarray) -> np.ndarray:
    """Return the joint code of each inner pixel, as uint8 (rows − 2, columns − 2)."""
    kinds = cv2.LUT(lbp.code_map(channel), _KIND_OF_PATTERN)
    contrast = cv2.morphologyEx(channel, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return cv2.LUT(contrast[1:-1, 1:-1], _FIRST_CODE_OF_CONTRAST) + kinds


def rilbp(channel: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 528 shares. Without a mask, both sides are the whole image."""
    sides = np.zeros_like(channel) if mask is None else 1 - mask
    histograms = []
    for scaled in pyramid(channel, _SCALES):
        inner_sides = resize_labels(sides, scaled.shape)[1:-1, 1:-1]
        histograms.append(zone_histograms(_code_map(scaled), inner_sides, _CODES, len(SIDES)))
    counts = np.array(histograms)
    shares = counts / counts.sum(axis=2, keepdims=True)
    return shares.ravel()


RILBP = Descriptor(
    title="Multi-scale LBP",
    about="Rotation-invariant LBP with local contrast, at four scales, in the lesion and in the skin.",
    features=[
        Feature(
            f"{side} 1/{2**scale} kind {kind} contrast {contrast}+",
            f"Share of the {side} that shows {kind_in_words}, at 1/{2**scale} size",
        )
        for scale in range(_SCALES)
        for side in SIDES
        for contrast in _LEAST_CONTRASTS
        for kind, kind_in_words in enumerate(_KINDS)
    ],
    describe=rilbp,
    histogram=True,
    needs_mask=True,
    cost=4,
)
