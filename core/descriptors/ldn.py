"""Local Directional Number pattern: the directions of the largest and the smallest Kirsch response."""

import numpy as np

from lesionlab.core.descriptors import kirsch
from lesionlab.core.descriptors.base import COMPASS, Feature, neighbourhoods
from lesionlab.core.descriptors.kirsch import arcs
from lesionlab.core.jit import kernel


@kernel
def _codes(padded: np.ndarray) -> np.ndarray:
    up, row, down, out, result = neighbourhoods(padded, np.uint8)
    for c in range(len(out)):
        e, ne, n, nw, w, sw, s, se, _ = arcs(up, row, down, c)
        # With the direction in the low bits, ties go to the lowest for the maximum and the highest for the minimum.
        k0, k1, k2, k3 = np.int16(8 * e + 7), np.int16(8 * ne + 6), np.int16(8 * n + 5), np.int16(8 * nw + 4)
        k4, k5, k6, k7 = np.int16(8 * w + 3), np.int16(8 * sw + 2), np.int16(8 * s + 1), np.int16(8 * se)
        high, low = max(k0, k1, k2, k3, k4, k5, k6, k7), min(k0, k1, k2, k3, k4, k5, k6, k7)
        out[c] = 63 - 8 * (high & 7) - (low & 7)
    return result


_POSSIBLE = [code for code in range(64) if code % 9]

LDN = kirsch.descriptor(
    "LDN",
    "Local Directional Number pattern: the brightest and the darkest direction around a pixel.",
    _codes,
    [_POSSIBLE.index(code) if code % 9 else -1 for code in range(64)],
    [
        Feature(f"{high} over {low}", f"Share of pixels brightest to the {high} and darkest to the {low}")
        for high, low in ((COMPASS[code // 8], COMPASS[code % 8]) for code in _POSSIBLE)
    ],
)
