"""Quantiles of edge, ridge and blob strength at five scales: pigment network, dots, streaks and vessels.

The measures come from the gradient and the Hessian's eigenvalues, so turning the image does not change them.
Values are on a logarithmic scale on which a flat region is 0.
"""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import QUANTILES, histograms, nearest, pyramid, quantiles, zone_map
from lesionlab.core.jit import inline, kernel

_SCALES = 5
_SHARES = QUANTILES[[0, 2, 4, 6, 8]]
_ZONES = ("core", "rim", "skin")
_CHANNELS = ("lightness", "redness", "yellowness")
_MEASURES = {
    "edges": "steepness of edges",
    "dark lines": "depth of dark lines and dots",
    "dark dots": "depth of dark dots, or below zero the height of bright lines",
    "streaks": "elongation of structures",
}
# Optical density, where pigments add up: its mean, then red against green and green against blue.
_DENSITY = np.log(np.arange(256, dtype=np.float32) + 12)
_OPPONENTS = 200 * np.array([[1 / 3, 1 / 3, 1 / 3], [2, -2, 0], [0, 2, -2]], np.float32)


@inline
def _companded(value: float) -> np.uint8:
    """Map a signed value to 8 bits around 128, with twelve steps to each doubling."""
    doublings = (np.float32(abs(value) + np.float32(1)).view(np.int32) - 0x3F800000) >> 16
    steps = min(np.int32(doublings * 3 >> 5), np.int32(127))
    return np.uint8(128 + steps if value > 0 else 128 - steps)


@kernel
def _responses(plane: np.ndarray) -> np.ndarray:
    rows, cols = plane.shape
    flat, result = plane.ravel(), np.empty((4, rows - 2, cols), np.uint8)
    up, row, down = flat, flat[cols:], flat[2 * cols :]
    edges, lines, dots, streaks = result[0].ravel(), result[1].ravel(), result[2].ravel(), result[3].ravel()
    half = np.float32(0.5)
    for c in range(len(edges) - 2):
        gx, gy, twice = row[c + 2] - row[c], down[c + 1] - up[c + 1], row[c + 1] + row[c + 1]
        xx, yy = row[c + 2] + row[c] - twice, down[c + 1] + up[c + 1] - twice
        xy = (down[c + 2] + up[c] - down[c] - up[c + 2]) * half
        stretch = np.sqrt((xx - yy) * (xx - yy) + xy * xy)
        edges[c], streaks[c] = _companded(np.sqrt(gx * gx + gy * gy)), _companded(stretch)
        lines[c], dots[c] = _companded(xx + yy + stretch), _companded(xx + yy - stretch)
    return result[:, :, :-2]


def bands(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    where, values = np.array([0, 1, 2, 2, 3], np.uint8).take(zone_map(rgb, mask)), []
    for level in pyramid(cv2.transform(cv2.LUT(rgb, _DENSITY), _OPPONENTS), _SCALES):
        inner = nearest(where, level.shape)[1:-1, 1:-1]
        for plane in cv2.split(cv2.GaussianBlur(level, (3, 3), 0.7)):
            values += [quantiles(histograms(codes, inner, 256, 3), _SHARES) for codes in _responses(plane)]
    return np.ravel(values) - 128


BANDS = Descriptor(
    title="Structure bands",
    about="Strength of edges, lines and dots at five scales, in the core, the rim and the skin.",
    features=[
        Feature(
            f"{zone} {channel} {measure} 1/{2**scale} {share:.0%}",
            f"The {share:.0%} quantile of the {meaning} in the {zone}'s {channel}, at 1/{2**scale} size",
            "Texture",
            channel,
        )
        for scale in range(_SCALES)
        for channel in _CHANNELS
        for measure, meaning in _MEASURES.items()
        for zone in _ZONES
        for share in _SHARES
    ],
    describe=bands,
    per_channel=False,
    needs_mask=True,
    cost=50,
)
