"""Finding each code's nearest neighbour among millions, in a time that grows only with their number.

The codes are sorted by a random handful of their bits, and each is compared with the few that land beside it. Codes
that are nearly equal mostly agree in those bits. Several such sortings catch the pairs that one has parted.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from lesionlab.core.datasets.likeness.codes import BITS, distance
from lesionlab.core.jit import kernel
from lesionlab.core.runtime.machine import CORES

Report = Callable[[int, int], None]  # takes the steps done and their total, and may raise `Cancelled`

FAR = 2 * BITS  # the distance of a code that has no neighbour

_REACH = 64  # codes on either side
_STEADY_BITS = 40  # the slowest waves, whose signs noise flips the least
_CODES_PER_KEY = 32
_STRETCH = 2**14  # codes that are worked on at a time


class Neighbours(NamedTuple):
    """For each code, the position of the nearest other and the number of bits in which they differ."""

    position: np.ndarray
    distance: np.ndarray


@kernel
def _sorted_by_bits(words: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Return the order of the words by some of their bits. It is a counting sort."""
    keys = np.zeros(len(words), np.uint32)
    for start in range(0, len(words), _STRETCH):  # a stretch stays in the processor's cache from bit to bit
        some_words = words[start : start + _STRETCH]
        some_keys = keys[start : start + _STRETCH]
        for bit in bits:
            for place in range(len(some_words)):
                some_keys[place] = 2 * some_keys[place] + np.uint32((some_words[place] >> bit) & np.uint64(1))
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
    even: np.ndarray,
    odd: np.ndarray,
    sets: np.ndarray,
    asking: np.ndarray,
    found: Neighbours,
    order: np.ndarray,
    start: int,
) -> None:
    """Improve the neighbours `found` for one stretch of an order, with the codes that stand near each."""
    first = max(0, start - _REACH)
    order = order[first : start + _STRETCH + _REACH]
    own_places = range(start - first, min(start - first + _STRETCH, len(order)))
    even = even[order]
    odd = odd[order]
    sets = sets[order]
    for place in own_places:
        position = order[place]
        if not asking[position]:
            continue
        nearby = max(0, place - _REACH)
        near = slice(nearby, place + _REACH)
        bits, offset = nearest(even[place], odd[place], even[near], odd[near], sets[near], sets[place])
        if bits < found.distance[position]:
            found.distance[position] = bits
            found.position[position] = order[nearby + offset]


def neighbours(codes: np.ndarray, sets: np.ndarray, asking: np.ndarray, sortings: int, report: Report) -> Neighbours:
    """Find for each `asking` code the nearest one in another of the `sets`, which are a number for each code."""
    even = np.ascontiguousarray(codes["even"])
    odd = np.ascontiguousarray(codes["odd"])
    found = Neighbours(np.zeros(len(codes), np.int32), np.full(len(codes), FAR, np.uint8))
    key_length = (len(codes) // _CODES_PER_KEY).bit_length()
    rng = np.random.default_rng(0)
    with ThreadPoolExecutor(CORES) as threads:
        for done in range(sortings):
            report(done, sortings)
            bits = rng.choice(_STEADY_BITS, key_length, replace=False).astype(np.uint64)
            look_around = partial(_look_around, even, odd, sets, asking, found, _sorted_by_bits(even, bits))
            list(threads.map(look_around, range(0, len(codes), _STRETCH)))
    return found
