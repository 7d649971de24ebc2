"""Summing up RFE's rankings over splits. `ranks` is (splits, features), with 1 for the best."""

from collections.abc import Sequence

import msgspec
import numpy as np
import pandas as pd

from lesionlab.core.learning.scaling import imputed
from lesionlab.core.learning.selection import class_weights, rank_features

TWIN_CORRELATION = 0.98
CANDIDATES = 150  # the best features, among which twins are sought
_LARGEST_TOP = 500  # features
_OVERLAP_POINTS = 30


class Twins(msgspec.Struct, frozen=True):
    """Features in groups of near copies, the best first, with each group's importance from 1 down to 0."""

    groups: list[list[int]]
    importance: list[float]


def summarise(ranks: np.ndarray, kept: np.ndarray) -> pd.DataFrame:
    """Give each feature its mean rank, quartiles and selection frequency. `kept` is each split's number of features."""
    low, high = np.quantile(ranks, [0.25, 0.75], axis=0)
    is_selected = ranks <= kept[:, None]
    return pd.DataFrame({"rank": ranks.mean(axis=0), "low": low, "high": high, "frequency": is_selected.mean(axis=0)})


def twins(values: np.ndarray) -> list[list[int]]:
    """Group columns whose rank correlation, of either sign, makes them near copies. The first leads its group."""
    ranked = pd.DataFrame(imputed(values)).rank().to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant column correlates with nothing
        correlations = np.atleast_2d(np.corrcoef(ranked.T))
    alike = abs(correlations) >= TWIN_CORRELATION
    groups: list[list[int]] = []
    for column in range(values.shape[1]):
        own_group = next((group for group in groups if alike[group[0], column]), None)
        if own_group is None:
            groups.append([column])
        else:
            own_group.append(column)
    return groups


def _importance(ranks: np.ndarray) -> list[float]:
    """Map the ranks 1 … n to 1 … 0."""
    return (1 - (ranks - 1) / max(len(ranks) - 1, 1)).tolist()


def _singly(features: np.ndarray) -> list[list[int]]:
    return [[feature] for feature in features.tolist()]


def each_alone(ranks: np.ndarray) -> Twins:
    """Treat every feature as a group of its own."""
    mean_ranks = ranks.mean(axis=0)
    best_first = np.argsort(mean_ranks, kind="stable")
    return Twins(_singly(best_first), _importance(mean_ranks[best_first]))


def find_twins(x: np.ndarray, y: np.ndarray, ranks: np.ndarray, parts: Sequence[np.ndarray], weighted: bool) -> Twins:
    """Group the best features into twins, and rank the groups afresh on each of `parts`, the splits' training rows.

    Twins share one weight, so RFE drops most of them early, and their own ranks understate what they measure. The
    best rank among them would overstate it, the more so the more there are. So one of each group stands for it.
    """
    mean_ranks = ranks.mean(axis=0)
    best_first = np.argsort(mean_ranks, kind="stable")
    best = best_first[:CANDIDATES]
    rest = best_first[CANDIDATES:]
    groups = [best[group].tolist() for group in twins(x[parts[0]][:, best])]

    one_of_each = x[:, [min(group) for group in groups]]
    group_ranks = []
    for rows in parts:
        weights = class_weights(y[rows]) if weighted else None
        group_ranks.append(rank_features(one_of_each[rows], y[rows], weights))

    behind_the_best = mean_ranks[rest].clip(min=len(best)) - len(best)
    new_ranks = np.concatenate([np.mean(group_ranks, axis=0), behind_the_best + len(groups)])
    return Twins(groups + _singly(rest), _importance(new_ranks))


def by_kind(found: Twins, kinds: pd.Series) -> pd.Series:
    """Return the mean importance of each kind of feature, such as each family, with twins counted once.

    `kinds` has an entry for each feature, which is empty for one that is of no kind.
    """
    groups = pd.DataFrame({"feature": found.groups, "importance": found.importance}).reset_index(names="group")
    features = groups.explode("feature").sort_values("feature")
    features["kind"] = kinds.to_numpy()
    counted = features[features["kind"] != ""].drop_duplicates(["group", "kind"])
    return counted.groupby("kind", sort=False)["importance"].mean()


def agreement(ranks: np.ndarray) -> float:
    """Return the mean Spearman correlation between two splits' rankings."""
    each_pair = np.triu_indices(len(ranks), k=1)
    return float(np.corrcoef(ranks)[each_pair].mean())


def overlap(ranks: np.ndarray) -> pd.DataFrame:
    """For each k, give the share of their top k that two splits have in common, and that share by chance.

    A feature that v splits have in their top k is common to v (v - 1) ordered pairs of splits.
    """
    splits, width = ranks.shape
    tops = np.unique(np.geomspace(1, min(width, _LARGEST_TOP), _OVERLAP_POINTS).round().astype(int))
    votes = np.array([(ranks <= top).sum(axis=0) for top in tops])
    in_common = (votes * (votes - 1)).sum(axis=1)
    pairs = splits * (splits - 1)
    return pd.DataFrame({"Observed": in_common / (pairs * tops), "Chance": tops / width}, index=tops)
