"""Summing up RFE's rankings over splits. `ranks` is (splits, features), with 1 for the best."""

from collections.abc import Sequence

import msgspec
import numpy as np
import pandas as pd

from lesionlab.core.learning.scaling import imputed
from lesionlab.core.learning.selection import class_weights, rank_features

TWIN_CORRELATION = 0.98
CANDIDATES = 150  # the best features, among which twins are sought


def summarise(ranks: np.ndarray, kept: np.ndarray) -> pd.DataFrame:
    """Give each feature its mean rank, quartiles and selection frequency."""
    mean = ranks.mean(0)
    low, high = np.quantile(ranks, [0.25, 0.75], 0)
    frequency = (ranks <= kept[:, None]).mean(0)
    return pd.DataFrame({"rank": mean, "low": low, "high": high, "frequency": frequency})


def twins(values: np.ndarray) -> list[list[int]]:
    """Group columns whose rank correlation, of either sign, makes them near copies. The first leads its group."""
    ranked = pd.DataFrame(imputed(values)).rank().to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = abs(np.atleast_2d(np.corrcoef(ranked.T))) >= TWIN_CORRELATION
    groups: dict[int, list[int]] = {}
    for column in range(values.shape[1]):
        groups.setdefault(next((leader for leader in groups if alike[leader, column]), column), []).append(column)
    return list(groups.values())


class Twins(msgspec.Struct, frozen=True):
    """Features in groups of near copies, the best first, with each group's importance from 1 down to 0."""

    groups: list[list[int]]
    importance: list[float]


def _importance(ranks: np.ndarray) -> list[float]:
    return (1 - (ranks - 1) / max(len(ranks) - 1, 1)).tolist()


def each_alone(ranks: np.ndarray) -> Twins:
    """Treat every feature as a group of its own."""
    mean = ranks.mean(0)
    order = np.argsort(mean, kind="stable")
    return Twins(order[:, None].tolist(), _importance(mean[order]))


def find_twins(x: np.ndarray, y: np.ndarray, ranks: np.ndarray, parts: Sequence[np.ndarray], weighted: bool) -> Twins:
    """Group the best features into twins, and rank the groups afresh on each of `parts`, the splits' training rows.

    Twins share one weight, so RFE drops most of them early, and their own ranks understate what they measure. The
    best rank among them would overstate it, the more so the more there are. So one of each group stands for it.
    """
    order = np.argsort(ranks.mean(0), kind="stable")
    best, rest = order[:CANDIDATES], order[CANDIDATES:]
    groups = [best[group].tolist() for group in twins(x[parts[0]][:, best])]
    one_of_each = x[:, [min(group) for group in groups]]
    group_ranks = [
        rank_features(one_of_each[rows], y[rows], class_weights(y[rows]) if weighted else None) for rows in parts
    ]
    places = np.r_[np.mean(group_ranks, 0), ranks.mean(0)[rest].clip(len(best)) - len(best) + len(groups)]
    return Twins(groups + rest[:, None].tolist(), _importance(places))


def by_kind(found: Twins, kinds: pd.Series) -> pd.Series:
    """Return the mean importance of each kind of feature, such as each family, with twins counted once."""
    members = pd.DataFrame({"feature": found.groups, "importance": found.importance}).explode("feature")
    members = members.sort_values("feature").rename_axis("group").reset_index().assign(kind=kinds.to_numpy())
    members = members[members["kind"] != ""].drop_duplicates(["group", "kind"])
    return members.groupby("kind", sort=False)["importance"].mean()


def agreement(ranks: np.ndarray) -> float:
    """The mean Spearman correlation between two splits' rankings."""
    return float(np.corrcoef(ranks)[np.triu_indices(len(ranks), 1)].mean())


def overlap(ranks: np.ndarray) -> pd.DataFrame:
    """For each k, the share of their top k that two splits have in common, and that share by chance."""
    splits, width = ranks.shape
    tops = np.unique(np.geomspace(1, min(width, 500), 30).round().astype(int))
    votes = np.array([(ranks <= top).sum(0) for top in tops])
    return pd.DataFrame(
        {"Observed": (votes * (votes - 1)).sum(1) / (splits * (splits - 1) * tops), "Chance": tops / width}, tops
    )
