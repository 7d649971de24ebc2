"""Rough seconds of one core to extract each image, known before it starts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lesionlab.core.features.blocks import Block
from lesionlab.core.imaging.prepare import Preparation

_OPEN_FILE = 2e-4
_CALL_DESCRIPTOR = 3e-5
_SEGMENT = 0.003
_DECODE_PIXEL = 8e-9
_CLEAN_PIXEL = 12e-9  # for each cleaning step
_NETWORK_PIXELS = 224**2


def _working_pixels(preparation: Preparation, images: pd.DataFrame) -> np.ndarray:
    height = images["height"].to_numpy(float)
    width = images["width"].to_numpy(float)
    if not isinstance(preparation.size, int):
        return height * width
    return preparation.size**2 * np.minimum(height / width, width / height)


def block_seconds(block: Block, images: pd.DataFrame) -> np.ndarray:
    """Estimate the time that a block takes on each prepared image."""
    if block.descriptor.deep:
        pixels = np.full(len(images), _NETWORK_PIXELS)
    else:
        pixels = _working_pixels(block.preparation, images)
    return _CALL_DESCRIPTOR + 1e-9 * block.descriptor.cost * pixels


def preparation_seconds(blocks: Sequence[Block], images: pd.DataFrame) -> np.ndarray:
    """Estimate the time to read each image and prepare it for all of the blocks."""
    source_pixels = (images["height"] * images["width"]).to_numpy()
    seconds = _OPEN_FILE + _DECODE_PIXEL * source_pixels
    for preparation in {block.preparation for block in blocks}:
        cleaning_steps = preparation.hair + preparation.denoise + preparation.sharpen + preparation.constancy
        seconds += _CLEAN_PIXEL * cleaning_steps * _working_pixels(preparation, images)
        if any(block.segmented for block in blocks if block.preparation == preparation):
            seconds += _SEGMENT
    return seconds
