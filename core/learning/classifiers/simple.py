"""Logistic regression and Gaussian naive Bayes, fitted by scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from lesionlab.core.learning.classifiers.base import Classifier, margins


@dataclass(kw_only=True)
class Logistic(Classifier):
    C: float = 1.0

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        # On small problems a few Newton steps reach the optimum that L-BFGS needs a hundred steps for.
        small = x.shape[1] * y.max() <= 128
        model = LogisticRegression(C=self.C, solver="newton-cholesky" if small else "lbfgs", max_iter=300)
        model.fit(x.astype(np.float64) if small else x, y, sample_weight)
        first = (int(len(model.coef_) == 1), 0)  # with two classes, the first has no row of its own
        self.coefficients_, self.intercept_ = np.pad(model.coef_, (first, (0, 0))), np.pad(model.intercept_, first)
        return self

    def logits(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coefficients_.T + self.intercept_

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        return margins(self.logits(x))

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        return margins(self.logits(row) + (self.coefficients_ * (neutral - row)).T)


@dataclass(kw_only=True)
class NaiveBayes(Classifier):
    var_smoothing: float = 1e-9

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        model = GaussianNB(var_smoothing=self.var_smoothing).fit(x, y, sample_weight)
        self.means_, self.variances_ = model.theta_.astype(float), np.maximum(model.var_.astype(float), 1e-30)
        self.offsets_ = np.log(model.class_prior_) - np.log(self.variances_).sum(1) / 2
        return self

    def _logits(self, x: np.ndarray) -> np.ndarray:
        distances = [(x - mean) ** 2 @ (1 / variance) for mean, variance in zip(self.means_, self.variances_)]
        return self.offsets_ - np.stack(distances, 1) / 2

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        return margins(self._logits(x))

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        change = ((row - self.means_) ** 2 - (neutral - self.means_) ** 2) / self.variances_ / 2
        return margins(self._logits(row[None]) + change.T)
