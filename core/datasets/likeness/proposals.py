"""From codes that are nearly equal to a guess at which two pictures show the same skin, and how they lie."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from lesionlab.core.datasets.likeness.codes import are_mirrored
from lesionlab.core.datasets.likeness.index import Neighbours, Report, nearest
from lesionlab.core.datasets.likeness.sketch import TURNS, Codes
from lesionlab.core.jit import kernel
from lesionlab.core.runtime.machine import CORES

# Distances between codes, in bits. Unrelated codes differ in about 60.
_FARTHEST_WHOLE_PICTURE = 22
_FARTHEST_VOTE = 36
_FARTHEST_MATCH = 44

_SEEDS = 12  # the closest matches, each of which is tried as the way that two pictures lie
_ARROW_TOLERANCE = 0.5  # in units of the arrow
_PLACE_TOLERANCE = 0.015  # in units of the picture
_DRIFT = 0.3  # how much that tolerance grows with the distance from the seed
_FEWEST_MATCHES = 7
_NO_SET = -1  # so that `nearest` leaves no code out
_PAIRS_PER_SHARE = 1000  # that one thread takes at a time


class Proposal(NamedTuple):
    """Two pictures, and codes of each that are thought to lie on the same skin, by their positions."""

    first: int
    second: int
    in_first: np.ndarray
    in_second: np.ndarray


def _best_pairs(codes: Codes, found: Neighbours, farthest: int, partners: int) -> np.ndarray:
    """Let each code vote for its neighbour's picture. Return the (picture, partner) with the most votes, each once."""
    voters = np.flatnonzero(found.distance < farthest)
    owners = codes.owners
    votes = pd.DataFrame({
        "picture": owners[voters],
        "partner": owners[found.position[voters]],
        "weight": farthest - found.distance[voters].astype(int),
    })  # fmt: skip
    totals = votes.groupby(["picture", "partner"], as_index=False).sum()
    best = totals.sort_values("weight", ascending=False, kind="stable").groupby("picture").head(partners)
    pairs = np.sort(best[["picture", "partner"]].to_numpy(), axis=1)
    return np.array(pd.DataFrame(pairs).drop_duplicates(), np.int32, order="C")


@kernel
def _closest_turns(first: np.ndarray, second: np.ndarray) -> tuple[int, bool]:
    """Tell which turn of the second picture fits the first as it is, and whether it does so in a mirror."""
    upright = first[0]
    sets = np.zeros(TURNS, np.int32)
    _, turns = nearest(upright.even, upright.odd, second["even"].copy(), second["odd"].copy(), sets, _NO_SET)
    return turns, are_mirrored(upright.odd, second[turns].odd)


def of_whole_pictures(codes: Codes, found: Neighbours) -> Iterator[Proposal]:
    """Propose pictures that look alike from corner to corner, if one is stretched, turned or mirrored."""
    corners = np.arange(TURNS)
    for first, second in _best_pairs(codes, found, _FARTHEST_WHOLE_PICTURE, partners=1).tolist():
        turns, mirrored = _closest_turns(codes.of(first), codes.of(second))
        their_corners = (corners + turns) % TURNS
        if mirrored:
            their_corners = their_corners[::-1]
        yield Proposal(first, second, codes.starts[first] + corners, codes.starts[second] + their_corners)


@kernel
def _matches(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair landmarks with their nearest in the second picture, the closest pair first and each landmark once."""
    evens = second["even"].copy()
    odds = second["odd"].copy()
    sets = np.zeros(len(second), np.int32)
    partners = np.empty(len(first), np.int64)
    distances = np.empty(len(first), np.int64)
    for place, landmark in enumerate(first):
        distances[place], partners[place] = nearest(landmark.even, landmark.odd, evens, odds, sets, _NO_SET)

    is_taken = np.zeros(len(second), np.bool_)
    matched = []
    for bits in range(_FARTHEST_MATCH + 1):
        for place in range(len(first)):
            if distances[place] == bits and not is_taken[partners[place]]:
                is_taken[partners[place]] = True
                matched.append(place)
    return np.array(matched), partners[np.array(matched)]


@kernel
def _agreeing(ours: np.ndarray, theirs: np.ndarray, seed: int) -> np.ndarray:
    """Mark the matches that fit the turn, scale, shift and mirroring which the match `seed` implies."""
    mirrored = are_mirrored(ours[seed].odd, theirs[seed].odd)
    seed_arrow = np.conj(ours[seed].arrow) if mirrored else ours[seed].arrow
    turn_and_scale = theirs[seed].arrow / seed_arrow
    agrees = np.zeros(len(ours), np.bool_)
    for match in range(len(ours)):
        if are_mirrored(ours[match].odd, theirs[match].odd) != mirrored:
            continue
        arrow = ours[match].arrow
        way = ours[match].place - ours[seed].place
        if mirrored:
            arrow = np.conj(arrow)
            way = np.conj(way)
        if abs(arrow * turn_and_scale / theirs[match].arrow - 1) > _ARROW_TOLERANCE:
            continue
        their_way = theirs[match].place - theirs[seed].place
        agrees[match] = abs(way * turn_and_scale - their_way) < _PLACE_TOLERANCE + _DRIFT * abs(their_way)
    return agrees


@kernel
def _consensus(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest set of matches that agree on how the two pictures lie."""
    in_first, in_second = _matches(first, second)
    ours = first[in_first]
    theirs = second[in_second]
    best = np.zeros(len(ours), np.bool_)
    for seed in range(min(_SEEDS, len(ours))):
        agrees = _agreeing(ours, theirs, seed)
        if agrees.sum() > best.sum():
            best = agrees
    return in_first[best], in_second[best]


@kernel
def _promising(landmarks: np.ndarray, starts: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Mark the pairs of pictures in which enough matches agree."""
    is_promising = np.zeros(len(pairs), np.bool_)
    for place, (first, second) in enumerate(pairs):
        ours = landmarks[starts[first] : starts[first + 1]]
        theirs = landmarks[starts[second] : starts[second + 1]]
        in_first, _ = _consensus(ours, theirs)
        is_promising[place] = len(in_first) >= _FEWEST_MATCHES
    return is_promising


def of_landmarks(codes: Codes, found: Neighbours, partners: int, report: Report) -> Iterator[Proposal]:
    """Propose pictures that have many landmarks in common, in the same arrangement."""
    pairs = _best_pairs(codes, found, _FARTHEST_VOTE, partners)
    shares = np.array_split(pairs, len(pairs) // _PAIRS_PER_SHARE + 1)
    threads = ThreadPoolExecutor(CORES)
    try:
        marks = threads.map(partial(_promising, codes.landmarks, codes.starts), shares)
        for done, (share, is_promising) in enumerate(zip(shares, marks)):
            report(done, len(shares))
            for first, second in share[is_promising].tolist():
                in_first, in_second = _consensus(codes.of(first), codes.of(second))
                yield Proposal(first, second, codes.starts[first] + in_first, codes.starts[second] + in_second)
    finally:
        threads.shutdown(cancel_futures=True)
