"""Stratified splits that keep every group on one side. Labels and groups are integer codes from 0."""

import numpy as np

from lesionlab.core.jit import kernel

Fold = tuple[np.ndarray, np.ndarray]  # training rows, test rows


def _shuffled_groups(y: np.ndarray, groups: np.ndarray, seed: object) -> tuple[np.ndarray, ...]:
    """Number the groups at random. Return each row's number, the groups' class counts and their rarest class."""
    codes = np.unique(groups, return_inverse=True)[1]
    codes = np.random.default_rng(seed).permutation(codes.max() + 1)[codes]  # type: ignore[arg-type]
    counts = np.zeros((codes.max() + 1, y.max() + 1), np.int64)
    np.add.at(counts, (codes, y), 1)
    return codes, counts, np.where(counts > 0, counts.sum(0), len(y) + 1).argmin(1)


@kernel
def _deal(order: np.ndarray, counts: np.ndarray, strata: np.ndarray, folds: int) -> np.ndarray:
    held, fold_of = np.zeros((folds, counts.shape[1]), np.int64), np.empty(len(counts), np.int64)
    weight = counts.sum() + 1
    for group in order:
        fold_of[group] = np.argmin(held[:, strata[group]] * weight + held.sum(1))
        held[fold_of[group]] += counts[group]
    return fold_of


def kfold(y: np.ndarray, groups: np.ndarray, folds: int, seed: object) -> list[Fold]:
    """Deal the groups, largest first, to the fold that has least of their rarest class."""
    codes, counts, strata = _shuffled_groups(y, groups, seed)
    fold_of = _deal(np.argsort(-counts.sum(1), kind="stable"), counts, strata, folds)[codes]
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


def holdout(y: np.ndarray, groups: np.ndarray, fraction: float, seed: object) -> Fold:
    """Hold out about `fraction` of each class: at least one of its groups, and never all."""
    codes, counts, strata = _shuffled_groups(y, groups, seed)
    held = np.zeros(len(counts), bool)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        sizes = counts[members].sum(1).cumsum()
        held[members[: min(abs(sizes - fraction * sizes[-1]).argmin() + 1, len(members) - 1)]] = True
    return np.flatnonzero(~held[codes]), np.flatnonzero(held[codes])
