"""Structure bands: the strength of edges, lines and dots at five scales, for pigment network, streaks and vessels.

Formula
    Pigments add up in the logarithm of a color. So with r = ln(R + 12), and g and b likewise, the three channels are

        lightness 200 (r + g + b) / 3      redness 400 (r − g)      yellowness 400 (g − b)

    Each is taken at 1, 1/2, … 1/16 size and lightly blurred. Its gradient ∇ and the eigenvalues λ₁ ≥ λ₂ of its
    Hessian give four measures, which do not depend on how the image is turned:

        edges        2 |∇|
        dark lines   2 λ₁        high in a valley or a pit
        dark dots    2 λ₂        high only in a pit, and below zero on a ridge
        streaks      λ₁ − λ₂     high where a structure is long

    A measure v is then compressed to about 12 log₂(1 + |v|), with its sign.

Values
    900: 5 scales × 3 channels × 4 measures × the core, the rim and the skin with its halo (see `regions`) × the
    quantiles at 1%, 15%, 50%, 85% and 99%. A flat region gives values within 0.5 of 0, and 12 more is twice as strong.

Source
    This project's own design. docs/best.md measures what it adds.
"""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.codemaps import three_rows
from lesionlab.core.descriptors.regions import pyramid, quantiles, resize_labels, zone_histograms, zone_map
from lesionlab.core.jit import inline, kernel

_SCALES = 5
_SHARES = np.array([0.01, 0.15, 0.5, 0.85, 0.99])
_ZONES = ("core", "rim", "skin")
_MERGE_HALO_WITH_SKIN = np.array([0, 1, 2, 2, 3], np.uint8)  # from the labels of `zone_map`
_CHANNELS = ("lightness", "redness", "yellowness")
_MEASURES = {
    "edges": "steepness of edges",
    "dark lines": "depth of dark lines and dots",
    "dark dots": "depth of dark dots, or below zero the height of bright lines",
    "streaks": "elongation of structures",
}
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 12)
_CHANNEL_WEIGHTS = 200 * np.array([[1 / 3, 1 / 3, 1 / 3], [2, -2, 0], [0, 2, -2]], np.float32)
_BLUR_SIGMA = 0.7

_ZERO_LEVEL = 128
_BITS_OF_ONE = 0x3F800000  # as a float32


@inline
def _compress(value: float) -> np.uint8:
    """Map a signed value to 8 bits around _ZERO_LEVEL, with twelve steps to each doubling.

    Read as an integer, a float32 grows by 2²³ with each doubling, and evenly in between. That is close enough to a
    logarithm, and far quicker.
    """
    bits = np.float32(abs(value) + np.float32(1)).view(np.int32)
    doublings_in_128ths = (bits - _BITS_OF_ONE) >> 16
    steps = np.int32(doublings_in_128ths * 3 >> 5)  # 3/32 is 12/128
    steps = min(steps, np.int32(127))
    return np.uint8(_ZERO_LEVEL + steps if value > 0 else _ZERO_LEVEL - steps)


@kernel
def _measures(channel: np.ndarray) -> np.ndarray:
    """Return the compressed measures of each inner pixel, as uint8 (4, rows − 2, columns − 2)."""
    rows, columns = channel.shape
    above, middle, below = three_rows(channel)
    measures = np.empty((4, rows - 2, columns), np.uint8)
    edges = measures[0].ravel()
    dark_lines = measures[1].ravel()
    dark_dots = measures[2].ravel()
    streaks = measures[3].ravel()
    for x in range(len(edges) - 2):
        gx = middle[x + 2] - middle[x]
        gy = below[x + 1] - above[x + 1]
        twice_centre = middle[x + 1] + middle[x + 1]
        hxx = middle[x + 2] + middle[x] - twice_centre
        hyy = below[x + 1] + above[x + 1] - twice_centre
        twice_hxy = (below[x + 2] + above[x] - below[x] - above[x + 2]) * np.float32(0.5)
        eigenvalue_sum = hxx + hyy
        eigenvalue_gap = np.sqrt((hxx - hyy) * (hxx - hyy) + twice_hxy * twice_hxy)
        edges[x] = _compress(np.sqrt(gx * gx + gy * gy))
        streaks[x] = _compress(eigenvalue_gap)
        dark_lines[x] = _compress(eigenvalue_sum + eigenvalue_gap)
        dark_dots[x] = _compress(eigenvalue_sum - eigenvalue_gap)
    return measures[:, :, :-2]


def bands(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 900 quantiles. Without a mask, the whole image is the lesion."""
    zones = _MERGE_HALO_WITH_SKIN.take(zone_map(rgb, mask))
    channels = cv2.transform(cv2.LUT(rgb, _LOGARITHM), _CHANNEL_WEIGHTS)
    values = []
    for scaled in pyramid(channels, _SCALES):
        inner_zones = resize_labels(zones, scaled.shape)[1:-1, 1:-1]
        for channel in cv2.split(cv2.GaussianBlur(scaled, (3, 3), _BLUR_SIGMA)):
            for measure in _measures(channel):
                histograms = zone_histograms(measure, inner_zones, 256, len(_ZONES))
                values.append(quantiles(histograms, _SHARES))
    return np.ravel(values) - _ZERO_LEVEL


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
