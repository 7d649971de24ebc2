"""Paper B's shape measures. A counts the lesion's pixels, and P those with a 4-neighbour outside it."""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature


def shape(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    mask = np.ones(rgb.shape[:2], np.uint8) if mask is None else mask
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    area = cv2.countNonZero(mask)
    perimeter = area - cv2.countNonZero(cv2.erode(mask, cross, borderType=cv2.BORDER_CONSTANT, borderValue=0))
    return np.array([perimeter**2 / area, area / perimeter, 4 * np.pi * area / perimeter**2])


SHAPE = Descriptor(
    title="Shape",
    about="Dispersity, saturation and roundness of the lesion's outline.",
    features=[
        Feature("dispersity", "P²/A: how ragged or elongated the outline is", "Shape"),
        Feature("saturation", "A/P: area per pixel of outline, which grows with size", "Shape"),
        Feature("roundness", "4πA/P²: how close the outline is to a circle", "Shape"),
    ],
    describe=shape,
    per_channel=False,
    needs_mask=True,
    cost=1,
)
