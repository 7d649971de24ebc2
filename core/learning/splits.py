"""Stratified splits that keep every group on one side. Labels and groups are integer codes from 0."""

from typing import NamedTuple

import numpy as np

from lesionlab.core.jit import kernel

Seed = int | tuple[int, ...]


class Fold(NamedTuple):
    """The rows on the two sides of one division."""

    train: np.ndarray
    test: np.ndarray


class _Groups(NamedTuple):
    """Groups, numbered in a random order."""

    of_row: np.ndarray
    counts: np.ndarray  # (groups, classes) rows
    stratum: np.ndarray  # of the classes that a group has, the one that is rarest overall


def _shuffled_groups(y: np.ndarray, groups: np.ndarray, seed: Seed) -> _Groups:
    names, place = np.unique(groups, return_inverse=True)
    of_row = np.random.default_rng(seed).permutation(len(names))[place]
    counts = np.zeros((len(names), y.max() + 1), np.int64)
    np.add.at(counts, (of_row, y), 1)
    sizes_of_its_classes = np.where(counts > 0, counts.sum(axis=0), np.inf)
    return _Groups(of_row, counts, stratum=sizes_of_its_classes.argmin(axis=1))


def _testing(is_tested: np.ndarray) -> Fold:
    return Fold(train=np.flatnonzero(~is_tested), test=np.flatnonzero(is_tested))


@kernel
def _deal(order: np.ndarray, counts: np.ndarray, stratum: np.ndarray, folds: int) -> np.ndarray:
    """Give each group in turn to the fold with the fewest rows of its stratum. A tie goes to the smallest fold."""
    dealt = np.zeros((folds, counts.shape[1]), np.int64)  # rows of each class in each fold
    fold_of = np.empty(len(counts), np.int64)
    above_any_size = counts.sum() + 1
    for group in order:
        fold = np.argmin(dealt[:, stratum[group]] * above_any_size + dealt.sum(axis=1))
        fold_of[group] = fold
        dealt[fold] += counts[group]
    return fold_of


def kfold(y: np.ndarray, groups: np.ndarray, folds: int, seed: Seed) -> list[Fold]:
    """Deal the groups, largest first, to the fold that has least of their rarest class. No fold is empty."""
    shuffled = _shuffled_groups(y, groups, seed)
    largest_first = np.argsort(-shuffled.counts.sum(axis=1), kind="stable")
    fold_of_group = _deal(largest_first, shuffled.counts, shuffled.stratum, folds)
    fold_of_row = fold_of_group[shuffled.of_row]
    return [_testing(fold_of_row == fold) for fold in np.unique(fold_of_row)]


def holdout(y: np.ndarray, groups: np.ndarray, fraction: float, seed: Seed) -> Fold:
    """Hold out about `fraction` of each class: at least one of its groups, and never all."""
    shuffled = _shuffled_groups(y, groups, seed)
    is_held = np.zeros(len(shuffled.counts), bool)
    for stratum in np.unique(shuffled.stratum):
        members = np.flatnonzero(shuffled.stratum == stratum)
        rows_so_far = shuffled.counts[members].sum(axis=1).cumsum()
        wanted_rows = fraction * rows_so_far[-1]
        nearest_count = abs(rows_so_far - wanted_rows).argmin() + 1
        is_held[members[: min(nearest_count, len(members) - 1)]] = True
    return _testing(is_held[shuffled.of_row])
