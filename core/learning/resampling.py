"""The bootstrap's draws. A draw takes whole groups with replacement, and is stored as how often it took each."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

REPLICATES = 1000
_DRAWS_AT_ONCE = 100


class Draws(NamedTuple):
    """How often each draw counts each of some entries. The first draw takes every group once: it is the test set."""

    counts: np.ndarray  # uint8 (groups, draws)
    group: np.ndarray  # each entry's row in `counts`

    def of(self, entries: np.ndarray | slice) -> "Draws":
        """Return the same draws for some of the entries, or for another order of them."""
        return Draws(self.counts, self.group[entries])


@lru_cache(2)
def _counts(groups: int, replicates: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    counts = np.ones((groups, 1 + replicates), np.uint8)
    for start in range(1, 1 + replicates, _DRAWS_AT_ONCE):  # columns are slow to write one by one
        draws = range(start, min(start + _DRAWS_AT_ONCE, 1 + replicates))
        drawn = [np.bincount(rng.integers(0, groups, size=groups), minlength=groups) for _ in draws]
        counts[:, draws] = np.array(drawn).T
    return counts


def resample(groups: np.ndarray, replicates: int = REPLICATES) -> Draws:
    """Draw the entries' groups with replacement, `replicates` times.

    The draws depend on the tested groups alone, so the replicates of cells on the same folds are paired.
    """
    names, group = np.unique(groups, return_inverse=True)
    return Draws(_counts(len(names), replicates), group)


def each_once(entries: int) -> Draws:
    """Return the first draw alone, for scores without an interval."""
    return Draws(np.ones((1, 1), np.uint8), np.zeros(entries, np.int64))
