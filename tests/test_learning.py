"""The quick classifiers, SMOTE and RFE give what the libraries give, and the pipeline's choices help."""

from copy import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.classifiers.base import Classifier
from lesionlab.core.learning.oversampling import smote
from lesionlab.core.learning.pipeline import Pipeline
from lesionlab.core.learning.scaling import Scaler, Span, normalise
from lesionlab.core.learning.selection import class_weights, rank_features
from lesionlab.core.learning.settings import Learning

PEERS = {
    **{f"svm-{kernel}": SVC(kernel=kernel, break_ties=True) for kernel in ("rbf", "linear", "poly")},
    "logistic": LogisticRegression(tol=1e-8, max_iter=1000),
    "gaussian-nb": GaussianNB(),
    "knn": KNeighborsClassifier(),
    "random-forest": RandomForestClassifier(random_state=0),
    "xgboost": XGBClassifier(max_bin=32),
}
SHALLOW = [name for name, kind in CLASSIFIERS.built_in.items() if not kind.network]
WIDTH = 12


def blobs(seed, rows=200, width=WIDTH, classes=2):
    """Noise, in which each class is raised in the column of its number."""
    y = np.arange(rows) % classes
    x = np.random.default_rng(seed).normal(size=(rows, width))
    x[np.arange(rows), y] += 1.5
    return x.astype(np.float32), y


def built(name, **params):
    kind = CLASSIFIERS[name]
    return kind.build(kind.resolve(params), 0)


def pipeline_of(name, settings, classes=2, selects=False, **params):
    kind = CLASSIFIERS[name]
    return Pipeline(settings, [Span("a", WIDTH, histogram=False)], kind, kind.resolve(params), classes, selects)


def predicted(fitted, x):
    return fitted.class_scores(x).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", PEERS)
def test_classifiers_predict_as_the_libraries_do(name, classes):
    x, y = blobs(0, classes=classes)
    unseen, _ = blobs(1, classes=classes)
    ours = built(name).fit(x, y)
    peer = PEERS[name].fit(x, y)
    np.testing.assert_array_equal(predicted(ours, unseen), peer.predict(unseen))


@pytest.mark.parametrize("classes", [2, 4])
def test_the_sigmoid_svm_predicts_as_the_library_does(classes):
    """This kernel is not positive definite. At gamma 1 these rows have two optima, and rounding picks one."""
    x, y = blobs(0, classes=classes)
    unseen, _ = blobs(1, classes=classes)
    ours = built("svm-sigmoid", gamma=0.25).fit(x, y)
    peer = SVC(kernel="sigmoid", gamma=0.25 / (x.shape[1] * x.var()), break_ties=True).fit(x, y)
    np.testing.assert_array_equal(predicted(ours, unseen), peer.predict(unseen))


@pytest.mark.parametrize("name", [name for name in SHALLOW if name != "knn"])
def test_quick_ablation_equals_the_plain_one(name):
    x, y = blobs(0, classes=3)
    model = built(name).fit(x, y, class_weights(y))
    np.testing.assert_allclose(model.ablated(x[0], x[1]), Classifier.ablated(model, x[0], x[1]), atol=2e-3)


def test_kernel_ridge_knows_its_held_out_scores():
    x, y = blobs(0, rows=60)
    x = scale(x.astype(float)).astype(np.float32)
    groups = np.arange(60) // 4
    held_out = built("kernel-ridge").fit(x, y).held_out(groups)
    without_first_group = built("kernel-ridge").fit(x[4:], y[4:])
    np.testing.assert_allclose(held_out[:4], without_first_group.class_scores(x[:4]), atol=0.02)


@given(st.integers(0, 1000), st.sampled_from([2, 3]), st.integers(2, 25))
def test_rfe_ranks_as_scikit_learn_does(seed, classes, width):
    x, y = blobs(seed, rows=90, width=25, classes=classes)
    x = scale(x[:, :width].astype(float))
    peer = RFE(LinearSVC(tol=1e-10, dual=False, max_iter=10**5), n_features_to_select=1).fit(x, y)
    assert rank_features(x, y).tolist() == peer.ranking_.tolist()


def test_rfe_finds_the_signal_among_thousands():
    x, y = blobs(0, rows=400, width=3000)
    constant = 5
    x[:, constant] = 1
    ranks = rank_features(x, y)
    assert sorted(ranks) == list(range(1, 3001))
    assert ranks[:2].max() <= 5
    assert ranks[constant] > 2000


def test_histograms_become_shares():
    layout = [Span("a", 2, histogram=True), Span("b", 1, histogram=False)]
    blocks = [np.array([[1, 3], [0, 0]]), np.array([[7], [8]])]
    assert normalise(blocks, layout, "standard").tolist() == [[0.25, 0.75, 7], [0, 0, 8]]


def test_kernel_fusion_evens_out_descriptors():
    x, _ = blobs(0)
    layout = [Span("a", 10, histogram=False), Span("b", 2, histogram=False)]
    variances = Scaler(Learning(fusion="kernel"), layout).fit(x).transform(x).var(axis=0)
    assert variances[:10].sum() == pytest.approx(variances[10:].sum(), rel=1e-4)


def test_smote_adapts_to_small_classes():
    x, _ = blobs(0, rows=13)
    y = np.repeat([0, 1, 2], [10, 2, 1])
    _, labels = smote(x, y, 0)
    assert np.bincount(labels).tolist() == [10, 10, 1]


@given(st.integers(0, 1000), st.lists(st.integers(6, 30), min_size=2, max_size=4))
def test_smote_gives_imbalanced_learns_rows(seed, counts):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    x = rng.poisson(3, (len(y), 100)).astype(np.float32)
    rows, labels = smote(x, y, seed)
    peers_rows, peers_labels = SMOTE(random_state=seed).fit_resample(x, y)
    np.testing.assert_array_equal(rows, peers_rows)
    np.testing.assert_array_equal(labels, peers_labels)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_an_oversampled_svm_scores_as_the_libraries_do(kernel):
    x, y = blobs(0, rows=1800, classes=3)
    uneven = (y == 1) | (np.arange(1800) < 150)
    x = x[uneven] + 1
    y = y[uneven]
    unseen = blobs(1, classes=3)[0] + 1
    peer = SVC(kernel=kernel).fit(*SMOTE(random_state=0).fit_resample(x, y))
    ours = built(f"svm-{kernel}").fit_oversampled(x, y)
    # The solver stops once its margins meet their conditions to within `tol`, so two runs of it can differ by twice
    # that. A pair of classes whose margin is smaller may cast its vote either way, and no other may.
    margins = copy(peer).set_params(decision_function_shape="ovo").decision_function(unseen)
    pairs = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1]])  # the classes of each
    open_votes = (abs(margins) < 2 * peer.tol) @ pairs
    differences = abs(ours.class_scores(unseen) - peer.decision_function(unseen))
    np.testing.assert_array_less(differences, open_votes + 2 * peer.tol)


def test_smote_breaks_ties_alike_on_any_number_of_threads():
    """A cell of a grid gets one thread and its model all, and raw counts are often equally far apart."""
    y = (np.arange(2500) < 900).astype(int)
    x = np.random.default_rng(0).poisson(1, (2500, 20)).astype(np.float32)
    with threadpool_limits(1):
        on_one_thread, _ = smote(x, y, 0)
    with threadpool_limits(2):
        on_two_threads, _ = smote(x, y, 0)
    np.testing.assert_array_equal(on_one_thread, on_two_threads)


def test_a_nested_search_leaves_bad_parameters():
    x, y = blobs(0)
    unseen, truth = blobs(1)
    pipeline = pipeline_of("svm-rbf", Learning(trials=6), gamma=500.0).fit(x, y, groups=np.arange(200))
    assert pipeline.params["gamma"] < 3
    assert np.mean(predicted(pipeline, unseen) == truth) > 0.75


@pytest.mark.parametrize("name", ["svm-rbf", "kernel-ridge"])
def test_fitted_thresholds_find_the_rare_class(name):
    x, y = blobs(0, rows=600)
    unseen, truth = blobs(1, rows=400)
    rows = np.flatnonzero((y == 0) | (np.arange(600) < 50))
    recall = {}
    for threshold in ("default", "balanced"):
        pipeline = pipeline_of(name, Learning(balance="none", threshold=threshold))
        pipeline.fit(x[rows], y[rows], groups=rows)
        recall[threshold] = predicted(pipeline, unseen)[truth == 1].mean()
    assert recall["balanced"] > recall["default"] + 0.3


def test_a_class_that_training_lacks_is_never_predicted():
    x, y = blobs(0, rows=40)
    pipeline = pipeline_of("xgboost", Learning(trials=2), classes=3, selects=True, n_estimators=5)
    pipeline.fit(x, 2 * y, groups=np.arange(40))
    assert set(predicted(pipeline, x)) == {0, 2}
