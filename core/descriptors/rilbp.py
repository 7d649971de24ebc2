"""Rotation-invariant LBP at four scales, for the lesion and the skin apart, with the local contrast."""

import cv2
import numpy as np

from lesionlab.core.descriptors import lbp
from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import SIDES, histograms, nearest, pyramid

_SCALES = 4
_STEPS = (2, 4, 8, 16, 32)
_LEAST_ROTATION = [min((code >> k | code << 8 - k) & 255 for k in range(8)) for code in range(256)]
# Nine uniform patterns (one arc of 0 to 8 brighter neighbours), then the others by their number of arcs.
_KIND = np.array(
    [
        code.bit_count() if arcs <= 1 else 7 + min(arcs, 3)
        for code, arcs in ((code, (code & ~(code >> 1 | code << 7)).bit_count()) for code in _LEAST_ROTATION)
    ],
    np.uint8,
)
_KINDS = [f"an arc of {n} brighter neighbours" for n in range(9)] + ["a line or saddle", "speckle"]
_CONTRAST = (len(_KINDS) * np.searchsorted(_STEPS, np.arange(256), "right")).astype(np.uint8)
_BINS = len(_KINDS) * (len(_STEPS) + 1)


def _codes(level: np.ndarray) -> np.ndarray:
    spread = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))[1:-1, 1:-1]
    return cv2.LUT(lbp.codes(level), _KIND) + cv2.LUT(spread, _CONTRAST)


def rilbp(channel: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    sides = np.zeros_like(channel) if mask is None else 1 - mask
    counts = np.array(
        [
            histograms(_codes(level), nearest(sides, level.shape)[1:-1, 1:-1], _BINS, 2)
            for level in pyramid(channel, _SCALES)
        ]
    )
    return (counts / counts.sum(2, keepdims=True)).ravel()


RILBP = Descriptor(
    title="Multi-scale LBP",
    about="Rotation-invariant LBP with local contrast, at four scales, in the lesion and in the skin.",
    features=[
        Feature(
            f"{side} 1/{2**scale} kind {k} contrast {step}+",
            f"Share of the {side} that shows {kind}, at 1/{2**scale} size",
        )
        for scale in range(_SCALES)
        for side in SIDES
        for step in (0, *_STEPS)
        for k, kind in enumerate(_KINDS)
    ],
    describe=rilbp,
    histogram=True,
    needs_mask=True,
    cost=4,
)
