"""What the Results page asks of stored cells: orders, matched comparisons, published figures and the leakage audit."""

import numpy as np
import pandas as pd
import pytest
from support import import_folder, put, run, study

from core.datasets.derive import suggest_external
from core.study import costs
from core.study.jobs import Job
from core.study.leakage import leaky_scores
from service import comparisons, leakage, results


@pytest.fixture
def noise(lab, tmp_path):
    """Random pictures: 135 of one class and 15 of another."""
    return import_folder(lab, put(tmp_path, *(f"{'ab'[i < 15]}/{i}.png" for i in range(150))))


def test_numbers_are_sorted_by_value_and_ties_keep_their_order():
    cells = pd.DataFrame({"size": ["native", "128", "64", "128", "(28, 28)"]})
    assert results.ordered(cells, "size").index.tolist() == [2, 1, 3, 4, 0]


def test_the_frontier_holds_the_cells_that_beat_every_quicker_one():
    cells = pd.DataFrame({"seconds": [3, 1, 2, 4, 1, 5], "auc": [0.8, 0.6, 0.65, 0.8, 0.7, 0.9]})
    assert results.frontier(cells, "auc").index.tolist() == [4, 0, 5]
    assert results.spread(cells, 2).index.tolist() == [0, 5] and results.spread(cells, 9).equals(cells)


def test_a_verdict_names_what_differs():
    assert comparisons.distinctive(["HSV · LBP · SVM", "Lab · LBP · SVM"]) == ["HSV", "Lab"]
    assert comparisons.distinctive(["HSV · LBP", "HSV · LBP · hair"]) == ["HSV · LBP", "HSV · LBP · hair"]


def test_two_settings_are_compared_over_the_cells_that_differ_in_them_alone(lab, dataset):
    grid = study(["gray", "hsv"], ["ldn", "lbp"], ["svm-rbf", "logistic"], also=[["hsv", "ldp"]], size=64)
    cells = pd.concat([run(lab, dataset, grid), run(lab, dataset, study("gray", "ldp", size=48))]).set_index(
        "key", drop=False
    )
    pairs, [outline] = (
        comparisons.matched(cells, "color_space", "gray", "hsv"),
        lab.cells.outlines(cells["plan"]).values(),
    )
    assert sorted(pairs["title"].str.replace("HSV", "Gray")) == sorted(cells.loc[pairs["twin"], "title"])
    assert len(pairs) == 4 and len(comparisons.matched(cells, "classifier", "svm-rbf", "logistic")) == 5

    gaps = pairs["auc"].to_numpy() - cells.loc[pairs["twin"], "auc"].to_numpy()
    each = comparisons.differences(lab, pairs["twin"], pairs["key"], outline, "auc")
    of_two, of_three = (comparisons.on_average(lab, pairs, values, outline, "auc") for values in (2, 3))
    assert [test.value for test in each] == pytest.approx(gaps, abs=1e-6)
    assert of_two.value == pytest.approx(gaps.mean(), abs=1e-6) and of_two.low < of_two.value < of_two.high
    assert of_three.p == pytest.approx(min(3 * of_two.p, 1))


def test_a_published_figure_follows_its_cell_but_not_an_external_test(lab, noise, tmp_path_factory):
    other = import_folder(lab, put(tmp_path_factory.mktemp("other"), "a/1.png", "a/2.png", "b/1.png"))
    first = run(lab, noise, study(paper="paper-a-kaggle"), suggest_external(noise, other))
    assert first["external"].tolist() == [False, True] and first["paper"].fillna(0).tolist() == [0.86, 0]
    assert run(lab, noise, study(["hsv", "lab"]))["paper"].fillna(0).tolist() == [0.86, 0]


def test_the_audit_exposes_smote_before_the_split_and_makes_no_cell(lab, noise):
    [recipe] = study("rgb", "lbp").resolved(64).recipes()
    rows = leakage.frame(leakage.Audit(lab, noise, recipe).run(Job())).set_index(["protocol", "shuffled"])
    scores = rows["balanced_accuracy"]
    assert len(scores) == 10 and scores["smote-first", True] > 0.95 and scores["honest", False] < 0.7
    assert rows["accuracy"].between(rows["accuracy_low"], rows["accuracy_high"]).all()
    assert results.table(lab, noise.record.name).empty


def test_selection_before_the_split_beats_its_honest_twin_on_noise():
    [recipe], rng = study("rgb", "lbp", "logistic").resolved(64).recipes(), np.random.default_rng(0)
    data = recipe, list(rng.random((3, 200, 256))), np.arange(200) % 2, np.arange(200)
    first, after = (leaky_scores(*data, name, False)["accuracy"] for name in ("selection-first", "selection-after"))
    assert first > 0.8 and after < 0.65


def test_the_audits_honest_score_is_the_hold_out_cells(lab, dataset):
    chosen = study("lab:a", "ldp", size=32, balance="smote", split="holdout")
    audit = leakage.Audit(lab, dataset, chosen.resolved(0).recipes()[0], ["honest"], controls=False)
    [fitted], cell = audit.run(Job()), run(lab, dataset, chosen).iloc[0]
    assert audit.found() == [fitted] and 0 < fitted["accuracy_low"] < 1
    np.testing.assert_allclose(*zip(*((fitted[name], cell[name]) for name in list(fitted)[2:])))


def test_the_audit_runs_the_protocols_that_fit_and_names_the_one_that_does_not(lab, noise, monkeypatch):
    monkeypatch.setattr(costs, "MAX_KERNEL_ROWS", 150)
    audit = leakage.Audit(lab, noise, study().resolved(64).recipes()[0], controls=False)
    assert [row["protocol"] for row in audit.run(Job())] == [
        "honest",
        "selection-after",
        "selection-first",
        "ignore-lesions",
    ]
    pending, refused = audit.remaining()
    assert not pending and refused.startswith("SMOTE before the split is left out.") and "216 rows" in refused


def test_an_audit_stored_without_intervals_is_still_shown(lab, noise):
    audit = leakage.Audit(lab, noise, study().resolved(64).recipes()[0], ["smote-first"], controls=False)
    lab.cells.save_report(*audit.keys.values(), {"accuracy": 0.9, "balanced_accuracy": 0.8})
    assert leakage.for_print(audit.run(Job())).to_numpy().tolist() == [
        ["SMOTE before the split", "Real", "80.0", "90.0"]
    ]
