"""Summing up RFE's rankings over splits. `ranks` is (splits, features), with 1 for the best."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.learning.scaling import imputed

TWIN_CORRELATION = 0.98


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


def by_kind(ranks: np.ndarray, groups: Sequence[Sequence[int]], kinds: pd.Series) -> pd.Series:
    """Return the mean importance of each kind of feature, such as each family. Features of the kind "" are left out.

    RFE keeps one of some twins and drops the rest early. So each group of twins counts once, at the best rank that
    any of them has in a split. Importance runs from 1 for the first of these groups to 0 for the last.
    """
    leader = np.arange(ranks.shape[1])
    for group in groups:
        leader[list(group)] = group[0]
    best = pd.DataFrame(ranks.T).groupby(leader).min()
    importance = 1 - (best.rank().mean(axis=1) - 1) / max(len(best) - 1, 1)
    members = pd.DataFrame({"kind": kinds.to_numpy(), "leader": leader}).drop_duplicates()
    members = members[members["kind"] != ""]
    return members["leader"].map(importance).groupby(members["kind"], sort=False).mean()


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
