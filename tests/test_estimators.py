"""The built-in classifiers are scikit-learn estimators, and work wherever one is expected."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from lesionlab.core.descriptors.pixels import SIDE
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.classifiers.svm import Svm
from lesionlab.core.runtime import deep

FEW_STEPS = {
    "xgboost": {"n_estimators": 5},
    "random-forest": {"n_estimators": 5},
    "cnn": {"epochs": 1},
    "xception": {"epochs": 1, "weights": "random"},
}
SHALLOW = [name for name, kind in CLASSIFIERS.built_in.items() if not kind.network]
NETWORKS = [name for name, kind in CLASSIFIERS.built_in.items() if kind.network]

# One check wants a weight of 3 to give the scores that three copies of the row give, to seven digits.
WEIGHTS_AS_COPIES = "check_sample_weight_equivalence_on_dense_data"
WHY_WEIGHTS_ARE_NOT_COPIES = {
    "Svm": "scikit-learn's SVC, which solves it, fails this check too.",
    "Forest": "scikit-learn's RandomForestClassifier, which grows it, fails this check too.",
    "Boosted": "XGBoost adds in float32, so the scores differ in their seventh digit.",
    "NaiveBayes": "GaussianNB smooths by a variance that ignores the weights. Only its saturated probabilities agree.",
    "Ridge": 'The kernel\'s width counts each row once, as gamma="scale" does in SVC.',
    "Neighbours": "A heavy row is one neighbour with a large vote, and its copies would be several neighbours.",
}
# The other checks fit on a few columns, and a network reads whole images.
CHECKS_WITHOUT_A_FIT = [
    estimator_checks.check_estimator_cloneable,
    estimator_checks.check_estimator_tags_renamed,
    estimator_checks.check_valid_tag_types,
    estimator_checks.check_estimator_repr,
    estimator_checks.check_no_attributes_set_in_init,
    estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
    estimator_checks.check_mixin_order,
    estimator_checks.check_parameters_default_constructible,
    estimator_checks.check_get_params_invariance,
    estimator_checks.check_set_params,
    estimator_checks.check_estimators_unfitted,
    estimator_checks.check_estimators_empty_data_messages,
    estimator_checks.check_complex_data,
    estimator_checks.check_fit1d,
    estimator_checks.check_requires_y_none,
    estimator_checks.check_classifiers_regression_target,
]
needs_deep = pytest.mark.skipif(not deep.installed(), reason="the deep extra is not installed")


def built(name):
    kind = CLASSIFIERS[name]
    return kind.build(kind.resolve(FEW_STEPS.get(name, {})), 0)


def expected_failures(estimator):
    reason = WHY_WEIGHTS_ARE_NOT_COPIES.get(type(estimator).__name__)
    return {WEIGHTS_AS_COPIES: reason} if reason else {}


def examples(rows=60, width=4):
    """Two classes that the first column tells apart, labelled 3 and 7."""
    y = np.where(np.arange(rows) % 2, 7, 3)
    x = np.random.default_rng(0).normal(size=(rows, width))
    x[:, 0] += y - 5
    return x.astype(np.float32), y


@estimator_checks.parametrize_with_checks([built(name) for name in SHALLOW], expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@needs_deep
@pytest.mark.parametrize("check", CHECKS_WITHOUT_A_FIT)
@pytest.mark.parametrize("name", NETWORKS)
def test_scikit_learns_checks_of_the_networks(name, check):
    network = built(name)
    check(type(network).__name__, network)


@pytest.mark.parametrize("name", SHALLOW)
def test_a_row_of_weight_zero_counts_as_absent(name):
    x, y = examples()
    weights = np.arange(len(y)) % 3
    kept = weights > 0
    with_zeros = built(name).fit(x, y, weights)
    without = built(name).fit(x[kept], y[kept], weights[kept])
    np.testing.assert_array_equal(with_zeros.decision_function(x), without.decision_function(x))


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_weight_that_is_no_amount_is_refused(weight):
    x, y = examples()
    weights = np.ones(len(y))
    weights[0] = weight
    with pytest.raises(ValueError, match="finite and not negative"):
        built("knn").fit(x, y, weights)


@pytest.mark.parametrize("name", SHALLOW)
def test_skipping_the_checks_changes_no_answer(name):
    x, y = examples()
    with config_context(assume_finite=True):
        unchecked = built(name).fit(x, y)
    checked = built(name).fit(x, y)
    assert unchecked.n_features_in_ == checked.n_features_in_
    np.testing.assert_array_equal(unchecked.predict(x), checked.predict(x))
    np.testing.assert_array_equal(unchecked.decision_function(x), checked.decision_function(x))


@pytest.mark.parametrize("random_state", [None, np.random.RandomState(0)], ids=["None", "RandomState"])
@pytest.mark.parametrize("name", ["xgboost", "random-forest"])
def test_random_state_need_not_be_a_number(name, random_state):
    x, y = examples()
    assert built(name).set_params(random_state=random_state).fit(x, y).score(x, y) > 0.9


def test_a_grid_search_tunes_one_on_a_table_with_named_labels():
    x, y = examples()
    table = pd.DataFrame(x, columns=list("abcd"))
    labels = np.where(y == 7, "melanoma", "nevus")
    search = GridSearchCV(built("svm-rbf"), {"gamma": [1000, 1]}, scoring="roc_auc", cv=2).fit(table, labels)
    assert search.best_params_ == {"gamma": 1}
    assert np.mean(search.predict(table) == labels) > 0.9


def test_an_unknown_kernel_is_refused():
    with pytest.raises(ValueError, match="Unknown kernel 'cosine'"):
        Svm(kernel="cosine").fit(*examples())


def test_kernel_ridge_holds_out_rows_of_either_precision():
    x, y = examples()
    groups = np.arange(len(y)) // 2
    single = built("kernel-ridge").fit(x, y).held_out(groups)
    double = built("kernel-ridge").fit(x.astype(np.float64), y).held_out(groups)
    np.testing.assert_allclose(single, double, atol=1e-4)


@needs_deep
def test_a_network_takes_any_labels_and_forgets_an_earlier_fit():
    x = np.random.default_rng(0).integers(0, 256, (6, SIDE * SIDE * 3))
    network = built("cnn").fit(x, list("ababab"))
    assert network.decision_function(x).shape == (6,)
    network.fit(x, list("xyzxyz"))
    assert set(network.predict(x)) <= set("xyz")
    fresh = clone(network).fit(x, list("xyzxyz"))
    np.testing.assert_array_equal(network.decision_function(x), fresh.decision_function(x))


@needs_deep
def test_a_network_refuses_rows_that_are_no_images():
    with pytest.raises(ValueError, match="RGB pixels"):
        built("cnn").fit(*examples())


@needs_deep
def test_a_model_file_holds_a_networks_number_of_classes():
    x = np.random.default_rng(0).uniform(0, 255, (6, SIDE * SIDE * 3))
    network = built("cnn").fit(x, np.arange(6) % 3)
    arrays = network.to_arrays()
    assert list(arrays) == ["classes_", "weights_"]
    assert arrays["classes_"].tolist() == 3
    loaded = built("cnn")
    loaded.load_arrays(arrays)
    np.testing.assert_array_equal(loaded.decision_function(x), network.decision_function(x))
