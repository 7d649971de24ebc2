"""Classifiers that see the data through dot products, which one BLAS call gives far faster than libsvm does.

    linear    k(a, b) = a·b
    rbf       k(a, b) = exp(-γ |a - b|²)
    poly      k(a, b) = (γ a·b)^degree
    sigmoid   k(a, b) = tanh(γ a·b)

γ is `gamma` / (features × variance of all values), so a `gamma` of 1 is scikit-learn's "scale".
"""

import numpy as np
from scipy import linalg, sparse

from lesionlab.core.learning.classifiers.base import Classifier, RandomState

_KERNELS = ("linear", "rbf", "poly", "sigmoid")
_ROWS_AT_ONCE = 1024


def _squared_norms(x: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", x, x)


class DotProducts(Classifier):
    """A classifier whose scores follow from a row's dot products with some training rows. `norms` are squared."""

    kernel = "rbf"
    gamma = 1.0
    degree = 3
    support_: np.ndarray  # the centred training rows that scores are measured from

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Score some rows at a time, which bounds the memory of the dot products."""
        support_norms = _squared_norms(self.support_)
        scores = []
        for start in range(0, len(x), _ROWS_AT_ONCE):
            rows = x[start : start + _ROWS_AT_ONCE] - self.centre_
            scores.append(self._scores_of_dots(rows @ self.support_.T, _squared_norms(rows), support_norms))
        return np.vstack(scores)

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """One feature is one term of each dot product, so change that term and keep the rest of the sum."""
        row = row - self.centre_
        neutral = neutral - self.centre_
        dots = self.support_ @ row
        support_norms = _squared_norms(self.support_)
        scores = []
        for start in range(0, len(row), _ROWS_AT_ONCE):
            features = slice(start, start + _ROWS_AT_ONCE)
            old = row[features]
            new = neutral[features]
            changed_dots = self.support_[:, features] * (new - old) + dots[:, None]
            changed_norms = row @ row + new**2 - old**2
            scores.append(self._scores_of_dots(changed_dots.T, changed_norms, support_norms))
        return np.vstack(scores)

    def _scores_of_dots(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        """Turn (rows, support rows) dot products into class scores. It may overwrite them."""
        raise NotImplementedError

    def _fit_kernel(self, x: np.ndarray, shares: sparse.csr_array | None = None) -> None:
        """Set the kernel's width and centre for the rows of `x`, or for those of `shares @ x`."""
        if self.kernel not in _KERNELS:
            raise ValueError(f"Unknown kernel {self.kernel!r}. Choose from {', '.join(_KERNELS)}.")
        rows, features = x.shape
        pooled = x
        if shares is not None:
            # Each row of shares sums to 1, so sums over the blends can be taken without making them.
            rows = shares.shape[0]
            pooled = (shares.T @ shares) @ x
        means = pooled.sum(axis=0, dtype=np.float64) / rows
        mean_square = np.einsum("ij,ij->i", x, pooled).sum(dtype=np.float64) / (rows * features)
        variance = mean_square - means.mean() ** 2
        self.gamma_ = np.float32(self.gamma / (features * variance) if variance > 0 else 1)
        if self.kernel == "rbf":  # distances ignore a shift, and centring keeps them accurate in float32
            self.centre_ = means.astype(np.float32)
        else:
            self.centre_ = np.zeros(features, np.float32)

    def _apply_kernel(self, dots: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray) -> np.ndarray:
        """Turn dot products into kernel values, in place."""
        if self.kernel == "linear":
            return dots
        if self.kernel == "rbf":  # -|a - b|² = 2 (a·b - |a|²/2 - |b|²/2)
            dots -= row_norms[:, None] / 2
            dots -= column_norms / 2
            dots *= 2 * self.gamma_
            return np.exp(dots, out=dots)
        dots *= self.gamma_
        if self.kernel == "sigmoid":
            return np.tanh(dots, out=dots)
        base = dots.copy()
        for _ in range(self.degree - 1):  # far quicker than np.power
            dots *= base
        return dots


class Ridge(DotProducts):
    """Kernel ridge regression with an RBF kernel, onto targets t of +1 for a row's class and -1 for the others.

    The coefficients c solve A c = t - mean(t), where A = K + diag(alpha / weights) and K is the kernel matrix.
    """

    def __init__(self, *, alpha: float = 0.3, gamma: float = 1.0, random_state: RandomState = 0) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.random_state = random_state

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        if weights is None:
            weights = np.ones(len(y))
        self._fit_kernel(x)
        self.support_ = x - self.centre_
        self._targets = 2 * np.eye(len(self.classes_), dtype=np.float32)[y] - 1
        self.intercept_ = np.average(self._targets, axis=0, weights=weights).astype(np.float32)

        norms = _squared_norms(self.support_)
        system = self._apply_kernel(self.support_ @ self.support_.T, norms, norms)
        system[np.diag_indices(len(y))] += self.alpha / weights
        # The transpose is the same matrix in Fortran's order, which LAPACK factors without a copy.
        self._factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        self.coefficients_ = linalg.cho_solve((self._factor, True), self._targets - self.intercept_, check_finite=False)

    def held_out(self, groups: np.ndarray) -> np.ndarray:
        """Leave out each group g in closed form: its residuals are ((A⁻¹)_gg)⁻¹ c_g.

        Call it once after a fit. It inverts the fit's factor in place, which saves a second kernel matrix.
        """
        invert_triangle = linalg.get_lapack_funcs("trtri", (self._factor,))
        inverse_factor, _ = invert_triangle(self._factor, lower=1, overwrite_c=1)
        root = inverse_factor.T  # A⁻¹ = root @ root.T
        residuals = self.coefficients_ / _squared_norms(root)[:, None]  # right for the groups of one row

        order = np.argsort(groups, kind="stable")
        group_starts = np.flatnonzero(np.diff(groups[order])) + 1
        for rows in np.split(order, group_starts):
            if len(rows) > 1:
                residuals[rows] = np.linalg.solve(root[rows] @ root[rows].T, self.coefficients_[rows])
        return self._targets - residuals

    def _scores_of_dots(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        return self._apply_kernel(dots, row_norms, support_norms) @ self.coefficients_ + self.intercept_


class Neighbours(DotProducts):
    """The nearest training rows vote with their weights. A class's share of the vote is mapped to -1 … 1."""

    def __init__(self, *, n_neighbors: int = 5, random_state: RandomState = 0) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        self._fit_kernel(x)
        self.support_ = x - self.centre_
        self.votes_ = np.eye(len(self.classes_))[y]
        if weights is not None:
            self.votes_ *= weights[:, None]

    def _scores_of_dots(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        count = min(self.n_neighbors, len(self.votes_))
        distances = support_norms - 2 * dots  # squared, less the row's own norm, which changes no order
        nearest = np.argpartition(distances, count - 1)[:, :count]
        votes = self.votes_[nearest].sum(axis=1)
        return 2 * votes / votes.sum(axis=1, keepdims=True) - 1

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """One feature seldom turns a vote, so measure how it moves the row towards each class's nearest images."""
        old = row - self.centre_
        new = neutral - self.centre_
        distances = _squared_norms(self.support_ - old)
        pulls = []
        for class_votes in self.votes_.T:
            members = np.flatnonzero(class_votes > 0)
            nearest = members[np.argsort(distances[members])[: self.n_neighbors]]
            target = self.support_[nearest].mean(axis=0)
            pulls.append(self.gamma_ * ((old - target) ** 2 - (new - target) ** 2))
        return self.class_scores(row[None]) + np.stack(pulls, axis=1)
