"""scikit-learn's SVC, one pair of classes at a time, so that no kernel matrix spans more than two."""

from itertools import combinations
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from lesionlab.core.learning.classifiers.base import RandomState, two_sided
from lesionlab.core.learning.classifiers.kernels import DotProducts
from lesionlab.core.learning.oversampling import smote_shares

_STRIP_VALUES = 2**18  # kernel values made at once: few enough to stay in the processor's cache
_FEWEST_STRIP_ROWS = 16
_MOST_ITERATIONS = 2_000_000


class _ClassRows(NamedTuple):
    """The training rows of one class. With `shares`, they are blends of the real `points`."""

    rows: np.ndarray  # their places among all training rows
    points: np.ndarray  # centred
    dots: np.ndarray  # of the points with each other
    norms: np.ndarray  # of the rows, squared
    shares: sparse.csr_array | None  # (rows, points)


class Svm(DotProducts):
    """A support vector machine for each pair of classes, with the margin Σ coefficient_i k(x, support_i) + intercept.

    With more than two classes the pairs vote, as in `SVC(break_ties=True)`.
    """

    def __init__(
        self, *, C: float = 1.0, kernel: str = "rbf", gamma: float = 1.0, degree: int = 3, random_state: RandomState = 0
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.random_state = random_state

    def fit_oversampled(self, x: np.ndarray, y: np.ndarray) -> Self:
        """A blend's dot products are blends of the real rows', so only those are computed from the features."""
        x, y = self._checked_examples(x, y)
        shares, labels = smote_shares(x, self._number_classes(y), self._draw_seed())
        self._learn(x, labels, weights=None, shares=shares.astype(x.dtype))
        return self

    def _learn(
        self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, shares: sparse.csr_array | None = None
    ) -> None:
        """With `shares`, the training rows are those of `shares @ x`, and `y` labels these."""
        self._fit_kernel(x, shares)
        self.pairs_ = np.array(list(combinations(range(len(self.classes_)), 2)))
        coefficients, self.intercept_ = self._solve_pairs(x, y, weights, shares)
        used = np.flatnonzero(coefficients.any(axis=1))
        self.support_ = x[used] if shares is None else shares[used] @ x
        self.support_ -= self.centre_
        self.coefficients_ = coefficients[used]

    def _solve_pairs(
        self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, shares: sparse.csr_array | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (training rows, pairs) coefficients, and each pair's intercept."""
        classes = [self._class_rows(x, shares, np.flatnonzero(y == label)) for label in range(len(self.classes_))]
        coefficients = np.zeros((len(y), len(self.pairs_)))
        intercepts = np.zeros(len(self.pairs_))
        largest_pair = np.sort(np.bincount(y))[-2:].sum()
        memory = np.empty(largest_pair**2)  # all pairs share it, since fresh memory would cost more than filling it
        for pair, (first, second) in enumerate(combinations(classes, 2)):
            rows = np.concatenate([first.rows, second.rows])
            matrix = memory[: len(rows) ** 2].reshape(len(rows), len(rows))
            self._fill_matrix(matrix, first, second)
            svc = SVC(C=self.C, kernel="precomputed", max_iter=_MOST_ITERATIONS)
            svc.fit(matrix, y[rows], None if weights is None else weights[rows])
            coefficients[rows[svc.support_], pair] = svc.dual_coef_[0]
            intercepts[pair] = svc.intercept_[0]
        return coefficients, intercepts

    def _class_rows(self, x: np.ndarray, shares: sparse.csr_array | None, rows: np.ndarray) -> _ClassRows:
        real = rows[rows < len(x)]  # SMOTE's rows come after the real ones
        points = x[real]
        points -= self.centre_
        dots = points @ points.T
        if shares is None or len(real) == len(rows):
            return _ClassRows(rows, points, dots, norms=dots.diagonal().copy(), shares=None)
        own_shares = shares[rows][:, real]
        norms = own_shares.multiply(own_shares @ dots).sum(axis=1)
        return _ClassRows(rows, points, dots, norms, own_shares)

    def _fill_matrix(self, matrix: np.ndarray, first: _ClassRows, second: _ClassRows) -> None:
        """Write the kernel matrix of two classes, a quarter at a time."""
        cut = len(first.rows)
        across = first.points @ second.points.T
        self._fill_quarter(matrix[:cut, :cut], first.dots, first, first)
        self._fill_quarter(matrix[:cut, cut:], across, first, second)
        self._fill_quarter(matrix[cut:, :cut], across.T, second, first)
        self._fill_quarter(matrix[cut:, cut:], second.dots, second, second)

    def _fill_quarter(self, quarter: np.ndarray, dots: np.ndarray, left: _ClassRows, top: _ClassRows) -> None:
        """Write the kernel between two classes' rows, given the dot products of their points."""
        if top.shares is not None:
            dots = cv2.transpose(top.shares @ dots.T)  # a copy in row order, which the strips read quickly
        strip_rows = max(_FEWEST_STRIP_ROWS, _STRIP_VALUES // quarter.shape[1])
        for start in range(0, len(quarter), strip_rows):
            strip = slice(start, start + strip_rows)
            strip_dots = dots[strip].copy() if left.shares is None else left.shares[strip] @ dots
            quarter[strip] = self._apply_kernel(strip_dots, left.norms[strip], top.norms)

    def _scores_of_dots(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        margins = self._apply_kernel(dots, row_norms, support_norms) @ self.coefficients_ + self.intercept_
        if len(self.pairs_) == 1:
            return two_sided(margins[:, 0])
        one_hot = np.eye(self.pairs_.max() + 1)
        first = one_hot[self.pairs_[:, 0]]  # (pairs, classes)
        second = one_hot[self.pairs_[:, 1]]
        votes = (margins > 0) @ second + (margins <= 0) @ first
        confidence = margins @ (second - first)
        tie_breaker = confidence / (3 * (abs(confidence) + 1))  # within ±1/3, so it never outweighs a vote
        return votes + tie_breaker
