"""The textbook Local Directional Pattern: the three strongest Kirsch directions."""

import numpy as np

from lesionlab.core.descriptors import kirsch
from lesionlab.core.descriptors.base import COMPASS, Feature, neighbourhoods
from lesionlab.core.descriptors.kirsch import arcs, strength
from lesionlab.core.jit import inline, kernel


@inline
def _insert(top: tuple, key: np.int16) -> tuple:
    first, second, third = top
    return max(first, key), max(second, min(first, key)), max(third, min(second, key))


@kernel
def _codes(padded: np.ndarray) -> np.ndarray:
    up, row, down, out, result = neighbourhoods(padded, np.uint16)
    for c in range(len(out)):
        e, ne, n, nw, w, sw, s, se, t = arcs(up, row, down, c)
        top = _insert((strength(e, t, 0), np.int16(0), np.int16(0)), strength(ne, t, 1))
        top = _insert(_insert(_insert(top, strength(n, t, 2)), strength(nw, t, 3)), strength(w, t, 4))
        top = _insert(_insert(_insert(top, strength(sw, t, 5)), strength(s, t, 6)), strength(se, t, 7))
        out[c] = 511 - 64 * (top[0] & 7) - 8 * (top[1] & 7) - (top[2] & 7)
    return result


LDP = kirsch.descriptor(
    "LDP",
    "The textbook Local Directional Pattern: the three strongest edge directions around a pixel.",
    _codes,
    kirsch.BIN_OF_THREE,
    [
        Feature(names, f"Share of pixels whose strongest edges face {names}")
        for names in (", ".join(COMPASS[bit] for bit in kirsch.bits(code)) for code in kirsch.TRIPLES)
    ],
)
