"""Local Directional Number pattern (LDN): the directions in which a pixel's surroundings are brightest and darkest.

Formula
    With the Kirsch responses m₀ … m₇ (see `kirsch`), counter-clockwise from east:

        code = 8 · argmaxₖ mₖ + argminₖ mₖ

    A tie goes to the lowest direction for the maximum, and to the highest for the minimum. So the two always differ.

Values
    56 counts, one for each ordered pair of directions. A flat patch counts as "E over SE".

Source
    Paper A, which used `desc_LDN` of Turan and Lam's ToolboxDESC. The toolbox credits Ramirez Rivera, Rojas Castillo
    and Chae (2013). docs/descriptors.md has the references.
"""

from itertools import permutations

import numpy as np

from lesionlab.core.descriptors import kirsch
from lesionlab.core.descriptors.base import Feature
from lesionlab.core.descriptors.codemaps import COMPASS, NO_BIN, empty_code_map, three_rows
from lesionlab.core.descriptors.kirsch import arcs_and_total, position_of, sort_key
from lesionlab.core.jit import kernel


@kernel
def _code_map(padded: np.ndarray) -> np.ndarray:
    above, middle, below = three_rows(padded)
    flat_codes, codes = empty_code_map(padded, np.uint8)
    for x in range(len(flat_codes)):
        arcs, _ = arcs_and_total(above, middle, below, x)  # the responses are in the same order as their arcs
        brightest = sort_key(arcs[0], 0)
        darkest = brightest
        for direction in range(1, 8):
            key = sort_key(arcs[direction], direction)
            brightest = max(brightest, key)
            darkest = min(darkest, key)
        flat_codes[x] = 8 * position_of(brightest) + position_of(darkest)
    return codes


def _bin_of_code() -> list[int]:
    bins = [NO_BIN] * 64
    for place, (brightest, darkest) in enumerate(permutations(range(8), 2)):
        bins[8 * brightest + darkest] = place
    return bins


LDN = kirsch.descriptor(
    title="LDN",
    about="Local Directional Number pattern: the brightest and the darkest direction around a pixel.",
    code_map=_code_map,
    bin_of_code=_bin_of_code(),
    features=[
        Feature(f"{bright} over {dark}", f"Share of pixels brightest to the {bright} and darkest to the {dark}")
        for bright, dark in permutations(COMPASS, 2)
    ],
)
