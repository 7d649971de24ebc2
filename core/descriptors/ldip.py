"""The Local Directional Pattern of paper A's toolbox: the ranks that three fixed Kirsch masks hold."""

import numpy as np

from lesionlab.core.descriptors import kirsch
from lesionlab.core.descriptors.base import Feature, neighbourhoods
from lesionlab.core.descriptors.kirsch import arcs, strength
from lesionlab.core.jit import inline, kernel


@inline
def _rank(key: np.int16, keys: tuple) -> np.int16:
    a, b, c, d, e, f, g, h = keys
    return np.int16((a > key) + (b > key) + (c > key) + (d > key) + (e > key) + (f > key) + (g > key) + (h > key))


@kernel
def _codes(padded: np.ndarray) -> np.ndarray:
    up, row, down, out, result = neighbourhoods(padded, np.uint16)
    for c in range(len(out)):
        e, ne, n, nw, w, sw, s, se, t = arcs(up, row, down, c)
        k0, k1, k2, k3 = strength(w, t, 0), strength(sw, t, 1), strength(s, t, 2), strength(se, t, 3)
        keys = (k0, k1, k2, k3, strength(e, t, 4), strength(ne, t, 5), strength(n, t, 6), strength(nw, t, 7))
        out[c] = 64 * _rank(k0, keys) + 8 * _rank(k1, keys) + _rank(k2, keys)
    return result


LDIP = kirsch.descriptor(
    "LDiP",
    "Local Directional Pattern as paper A computed it: the ranks of the west, south-west and south edges.",
    _codes,
    kirsch.BIN_OF_THREE,
    [
        Feature(f"ranks {ranks}", f"Share of pixels whose W, SW and S edges rank {ranks} of eight")
        for ranks in (", ".join(str(bit + 1) for bit in kirsch.bits(code)) for code in kirsch.TRIPLES)
    ],
)
