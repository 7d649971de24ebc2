"""Finding each code's nearest neighbour among millions, in a time that grows only with their number.

The codes are sorted by a random handful of their bits, and each is compared with the few that land beside it. Codes
that are nearly equal mostly agree in those bits. Several such sortings catch the pairs that one has parted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lesionlab.core.datasets.likeness.codes import BITS, distance
from lesionlab.core.jit import kernel

Report = Callable[[int, int], None]  # takes the steps done and their total, and may raise `Cancelled`

FAR = 2 * BITS  # the distance of a code that has no neighbour

_REACH = 64  # codes on either side
_STEADY_BITS = 40  # the slowest waves, whose signs noise flips the least
_CODES_PER_KEY = 32


class Neighbours(NamedTuple):
    """For each code, the position of the nearest other and the number of bits in which they differ."""

    position: np.ndarray
    distance: np.ndarray


@kernel
def _sorted_by_bits(words: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Return the order of the words by some of their bits. It is a counting sort."""
    keys = np.zeros(len(words), np.uint32)
    for position, word in enumerate(words):
        picked = np.uint64(0)
        for bit in bits:
            picked = (picked << np.uint64(1)) | ((word >> bit) & np.uint64(1))
        keys[position] = picked
    next_places = np.zeros(2 ** len(bits) + 1, np.int64)
    for key in keys:
        next_places[key + 1] += 1
    next_places = np.cumsum(next_places)
    order = np.empty(len(words), np.int32)
    for position, key in enumerate(keys):
        order[next_places[key]] = position
        next_places[key] += 1
    return order


@kernel
def nearest(
    even: np.uint64, odd: np.uint64, evens: np.ndarray, odds: np.ndarray, barred: np.ndarray, own: int
) -> tuple[int, int]:
    """Return the distance and the place of the nearest of some codes, leaving out those whose `barred` is `own`."""
    count = len(evens)
    best = FAR * count
    for place in range(count):
        bits = FAR if barred[place] == own else distance(even, odd, evens[place], odds[place])
        best = min(best, bits * count + place)  # as one number, so that the loop is vectorised
    return divmod(best, count)


@kernel
def _look_around(
    order: np.ndarray, even: np.ndarray, odd: np.ndarray, sets: np.ndarray, asking: np.ndarray, found: Neighbours
) -> None:
    """Improve the neighbours `found` so far with the codes that stand near each in this order."""
    even = even[order]
    odd = odd[order]
    sets = sets[order]
    for place, position in enumerate(order):
        if not asking[position]:
            continue
        start = max(0, place - _REACH)
        near = slice(start, place + _REACH)
        bits, offset = nearest(even[place], odd[place], even[near], odd[near], sets[near], sets[place])
        if bits < found.distance[position]:
            found.distance[position] = bits
            found.position[position] = order[start + offset]


def neighbours(codes: np.ndarray, sets: np.ndarray, asking: np.ndarray, sortings: int, report: Report) -> Neighbours:
    """Find for each `asking` code the nearest one in another of the `sets`, which are a number for each code."""
    even = np.ascontiguousarray(codes["even"])
    odd = np.ascontiguousarray(codes["odd"])
    found = Neighbours(np.zeros(len(codes), np.int32), np.full(len(codes), FAR, np.uint8))
    key_length = (len(codes) // _CODES_PER_KEY).bit_length()
    if len(codes) <= _REACH:
        sortings = 1
    rng = np.random.default_rng(0)
    for done in range(sortings):
        report(done, sortings)
        bits = rng.choice(_STEADY_BITS, key_length, replace=False).astype(np.uint64)
        _look_around(_sorted_by_bits(even, bits), even, odd, sets, asking, found)
    return found
