"""Shape: three measures of the lesion's outline.

Formula
    The area A counts the lesion's pixels. The perimeter P counts those with a 4-neighbour outside it or off the image.

        dispersity  P² / A       grows as the outline gets ragged or long
        saturation  A / P        grows with the lesion's size in pixels
        roundness   4πA / P²     4π over the dispersity

Values
    Those 3. P is shorter than the true outline wherever that runs diagonally, so a disc's roundness is above 1.

Source
    Paper B, section 2.2.3. It does not say which pixels make the contour, so that is this project's choice.
    docs/descriptors.md has the references.
"""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature


def shape(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Measure a mask, which must not be empty. Without one, the whole image is the lesion."""
    if mask is None:
        mask = np.ones(rgb.shape[:2], np.uint8)
    four_neighbours = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    interior = cv2.erode(mask, four_neighbours, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    area = cv2.countNonZero(mask)
    perimeter = area - cv2.countNonZero(interior)

    dispersity = perimeter**2 / area
    saturation = area / perimeter
    roundness = 4 * np.pi * area / perimeter**2
    return np.array([dispersity, saturation, roundness])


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
