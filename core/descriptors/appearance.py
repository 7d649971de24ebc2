"""General statistics of a picture, by which a model tells whether it is like its training images at all.

Formula
    The picture is brought to 96 × 96 in 8-bit Lab. With a radius of 1 at the middle of a side, the centre lies within
    0.4, the field within 0.9, and the ring between 0.7 and 0.9. In a dermoscopy image the ring is mostly skin.

Values
    29. All but the last two come in threes, for L, a and b:

        3    the ring's median
        3    ln(1 + the ring's range from its 15% to its 85% quantile)
        6    the field's 5% and 95% quantiles
        3    asinh((the centre's mean − the ring's median) / 5)
        12   ln(0.1 + the field's 25% and 95% quantiles of |picture − blurred picture|), for blurs of σ = 1 and 4
        2    |Σ g exp(ikθ)| / (1 + Σ g), over the gradients of L with strength g and angle θ. It nears 1 if the edges
             run one way (k = 2), or at right angles (k = 4) as in a screenshot.

Source
    This project's own design. It is no choice in a study.
"""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.imaging.decode import resize

_SIDE = 96
_STATISTICS = 29
_OFFSETS = np.linspace(-1, 1, _SIDE)
_RADIUS = np.hypot(_OFFSETS[:, np.newaxis], _OFFSETS)
_CENTRE = _RADIUS < 0.4
_FIELD = _RADIUS < 0.9
_RING = _FIELD & (_RADIUS > 0.7)


def appearance(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 29 statistics. The mask is not used: the picture may hold no lesion."""
    lab = cv2.cvtColor(resize(rgb, (_SIDE, _SIDE)), cv2.COLOR_RGB2Lab).astype(np.float32)
    return np.concatenate([_colors(lab), _detail(lab, sigma=1), _detail(lab, sigma=4), _edge_alignment(lab[..., 0])])


def _colors(lab: np.ndarray) -> np.ndarray:
    ring_low, ring_median, ring_high = np.quantile(lab[_RING], [0.15, 0.5, 0.85], axis=0)
    ring_range = np.log(ring_high - ring_low + 1)
    extremes = np.quantile(lab[_FIELD], [0.05, 0.95], axis=0)
    centre_against_ring = np.arcsinh((lab[_CENTRE].mean(axis=0) - ring_median) / 5)
    return np.concatenate([ring_median, ring_range, extremes.ravel(), centre_against_ring])


def _detail(lab: np.ndarray, sigma: float) -> np.ndarray:
    detail = abs(lab - cv2.GaussianBlur(lab, (0, 0), sigma))
    weak_and_strong = np.quantile(detail[_FIELD], [0.25, 0.95], axis=0)
    return np.log(weak_and_strong + 0.1).ravel()


def _edge_alignment(lightness: np.ndarray) -> np.ndarray:
    gx = cv2.Sobel(lightness, cv2.CV_32F, dx=1, dy=0)[_FIELD]
    gy = cv2.Sobel(lightness, cv2.CV_32F, dx=0, dy=1)[_FIELD]
    strength = np.hypot(gx, gy)
    angle = np.arctan2(gy, gx)
    return np.array([abs(strength @ np.exp(1j * k * angle)) / (strength.sum() + 1) for k in (2, 4)])


APPEARANCE = Descriptor(
    title="Appearance",
    about="Color, contrast and edge statistics of the whole picture.",
    features=[Feature(f"statistic {place}", "A statistic of the whole picture") for place in range(_STATISTICS)],
    describe=appearance,
    per_channel=False,
    listed=False,
    cost=60,
)
