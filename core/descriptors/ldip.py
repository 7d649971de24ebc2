"""The Local Directional Pattern as paper A computed it (LDiP): the ranks that three fixed Kirsch masks hold.

Formula
    Rank the eight magnitudes |mₖ| of the Kirsch responses (see `kirsch`) from 0, the strongest, to 7. A tie goes to
    the direction that comes first, counter-clockwise from west.

        code = 2^rank(W) + 2^rank(SW) + 2^rank(S)

    The textbook pattern, `ldp`, asks the reverse: which masks hold three fixed ranks.

Values
    56 counts, one for each set of three ranks, in the order of their codes. Their names count ranks from 1. A flat
    patch counts as "ranks 1, 2, 3".

Source
    Paper A, which used `desc_LDiP` of Turan and Lam's ToolboxDESC. docs/descriptors.md has the references.
"""

import numpy as np

from lesionlab.core.descriptors import kirsch
from lesionlab.core.descriptors.base import Feature
from lesionlab.core.descriptors.codemaps import COMPASS, empty_code_map, three_rows
from lesionlab.core.descriptors.kirsch import arcs_and_total, sort_key, strength
from lesionlab.core.jit import kernel

_WEST = COMPASS.index("W")


@kernel
def _code_map(padded: np.ndarray) -> np.ndarray:
    """Give each pixel the ranks of its W, SW and S edges, as the digits of an octal number."""
    above, middle, below = three_rows(padded)
    flat_codes, codes = empty_code_map(padded, np.uint16)
    for x in range(len(flat_codes)):
        arcs, total = arcs_and_total(above, middle, below, x)
        west = sort_key(strength(arcs[_WEST], total), 0)
        south_west = sort_key(strength(arcs[_WEST + 1], total), 1)
        south = sort_key(strength(arcs[_WEST + 2], total), 2)
        ranks = 0
        for position in range(8):  # an edge's rank is the number of stronger ones
            key = sort_key(strength(arcs[(_WEST + position) % 8], total), position)
            ranks += 64 * int(key > west) + 8 * int(key > south_west) + int(key > south)
        flat_codes[x] = ranks
    return codes


def _feature(ranks: tuple[int, ...]) -> Feature:
    listed = ", ".join(str(rank + 1) for rank in ranks)
    return Feature(f"ranks {listed}", f"Share of pixels whose W, SW and S edges rank {listed} of eight")


LDIP = kirsch.descriptor(
    title="LDiP",
    about="Local Directional Pattern as paper A computed it: the ranks of the west, south-west and south edges.",
    code_map=_code_map,
    bin_of_code=kirsch.bins_of_triples(),
    features=[_feature(ranks) for ranks in kirsch.TRIPLES],
)
