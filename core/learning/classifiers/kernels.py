"""Classifiers that see the data through dot products, which one BLAS call gives far faster than libsvm does."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import linalg, sparse

from lesionlab.core.learning.classifiers.base import Classifier

_CHUNK = 1024


def _norms(x: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", x, x)


@dataclass(kw_only=True)
class DotProducts(Classifier):
    kernel: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    support_: np.ndarray = field(init=False, repr=False)  # the centred rows that scores are measured from

    def _prepare(self, x: np.ndarray, shares: sparse.csr_array | None = None) -> None:
        """Set the kernel's width and centre for the rows of `x`, or for those of `shares @ x`."""
        count, pooled = (len(x), x) if shares is None else (shares.shape[0], (shares.T @ shares) @ x)
        mean = pooled.sum(0, dtype=np.float64) / count
        variance = np.einsum("ij,ij->i", x, pooled).sum(dtype=np.float64) / (count * len(mean)) - mean.mean() ** 2
        self.gamma_ = np.float32(self.gamma / (x.shape[1] * variance) if variance > 0 else 1)
        # Distances ignore a shift, and centring keeps them accurate in float32.
        self.centre_ = (mean * (self.kernel == "rbf")).astype(np.float32)

    def _kernel(self, dots: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray) -> np.ndarray:
        """Turn dot products into kernel values, in place."""
        if self.kernel == "rbf":
            dots -= row_norms[:, None] / 2
            dots -= column_norms / 2
            dots *= 2 * self.gamma_
            return np.exp(dots, out=dots)
        if self.kernel == "linear":
            return dots
        dots *= self.gamma_
        if self.kernel == "sigmoid":
            return np.tanh(dots, out=dots)
        base = dots.copy()
        for _ in range(self.degree - 1):
            dots *= base
        return dots

    def _scores(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        norms, parts = _norms(self.support_), (x[at : at + _CHUNK] - self.centre_ for at in range(0, len(x), _CHUNK))
        return np.vstack([self._scores(part @ self.support_.T, _norms(part), norms) for part in parts])

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        row, neutral, parts = row - self.centre_, neutral - self.centre_, []
        dots, norms = self.support_ @ row, _norms(self.support_)
        for at in range(0, len(row), _CHUNK):
            old, new = row[at : at + _CHUNK], neutral[at : at + _CHUNK]
            changed = self.support_[:, at : at + _CHUNK] * (new - old) + dots[:, None]
            parts.append(self._scores(changed.T, row @ row + new**2 - old**2, norms))
        return np.vstack(parts)


@dataclass(kw_only=True)
class Ridge(DotProducts):
    """Kernel ridge regression onto ±1 for each class."""

    alpha: float = 0.3

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self._prepare(x)
        self.support_ = x - self.centre_
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        self._targets = 2 * np.eye(y.max() + 1, dtype=np.float32)[y] - 1
        self.intercept_ = np.average(self._targets, 0, weight).astype(np.float32)
        system = self._kernel(self.support_ @ self.support_.T, *[_norms(self.support_)] * 2)
        system[np.diag_indices(len(y))] += self.alpha / weight
        self._factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        self.coefficients_ = linalg.cho_solve((self._factor, True), self._targets - self.intercept_, check_finite=False)
        return self

    def held_out(self, groups: np.ndarray) -> np.ndarray:
        inverse = linalg.lapack.strtri(self._factor, lower=1, overwrite_c=1)[0].T
        residuals = self.coefficients_ / _norms(inverse)[:, None]
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if len(rows) > 1:
                residuals[rows] = np.linalg.solve(inverse[rows] @ inverse[rows].T, self.coefficients_[rows])
        return self._targets - residuals

    def _scores(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        return self._kernel(dots, row_norms, support_norms) @ self.coefficients_ + self.intercept_


@dataclass(kw_only=True)
class Neighbours(DotProducts):
    n_neighbors: int = 5

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self._prepare(x)
        self.support_ = x - self.centre_
        self.votes_ = np.eye(y.max() + 1)[y] * (1 if sample_weight is None else sample_weight[:, None])
        return self

    def _scores(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        count = min(self.n_neighbors, len(self.votes_))
        votes = self.votes_[np.argpartition(support_norms - 2 * dots, count - 1)[:, :count]].sum(1)
        return 2 * votes / votes.sum(1, keepdims=True) - 1

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """One feature seldom turns a vote, so measure how it moves the row towards each class's nearest images."""
        old, new = row - self.centre_, neutral - self.centre_
        distances = _norms(self.support_ - old)
        pulls = []
        for members in self.votes_.T > 0:
            near = self.support_[np.flatnonzero(members)[np.argsort(distances[members])[: self.n_neighbors]]].mean(0)
            pulls.append(self.gamma_ * ((old - near) ** 2 - (new - near) ** 2))
        return self.class_scores(row[None]) + np.stack(pulls, 1)
