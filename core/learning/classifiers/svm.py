"""scikit-learn's SVC, one pair of classes at a time, so that no kernel matrix spans more than two."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from lesionlab.core.learning.classifiers.base import two_sided
from lesionlab.core.learning.classifiers.kernels import DotProducts
from lesionlab.core.learning.oversampling import smote_shares

_STRIP = 2**18  # kernel values made at once: few enough to stay in the processor's cache


class _Class(NamedTuple):
    """The training rows of one class. With `shares`, they are blends of the real `points`."""

    rows: np.ndarray
    points: np.ndarray
    dots: np.ndarray  # of the points with each other
    norms: np.ndarray  # of the rows
    shares: sparse.csr_array | None


@dataclass(kw_only=True)
class Svm(DotProducts):
    C: float = 1.0

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        return self._fit(x, None, y, sample_weight)

    def fit_oversampled(self, x: np.ndarray, y: np.ndarray) -> Self:
        """A blend's dot products are blends of the real rows', so only those are computed from the features."""
        shares, labels = smote_shares(x, y, self.seed)
        return self._fit(x, shares.astype(x.dtype), labels, None)

    def _class(self, x: np.ndarray, shares: sparse.csr_array | None, rows: np.ndarray) -> _Class:
        real = rows[rows < len(x)]  # the real rows come first
        points = x[real]
        points -= self.centre_
        dots = points @ points.T
        if shares is None or len(real) == len(rows):
            return _Class(rows, points, dots, dots.diagonal().copy(), None)
        own = shares[rows][:, real]
        return _Class(rows, points, dots, own.multiply(own @ dots).sum(1), own)

    def _fill(self, block: np.ndarray, dots: np.ndarray, left: _Class, top: _Class) -> None:
        """Write the kernel between two classes' rows, given the dot products of their points."""
        if top.shares is not None:
            dots = cv2.transpose(top.shares @ dots.T)
        step = max(16, _STRIP // block.shape[1])
        for at in range(0, len(block), step):
            strip = slice(at, at + step)
            values = dots[strip].copy() if left.shares is None else left.shares[strip] @ dots
            block[strip] = self._kernel(values, left.norms[strip], top.norms)

    def _fit(self, x: np.ndarray, shares: sparse.csr_array | None, y: np.ndarray, weight: np.ndarray | None) -> Self:
        self._prepare(x, shares)
        classes = [self._class(x, shares, np.flatnonzero(y == label)) for label in range(y.max() + 1)]
        self.pairs_ = np.array(list(combinations(range(len(classes)), 2)))
        coefficients, self.intercept_ = np.zeros((len(y), len(self.pairs_))), np.zeros(len(self.pairs_))
        memory = np.empty(np.sort(np.bincount(y))[-2:].sum() ** 2)  # fresh memory would cost more than filling it
        for i, (a, b) in enumerate(combinations(classes, 2)):
            rows, cut, across = np.r_[a.rows, b.rows], len(a.rows), a.points @ b.points.T
            gram = memory[: len(rows) ** 2].reshape(len(rows), -1)
            self._fill(gram[:cut, :cut], a.dots, a, a)
            self._fill(gram[:cut, cut:], across, a, b)
            self._fill(gram[cut:, :cut], across.T, b, a)
            self._fill(gram[cut:, cut:], b.dots, b, b)
            svc = SVC(C=self.C, kernel="precomputed", max_iter=2_000_000)
            svc.fit(gram, y[rows], None if weight is None else weight[rows])
            coefficients[rows[svc.support_], i], self.intercept_[i] = svc.dual_coef_[0], svc.intercept_[0]
        del classes, memory, gram
        used = np.flatnonzero(coefficients.any(1))
        self.support_, self.coefficients_ = x[used] if shares is None else shares[used] @ x, coefficients[used]
        self.support_ -= self.centre_
        return self

    def _scores(self, dots: np.ndarray, row_norms: np.ndarray, support_norms: np.ndarray) -> np.ndarray:
        margins = self._kernel(dots, row_norms, support_norms) @ self.coefficients_ + self.intercept_
        if len(self.pairs_) == 1:
            return two_sided(margins[:, 0])
        first, second = np.eye(self.pairs_.max() + 1)[self.pairs_.T]
        confidence = margins @ (second - first)  # it breaks ties between votes, and never outweighs one
        return (margins > 0) @ second + (margins <= 0) @ first + confidence / (3 * (abs(confidence) + 1))
