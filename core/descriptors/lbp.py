"""Local Binary Pattern (LBP): which of eight samples around a pixel are at least as bright as the pixel.

Formula
    The samples g₀ … g₇ lie on a circle of radius 1 around the centre g, counter-clockwise from east. The diagonal
    ones are interpolated bilinearly.

        code = Σₖ 2ᵏ · [gₖ ≥ g]

Values
    256 counts, one for each code. Code 255 is a flat patch or a dark spot, 0 is a bright spot, and one run of set
    bits is an edge or a corner. The outermost pixels have no code.

Source
    Paper A, which used `desc_LBP` of Turan and Lam's ToolboxDESC. The toolbox credits Ojala, Pietikäinen and Mäenpää
    (2002). docs/descriptors.md has the references.
"""

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature, count
from lesionlab.core.descriptors.codemaps import COMPASS, empty_code_map, full_size_bins, three_rows
from lesionlab.core.jit import inline, kernel

CODES = 256
# √2 − 1 in units of 2⁻¹⁶. That is close enough to decide every 8-bit case as exact arithmetic does.
_ROOT_2_MINUS_1 = 27146


@inline
def _diagonal_bit(corner: int, side: int, other_side: int, centre: int) -> bool:
    """Tell whether a diagonal sample is at least as bright as the centre.

    The bilinear weights are 1/2 on the corner and (√2 − 1)/2 on each side, so the test is
    corner + (√2 − 1)(side + other side − 2 centre) ≥ centre. Operators would widen the numbers to 64 bits, where
    NumPy's functions keep the loop in 16-bit lanes.
    """
    sides = np.add(np.int16(side), np.int16(other_side))
    excess = np.subtract(sides, np.int16(2 * centre))
    scaled_excess = np.multiply(np.int32(excess), np.int32(_ROOT_2_MINUS_1))
    weighted_excess = np.int16(np.right_shift(scaled_excess, np.int32(16)))
    return np.add(weighted_excess, np.int16(corner)) >= np.int16(centre)


@kernel
def code_map(channel: np.ndarray) -> np.ndarray:
    """Return the code of each inner pixel, as uint8 (rows − 2, columns − 2)."""
    above, middle, below = three_rows(channel)
    flat_codes, codes = empty_code_map(channel, np.uint8)
    for x in range(len(flat_codes)):
        centre = middle[x + 1]
        east = middle[x + 2]
        north = above[x + 1]
        west = middle[x]
        south = below[x + 1]
        flat_codes[x] = (
            (east >= centre)
            | _diagonal_bit(above[x + 2], north, east, centre) << 1
            | (north >= centre) << 2
            | _diagonal_bit(above[x], north, west, centre) << 3
            | (west >= centre) << 4
            | _diagonal_bit(below[x], south, west, centre) << 5
            | (south >= centre) << 6
            | _diagonal_bit(below[x + 2], south, east, centre) << 7
        )
    return codes


def lbp(channel: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Count the pixels of each code inside the mask."""
    return count(code_map(channel), CODES, mask)


def _bins(channel: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    return full_size_bins(code_map(channel)[np.newaxis], mask, border=1)


def pattern_in_words(code: int) -> str:
    """Say what a pixel with this code looks like."""
    darker = [name for bit, name in enumerate(COMPASS) if not code & (1 << bit)]
    if not darker:
        return "a flat patch or dark spot"
    if len(darker) == len(COMPASS):
        return "a bright spot"
    return "darker neighbours to the " + ", ".join(darker)


LBP = Descriptor(
    title="LBP",
    about="Local Binary Pattern: which of a pixel's eight neighbours are at least as bright as it.",
    features=[Feature(f"code {code}", f"Share of pixels with {pattern_in_words(code)}") for code in range(CODES)],
    describe=lbp,
    bins=_bins,
    histogram=True,
    cost=0.7,
)
