"""What the three descriptors built on Kirsch's eight edge masks share."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature, count, placed
from lesionlab.core.jit import inline


@inline
def _sum(a: np.int16, b: np.int16, c: np.int16) -> np.int16:
    return np.add(np.add(a, b), c)  # `+` would widen to 64 bits and quarter the vector lanes


@inline
def arcs(up: np.ndarray, row: np.ndarray, down: np.ndarray, c: int) -> tuple:
    """Sum three neighbours around each direction, counter-clockwise from east, then all eight.

    A Kirsch response is 8 × its arc − 3 × the total.
    """
    e, ne, n, nw = np.int16(row[c + 2]), np.int16(up[c + 2]), np.int16(up[c + 1]), np.int16(up[c])
    w, sw, s, se = np.int16(row[c]), np.int16(down[c]), np.int16(down[c + 1]), np.int16(down[c + 2])
    east, north, west, south = _sum(se, e, ne), _sum(ne, n, nw), _sum(nw, w, sw), _sum(sw, s, se)
    total = np.add(_sum(east, west, n), s)
    return east, _sum(e, ne, n), north, _sum(n, nw, w), west, _sum(w, sw, s), south, _sum(s, se, e), total


@inline
def strength(arc: int, total: int, position: int) -> np.int16:
    """Pack a response's magnitude with its position, so that no two tie and the lower position wins."""
    response = np.subtract(np.int16(8 * arc), np.int16(3 * total))
    return np.int16(8 * max(response, np.int16(-response)) + 7 - position)


def descriptor(
    title: str, about: str, codes: Callable[[np.ndarray], np.ndarray], bin_of: Sequence[int], features: list[Feature]
) -> Descriptor:
    """Build a descriptor from a kernel over the zero-padded channel, and the bin of each code (−1 if impossible)."""
    table = np.array(bin_of)
    slots = table + 1

    def code_map(channel: np.ndarray) -> np.ndarray:
        return codes(cv2.copyMakeBorder(channel, 1, 1, 1, 1, cv2.BORDER_CONSTANT))

    return Descriptor(
        title=title,
        about=about,
        features=features,
        describe=lambda channel, mask: np.bincount(slots, count(code_map(channel), len(table), mask))[1:],
        bins=lambda channel, mask: placed(table[code_map(channel)][None], 0, mask),
        histogram=True,
        cost=0.7,
    )


TRIPLES = [code for code in range(256) if code.bit_count() == 3]
# The bin of three numbers below 8, packed as octal digits in any order.
BIN_OF_THREE = [
    TRIPLES.index(code) if code in TRIPLES else -1
    for code in (1 << packed // 64 | 1 << packed // 8 % 8 | 1 << packed % 8 for packed in range(512))
]


def bits(code: int) -> list[int]:
    return [bit for bit in range(8) if code >> bit & 1]
