"""Datasets in which some or all images have no label."""

import shutil

import pytest
from scripts import run_page
from support import import_folder, put, run, study, subject_of, trained

from lesionlab.core.datasets.dataset import View
from lesionlab.core.datasets.external import suggest_external
from lesionlab.core.errors import UserError
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.plan import make_plan
from lesionlab.core.study.spec import Splitting
from lesionlab.service import datasets, labelling, library, models, outside, results, studies
from lesionlab.service.export import tables
from lesionlab.service.leakage import Audit
from lesionlab.ui import server

NAMES = [f"{number:02}.png" for number in range(20)]
LABELS = {name: "ab"[number % 2] for number, name in enumerate(NAMES[:14])}
CHEAP = study("gray", "lbp", "logistic", size=32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return put(tmp_path_factory.mktemp("unlabelled"), *NAMES, first_seed=5000)


@pytest.fixture
def bare(lab, folder):
    return import_folder(lab, folder)


@pytest.fixture(scope="module")
def partly(lab, folder):
    return labelling.set_labels(lab, import_folder(lab, folder), LABELS)


@pytest.fixture(scope="module")
def model(lab, partly):
    return trained(lab, partly, "Of a labelled part", "gray", "lbp", "logistic", size=32)


def labels_of(dataset):
    return labelling.labels_by_name(dataset.labelled.images)


def test_no_label_is_no_class(bare, partly):
    summary = bare.summary()
    assert summary["classes"] == {}
    assert summary["unlabelled"] == 20
    assert summary["positive"] is None
    assert partly.counts == {"a": 7, "b": 7}
    assert partly.unlabelled == 6


def test_a_fully_labelled_dataset_is_its_own_labelled_part(partly):
    labelled = partly.labelled
    assert labelled.labelled is labelled


def test_labels_take_the_spelling_of_their_class(lab, bare):
    first = labelling.set_labels(lab, bare, {"00.png": " Melanoma ", "01.png": "melanoma"})
    second = labelling.set_labels(lab, first, {"02.png": "MELANOMA"})
    assert second.counts == {"Melanoma": 3}


def test_a_label_that_is_taken_away_leaves_no_correction(lab, bare):
    labelled = labelling.set_labels(lab, bare, {"00.png": "a"})
    undone = labelling.set_labels(lab, labelled, {"00.png": ""})
    assert undone.version == bare.version
    assert undone.record.edits == {}


def test_one_unknown_file_labels_nothing(lab, bare):
    with pytest.raises(UserError, match="no image called 'nowhere"):
        labelling.set_labels(lab, bare, {"00.png": "a", "nowhere.png": "b"})
    assert datasets.get(lab, bare.record.name).classes == []


def test_two_people_add_to_each_others_labels_and_overwrite_none(lab, bare):
    labelling.set_labels(lab, bare, {"00.png": "a"})
    with pytest.raises(UserError, match="meanwhile"):
        labelling.set_labels(lab, bare, {"00.png": "b"})
    assert labels_of(labelling.set_labels(lab, bare, {"01.png": "b"})) == {"00.png": "a", "01.png": "b"}


@pytest.mark.parametrize(("labels", "reason"), [({}, "no labels yet"), ({"00.png": "a"}, "Every labelled image")])
def test_too_few_labels_are_refused(lab, bare, labels, reason):
    dataset = labelling.set_labels(lab, bare, labels)
    with pytest.raises(UserError, match=reason):
        studies.start(lab, dataset, CHEAP, "test")
    with pytest.raises(UserError, match=reason):
        trained(lab, dataset, "Never made")
    with pytest.raises(UserError, match=reason):
        datasets.add_view(lab, "Never made", View(dataset.record.name, {"a": "a"}))


def test_a_study_has_the_cells_of_the_labelled_images_alone(lab, partly, folder, tmp_path):
    for name, label in LABELS.items():
        (tmp_path / label).mkdir(exist_ok=True)
        shutil.copy(folder / name, tmp_path / label)
    cells = run(lab, partly, CHEAP)
    assert cells["key"].tolist() == run(lab, import_folder(lab, tmp_path), CHEAP)["key"].tolist()
    assert any("no label: 6 of the 20" in note for note in subject_of(lab, cells).notes)


def test_results_find_their_rows_after_more_labelling(lab, bare):
    before = labelling.set_labels(lab, bare, LABELS)
    cells = run(lab, before, CHEAP)
    after = labelling.set_labels(lab, before, {"00.png": "b", "19.png": "c"})
    lab.datasets.images.cache_clear()
    table = tables.predictions(results.predictions(lab, cells["key"][0]), subject_of(lab, cells).dataset)
    assert dict(zip(table["name"], table["label"])) == LABELS
    as_asked = studies.dataset_of(lab, library.get(lab, cells["study"][0]).request)
    assert as_asked.content == before.content
    assert as_asked.content != after.content


def test_another_tools_predictions_are_scored_on_the_labelled_images(lab, partly):
    folds = outside.folds(lab, partly, outside.DEFAULT_FOLDS)
    perfect = folds[folds["role"] == "test"].rename(columns={"label": "predicted"})[["name", "predicted"]]
    study_id = outside.add_predictions(lab, "Perfect", perfect, partly, outside.DEFAULT_FOLDS, "test")
    table = results.table(lab, partly.record.name)
    cells = table[table["study"] == study_id]
    assert cells["balanced_accuracy"].tolist() == [1]
    assert labels_of(subject_of(lab, cells).dataset) == LABELS
    assert subject_of(lab, cells).dataset.unlabelled == 0


def test_the_audit_leaves_unlabelled_images_out(lab, partly):
    [recipe] = CHEAP.resolved(partly.working_size).recipes()
    assert Audit(lab, partly, recipe).dataset.version == partly.labelled.version


@pytest.fixture
def linked(lab, folder, tmp_path):
    """00 shares its lesion with 19, which has no label and is a copy of 02."""
    root = shutil.copytree(folder, tmp_path / "linked")
    shutil.copy(root / "02.png", root / "19.png")
    rows = [f"{name},L{0 if name == '19.png' else number}" for number, name in enumerate(NAMES)]
    (root / "lesions.csv").write_text("\n".join(["image,lesion_id", *rows]))
    return labelling.set_labels(lab, import_folder(lab, root, label=""), LABELS)


def test_an_unlabelled_image_still_links_its_group(linked):
    groups = make_plan(linked, Splitting(), seed=0).dataset.images.set_index("name")["group"]
    assert groups["00.png"] == groups["02.png"]
    assert groups.nunique() == 13


def test_an_external_test_leaves_out_a_lesion_that_training_knows_through_an_unlabelled_image(lab, linked, tmp_path):
    training = labelling.set_labels(lab, linked, {"02.png": ""})
    root = put(tmp_path / "other", *NAMES[:5], first_seed=6000)
    shutil.copy(tmp_path / "linked" / "19.png", root / "00.png")
    other = labelling.set_labels(lab, import_folder(lab, root), {name: LABELS[name] for name in NAMES[:4]})
    cells = run(lab, training, CHEAP, suggest_external(training, other))
    subject = subject_of(lab, cells[cells["external"]])
    assert sorted(subject.scored.images["name"]) == NAMES[1:4]
    assert any("no label: 1 of the 5" in note for note in subject.notes)


def test_a_view_takes_in_what_is_labelled_later(lab, bare):
    dataset = labelling.set_labels(lab, bare, LABELS)
    view = datasets.add_view(lab, f"{bare.record.name} view", View(bare.record.name, {"a": "x", "b": "y"}))
    labelling.set_labels(lab, dataset, {"19.png": "a"})
    latest = datasets.get(lab, view.record.name)
    assert latest.counts == {"x": 8, "y": 7}
    assert "5 of the 20" in latest.notes[0]


def test_new_files_arrive_without_a_label_and_outdate_no_result(lab, folder, tmp_path):
    root = shutil.copytree(folder, tmp_path / "growing")
    before = labelling.set_labels(lab, import_folder(lab, root), LABELS)
    put(root, "new.png")
    after = datasets.fresh(lab, Job(), before.record.name)
    assert after.unlabelled == 7
    assert after.content == before.content


def test_a_model_learns_from_the_labelled_images(model):
    assert model.manifest.classes == ["a", "b"]
    assert model.manifest.images == 14


def test_a_model_answers_for_every_image_and_labels_none(lab, bare, folder, model):
    one_by_one = [models.answer(model, name, (folder / name).read_bytes(), {}) for name in NAMES]
    assert labelling.predict(lab, Job(), model, bare) == one_by_one
    assert datasets.get(lab, bare.record.name).version == bare.version


def test_a_table_that_turns_up_does_not_drop_labelled_images_unasked(lab, folder, tmp_path):
    root = shutil.copytree(folder, tmp_path / "later")
    name = labelling.set_labels(lab, import_folder(lab, root), LABELS).record.name
    (root / "labels.csv").write_text("image,label\n16.png,a\n17.png,b\n18.png,a\n19.png,b")
    with pytest.raises(UserError, match="label column"):
        datasets.fresh(lab, Job(), name)


@pytest.fixture
def open_page(lab, monkeypatch):
    monkeypatch.setattr(server, "_labs", [lab])
    return run_page


def click(app, label):
    [button] = [button for button in app.button if button.label.startswith(label)]
    return button.click().run()


@pytest.mark.parametrize("tab", ["Overview", "Gallery", "Label", "Audit", "New view", "Manage"])
def test_a_tab_opens_without_labels(open_page, bare, tab):
    assert not open_page(bare.record.name, "datasets", tab=tab).error


def test_the_page_labels_one_image_after_another_and_undoes_the_last(lab, open_page, bare):
    name = labelling.set_labels(lab, bare, {"00.png": "mel"}).record.name
    app = open_page(name, "datasets", tab="Label", part="One after another")
    for label in ("mel", "Skip", "mel", "mel", "Undo"):
        click(app, label)
    assert labels_of(datasets.get(lab, name)) == dict.fromkeys(["00.png", "01.png", "03.png"], "mel")


def test_the_page_labels_the_ticked_images(lab, open_page, bare):
    name = labelling.set_labels(lab, bare, {"00.png": "mel"}).record.name
    app = open_page(name, "datasets", tab="Label")
    app.checkbox[1].check()
    app.checkbox[4].check().run()
    click(app, "mel")
    assert labels_of(datasets.get(lab, name)) == dict.fromkeys(["00.png", "02.png", "05.png"], "mel")
