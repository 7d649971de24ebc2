"""General statistics of a picture, by which a model tells whether it is like its training images at all."""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.imaging.decode import resize

_SIDE = 96
_RADIUS = np.hypot(*np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j])
_INNER, _CENTRE, _RING = _RADIUS < 0.9, _RADIUS < 0.4, (_RADIUS > 0.7) & (_RADIUS < 0.9)


def appearance(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    lab = cv2.cvtColor(resize(rgb, (_SIDE, _SIDE)), cv2.COLOR_RGB2Lab).astype(np.float32)
    ring = np.quantile(lab[_RING], [0.15, 0.5, 0.85], axis=0)
    values = [ring[1], np.log(ring[2] - ring[0] + 1), np.quantile(lab[_INNER], [0.05, 0.95], axis=0).ravel()]
    values.append(np.arcsinh((lab[_CENTRE].mean(0) - ring[1]) / 5))
    for blur in (1, 4):
        detail = abs(lab - cv2.GaussianBlur(lab, (0, 0), blur))[_INNER]
        values.append(np.log(np.quantile(detail, [0.25, 0.95], axis=0) + 0.1).ravel())
    gx, gy = (cv2.Sobel(lab[..., 0], -1, *order)[_INNER] for order in ((1, 0), (0, 1)))
    strength, angle = np.hypot(gx, gy), np.arctan2(gy, gx)
    values.append([abs(strength @ np.exp(1j * turns * angle)) / (strength.sum() + 1) for turns in (2, 4)])
    return np.concatenate(values)


APPEARANCE = Descriptor(
    title="Appearance",
    about="Color, contrast and edge statistics of the whole picture.",
    features=[Feature(f"statistic {i}", "A statistic of the whole picture") for i in range(29)],
    describe=appearance,
    per_channel=False,
    listed=False,
    cost=60,
)
