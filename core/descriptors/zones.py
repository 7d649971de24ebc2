"""Color quantiles of the lesion's core and rim and of the skin around it, after color constancy."""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import QUANTILES, ZONES, histograms, quantiles, zone_map
from lesionlab.core.imaging.clean import color_constancy

_CHANNELS = ("lightness", "redness", "yellowness", "hue", "saturation", "red over green", "green over blue")
_LOG = np.log(np.arange(256, dtype=np.float32) + 8)
_RATIOS = np.array([[128, -128, 0, 100], [0, 160, -160, 128]], np.float32)


def zones(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    where, even = zone_map(rgb, mask), color_constancy(rgb)
    hue, saturation, _ = cv2.split(cv2.cvtColor(even, cv2.COLOR_RGB2HSV_FULL))
    ratios = cv2.convertScaleAbs(np.maximum(cv2.transform(cv2.LUT(even, _LOG), _RATIOS), 0))
    planes = [*cv2.split(cv2.cvtColor(even, cv2.COLOR_RGB2Lab)), hue + np.uint8(128), saturation, *cv2.split(ratios)]
    values = np.array([quantiles(histograms(plane, where, 256, 4), QUANTILES) for plane in planes])
    medians = values[:, :, len(QUANTILES) // 2, None]
    against_skin, against_self = values[:, :3] - medians[:, 3:], (values - medians)[:, :, [0, 2, -3, -1]]
    return np.concatenate([values.ravel(), against_skin.ravel(), np.arcsinh(against_self).ravel()])


def _features(zone_names: tuple[str, ...], shares: np.ndarray, against: str) -> list[Feature]:
    return [
        Feature(
            f"{zone} {channel} {share:.0%}{against}",
            f"The {share:.0%} quantile of the {zone}'s {channel}{against}",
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
    features=_features(ZONES, QUANTILES, "")
    + _features(ZONES[:3], QUANTILES, " against the skin")
    + _features(ZONES, QUANTILES[[0, 2, -3, -1]], " against its median"),
    describe=zones,
    per_channel=False,
    needs_mask=True,
    cost=30,
)
