"""Logistic regression and Gaussian naive Bayes. scikit-learn fits them, and a few arrays score them."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from lesionlab.core.learning.classifiers.base import Classifier, RandomState, margins

_MOST_FOR_NEWTON = 128  # coefficients; up to here a few Newton steps do what L-BFGS needs a hundred steps for
_MOST_ITERATIONS = 300
_LEAST_VARIANCE = 1e-30


class Logistic(Classifier):
    """Multinomial logistic regression with an L2 penalty of 1 / C."""

    def __init__(self, *, C: float = 1.0, random_state: RandomState = 0) -> None:
        self.C = C
        self.random_state = random_state

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        classes = len(self.classes_)
        solver = "lbfgs"
        if x.shape[1] * (classes - 1) <= _MOST_FOR_NEWTON:
            solver = "newton-cholesky"
            x = x.astype(np.float64)
        model = LogisticRegression(C=self.C, solver=solver, max_iter=_MOST_ITERATIONS).fit(x, y, weights)
        self.coefficients_ = model.coef_
        self.intercept_ = model.intercept_
        if classes == 2:  # scikit-learn gives the first class no row: its logit is 0
            self.coefficients_ = np.insert(self.coefficients_, 0, 0, axis=0)
            self.intercept_ = np.insert(self.intercept_, 0, 0)

    def logits(self, x: np.ndarray) -> np.ndarray:
        """Return z = W x + b for each row. Their softmax is the probabilities."""
        return x @ self.coefficients_.T + self.intercept_

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return each class's log-odds against the rest."""
        return margins(self.logits(x))

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """A feature moves each logit by its coefficient times its change."""
        changes = self.coefficients_ * (neutral - row)
        return margins(self.logits(row) + changes.T)


class NaiveBayes(Classifier):
    """Within a class, each feature is normal and independent of the others.

    logit = log prior - ½ Σ log variance - ½ Σ (x - mean)² / variance
    """

    def __init__(self, *, var_smoothing: float = 1e-9, random_state: RandomState = 0) -> None:
        self.var_smoothing = var_smoothing
        self.random_state = random_state

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        model = GaussianNB(var_smoothing=self.var_smoothing).fit(x, y, weights)
        self.means_ = model.theta_.astype(float)
        self.variances_ = np.maximum(model.var_.astype(float), _LEAST_VARIANCE)
        self.offsets_ = np.log(model.class_prior_) - np.log(self.variances_).sum(axis=1) / 2

    def _logits(self, x: np.ndarray) -> np.ndarray:
        distances = [(x - mean) ** 2 @ (1 / variance) for mean, variance in zip(self.means_, self.variances_)]
        return self.offsets_ - np.stack(distances, axis=1) / 2

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return each class's log-odds against the rest."""
        return margins(self._logits(x))

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """A feature is one term of each logit, so exchange that term."""
        changes = ((row - self.means_) ** 2 - (neutral - self.means_) ** 2) / self.variances_ / 2
        return margins(self._logits(row[None]) + changes.T)
