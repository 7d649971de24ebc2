import numpy as np
import pytest
import simulation
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from core.learning import calibration, importance, metrics, statistics
from core.learning.breakdown import Outcomes
from core.learning.splits import holdout, kfold


@given(st.integers(0, 1000), st.integers(2, 5))
def test_metrics_equal_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(k), rng.integers(0, k, 60)]
    scores, zeros, positive = (np.eye(k)[y] + rng.normal(size=(len(y), k))).round(1), np.zeros(len(y), int), seed % k
    ours = metrics.bootstrap(
        metrics.Predictions(np.arange(len(y)), zeros, zeros, scores), y, np.arange(len(y)) // 2, positive, 3
    )
    predicted, labels = scores.argmax(1), [positive] if k == 2 else list(range(k))
    precision, recall, f1, _ = sk.precision_recall_fscore_support(
        y, predicted, labels=labels, average="macro", zero_division=0
    )
    assert dict(zip(metrics.METRICS, ours[:, 0])) == pytest.approx(
        {
            "balanced_accuracy": sk.balanced_accuracy_score(y, predicted),
            "accuracy": sk.accuracy_score(y, predicted),
            "precision": precision,
            "recall": recall,
            "specificity": np.mean([sk.recall_score(y != c, predicted != c) for c in labels]),
            "f1": f1,
            "auc": np.mean([sk.roc_auc_score(y == c, scores[:, c]) for c in labels]),
        }
    )


@given(st.integers(0, 1000), st.integers(2, 5))
def test_scores_of_a_part_equal_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    y, predicted = rng.integers(0, k, (2, 200))
    outcomes, at, label = Outcomes(y, predicted, np.arange(200) // 3, k), rng.random(200) < 0.5, seed % k
    found = outcomes.overall(at) | outcomes.of_class(label, at)
    y, predicted = y[at], predicted[at]
    assert {name: estimate.value for name, estimate in found.items()} == pytest.approx(
        {
            "balanced_accuracy": sk.balanced_accuracy_score(y, predicted),
            "accuracy": sk.accuracy_score(y, predicted),
            "precision": sk.precision_score(y == label, predicted == label),
            "recall": sk.recall_score(y == label, predicted == label),
            "specificity": sk.recall_score(y != label, predicted != label),
            "f1": sk.f1_score(y == label, predicted == label),
        }
    )
    assert all(low <= value <= high for value, low, high in found.values())


def test_more_images_of_the_same_lesions_do_not_narrow_an_interval():
    y, predicted = np.random.default_rng(0).integers(0, 2, (2, 100))
    once, five_times = (Outcomes(*(np.repeat(v, n) for v in (y, predicted, np.arange(100))), 2) for n in (1, 5))
    assert once.of_class(1) == five_times.of_class(1) and once.of_class(1)["recall"].low < 0.45
    assert np.isnan(once.of_class(1, y == 0)["recall"].value)


def test_scores_are_averaged_over_repeats():
    scores = np.eye(2)[[0, 1, 0, 0, 0, 0]]
    predictions = metrics.Predictions(np.array([0, 1, 0, 1, 2, 3]), *[np.array([0, 0, 1, 1, 1, 1])] * 2, scores)
    assert metrics.bootstrap(predictions, np.array([0, 1, 0, 1]), np.arange(4), 1, 0)[1, 0] == 0.75


@given(st.integers(0, 1000), st.integers(2, 6))
def test_splits_keep_groups_whole_and_classes_on_both_sides(seed, folds):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(60), rng.integers(1, 6, 60))
    y = np.r_[np.zeros(40, int), np.ones(14, int), np.full(6, 2)][groups]
    partition = kfold(y, groups, folds, seed)
    assert sorted(np.concatenate([test for _, test in partition])) == list(range(len(y)))
    for train, test in [*partition, holdout(y, groups, 0.2, seed)]:
        assert not set(groups[train]) & set(groups[test]) and len(train) + len(test) == len(y)
        assert set(y[train]) == set(y[test]) == {0, 1, 2}


@pytest.mark.parametrize("protocol", ["one hold-out", "5-fold"])
def test_intervals_cover_and_equal_recipes_are_seldom_called_different(protocol):
    coverage, false_alarms = simulation.rates(protocol, 200)
    assert 0.92 <= coverage <= 0.98 and false_alarms <= 0.07


def test_a_real_difference_is_found():
    x, y, groups = simulation.sample(np.random.default_rng(0), 300)
    partitions = [kfold(y, groups, 5, 0)]
    a, b = (
        simulation.evaluate(values, y, groups, partitions, values, y)
        for values in (x[0], x[1] - y[:, None] * simulation.SHIFT)
    )
    [test] = statistics.paired((a[0] - b[0])[None], (a[1] - b[1])[None], 0.25)
    assert test.p < 0.001 and test.low > 0.1


def test_holm():
    assert statistics.holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_only_a_close_field_flatters_its_winner():
    noise = np.c_[np.zeros(10), np.random.default_rng(0).normal(0, 0.02, (10, 1000))]
    assert statistics.flattery(0.7 + noise) == pytest.approx(1.54 * 0.02, rel=0.1)
    assert statistics.flattery(np.arange(10)[:, None] + noise) < 1e-9


def test_calibration_error_and_thresholds_of_literal_scores():
    p, y = np.array([0.15, 0.15, 0.85, 0.85]), np.array([0, 0, 1, 0])
    assert calibration.calibration_error(np.c_[1 - p, p], y, 1) == pytest.approx(0.25)
    assert calibration.threshold_for(np.arange(10.0), np.arange(10) >= 5, 0.8) == 6


def test_twins_and_stability():
    a, b = np.random.default_rng(0).random((2, 50)) + 0.1
    assert importance.twins(np.c_[a, b, 1 / a, a**2]) == [[0, 2, 3], [1]]
    ranks = np.array([[1, 2, 3, 4], [2, 1, 3, 4]])
    assert importance.overlap(ranks)["Observed"].tolist() == [0, 1, 1, 1] and importance.agreement(
        ranks
    ) == pytest.approx(0.8)
