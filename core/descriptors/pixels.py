"""The image itself, at the size that the networks read."""

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.imaging.decode import resize

SIDE = 96

PIXELS = Descriptor(
    title="Pixels",
    about="The image at 96 × 96, for networks that learn their own features.",
    features=[Feature("pixel", "One value of the reduced image")] * (SIDE * SIDE * 3),
    describe=lambda rgb, mask: resize(rgb, (SIDE, SIDE)).ravel(),
    per_channel=False,
    listed=False,
    cost=3,
)
