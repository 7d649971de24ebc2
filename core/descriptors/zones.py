"""Zone colors: color quantiles of the lesion's core and rim, of its halo and of the skin.

Formula
    After color constancy, the image gives seven 8-bit channels: L, a and b; hue, turned so that red lies at 128;
    saturation; and two ratios, which shading hardly changes:

        red over green    100 + 128 ln((R + 8) / (G + 8))
        green over blue   128 + 160 ln((G + 8) / (B + 8))

    Q(zone, s) is a channel's quantile in one of the four zones (see `regions`), at nine shares s from 1% to 99%.

Values
    553, in three runs. Each goes channel by channel, then zone by zone:

        252   Q(zone, s)                          the colors themselves
        189   Q(zone, s) − Q(skin, 50%)           against the patient's own skin, for the other three zones
        112   asinh(Q(zone, s) − Q(zone, 50%))    how far the tails reach, at 1%, 15%, 85% and 99%

Source
    This project's own design. docs/best.md measures what it adds.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import ZONES, quantiles, zone_histograms, zone_map
from lesionlab.core.imaging.clean import color_constancy

_CHANNELS = ("lightness", "redness", "yellowness", "hue", "saturation", "red over green", "green over blue")
_SHARES = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])
_MEDIAN = _SHARES.tolist().index(0.5)
_TAILS = np.searchsorted(_SHARES, [0.01, 0.15, 0.85, 0.99])
_SKIN = ZONES.index("skin")  # the last zone

_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 8)
# Each ratio's weights on the logarithms of R, G and B, and its offset.
_RATIOS = np.array([[128, -128, 0, 100], [0, 160, -160, 128]], np.float32)
_HALF_TURN = np.uint8(128)


def _channels(rgb: np.ndarray) -> list[np.ndarray]:
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    hue, saturation, _ = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))
    ratios = cv2.transform(cv2.LUT(rgb, _LOGARITHM), _RATIOS)
    ratio_bytes = cv2.convertScaleAbs(np.maximum(ratios, 0))
    return [*cv2.split(lab), hue + _HALF_TURN, saturation, *cv2.split(ratio_bytes)]


def zones(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 553 values. Without a mask, the whole image is the lesion."""
    zone_of_pixel = zone_map(rgb, mask)
    by_channel = []
    for channel in _channels(color_constancy(rgb)):
        histograms = zone_histograms(channel, zone_of_pixel, 256, len(ZONES))
        by_channel.append(quantiles(histograms, _SHARES))

    colors = np.array(by_channel)  # (channels, zones, shares)
    medians = colors[:, :, _MEDIAN, np.newaxis]
    against_skin = colors[:, :_SKIN] - medians[:, _SKIN:]
    against_median = np.arcsinh(colors[:, :, _TAILS] - medians)
    return np.concatenate([colors.ravel(), against_skin.ravel(), against_median.ravel()])


def _features(zone_names: Sequence[str], shares: np.ndarray, suffix: str = "") -> list[Feature]:
    return [
        Feature(
            f"{zone} {channel} {share:.0%}{suffix}",
            f"The {share:.0%} quantile of the {zone}'s {channel}{suffix}",
            "Color",
            channel,
        )
        for channel in _CHANNELS
        for zone in zone_names
        for share in shares
    ]


COLOR_ZONES = Descriptor(
    title="Zone colors",
    about="Color quantiles of the lesion's core and rim, its halo and the skin, alone and against the skin.",
    features=[
        *_features(ZONES, _SHARES),
        *_features(ZONES[:_SKIN], _SHARES, " against the skin"),
        *_features(ZONES, _SHARES[_TAILS], " against its median"),
    ],
    describe=zones,
    per_channel=False,
    needs_mask=True,
    cost=30,
)
