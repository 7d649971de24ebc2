"""Kirsch's eight edge masks, on which LDN, LDP and LDiP are built.

With the neighbours n₀ … n₇ of a pixel, counter-clockwise from east, the mask of direction k weighs the arc of three
neighbours around k by 5, and the other five by −3. Its response is

    mₖ = 8 (nₖ₋₁ + nₖ + nₖ₊₁) − 3 Σⱼ nⱼ

which is positive where the image is brighter towards k. The image is padded with zeros, so every pixel has a code.

All arithmetic stays in 16 bits, which is why sums use `np.add`: `+` would widen them to 64 bits, and leave the
processor a quarter of its vector lanes.
"""

from collections.abc import Callable, Sequence
from itertools import product

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature, count
from lesionlab.core.descriptors.codemaps import NO_BIN, full_size_bins
from lesionlab.core.jit import inline


@inline
def arcs_and_total(above: np.ndarray, middle: np.ndarray, below: np.ndarray, x: int) -> tuple[tuple, np.int16]:
    """Return the sums of the eight arcs, by direction, and of all eight neighbours, for a place in `three_rows`."""
    east = np.int16(middle[x + 2])
    north_east = np.int16(above[x + 2])
    north = np.int16(above[x + 1])
    north_west = np.int16(above[x])
    west = np.int16(middle[x])
    south_west = np.int16(below[x])
    south = np.int16(below[x + 1])
    south_east = np.int16(below[x + 2])
    arcs = (
        np.add(np.add(south_east, east), north_east),
        np.add(np.add(east, north_east), north),
        np.add(np.add(north_east, north), north_west),
        np.add(np.add(north, north_west), west),
        np.add(np.add(north_west, west), south_west),
        np.add(np.add(west, south_west), south),
        np.add(np.add(south_west, south), south_east),
        np.add(np.add(south, south_east), east),
    )
    east_and_west_arcs = np.add(arcs[0], arcs[4])
    total = np.add(np.add(east_and_west_arcs, north), south)
    return arcs, total


@inline
def strength(arc: np.int16, total: np.int16) -> np.int16:
    """Return |mₖ|, the magnitude of a mask's response."""
    response = np.subtract(np.int16(8 * arc), np.int16(3 * total))
    return max(response, np.int16(-response))


@inline
def sort_key(value: np.int16, position: int) -> np.int16:
    """Pack a value with a position from 0 to 7, so that no two keys tie. Of equal values, the earlier is larger."""
    return np.int16(8 * value + 7 - position)


@inline
def position_of(key: np.int16) -> int:
    """Unpack the position from a `sort_key`."""
    return 7 - (key & 7)  # type: ignore[return-value]


def _triples() -> list[tuple[int, ...]]:
    """List the 56 ways to choose three of 0 to 7, in the order of the bytes that have those three bits set."""
    chosen_bytes = [byte for byte in range(256) if byte.bit_count() == 3]
    return [tuple(bit for bit in range(8) if byte & (1 << bit)) for byte in chosen_bytes]


TRIPLES = _triples()


def bins_of_triples() -> list[int]:
    """For each code 64a + 8b + c, give the place of {a, b, c} in TRIPLES. It has none unless all three differ."""
    place_of = {frozenset(triple): place for place, triple in enumerate(TRIPLES)}
    return [place_of.get(frozenset(digits), NO_BIN) for digits in product(range(8), repeat=3)]


def descriptor(
    title: str,
    about: str,
    code_map: Callable[[np.ndarray], np.ndarray],
    bin_of_code: Sequence[int],
    features: list[Feature],
) -> Descriptor:
    """Build a descriptor from a kernel that codes a padded channel, and the bin of each code (NO_BIN if impossible)."""
    bin_table = np.array(bin_of_code)
    possible_codes = np.flatnonzero(bin_table != NO_BIN)
    their_bins = bin_table[possible_codes]

    def codes_of(channel: np.ndarray) -> np.ndarray:
        padded = cv2.copyMakeBorder(channel, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        return code_map(padded)

    def describe(channel: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        code_counts = count(codes_of(channel), len(bin_table), mask)
        return np.bincount(their_bins, weights=code_counts[possible_codes])

    def bins(channel: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return full_size_bins(bin_table[codes_of(channel)][np.newaxis], mask)

    return Descriptor(title, about, features, describe, bins=bins, histogram=True, cost=0.7)
