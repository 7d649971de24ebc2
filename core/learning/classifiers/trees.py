"""Tree ensembles. The libraries fit them; one bounds-checked walk over plain arrays scores both."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from lesionlab.core.jit import kernel
from lesionlab.core.learning.classifiers.base import Classifier, margins, two_sided
from lesionlab.core.learning.oversampling import smote

if TYPE_CHECKING:
    from xgboost import QuantileDMatrix


@kernel
def _walk(x: np.ndarray, roots: np.ndarray, links: np.ndarray, limits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum the values of the leaves that each row reaches. `links` holds (feature, left, right) for each node."""
    totals = np.zeros((len(x), values.shape[1]))
    for i in range(len(x)):
        for node in roots:
            while links[node, 1] > node:
                node = links[node, 1] if x[i, links[node, 0]] <= limits[node] else links[node, 2]
            for k in range(values.shape[1]):
                totals[i, k] += values[node, k]
    return totals


@dataclass(kw_only=True)
class _Trees(Classifier):
    n_estimators: int = 100

    def _keep(self, trees: list[tuple]) -> None:
        """Join trees of (feature, left, right, limit, values). A leaf's children are negative."""
        self.roots_ = np.cumsum([0] + [len(tree[0]) for tree in trees[:-1]])
        links = []
        for root, (feature, left, right, _, _) in zip(self.roots_, trees):
            branches = np.array([feature, np.add(left, root), np.add(right, root)]).T
            links.append(np.where(np.array(left)[:, None] < 0, 0, branches))
        self.links_ = np.vstack(links).astype(np.int32)
        self.limits_ = np.concatenate([tree[3] for tree in trees], dtype=np.float64)
        self.values_ = np.vstack([tree[4] for tree in trees], dtype=np.float32)

    def _totals(self, x: np.ndarray) -> np.ndarray:
        nodes, (feature, left, right) = len(self.links_), self.links_.T
        inside = (
            min(self.links_.min(), self.roots_.min()) >= 0 and max(left.max(), right.max(), self.roots_.max()) < nodes
        )
        forward = ((right > np.arange(nodes)) | (left == 0)).all()
        if not (inside and forward and feature.max() < x.shape[1] and len(self.limits_) == len(self.values_) == nodes):
            raise ValueError("the trees are damaged")  # a model file may come from anywhere
        return _walk(np.ascontiguousarray(x), self.roots_, self.links_, self.limits_, self.values_)


def _order_statistics(x: np.ndarray, count: int) -> np.ndarray:
    """Return evenly spaced sorted values of each column. XGBoost finds its bins far sooner in these than in `x`."""
    places = np.linspace(0, len(x) - 1, min(count, len(x))).round().astype(int)
    parts = (np.ascontiguousarray(x[:, at : at + 256].T) for at in range(0, x.shape[1], 256))
    return np.vstack([np.sort(part)[:, places] for part in parts]).T.copy()


@dataclass(kw_only=True)
class Boosted(_Trees):
    max_depth: int = 6
    learning_rate: float = 0.3
    max_bin: int = 256

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        return self._boost(self._binned(x, y, sample_weight), x[:1])

    def fit_oversampled(self, x: np.ndarray, y: np.ndarray) -> Self:
        """SMOTE's rows are freed once they are binned, before the long part begins."""
        return self._boost(self._binned(*smote(x, y, self.seed), None), x[:1])

    def _binned(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None) -> "QuantileDMatrix":
        from xgboost import QuantileDMatrix

        cuts = QuantileDMatrix(_order_statistics(x, 8 * self.max_bin), max_bin=self.max_bin)
        return QuantileDMatrix(x, y, weight=sample_weight, max_bin=self.max_bin, ref=cuts)

    def _boost(self, data: "QuantileDMatrix", any_row: np.ndarray) -> Self:
        import xgboost

        classes = int(data.get_label().max()) + 1
        goal = (
            {"objective": "multi:softprob", "num_class": classes} if classes > 2 else {"objective": "binary:logistic"}
        )
        settings = {"max_depth": self.max_depth, "eta": self.learning_rate, "max_bin": self.max_bin, "seed": self.seed}
        booster = xgboost.train(goal | settings, data, self.n_estimators)
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        outputs, trees = np.eye(classes if classes > 2 else 1), []
        for tree, output in zip(model["trees"], model["tree_info"]):
            numbers = np.array(tree["split_conditions"], np.float32)  # a branch's strict bound, or a leaf's value
            limits = np.nextafter(numbers, np.float32(-np.inf))
            links = tree["split_indices"], tree["left_children"], tree["right_children"]
            trees.append((*links, limits, np.outer(numbers, outputs[output])))
        self._keep(trees)
        self.intercept_ = booster.inplace_predict(any_row, predict_type="margin").ravel() - self._totals(any_row)[0]
        return self

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        logits = self._totals(x) + self.intercept_
        return two_sided(logits[:, 0]) if logits.shape[1] == 1 else margins(logits)


@dataclass(kw_only=True)
class Forest(_Trees):
    min_samples_leaf: int = 1

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.n_estimators, min_samples_leaf=self.min_samples_leaf, random_state=self.seed
        )
        trees = [estimator.tree_ for estimator in forest.fit(x, y, sample_weight).estimators_]
        self._keep([(t.feature, t.children_left, t.children_right, t.threshold, t.value[:, 0]) for t in trees])
        return self

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        return 2 * self._totals(x) / len(self.roots_) - 1
