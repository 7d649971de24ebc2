"""Where there is nothing to learn, nothing is learned: no fitted step sees the rows or the lesions that score it."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import import_folder, picture, run, study

from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.pipeline import Pipeline
from lesionlab.core.learning.scaling import Span
from lesionlab.core.learning.settings import Learning
from lesionlab.core.learning.splits import kfold
from lesionlab.core.models import validation
from lesionlab.core.models.validation import Candidate
from lesionlab.core.study.plan import make_plan
from lesionlab.core.study.spec import Splitting


@pytest.fixture(scope="module")
def twins(lab, tmp_path_factory):
    """100 random pictures with random labels, each twice, with noise and one lesion id. Two in five are for testing."""
    folder = tmp_path_factory.mktemp("twins")
    rng = np.random.default_rng(0)
    rows = []
    for lesion in range(100):
        label = "y" if lesion % 2 else "x"
        side = "train" if lesion < 60 else "test"
        for photo in "ab":
            noisy = picture(9000 + lesion) + rng.normal(0, 0.5, (48, 64, 3))
            Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(folder / f"p{lesion}{photo}.png")
            rows.append((f"p{lesion}{photo}", label, lesion, side))
    pd.DataFrame(rows, columns=["image", "label", "lesion_id", "split"]).to_csv(folder / "labels.csv", index=False)
    return import_folder(lab, folder)


@pytest.mark.parametrize("split", ["given", "kfold", "holdout"])
def test_a_classifier_that_remembers_every_row_scores_chance(lab, twins, split):
    chosen = study("rgb", "ldn", "knn", split=split, test_fraction=0.4, params={"knn": {"n_neighbors": 1}})
    assert run(lab, twins, chosen)["balanced_accuracy"][0] < 0.75


def test_the_inner_folds_of_a_study_keep_lesions_whole(lab, twins):
    chosen = study("rgb", "ldn", "knn", selections="rfe", params={"knn": {"n_neighbors": 1}})
    [key] = run(lab, twins, chosen)["key"]
    inner_scores = lab.cells.selection(key)["curve"].mean(axis=0)
    assert inner_scores.max() < 0.65


@pytest.mark.parametrize("classifier", ["kernel-ridge", "svm-rbf"])
def test_thresholds_are_fitted_on_scores_from_other_lesions(classifier):
    groups = np.arange(200) // 2
    x = np.random.default_rng(0).normal(size=(100, 200)).astype(np.float32)[groups]
    kind = CLASSIFIERS[classifier]
    layout = [Span("a", 200, histogram=False)]
    pipeline = Pipeline(Learning(threshold="balanced"), layout, kind, kind.resolve({}), classes=2)
    pipeline.fit(x, groups % 2, groups)
    slope = np.diff(pipeline.thresholds.coefficients_[1]).item()
    assert slope < 3  # scores from a lesion's twin would part the classes, and make this steep


@pytest.mark.parametrize("as_predicted", [False, True])
def test_the_pairs_of_folds_train_on_neither_fold(twins, as_predicted):
    plan = make_plan(twins, Splitting(split="kfold"), 0)
    if as_predicted:
        plan = validation.as_predicted(plan)
    pairs = validation.in_pairs(plan)
    assert len(pairs.splits) == 10
    for split in pairs.splits:
        assert not set(pairs.groups[split.train]) & set(pairs.groups[split.tested])
        assert len(split.train) + len(split.tested) == 200


def test_choosing_and_calibrating_among_guesses_scores_chance():
    """Each candidate guesses. The best of twenty looks better than it is, and a calibrator would fit its luck."""
    y = np.arange(50) % 10
    fold_of = np.empty(50, int)
    for fold, (_, test) in enumerate(kfold(y, np.arange(50), 5, 0)):
        fold_of[test] = fold
    accuracy_of_labels = []
    accuracy_of_likeliest = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        guesses = [Candidate(rng.normal(size=(50, 10)), rng.normal(size=(5, 50, 10))) for _ in range(20)]
        found = validation.nested(guesses, y, fold_of, 0)
        accuracy_of_labels.append(np.mean(found["cv.predicted"] == y))
        accuracy_of_likeliest.append(np.mean(found["cv.probabilities"].argmax(axis=1) == y))
    assert np.mean(accuracy_of_labels) == pytest.approx(0.1, abs=0.025)  # three standard errors
    assert np.mean(accuracy_of_likeliest) == pytest.approx(0.1, abs=0.025)
