"""The textbook Local Directional Pattern (LDP): the three directions in which a pixel's edges are strongest.

Formula
    With the Kirsch responses m₀ … m₇ (see `kirsch`), counter-clockwise from east:

        code = Σₖ 2ᵏ · [|mₖ| is among the three largest]

    A tie goes to the lower direction.

Values
    56 counts, one for each set of three directions, in the order of their codes. A flat patch counts as "E, NE, N".

Source
    Paper A names this pattern, but its toolbox computes the variant in `ldip`. This one is here for comparison, and
    `tests/reference/plain_descriptors.py` defines it.
"""

import numpy as np

from lesionlab.core.descriptors import kirsch
from lesionlab.core.descriptors.base import Feature
from lesionlab.core.descriptors.codemaps import COMPASS, empty_code_map, three_rows
from lesionlab.core.descriptors.kirsch import arcs_and_total, position_of, sort_key, strength
from lesionlab.core.jit import kernel


@kernel
def _code_map(padded: np.ndarray) -> np.ndarray:
    """Give each pixel its three strongest directions, as the digits of an octal number."""
    above, middle, below = three_rows(padded)
    flat_codes, codes = empty_code_map(padded, np.uint16)
    for x in range(len(flat_codes)):
        arcs, total = arcs_and_total(above, middle, below, x)
        first = np.int16(0)
        second = np.int16(0)
        third = np.int16(0)
        for direction in range(8):  # an insertion sort without branches, so that the loop over x vectorises
            key = sort_key(strength(arcs[direction], total), direction)
            third = max(third, min(second, key))
            second = max(second, min(first, key))
            first = max(first, key)
        flat_codes[x] = 64 * position_of(first) + 8 * position_of(second) + position_of(third)
    return codes


def _feature(directions: tuple[int, ...]) -> Feature:
    names = ", ".join(COMPASS[direction] for direction in directions)
    return Feature(names, f"Share of pixels whose strongest edges face {names}")


LDP = kirsch.descriptor(
    title="LDP",
    about="The textbook Local Directional Pattern: the three strongest edge directions around a pixel.",
    code_map=_code_map,
    bin_of_code=kirsch.bins_of_triples(),
    features=[_feature(directions) for directions in kirsch.TRIPLES],
)
