"""Tree ensembles. The libraries fit them; one bounds-checked walk over plain arrays scores both."""

import json
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from lesionlab.core.jit import kernel
from lesionlab.core.learning.classifiers.base import Classifier, RandomState, margins, two_sided
from lesionlab.core.learning.oversampling import smote

if TYPE_CHECKING:
    from xgboost import QuantileDMatrix

_FEATURE, _LEFT, _RIGHT = range(3)  # the columns of `links_`
_VALUES_PER_BIN = 8  # of each column, from which XGBoost chooses its bins
_COLUMNS_AT_ONCE = 256


class _Tree(NamedTuple):
    """One tree, with an entry for each node. A row goes left if its `feature` is at most the `limit`."""

    feature: np.ndarray
    left: np.ndarray  # negative at a leaf
    right: np.ndarray
    limit: np.ndarray
    values: np.ndarray  # (nodes, outputs); only those of the leaves count


@kernel
def _walk(x: np.ndarray, roots: np.ndarray, links: np.ndarray, limits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum the values of the leaves that each row reaches. A node whose left child is not a later node is a leaf."""
    totals = np.zeros((len(x), values.shape[1]))
    for row in range(len(x)):
        for node in roots:
            while links[node, _LEFT] > node:
                goes_left = x[row, links[node, _FEATURE]] <= limits[node]
                node = links[node, _LEFT] if goes_left else links[node, _RIGHT]
            for output in range(values.shape[1]):
                totals[row, output] += values[node, output]
    return totals


class _Trees(Classifier):
    """Keeps the nodes of all its trees in one set of arrays."""

    def _keep(self, trees: list[_Tree]) -> None:
        sizes = [len(tree.feature) for tree in trees]
        self.roots_ = np.cumsum([0, *sizes[:-1]])
        links = []
        for root, tree in zip(self.roots_, trees):
            tree_links = np.array([tree.feature, tree.left + root, tree.right + root]).T
            tree_links[tree.left < 0] = 0
            links.append(tree_links)
        self.links_ = np.vstack(links).astype(np.int32)
        self.limits_ = np.concatenate([tree.limit for tree in trees], dtype=np.float64)
        self.values_ = np.vstack([tree.values for tree in trees], dtype=np.float32)

    def _totals(self, x: np.ndarray) -> np.ndarray:
        """Return (rows, outputs): the sum of each row's leaves over all trees."""
        if not self._can_be_walked(features=x.shape[1]):
            raise ValueError("the trees are damaged")
        rows = np.ascontiguousarray(x, dtype=np.float32)  # as both libraries compare them
        return _walk(rows, self.roots_, self.links_, self.limits_, self.values_)

    def _can_be_walked(self, features: int) -> bool:
        """Tell whether every walk ends, and stays inside the arrays. A model file may come from anywhere."""
        nodes = len(self.links_)
        feature, left, right = self.links_.T
        if len(self.limits_) != nodes or len(self.values_) != nodes:
            return False
        if min(self.links_.min(), self.roots_.min()) < 0:
            return False
        if max(left.max(), right.max(), self.roots_.max()) >= nodes or feature.max() >= features:
            return False
        is_leaf = left == 0
        leads_onwards = right > np.arange(nodes)
        return bool((is_leaf | leads_onwards).all())


def _order_statistics(x: np.ndarray, count: int) -> np.ndarray:
    """Return evenly spaced sorted values of each column. XGBoost finds its bins far sooner in these than in `x`."""
    places = np.linspace(0, len(x) - 1, min(count, len(x))).round().astype(int)
    chosen = []
    for start in range(0, x.shape[1], _COLUMNS_AT_ONCE):
        columns = np.ascontiguousarray(x[:, start : start + _COLUMNS_AT_ONCE].T)
        chosen.append(np.sort(columns)[:, places])
    return np.vstack(chosen).T.copy()


def _boosted_tree(dump: dict, adds_to: np.ndarray) -> _Tree:
    """Read a tree from XGBoost's JSON. `adds_to` is 1 at the one output that it serves, and 0 at the others."""
    numbers = np.array(dump["split_conditions"], np.float32)  # a branch's bound, or a leaf's value
    return _Tree(
        feature=np.array(dump["split_indices"]),
        left=np.array(dump["left_children"]),
        right=np.array(dump["right_children"]),
        limit=np.nextafter(numbers, np.float32(-np.inf)),  # XGBoost goes left strictly below its bound
        values=np.outer(numbers, adds_to),
    )


class Boosted(_Trees):
    """XGBoost's gradient-boosted trees. A logit is the sum of the leaves that a row reaches, plus an intercept."""

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.3,
        max_bin: int = 256,
        random_state: RandomState = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.max_bin = max_bin
        self.random_state = random_state

    def fit_oversampled(self, x: np.ndarray, y: np.ndarray) -> Self:
        """SMOTE's rows are freed once they are binned, before the long part begins."""
        x, y = self._checked_examples(x, y)
        rows, labels = smote(x, self._number_classes(y), self._draw_seed())
        binned = self._binned(rows, labels, weights=None)
        del rows
        self._boost(binned, any_row=x[:1])
        return self

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        self._boost(self._binned(x, y, weights), any_row=x[:1])

    def _binned(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> "QuantileDMatrix":
        from xgboost import QuantileDMatrix

        bins = QuantileDMatrix(_order_statistics(x, _VALUES_PER_BIN * self.max_bin), max_bin=self.max_bin)
        return QuantileDMatrix(x, y, weight=weights, max_bin=self.max_bin, ref=bins)

    def _boost(self, binned: "QuantileDMatrix", any_row: np.ndarray) -> None:
        import xgboost

        settings: dict[str, float | str] = {
            "max_depth": self.max_depth,
            "eta": self.learning_rate,
            "max_bin": self.max_bin,
            "seed": self._draw_seed(),
        }
        if len(self.classes_) == 2:
            outputs = 1
            settings["objective"] = "binary:logistic"
        else:
            outputs = len(self.classes_)
            settings["objective"] = "multi:softprob"
            settings["num_class"] = outputs
        booster = xgboost.train(settings, binned, self.n_estimators)

        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        one_hot = np.eye(outputs)
        self._keep([_boosted_tree(dump, one_hot[output]) for dump, output in zip(model["trees"], model["tree_info"])])
        logits = booster.inplace_predict(any_row, predict_type="margin").ravel()
        self.intercept_ = logits - self._totals(any_row)[0]

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return each class's log-odds against the rest."""
        logits = self._totals(x) + self.intercept_
        if logits.shape[1] == 1:
            return two_sided(logits[:, 0])
        return margins(logits)


class Forest(_Trees):
    """scikit-learn's random forest."""

    def __init__(self, *, n_estimators: int = 100, min_samples_leaf: int = 1, random_state: RandomState = 0) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.n_estimators, min_samples_leaf=self.min_samples_leaf, random_state=self.random_state
        )
        trees = []
        for estimator in forest.fit(x, y, weights).estimators_:
            tree = estimator.tree_
            class_shares = tree.value[:, 0]
            trees.append(_Tree(tree.feature, tree.children_left, tree.children_right, tree.threshold, class_shares))
        self._keep(trees)

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return each class's mean share of the leaves that a row reaches, mapped to -1 … 1."""
        return 2 * self._totals(x) / len(self.roots_) - 1
