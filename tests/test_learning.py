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

from lesionlab.core.learning import classifiers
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
SHALLOW = [name for name, kind in classifiers.CLASSIFIERS.items() if not kind.network]


def blobs(seed, rows=200, width=12, k=2):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % k
    x = rng.normal(size=(rows, width))
    x[:, :4] += 1.5 * np.eye(4)[y]
    return x.astype(np.float32), y


def built(name, **params):
    return CLASSIFIERS[name].build(CLASSIFIERS[name].resolve(params), 0)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("name", PEERS)
def test_classifiers_predict_as_the_libraries_do(name, k):
    (x, y), (unseen, _) = blobs(0, k=k), blobs(1, k=k)
    ours = built(name).fit(x, y).class_scores(unseen)
    np.testing.assert_array_equal(ours.argmax(1), PEERS[name].fit(x, y).predict(unseen))


@pytest.mark.parametrize("k", [2, 4])
def test_the_sigmoid_svm_predicts_as_the_library_does(k):
    """This kernel is not positive definite. At gamma 1 these rows have two optima, and rounding picks one."""
    (x, y), (unseen, _) = blobs(0, k=k), blobs(1, k=k)
    peer = SVC(kernel="sigmoid", gamma=0.25 / (x.shape[1] * x.var()), break_ties=True).fit(x, y)
    ours = built("svm-sigmoid", gamma=0.25).fit(x, y)
    np.testing.assert_array_equal(ours.class_scores(unseen).argmax(1), peer.predict(unseen))


@pytest.mark.parametrize("name", [name for name in SHALLOW if name != "knn"])
def test_quick_ablation_equals_the_plain_one(name):
    x, y = blobs(0, k=3)
    model = built(name).fit(x, y, class_weights(y))
    np.testing.assert_allclose(model.ablated(x[0], x[1]), Classifier.ablated(model, x[0], x[1]), atol=2e-3)


def test_kernel_ridge_knows_its_held_out_scores():
    (x, y), groups = blobs(0, 60), np.arange(60) // 4
    x = scale(x.astype(float)).astype(np.float32)
    held_out, model = built("kernel-ridge").fit(x, y).held_out(groups), built("kernel-ridge").fit(x[4:], y[4:])
    np.testing.assert_allclose(held_out[:4], model.class_scores(x[:4]), atol=0.02)


@given(st.integers(0, 1000), st.sampled_from([2, 3]), st.integers(2, 25))
def test_rfe_ranks_as_scikit_learn_does(seed, k, width):
    x, y = blobs(seed, 90, 25, k)
    x = scale(x[:, :width].astype(float))
    peer = RFE(LinearSVC(tol=1e-10, dual=False, max_iter=10**5), n_features_to_select=1).fit(x, y)
    assert rank_features(x, y).tolist() == peer.ranking_.tolist()


def test_rfe_finds_the_signal_among_thousands():
    x, y = blobs(0, 400, 3000)
    x[:, 5] = 1
    ranks = rank_features(x, y)
    assert sorted(ranks) == list(range(1, 3001)) and ranks[:2].max() <= 5 and ranks[5] > 2000


def test_histograms_become_shares_and_kernel_fusion_evens_out_descriptors():
    layout = [Span("a", 2, True), Span("b", 1, False)]
    assert normalise([np.array([[1, 3], [0, 0]]), np.array([[7], [8]])], layout, "standard").tolist() == [
        [0.25, 0.75, 7],
        [0, 0, 8],
    ]
    x = blobs(0)[0]
    variances = (
        Scaler(Learning(fusion="kernel"), [Span("a", 10, False), Span("b", 2, False)]).fit(x).transform(x).var(0)
    )
    assert variances[:10].sum() == pytest.approx(variances[10:].sum(), rel=1e-4)


def test_smote_adapts_to_small_classes():
    y = np.array([0] * 10 + [1] * 2 + [2])
    assert np.bincount(smote(blobs(0, 13)[0], y, 0)[1]).tolist() == [10, 10, 1]


@given(st.integers(0, 1000), st.lists(st.integers(6, 30), min_size=2, max_size=4))
def test_smote_gives_imbalanced_learns_rows(seed, counts):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    x = rng.poisson(3, (len(y), 100)).astype(np.float32)
    for ours, theirs in zip(smote(x, y, seed), SMOTE(random_state=seed).fit_resample(x, y)):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_an_oversampled_svm_scores_as_the_libraries_do(kernel):
    (x, y), (unseen, _) = blobs(0, 1800, k=3), blobs(1, k=3)
    rows = (y == 1) | (np.arange(1800) < 150)
    x, y, unseen = x[rows] + 1, y[rows], unseen + 1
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
    rows = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            rows.append(smote(x, y, 0)[0])
    np.testing.assert_array_equal(*rows)


def test_a_nested_search_leaves_bad_parameters():
    (x, y), (unseen, truth) = blobs(0), blobs(1)
    pipeline = Pipeline(
        Learning(trials=6), [Span("a", 12, False)], CLASSIFIERS["svm-rbf"], {"C": 1.0, "gamma": 500.0}, 2
    ).fit(x, y, np.arange(200))
    assert pipeline.params["gamma"] < 3 and np.mean(pipeline.class_scores(unseen).argmax(1) == truth) > 0.75


@pytest.mark.parametrize("name", ["svm-rbf", "kernel-ridge"])
def test_fitted_thresholds_find_the_rare_class(name):
    (x, y), (unseen, truth) = blobs(0, 600), blobs(1, 400)
    rows, recalls = np.flatnonzero((y == 0) | (np.arange(600) < 50)), []
    for threshold in ("default", "balanced"):
        pipeline = Pipeline(
            Learning(balance="none", threshold=threshold),
            [Span("a", 12, False)],
            CLASSIFIERS[name],
            CLASSIFIERS[name].resolve({}),
            2,
        )
        recalls.append(pipeline.fit(x[rows], y[rows], rows).class_scores(unseen).argmax(1)[truth == 1].mean())
    assert recalls[1] > recalls[0] + 0.3


def test_a_class_that_training_lacks_is_never_predicted():
    (x, y), settings = blobs(0, 40), Learning(trials=2)
    pipeline = Pipeline(
        settings,
        [Span("a", 12, False)],
        CLASSIFIERS["xgboost"],
        CLASSIFIERS["xgboost"].resolve({"n_estimators": 5}),
        3,
        selects=True,
    )
    pipeline.fit(x, 2 * y, np.arange(40))
    assert set(pipeline.class_scores(x).argmax(1)) == {0, 2}
