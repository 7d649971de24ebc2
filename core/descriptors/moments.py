"""Color moments of the lesion: mean, population deviation and signed cube root of the third central moment.

A flat region has its own color as mean and 0 for the other two. Hue is an angle in 256ths of a turn. Its moments
are taken around its circular mean, and that mean lies in −128 to 128 with red at 0, so near reds stay near.
"""

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature, count
from lesionlab.core.imaging import color

_CHANNELS = {"R": "red", "G": "green", "B": "blue", "H": "hue", "S": "saturation", "V": "brightness"}
_MOMENTS = {"mean": "Average {} of the lesion", "spread": "How much {} varies", "skew": "How lopsided {} is"}


def moments(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    values = []
    for name, channel in (color.split(rgb, "rgb") | color.split(rgb, "hsv")).items():
        counts = count(channel, 256, mask)
        shares, levels = counts / counts.sum(), np.arange(256.0)
        if name == "hsv.h":
            centre = np.angle(shares @ np.exp(2j * np.pi * levels / 256)) * 128 / np.pi
            levels -= 256 * np.floor((levels - centre + 128) / 256)
        mean = shares @ levels
        values += [mean, np.sqrt(shares @ (levels - mean) ** 2), np.cbrt(shares @ (levels - mean) ** 3)]
    return np.array(values)


MOMENTS = Descriptor(
    title="Color moments",
    about="Mean, spread and skew of the lesion's R, G, B, H, S and V.",
    features=[
        Feature(f"{letter} {moment}", meaning.format(word), "Color", letter)
        for letter, word in _CHANNELS.items()
        for moment, meaning in _MOMENTS.items()
    ],
    describe=moments,
    per_channel=False,
    needs_mask=True,
    cost=8,
)
