"""Color moments: the mean, spread and skew of each of the lesion's R, G, B, H, S and V.

Formula
    Over the lesion's N pixels x of one channel:

        mean    μ = Σ x / N
        spread  (Σ (x − μ)² / N)^(1/2)
        skew    (Σ (x − μ)³ / N)^(1/3), with its sign

    Hue is an angle in 256ths of a turn, and wraps at red, where skin lies. So each hue is first moved by whole turns
    to within half a turn of the circular mean. That mean lies in −128 to 128 with red at 0, and near reds stay near.

Values
    18, in 8-bit levels: three for each channel. A flat region has its own color as mean, and 0 for the other two.
    A positive skew means a tail of high values.

Source
    Paper B, section 2.2.2, whose printed first moment is a misprint of the mean. The treatment of hue is this
    project's own. docs/descriptors.md has the references.
"""

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature, count
from lesionlab.core.imaging import color

_CHANNELS = {"R": "red", "G": "green", "B": "blue", "H": "hue", "S": "saturation", "V": "brightness"}
_MOMENTS = {"mean": "Average {} of the lesion", "spread": "How much {} varies", "skew": "How lopsided {} is"}
_LEVELS = np.arange(256.0)
_TURN = 256
_HALF_TURN = 128


def moments(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 18 moments of the pixels inside the mask, which must hold at least one."""
    channels = color.split(rgb, "rgb") | color.split(rgb, "hsv")
    values = []
    for name, channel in channels.items():
        counts = count(channel, len(_LEVELS), mask)
        shares = counts / counts.sum()
        levels = _unwrapped_hues(shares) if name == "hsv.h" else _LEVELS
        mean = shares @ levels
        spread = np.sqrt(shares @ (levels - mean) ** 2)
        skew = np.cbrt(shares @ (levels - mean) ** 3)
        values += [mean, spread, skew]
    return np.array(values)


def _unwrapped_hues(shares: np.ndarray) -> np.ndarray:
    """Move each of the 256 hues to within half a turn of the circular mean that these shares give."""
    on_unit_circle = np.exp(2j * np.pi * _LEVELS / _TURN)
    circular_mean = np.angle(shares @ on_unit_circle) * _HALF_TURN / np.pi
    turns_away = np.floor((_LEVELS - circular_mean + _HALF_TURN) / _TURN)
    return _LEVELS - _TURN * turns_away


MOMENTS = Descriptor(
    title="Color moments",
    about="Mean, spread and skew of the lesion's R, G, B, H, S and V.",
    features=[
        Feature(f"{letter} {moment}", meaning.format(word), "Color", channel=letter)
        for letter, word in _CHANNELS.items()
        for moment, meaning in _MOMENTS.items()
    ],
    describe=moments,
    per_channel=False,
    needs_mask=True,
    cost=8,
)
