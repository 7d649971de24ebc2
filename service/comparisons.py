"""Paired comparisons between cells on the same folds, and between the values of one setting."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lesionlab.core.learning import statistics
from lesionlab.core.learning.statistics import Difference, Resampled
from lesionlab.core.percent import signed_points
from lesionlab.core.study.plan import Outline
from lesionlab.service.lab import Lab
from lesionlab.service.results import FIELDS

# What changes along with a setting, and so need not match between two cells that compare it.
_FOLLOWERS = {"classifier": ["params"], "selection": ["keep"], "size": ["square"]}


def _gaps(lab: Lab, bases: Sequence[str], others: Sequence[str], metric: str) -> Resampled:
    """Return how far each of `others` is above its base, in each replicate and in each fold."""
    cells = lab.cells.resampled([*bases, *others], metric)
    return cells[len(bases) :].minus(cells[: len(bases)])


def differences(
    lab: Lab, bases: Sequence[str], others: Sequence[str], outline: Outline, metric: str
) -> list[Difference]:
    """Test how far each of `others` is above its base, or above the only one, with p corrected for their number."""
    tests = statistics.paired(_gaps(lab, bases, others, metric), outline.test_over_train)
    corrected = statistics.holm(np.array([test.p for test in tests]))
    return [test._replace(p=p) for test, p in zip(tests, corrected.tolist())]


def matched(cells: pd.DataFrame, field: str, base: str, other: str) -> pd.DataFrame:
    """Return the cells that have `other` for a setting, with the key of their twin that has `base` as `twin`."""
    alike = [name for name in FIELDS if name not in (field, *_FOLLOWERS.get(field, []))]
    values, cells = cells[field].astype(str).to_numpy(), cells.reset_index(drop=True)
    twins = cells.loc[values == base, alike].assign(twin=cells.loc[values == base, "key"])
    return cells[values == other].merge(twins, on=alike)


def on_average(lab: Lab, pairs: pd.DataFrame, values: int, outline: Outline, metric: str) -> Difference:
    """Test the mean difference of `matched` pairs, with p corrected for all pairs of the setting's `values`."""
    gaps = _gaps(lab, pairs["twin"], pairs["key"], metric)
    [test] = statistics.paired(gaps.mean(), outline.test_over_train)
    return test._replace(p=min(test.p * values * (values - 1) / 2, 1))


def distinctive(labels: Sequence[str]) -> list[str]:
    """Drop the parts that all labels share, unless that would leave one empty."""
    parts = [label.split(" · ") for label in labels]
    shared = set(parts[0]).intersection(*parts)
    short = [" · ".join(part for part in own if part not in shared) for own in parts]
    return short if all(short) else list(labels)


def in_words(base: str, other: str, difference: Difference) -> str:
    """Give a comparison's verdict, with its figures."""
    if np.isnan(difference.value):
        return f"{other} and {base} cannot be compared by this score, which is undefined for at least one of them."
    value, low, high = map(signed_points, difference[:3])
    figures = f"{value} points, 95% interval {low} to {high}"
    figures += ", p < 0.001" if difference.p < 0.001 else f", p = {difference.p:.3f}"
    if not difference.p < statistics.LEVEL:
        return f"{other} and {base} cannot be told apart on these lesions ({figures})."
    return f"{other} is {'better' if difference.value > 0 else 'worse'} than {base} ({figures})."
