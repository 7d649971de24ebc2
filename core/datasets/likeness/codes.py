"""A small square of a picture as 128 bits, which no change of brightness, contrast or tint alters much.

The bits are the signs of the square's slowest cosine waves. Turning the square upside down in a mirror leaves half of
those waves as they are, the even ones, and negates the odd ones. So one code stands for the mirror image too.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from lesionlab.core.jit import inline

SQUARE = 12  # samples a side
BITS = 64  # in each half of a code

# Points of a picture are complex numbers: x + iy from its centre, in units of its longer side.
LANDMARK = np.dtype([
    ("place", np.complex64),
    ("arrow", np.complex64),  # its length is the landmark's size, and it points to the brighter side
    ("even", np.uint64),
    ("odd", np.uint64),
])  # fmt: skip


def _waves() -> np.ndarray:
    """Return the even and then the odd waves, each the slowest first, as (samples, waves)."""
    phases = np.pi * (np.arange(SQUARE) + 0.5) / SQUARE
    frequencies = [(across, down) for across in range(SQUARE) for down in range(SQUARE)]
    frequencies.sort(key=lambda frequency: np.hypot(*frequency))
    frequencies.remove((0, 0))  # the brightness
    frequencies.remove((1, 0))  # the slope along the arrow, which always rises
    even = [(across, down) for across, down in frequencies if down % 2 == 0]
    odd = [(across, down) for across, down in frequencies if down % 2 == 1]
    waves = [np.outer(np.cos(down * phases), np.cos(across * phases)) for across, down in even[:BITS] + odd[:BITS]]
    return np.array(waves, np.float32).reshape(2 * BITS, -1).T


_WAVES = _waves()


def encoded(places: np.ndarray, arrows: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Make an array of LANDMARK from the samples around each place, which are (landmarks, SQUARE²)."""
    signs = squares @ _WAVES > 0
    words = np.packbits(signs, axis=1, bitorder="little").view("<u8")
    landmarks = np.empty(len(squares), LANDMARK)
    landmarks["place"] = places
    landmarks["arrow"] = arrows
    landmarks["even"] = words[:, 0]
    landmarks["odd"] = words[:, 1]
    return landmarks


@intrinsic
def _count_ones(_typing_context: Any, _word: Any) -> Any:
    """The processor's own instruction, which Numba has no name for."""
    return numba.int64(numba.uint64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@inline
def distance(even: np.uint64, odd: np.uint64, other_even: np.uint64, other_odd: np.uint64) -> int:
    """Count the bits in which two codes differ, with one of them mirrored if that makes fewer."""
    odd_bits = _count_ones(odd ^ other_odd)
    return _count_ones(even ^ other_even) + min(odd_bits, BITS - odd_bits)


@inline
def are_mirrored(odd: np.uint64, other_odd: np.uint64) -> bool:
    """Tell whether two codes fit better with one of them mirrored."""
    return _count_ones(odd ^ other_odd) > BITS // 2
