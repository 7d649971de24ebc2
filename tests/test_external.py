"""An external test: it picks no winner, and says what it trained and tested on."""

import shutil

import pandas as pd
import pytest
from support import import_folder, put, run, study, subject_of

from lesionlab.core.datasets.dataset import View
from lesionlab.core.datasets.external import External, suggest_external
from lesionlab.core.datasets.kinship import sign_of_one_collection
from lesionlab.core.models import evidence
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import datasets, leakage, results, training
from lesionlab.service.export import latex, report, tables

GRID = study(["gray", "hsv", "lab"], "ldn", ["svm-rbf", "logistic"], size=48)


@pytest.fixture(scope="module")
def clinic(lab, tmp_path_factory):
    """Random pictures of two mapped classes and one other, with no lesion ids."""
    counts = {"MEL": 8, "NV": 12, "other": 3}
    names = [f"{label}/{number}.png" for label, count in counts.items() for number in range(count)]
    return import_folder(lab, put(tmp_path_factory.mktemp("clinic"), *names, first_seed=20_000))


@pytest.fixture(scope="module")
def cells(lab, dataset, clinic):
    mapping = External(clinic.record.name, {"melanoma": "bad", "nevus": "good"}, {"MEL": "BAD", "NV": "good"})
    return run(lab, dataset, GRID, mapping)


@pytest.fixture(scope="module")
def tested(lab, cells):
    subject = subject_of(lab, cells.query("external"))
    return results.rank(lab, cells.query("external"), subject.outline), subject


def test_the_order_is_that_of_the_datasets_own_folds_and_nothing_is_crowned(lab, cells, tested):
    ranking, _ = tested
    own = cells.query("not external")
    internal = results.rank(lab, own, subject_of(lab, own).outline).cells
    assert ranking.cells["internal_balanced_accuracy"].tolist() == internal["balanced_accuracy"].tolist()
    assert not ranking.cells["balanced_accuracy"].is_monotonic_decreasing
    assert set(ranking.cells["verdict"]) == {""}
    assert ranking.flattery == 0
    best = results.best_by_space(ranking.cells, "balanced_accuracy")
    assert set(best["key"]) == set(ranking.cells.drop_duplicates("color_space")["key"])


def test_exports_state_both_sets_and_the_mapping(dataset, clinic, tested):
    ranking, subject = tested
    ours = dataset.record.name
    theirs = clinic.record.name
    mapping = f"Classes of {theirs}: MEL → bad, NV → good."
    methods = report.methods(ranking.cells, subject)
    assert f"We trained on 100 images of {ours}: bad (40), good (60)." in methods
    assert f"We tested on 20 images of {theirs}: bad (8), good (12)." in methods
    assert mapping in methods
    assert "20 images have no lesion id" in methods
    row = tables.scores(ranking.cells, subject).iloc[0]
    assert row[["dataset", "external_dataset", "test_images"]].tolist() == [ours, theirs, 20]
    assert row["mapping"].endswith(mapping)
    assert b"textbf" not in latex.tables(ranking.cells, "auc", subject)
    assert b"top cell" not in report.html(ranking.cells, "auc", subject, [], 0)


def test_the_audit_and_a_model_have_the_cells_task(lab, tested):
    ranking, subject = tested
    cell = ranking.cells.iloc[0]
    audited = leakage.Audit(lab, subject.learned_from, cell["recipe"]).plan.outline
    assert audited.classes == ["bad", "good"]
    assert audited.images == 100
    model = training.train(lab, Job(), subject.dataset, [cell["recipe"]], "of a mapped cell", test_title="Elsewhere")
    assert evidence.scores(model)["Elsewhere"]["accuracy"] == pytest.approx(cell["accuracy"])


def test_the_same_images_under_a_new_name_carry_that_name(lab, dataset, clinic, cells):
    twin = import_folder(lab, clinic.record.source.path)
    mapping = External(twin.record.name, {"melanoma": "bad", "nevus": "good"}, {"MEL": "bad", "NV": "good"})
    again = run(lab, dataset, study("hsv", size=48), mapping).query("external")
    assert again["cached"].all()
    assert subject_of(lab, again).outline.title == f"External test on {twin.record.name}"


def test_two_views_of_one_dataset_are_called_one_collection(lab, tmp_path, tested):
    whole = import_folder(lab, put(tmp_path, *(f"{label}/{number}.png" for label in "abcd" for number in range(3))))
    first = datasets.add_view(lab, "first half", View(whole.record.name, {"a": "x", "b": "y"}))
    second = datasets.add_view(lab, "second half", View(whole.record.name, {"c": "x", "d": "y"}))
    cells = run(lab, first, study(), suggest_external(first, second)).query("external")
    assert "look like one collection, as they are parts of one dataset" in " ".join(subject_of(lab, cells).notes)
    _, other_clinic = tested
    assert "one collection" not in " ".join(other_clinic.notes)


def test_halves_of_a_real_collection_are_told_from_another_clinic(lab, shared_data, tmp_path):
    source = shared_data / "ham10000-sample"
    table = pd.read_csv(source / "HAM10000_metadata.csv").set_index("image_id")
    for path in list(source.rglob("*.jpg"))[:120]:
        row = table.loc[path.stem]
        last_digit = int(row["lesion_id"][-1])
        half = "odd" if last_digit % 2 else "even"
        folder = tmp_path / half / row["dx"]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    even = import_folder(lab, tmp_path / "even")
    odd = import_folder(lab, tmp_path / "odd")
    other_clinic = import_folder(lab, shared_data / "uda1", label="benign_malignant")
    assert sign_of_one_collection(even, odd, shared=0)
    assert not sign_of_one_collection(even, other_clinic, shared=0)
