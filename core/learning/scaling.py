"""From raw feature blocks to what a classifier sees."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lesionlab.core.learning.settings import Learning
from lesionlab.core.learning.storable import Storable

_LEAST_TOTAL = 1e-12  # of a histogram, so that an empty one stays all zeros
_ROUNDING = 1e-6  # a deviation below this share of the mean is float32's rounding
_FLOOR = 0.5  # of a descriptor's typical deviation


class Span(NamedTuple):
    """A run of columns: one descriptor on one channel."""

    descriptor: str
    width: int
    histogram: bool
    weight: float = 1  # the descriptor's, in kernel fusion


class Moments(NamedTuple):
    """Each column's mean and standard deviation, as float32."""

    mean: np.ndarray
    deviation: np.ndarray


def normalise(blocks: Sequence[np.ndarray], layout: Sequence[Span], scaling: str) -> np.ndarray:
    """Join blocks as float32, turning histograms into shares or their roots. Each row is treated on its own.

    The Euclidean distance between the roots of shares is √2 times Hellinger's distance between the histograms.
    """
    x = np.concatenate(blocks, axis=1, dtype=np.float32)
    if scaling == "none":
        return x
    start = 0
    for span in layout:
        columns = x[:, start : start + span.width]  # a view, so `x` changes with it
        start += span.width
        if span.histogram:
            totals = columns.sum(axis=1, keepdims=True, dtype=np.float64)
            columns /= np.maximum(totals, _LEAST_TOTAL).astype(np.float32)
            if scaling == "hellinger":
                np.sqrt(columns, out=columns)
    return x


def usual_values(x: np.ndarray) -> np.ndarray:
    """Return each column's mean over the rows that have a value, or 0 if none has."""
    means = x.mean(axis=0, dtype=np.float64)
    for column in np.flatnonzero(np.isnan(means)):
        values = x[:, column]
        known = values[~np.isnan(values)]
        means[column] = known.mean(dtype=np.float64) if len(known) else 0
    return means.astype(np.float32)


def imputed(x: np.ndarray, usual: np.ndarray | None = None) -> np.ndarray:
    """Fill missing values, which are NaN, with each column's `usual` one: by default, that of `x` itself."""
    any_missing = np.isnan(x.min())  # this needs no array of the size of `x`
    if not any_missing:
        return x
    if usual is None:
        usual = usual_values(x)
    return np.where(np.isnan(x), usual, x)


def moments(x: np.ndarray) -> Moments:
    """Measure columns without missing values. A constant one gets a deviation of exactly 0."""
    mean = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = x - mean
    sums_of_squares = np.einsum("ij,ij->j", centred, centred)
    deviation = np.sqrt(sums_of_squares / len(x))
    varies = deviation > _ROUNDING * abs(mean)
    return Moments(mean, np.where(varies, deviation, 0).astype(np.float32))


def _reciprocal(values: np.ndarray) -> np.ndarray:
    """Return 1 / values, and 0 for 0, so that a constant column drops out."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def standardised(x: np.ndarray) -> np.ndarray:
    """Impute, then give each column a mean of 0 and a deviation of 1. A constant one becomes 0."""
    x = imputed(x)
    mean, deviation = moments(x)
    return (x - mean) * _reciprocal(deviation)


class Scaler(Storable):
    """Imputes and standardises by the training rows: z = (x - mean) × gain, where the gain is 1 / deviation.

    Hellinger scaling and kernel fusion each adjust the gains.
    """

    def __init__(self, settings: Learning, layout: Sequence[Span]) -> None:
        self.settings = settings
        self.layout = layout

    def fit(self, x: np.ndarray) -> Self:
        """Learn from training rows, which may have missing values."""
        self.mean_, deviation = moments(imputed(x))
        self.usual_ = self.mean_  # what stands in for a missing value
        if self.settings.scaling == "none":
            return self
        divisor = deviation
        if self.settings.scaling == "hellinger":
            divisor = deviation + self._floors(deviation)
        self.gain_ = _reciprocal(divisor).astype(np.float32)
        if self.settings.fusion == "kernel":
            self.gain_ *= self._fusion_gains(deviation * self.gain_)
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Scale any rows as the training rows were. `x` is left as it is."""
        x = imputed(x, self.usual_)
        if self.settings.scaling == "none":
            return x
        scaled = x - self.mean_
        scaled *= self.gain_
        return scaled

    def _per_column(self, of_spans: Sequence[float]) -> np.ndarray:
        return np.repeat(of_spans, [span.width for span in self.layout])

    def _descriptors(self) -> tuple[np.ndarray, np.ndarray]:
        """Number the descriptors by name. Return each column's number, and each descriptor's weight."""
        weight_of = {span.descriptor: span.weight for span in reversed(self.layout)}  # its first span's
        names = sorted(weight_of)
        numbers = self._per_column([names.index(span.descriptor) for span in self.layout])
        return numbers, np.array([weight_of[name] for name in names])

    def _floors(self, deviation: np.ndarray) -> np.ndarray:
        """Return what to add to the deviations of histogram bins. Else bins that are nearly always empty dominate."""
        descriptor, _ = self._descriptors()
        typical = np.sqrt(np.bincount(descriptor, deviation**2) / np.bincount(descriptor))  # root mean square
        is_bin = self._per_column([span.histogram for span in self.layout])
        return np.where(is_bin, _FLOOR * typical[descriptor], 0)

    def _fusion_gains(self, deviation: np.ndarray) -> np.ndarray:
        """Give each descriptor the share of the total variance that its weight asks for, whatever its width.

        An RBF kernel on columns weighted so is the product of one kernel per descriptor.
        """
        descriptor, weights = self._descriptors()
        variances = np.bincount(descriptor, deviation**2)
        excess = variances * weights.sum() / weights / len(descriptor)  # variance / (share × all columns)
        return _reciprocal(np.sqrt(excess))[descriptor].astype(np.float32)
