"""The image itself, for the networks that learn their own features.

Formula
    The image is resized to 96 × 96, whatever its aspect.

Values
    27,648 levels from 0 to 255: row by row, with R, G and B for each pixel.

Source
    The size is this project's own choice. The `cnn` and `xception` classifiers read it, and it is no choice in a study.
"""

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.imaging.decode import resize

SIDE = 96


def pixels(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the reduced image as one row of uint8. The mask is not used."""
    return resize(rgb, (SIDE, SIDE)).ravel()


PIXELS = Descriptor(
    title="Pixels",
    about="The image at 96 × 96, for networks that learn their own features.",
    features=[Feature("pixel", "One value of the reduced image")] * (SIDE * SIDE * 3),
    describe=pixels,
    per_channel=False,
    listed=False,
    cost=3,
)
