"""Local Binary Pattern: which of eight samples on a circle of radius 1 are at least as bright as the centre."""

import numpy as np

from lesionlab.core.descriptors.base import COMPASS, Descriptor, Feature, count, neighbourhoods, placed
from lesionlab.core.jit import inline, kernel


@inline
def _diagonal(corner: int, side: int, other: int, centre: int) -> bool:
    # Bilinear weights are 1/2 on the corner and (√2 − 1)/2 on each side. 27146 / 65536 is close enough to √2 − 1
    # to decide every 8-bit case as exact arithmetic does, and keeps the loop in 16-bit lanes.
    sides = np.subtract(np.add(np.int16(side), np.int16(other)), np.int16(2 * centre))
    share = np.right_shift(np.multiply(np.int32(sides), np.int32(27146)), np.int32(16))
    return np.add(np.int16(share), np.int16(corner)) >= np.int16(centre)


@kernel
def codes(channel: np.ndarray) -> np.ndarray:
    """Return uint8 (rows − 2, columns − 2). Bit 0 is east and bits run counter-clockwise."""
    up, row, down, out, result = neighbourhoods(channel, np.uint8)
    for c in range(len(out)):
        centre, east, north, west, south = row[c + 1], row[c + 2], up[c + 1], row[c], down[c + 1]
        out[c] = (
            (east >= centre)
            | _diagonal(up[c + 2], north, east, centre) << 1
            | (north >= centre) << 2
            | _diagonal(up[c], north, west, centre) << 3
            | (west >= centre) << 4
            | _diagonal(down[c], south, west, centre) << 5
            | (south >= centre) << 6
            | _diagonal(down[c + 2], south, east, centre) << 7
        )
    return result


def pattern(code: int) -> str:
    """Put a code in words."""
    if code in (0, 255):
        return "a flat patch or dark spot" if code else "a bright spot"
    return "darker neighbours to the " + ", ".join(name for bit, name in enumerate(COMPASS) if not code >> bit & 1)


LBP = Descriptor(
    title="LBP",
    about="Local Binary Pattern: which of a pixel's eight neighbours are at least as bright as it.",
    features=[Feature(f"code {code}", f"Share of pixels with {pattern(code)}") for code in range(256)],
    describe=lambda channel, mask: count(codes(channel), 256, mask),
    bins=lambda channel, mask: placed(codes(channel)[None], 1, mask),
    histogram=True,
    cost=0.7,
)
