import io
import pickle
import zipfile

import numpy as np
import pytest
from PIL import Image
from support import picture, trained
from test_imaging import saved, sideways

from lesionlab.core.datasets import demo
from lesionlab.core.descriptors import DESCRIPTORS, UNIONS
from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.decode import decode, encode, read
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.models import evidence, explain, file
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.parts import blocks_of, feature_matrix
from lesionlab.service import datasets, models

NETWORKS = {name for name, descriptor in DESCRIPTORS.built_in.items() if descriptor.deep}
LISTED = [name for name, descriptor in DESCRIPTORS.built_in.items() if descriptor.listed]
OF_IMAGES = [name for name in [*LISTED, *UNIONS] if name != "clinical" and name not in NETWORKS]
OTHER_CLASSIFIERS = [name for name, kind in CLASSIFIERS.built_in.items() if not kind.network and name != "svm-rbf"]
CASES = [(name, "svm-rbf") for name in OF_IMAGES] + [("ldn", name) for name in OTHER_CLASSIFIERS]


@pytest.fixture(scope="module")
def model(lab):
    return trained(lab, datasets.get(lab, "demo"), "=main </b>", ["gray", "lab"], "lbp")


def assert_one_path(lab, dataset, fitted):
    """An image in any form gives the cached features, and the same probabilities from the saved file."""
    cached = [block[:1] for block in lab.runner.blocks(Job(), dataset, blocks_of(fitted.manifest.recipe))]
    original = read(dataset.images["path"][0])
    loaded = file.loads(file.dumps(fitted))
    rgb = decode(original)
    tolerance = 1e-4 if fitted.manifest.recipe.descriptor in NETWORKS else 0
    for data in (original, saved(rgb), saved(Image.fromarray(rgb).convert("RGBA")), sideways(rgb)):
        blocks = loaded.blocks(Picture(decode(data)))
        np.testing.assert_allclose(np.hstack(blocks), np.hstack(cached), atol=tolerance)
        np.testing.assert_allclose(
            loaded.outputs(blocks).probabilities, fitted.outputs(cached).probabilities, atol=1e-5
        )


@pytest.mark.parametrize("descriptor, classifier", CASES)
def test_prediction_runs_the_code_of_training(lab, dataset, descriptor, classifier):
    assert_one_path(
        lab, dataset, trained(lab, dataset, f"{descriptor} {classifier}", "lab:a", descriptor, classifier, size=64)
    )


def test_the_best_cell_is_chosen_and_holds_up_on_new_lesions(model):
    drawn = [demo.draw(number, seed=9) for number in range(60)]
    pictures = [Picture(decode(encode(photographs[0][0], ".jpg"))) for _, photographs in drawn]
    answers = [model.answer(each, model.blocks(each)) for each in pictures]
    assert model.manifest.recipe.color_space == "lab"
    assert np.mean([answer.label == row["label"] for answer, (row, _) in zip(answers, drawn)]) > 0.7
    assert np.mean([answer.unfamiliar for answer in answers]) < 0.1


def test_strange_images_are_unfamiliar(model):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    for rgb in (noise, picture(0), np.zeros((64, 64, 3), np.uint8), np.full((64, 64, 3), (220, 170, 150), np.uint8)):
        assert model.answer(Picture(rgb), model.blocks(Picture(rgb))).unfamiliar


def test_a_model_of_raw_counts_at_native_size_scales_other_sizes(lab, dataset):
    fitted = trained(lab, dataset, "raw", size="native", scaling="none")
    rgb = decode(read(dataset.images["path"][0]))
    assert np.array_equal(fitted.blocks(Picture(rgb.repeat(3, 0).repeat(3, 1))), fitted.blocks(Picture(rgb)))


def test_a_threshold_reaches_its_sensitivity(model):
    tuned = model.with_sensitivity(0.95)
    of_positives = tuned.arrays["held_out"][tuned.arrays["labels"] == tuned.positive, tuned.positive]
    assert 0.95 <= np.mean(of_positives >= tuned.manifest.threshold) < 0.97
    [scores] = evidence.scores(tuned).values()
    assert scores["recall_low"] < 0.95 < scores["recall_high"]


@pytest.mark.parametrize("balance", ["weights", "smote"])
def test_probabilities_follow_the_class_shares_after_balancing(lab, dataset, balance):
    fitted = trained(lab, dataset, f"calibrated {balance}", balance=balance, selections="rfe", keep=10)
    assert fitted.arrays["held_out"].mean(0) == pytest.approx(np.bincount(dataset.y) / 100, abs=0.01)


@pytest.mark.parametrize("classifier", ["svm-rbf", "xgboost", "logistic", "knn", "random-forest"])
def test_top_features_move_the_score_more_than_random_ones(lab, dataset, classifier):
    fitted = trained(lab, dataset, f"faithful {classifier}", "lab", "ldn", classifier)
    rng = np.random.default_rng(0)
    drops = []
    for number in range(12):
        blocks = fitted.blocks(Picture(decode(encode(demo.draw(number, seed=9)[1][0][0], ".jpg"))))
        x = feature_matrix(fitted.manifest.recipe, blocks).repeat(3, 0)
        label = fitted.pipeline.class_scores(x)[0].argmax()
        strongest = np.argsort(-explain.contributions(fitted, blocks, label))[:15]
        any_others = rng.choice(168, 15, replace=False)
        x[1, strongest] = fitted.pipeline.scaler.mean_[strongest]
        x[2, any_others] = fitted.pipeline.scaler.mean_[any_others]
        leads = explain.lead(fitted.pipeline.class_scores(x), label)
        drops.append(leads[0] - leads[1:])
    top, random = np.transpose(drops)
    assert top.mean() > 1.5 * abs(random).mean()


def test_a_training_image_is_known_and_is_its_own_nearest(lab, model):
    images = datasets.get(lab, "demo").images
    data = read(images["path"][7])
    shown = Picture(decode(data))
    blocks = model.blocks(shown)
    assert model.trained_on(data)
    assert not model.trained_on(b"other")
    assert explain.nearest(model, blocks)[0] == 7
    assert explain.evidence_map(model, shown, explain.contributions(model, blocks, 0)).shape == shown.rgb.shape[:2]


def rewritten(data, name, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))
    return buffer.getvalue()


def array_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=True)
    return buffer.getvalue()


def test_corrupt_and_foreign_files_are_refused(model):
    data = file.dumps(model)
    middle = len(data) // 2
    wrong = [array_bytes(np.zeros((2, 2))), array_bytes(np.array([print], object))]
    for bad in (
        b"",
        pickle.dumps({}),
        data[:middle],
        data[:middle] + b"flip" + data[middle + 4 :],
        *(rewritten(data, "classifier.support_.npy", lambda _, w=w: w) for w in wrong),
    ):
        with pytest.raises(UserError, match="not a Lesion Lab model"):
            file.loads(bad)
    with pytest.raises(UserError, match="newer Lesion Lab"):
        file.loads(rewritten(data, "lesionlab-model.json", lambda text: text.replace(b'"format":2', b'"format":3')))


def test_an_import_never_overwrites_a_model(lab, model):
    with pytest.raises(UserError, match="exists already"):
        models.add(lab, file.dumps(model))
    assert models.add(lab, file.dumps(model), "../twin").manifest.name in models.names(lab)
