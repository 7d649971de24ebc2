"""A model labels as its cell does, is measured as it predicts, and is changed only by whoever saw it."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import import_folder, picture, run, study, trained

from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.decode import decode, encode, read
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.models import evidence, file
from lesionlab.core.models.model import Outputs, decide
from lesionlab.core.runtime import deep
from lesionlab.service import models
from lesionlab.service.export import tables

FEW_STEPS = {
    "xgboost": {"n_estimators": 10},
    "random-forest": {"n_estimators": 10},
    "cnn": {"epochs": 1},
}
BALANCINGS = [
    {"balance": "weights"},
    {"balance": "smote"},
    {"balance": "none"},
    {"balance": "weights", "threshold": "balanced"},
    {"balance": "smote", "threshold": "balanced"},
    {"balance": "none", "threshold": "balanced"},
]


def with_own_split(lab, lesions, folder, classes=2):
    """Import the lesions with the last half as a test side, and with few melanomas to train on."""
    shutil.copytree(lesions, folder)
    table = pd.read_csv(folder / "labels.csv")
    table["split"] = np.where(table.index < 50, "train", "test")
    training_melanomas = table.query("split == 'train' and label == 'melanoma'")
    table = table.drop(training_melanomas.index[9:])
    if classes == 3:
        table.loc[table["lesion_id"].str.endswith(("3", "8")), "label"] = "keratosis"
    table.to_csv(folder / "labels.csv", index=False)
    return import_folder(lab, folder)


@pytest.fixture(scope="module", params=[2, 3], ids=["two classes", "three classes"])
def uneven(lab, lesions, tmp_path_factory, request):
    return with_own_split(lab, lesions, tmp_path_factory.mktemp("uneven") / "set", classes=request.param)


def labels_of_files(model, images):
    """Label image files as `predict` does, from the saved model, unfamiliar ones too."""
    loaded = file.loads(file.dumps(model))
    rows = [loaded.blocks(Picture(decode(read(path)))) for path in images["path"]]
    outputs = loaded.outputs([np.vstack(block) for block in zip(*rows)])
    return decide(outputs, loaded.positive, loaded.manifest.threshold)


def assert_labels_as_its_cell(lab, dataset, classifier, keys):
    choices = ("lab", "ldn", classifier)
    keys = keys | {"size": 32, "params": {classifier: FEW_STEPS.get(classifier, {})}}
    cell = run(lab, dataset, study(*choices, **keys)).iloc[0]
    model = trained(lab, dataset, f"{dataset.record.name} {classifier} {keys}", *choices, **keys)
    expected = lab.cells.predictions(cell["key"]).predicted
    assert labels_of_files(model, dataset.images[dataset.test_rows]).tolist() == expected.tolist()
    on_test_side = evidence.scores(model)[model.manifest.test]
    assert on_test_side["balanced_accuracy"] == pytest.approx(cell["balanced_accuracy"])


@pytest.mark.parametrize("classifier", [name for name, kind in CLASSIFIERS.built_in.items() if not kind.network])
def test_a_model_labels_the_test_side_as_its_cell_does(lab, uneven, classifier):
    for keys in BALANCINGS:
        assert_labels_as_its_cell(lab, uneven, classifier, keys)


@pytest.mark.skipif(not deep.installed(), reason="the deep extra is not installed")
def test_a_network_labels_the_test_side_as_its_cell_does(lab, uneven):
    assert_labels_as_its_cell(lab, uneven, "cnn", BALANCINGS[0])


def test_the_threshold_in_use_is_where_the_label_turns(lab, lesions, tmp_path):
    dataset = with_own_split(lab, lesions, tmp_path / "set")
    model = trained(lab, dataset, "weighted", "lab", "lbp")
    tested = evidence.evidence(model)[model.manifest.test]
    called = tested.decided == model.positive
    assert called.tolist() == (tested.probabilities[:, model.positive] >= model.threshold_in_use).tolist()
    assert (tested.decided != tested.probabilities.argmax(axis=1)).any()
    assert "a rare class counts as much as a common one" in model.rule


def test_a_threshold_leaves_the_choice_among_the_other_classes_to_the_pipeline():
    probabilities = np.array([[0.1, 0.2, 0.7], [0.2, 0.3, 0.5], [0.3, 0.1, 0.6]])
    outputs = Outputs(predicted=np.array([1, 0, 2]), probabilities=probabilities)
    assert decide(outputs, positive=0, threshold=None).tolist() == [1, 0, 2]
    assert decide(outputs, positive=0, threshold=0.3).tolist() == [1, 2, 0]


def test_a_model_is_scored_with_the_masks_that_it_will_find(lab, lesions, tmp_path):
    dataset = with_own_split(lab, lesions, tmp_path / "set")
    for row in dataset.images.itertuples():  # masks that give the class away
        mask = np.zeros((168, 224), bool)
        bottom = 150 if row.label == "nevus" else 30
        mask[20:bottom, 20:200] = True
        Image.fromarray(mask).save(row.mask)
    dataset = import_folder(lab, tmp_path / "set")
    assert run(lab, dataset, study([], "shape", masks="dataset"))["balanced_accuracy"][0] == 1
    model = trained(lab, dataset, "given masks", [], "shape", masks="dataset")
    predicted = labels_of_files(model, dataset.images[dataset.test_rows])
    assert evidence.evidence(model)[model.manifest.test].decided.tolist() == predicted.tolist()
    assert max(scores["balanced_accuracy"] for scores in evidence.scores(model).values()) < 0.7


def test_test_images_of_another_size_are_scored_as_they_will_be_scaled(lab, lesions, tmp_path):
    dataset = with_own_split(lab, lesions, tmp_path / "set")
    for path in dataset.images["path"][dataset.test_rows][::2]:
        Image.open(path).resize((448, 336)).save(path)
    dataset = import_folder(lab, tmp_path / "set")
    model = trained(lab, dataset, "native", "lab", "ldn", "logistic", size="native", scaling="none")
    predicted = labels_of_files(model, dataset.images[dataset.test_rows])
    assert evidence.evidence(model)[model.manifest.test].decided.tolist() == predicted.tolist()


@pytest.fixture
def model(lab, dataset, request):
    return trained(lab, dataset, request.node.name, size=32)


def test_a_batch_gives_no_label_to_a_stranger_and_names_its_threshold(lab, dataset, model):
    tuned = models.set_sensitivity(lab, model, 0.9)
    path = models.locate(lab, model.manifest.name)
    question = models.Question(path, plugins=(), file="x", data=read(dataset.images["path"][0]), patient={})
    known = models.classify(question)
    strange = models.classify(question._replace(data=encode(picture(0))))
    assert strange["label"] is None
    assert sum(strange["probabilities"].values()) == pytest.approx(1)
    table = pd.read_csv(io.BytesIO(tables.to_csv(tables.answers([known, strange], ["m", "m"]))))
    assert table["label"].isna().tolist() == [False, True]
    assert table["p melanoma"].notna().all()
    assert table["trained_on"].tolist() == [True, False]
    assert table["threshold"].tolist() == pytest.approx([tuned.manifest.threshold] * 2)


@pytest.mark.parametrize(
    "act",
    [
        lambda lab, shown: models.set_sensitivity(lab, shown, 0.9),
        lambda lab, shown: models.rename(lab, shown, "never"),
        models.delete,
    ],
    ids=["threshold", "rename", "delete"],
)
def test_no_action_reaches_a_model_that_took_anothers_name(lab, dataset, model, act):
    name = model.manifest.name
    models.rename(lab, model, f"{name} renamed")
    with pytest.raises(UserError, match="renamed or deleted"):
        act(lab, model)
    later = trained(lab, dataset, name, "gray", size=32)
    with pytest.raises(UserError, match="renamed or deleted"):
        act(lab, model)
    assert models.load(lab, name).manifest == later.manifest


def test_a_rename_keeps_a_threshold_set_in_another_tab(lab, model):
    tuned = models.set_sensitivity(lab, model, 0.9)
    assert models.rename(lab, model, "renamed late").manifest.threshold == tuned.manifest.threshold


def test_a_finished_model_is_kept_when_its_name_was_taken_meanwhile(lab, model):
    assert models.keep(lab, model).manifest.name == f"{model.manifest.name} (2)"
