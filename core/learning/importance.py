"""Summing up RFE's rankings over splits. `ranks` is (splits, features), with 1 for the best."""

import numpy as np
import pandas as pd

TWIN_CORRELATION = 0.98


def summarise(ranks: np.ndarray, kept: np.ndarray) -> pd.DataFrame:
    """Give each feature its mean rank, quartiles, selection frequency, and an importance from 0 to 1."""
    mean = ranks.mean(0)
    low, high = np.quantile(ranks, [0.25, 0.75], 0)
    frequency, importance = (ranks <= kept[:, None]).mean(0), 1 - (mean - 1) / max(ranks.shape[1] - 1, 1)
    return pd.DataFrame({"rank": mean, "low": low, "high": high, "frequency": frequency, "importance": importance})


def twins(values: np.ndarray) -> list[list[int]]:
    """Group columns whose rank correlation, of either sign, makes them near copies. The first leads its group."""
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = abs(np.atleast_2d(np.corrcoef(pd.DataFrame(values).rank().to_numpy().T))) >= TWIN_CORRELATION
    groups: dict[int, list[int]] = {}
    for column in range(values.shape[1]):
        groups.setdefault(next((leader for leader in groups if alike[leader, column]), column), []).append(column)
    return list(groups.values())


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
