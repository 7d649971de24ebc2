"""From raw feature blocks to what a classifier sees."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lesionlab.core.learning.settings import Learning
from lesionlab.core.learning.storable import Storable


class Span(NamedTuple):
    """A run of columns: one descriptor on one channel."""

    descriptor: str
    width: int
    histogram: bool
    weight: float = 1


def normalise(blocks: Sequence[np.ndarray], layout: Sequence[Span], scaling: str) -> np.ndarray:
    """Join blocks as float32, turning histograms into shares or their roots. Each row is treated on its own."""
    x = np.concatenate(blocks, 1, dtype=np.float32)
    for span, end in zip(layout, np.cumsum([span.width for span in layout])):
        if span.histogram and scaling != "none":
            part = x[:, end - span.width : end]
            part /= np.maximum(part.sum(1, keepdims=True, dtype=np.float64), 1e-12).astype(np.float32)
            if scaling == "hellinger":
                np.sqrt(part, out=part)
    return x


def usual_values(x: np.ndarray) -> np.ndarray:
    """Return each column's mean over the rows that have a value, or 0 if none has."""
    mean = x.mean(0, dtype=np.float64)
    for column in np.flatnonzero(np.isnan(mean)):
        known = x[~np.isnan(x[:, column]), column]
        mean[column] = known.mean(dtype=np.float64) if len(known) else 0
    return mean.astype(np.float32)


def imputed(x: np.ndarray, usual: np.ndarray | None = None) -> np.ndarray:
    """Fill missing values, which are NaN, with each column's `usual` one: by default, that of `x` itself."""
    if not np.isnan(x.min()):
        return x
    return np.where(np.isnan(x), usual_values(x) if usual is None else usual, x)


def moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and deviation. A constant column gets a deviation of 0."""
    mean = x.mean(0, dtype=np.float64).astype(np.float32)
    centred = x - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(x))
    return mean, np.where(deviation > 1e-6 * abs(mean), deviation, 0).astype(np.float32)


def inverse(deviation: np.ndarray) -> np.ndarray:
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)


class Scaler(Storable):
    """Impute and standardise by the training rows. For kernel fusion, give each descriptor its say at any width.

    An RBF kernel on columns weighted so is the product of one kernel per descriptor.
    """

    def __init__(self, settings: Learning, layout: Sequence[Span]) -> None:
        self.settings = settings
        self.layout = layout

    def fit(self, x: np.ndarray) -> Self:
        x = imputed(x)
        self.mean_, deviation = moments(x)
        self.usual_ = self.mean_  # what stands in for a missing value
        if self.settings.scaling == "none":
            return self
        widths = [span.width for span in self.layout]
        _, first, source = np.unique([span.descriptor for span in self.layout], return_index=True, return_inverse=True)
        say = np.array([span.weight for span in self.layout])[first]
        source = np.repeat(source, widths)
        spread = deviation
        if self.settings.scaling == "hellinger":  # a floor, or bins that are nearly always empty would dominate
            typical = np.sqrt(np.bincount(source, deviation**2) / np.bincount(source))[source]
            spread = deviation + (0.5 * typical * np.repeat([span.histogram for span in self.layout], widths))
        self.gain_ = inverse(spread).astype(np.float32)
        if self.settings.fusion == "kernel":
            variance = np.bincount(source, (deviation * self.gain_) ** 2)
            self.gain_ *= inverse(np.sqrt(variance * say.sum() / say / len(source)))[source].astype(np.float32)
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        x = imputed(x, self.usual_)
        if self.settings.scaling == "none":
            return x
        z = x - self.mean_
        z *= self.gain_
        return z
