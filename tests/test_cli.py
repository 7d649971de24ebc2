"""The commands. Most run in this process; tests/test_api.py covers what they share with Python."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from archive import stand_in
from commands import answer, complaint, printed, text
from PIL import Image
from reference import plain_descriptors as plain
from support import ROOT, cli, picture, put, put_mask

import lesionlab
from lesionlab.commands import arguments
from lesionlab.core.imaging.segment import dice

STUDY = 'color_spaces = ["gray", "ycbcr"]\ndescriptors = ["ldn", "tcs"]\nclassifiers = ["svm-rbf"]'
NAME = "it's"


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "grid.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def imported(home, lesions):
    return cli(home, "import", lesions, "--name", NAME)


@pytest.fixture(scope="module")
def cells(home, imported, study_file):
    return cli(home, "run", study_file, "--dataset", NAME)["cells"]


def test_import_counts(imported):
    assert imported["images"] == 100
    assert imported["classes"] == {"melanoma": 40, "nevus": 60}
    assert imported["groups"] == 80
    assert imported["masks"] == 100
    assert imported["skipped"] == []


def test_run_lists_each_cell_once_in_the_studys_order(cells):
    choices = [(cell["color_space"], cell["descriptor"]) for cell in cells]
    assert choices == [("gray", "ldn"), (None, "tcs"), ("ycbcr", "ldn")]
    states = {(cell["selection"], cell["status"], cell["cached"], cell["left_out"]) for cell in cells}
    assert states == {(None, "done", False, 0)}


def test_an_external_test_leaves_the_own_cells_cached(home, cells, study_file):
    again = answer(home, "run", study_file, "--dataset", NAME, "--external", "demo")["cells"]
    for new, old in zip(again, cells, strict=True):
        assert new["cached"]
        assert new["auc"] == old["auc"]
        assert new["external"]["auc"] > 0.5
        assert new["externals"] == {"demo": new["external"]}
    advice = "--map needs THEIRS=OURS, where THEIRS is one of melanoma, nevus."
    for mistake in ("wart=nevus", "nevus"):
        assert advice in complaint(home, "run", study_file, "--dataset", NAME, "--external", "demo", "--map", mistake)


def test_from_train_to_predict(home, cells, study_file, lesions, tmp_path):
    model_file = tmp_path / "m.lesionmodel"
    answer(home, "train", study_file, "--dataset", NAME, "--name", "m", "--out", model_file)
    image = lesions / "synthetic_0000a.jpg"
    [found] = answer(home, "predict", "m", image)
    assert found["file"] == str(image)
    assert found["unfamiliar"] is False
    assert sum(found["probabilities"].values()) == pytest.approx(1)
    assert (found["label"] == "melanoma") == (found["probabilities"]["melanoma"] >= found["threshold"])
    assert found["trained_on"]
    assert cli(tmp_path / "elsewhere", "predict", model_file, image) == [found]
    assert "not a Lesion Lab model" in complaint(home, "predict", study_file, image)

    partly = printed(home, "predict", "m", image, "absent.jpg")
    assert partly.failed
    assert str(image) in partly.out
    assert "Skipped absent.jpg because the file does not exist." in partly.err


def test_the_life_of_a_model(home, cells, tmp_path):
    trained = answer(home, "train-cell", "grid", "--cell", "color_space=ycbcr", "--name", "one")
    assert trained["recipe"]["color_space"] == "ycbcr"
    assert answer(home, "threshold", "one", "--sensitivity", 0.9)["sensitivity"] == 0.9
    assert "set to find 90%" in text(home, "model", "one")
    assert answer(home, "threshold", "one", "--drop") == trained

    file = tmp_path / "one.lesionmodel"
    answer(home, "export-model", "one", "--out", file)
    assert "is a file" in complaint(home, "threshold", file, "--drop")
    answer(home, "rename-model", "one", "two")
    assert answer(home, "import-model", file) == trained
    answer(home, "delete-model", "two")
    names = [model["name"] for model in answer(home, "models")]
    assert "one" in names
    assert "two" not in names
    assert "one" in text(home, "models")


def test_the_life_of_a_study(home, cells, tmp_path):
    path = tmp_path / "short.toml"
    path.write_text('color_spaces = ["gray", "ycbcr"]\ndescriptors = ["ldn"]\nclassifiers = ["svm-rbf"]')
    first = answer(home, "run", path, "--dataset", NAME)
    for command in ("results", "resume", "run-again"):
        assert answer(home, command, "short") == first

    answer(home, "annotate", "short", "A note.")
    answer(home, "rename-study", "short", "brief")
    latest = answer(home, "studies", "--dataset", NAME)[0]
    assert (latest["name"], latest["note"], latest["who"]) == ("brief", "A note.", "command line")
    assert latest["id"] in text(home, "studies")

    answer(home, "trash", "brief")
    assert "is in the trash" in complaint(home, "results", "brief")
    assert [study["id"] for study in answer(home, "studies", "--trashed")] == [latest["id"]]
    answer(home, "restore-study", latest["id"])

    files = answer(home, "export", "brief", "--out", tmp_path / "out")
    assert sorted(files) == sorted(map(str, (tmp_path / "out").iterdir()))
    assert answer(home, "export-features", "brief", "--cell", 0, "--out", tmp_path / "x.parquet")["rows"] == 100


def test_ranking_and_comparing(home, cells):
    ranked = answer(home, "leaderboard", "grid", "--metric", "auc")
    assert [row["auc"] for row in ranked] == sorted((cell["auc"] for cell in cells), reverse=True)
    assert [cells[row["row"]]["auc"] for row in ranked] == [row["auc"] for row in ranked]

    gap = cells[2]["balanced_accuracy"] - cells[0]["balanced_accuracy"]
    two_cells = answer(home, "compare", "grid", "--cell", 2, "--against", "Gray · LDN · SVM (RBF)")
    assert two_cells["difference"] == pytest.approx(gap, abs=1e-6)
    two_settings = answer(home, "compare-settings", "grid", "color-space", "ycbcr", "gray")
    assert two_settings["difference"] == pytest.approx(gap, abs=1e-6)
    assert "has no ranking of features" in complaint(home, "importance", "grid")


def test_other_tools_tables(home, cells, study_file, tmp_path):
    answer(home, "folds", study_file, "--dataset", NAME, "--out", tmp_path / "folds.csv")
    assert (tmp_path / "folds.csv").read_text("utf-8").startswith("name,")
    tested = pd.read_csv(tmp_path / "folds.csv").query("role == 'test'")

    tested[["name", "fold"]].assign(predicted=tested["label"]).to_csv(tmp_path / "oracle.csv", index=False)
    options = ["--name", "oracle", "--dataset", NAME, "--study", study_file]
    [cell] = answer(home, "add-predictions", tmp_path / "oracle.csv", *options)["cells"]
    assert cell["imported"] == "oracle"
    assert cell["accuracy"] == 1
    assert len(answer(home, "leaderboard", "grid", "--with", "oracle")) == 4
    assert answer(home, "compare", "oracle", "--against-study", "grid", "--against", 0)["difference"] > 0

    tested[["name"]].assign(width=np.linspace(0, 1, 100)).to_csv(tmp_path / "values.csv", index=False)
    kept = answer(home, "add-features", tmp_path / "values.csv", "--name", "widths", "--dataset", NAME)
    assert kept["features"] == 1
    assert answer(home, "feature-tables") == [kept]
    answer(home, "remove-features", "widths")
    assert answer(home, "feature-tables") == []


def test_the_life_of_a_dataset(tmp_path):
    folder = put(tmp_path / "set", *(f"{label}/{number}.png" for label in ("mel", "bcc", "nv") for number in range(3)))
    home = tmp_path / "home"
    original = answer(home, "import", folder)
    merged = answer(home, "view", "set", "--name", "two", "--map", "mel=bad", "--map", "bcc=bad")
    assert merged["classes"] == {"bad": 6, "nv": 3}
    assert answer(home, "view", "set", "--name", "kept", "--keep", "mel", "nv")["classes"] == {"mel": 3, "nv": 3}

    put_mask(tmp_path / "mask.png")
    corrected = answer(home, "correct", "set", "mel/0.png", "--label", "nv", "--mask", tmp_path / "mask.png")
    assert corrected["classes"] == {"bcc": 3, "mel": 2, "nv": 4}
    assert corrected["masks"] == 1
    assert [row["file"] for row in answer(home, "dataset", "set", "--corrections")] == ["mel/0.png"]
    assert answer(home, "undo", "set", "mel/0.png") == original
    assert answer(home, "correct", "set", folder / "nv" / "0.png", "--exclude")["images"] == 8
    assert len(answer(home, "dataset", "set", "--images")) == 8

    assert answer(home, "positive", "set", "bcc")["positive"] == "bcc"
    assert "Lesion ids" in [row["check"] for row in answer(home, "check", "set") if not row["fine"]]
    assert "Remove its views first" in complaint(home, "remove-dataset", "set")
    answer(home, "remove-dataset", "two")
    assert set(answer(home, "datasets")) == {"set", "kept", "demo"}


def test_download(tmp_path, monkeypatch):
    with stand_in() as archive:
        monkeypatch.setenv("LESIONLAB_ISIC_API", archive.url)
        assert answer(tmp_path, "collections") == [{"id": 7, "name": "Seven"}]
        found = answer(tmp_path, "download", "--name", "five", "--collection", 7, "--count", 5)
    assert found["classes"] == {"Benign": 3, "Malignant": 2}


def test_features(tmp_path):
    pixels = picture(0, (33, 47))
    Image.fromarray(pixels).save(tmp_path / "é.png")
    [found] = cli(tmp_path, "features", tmp_path / "é.png", "--descriptor", "lbp+ldn", "--color-space", "ycbcr")
    channels = plain.channels(pixels, "ycbcr")
    assert found["values"] == np.concatenate([*map(plain.lbp, channels), *map(plain.ldn, channels)]).tolist()
    assert found["names"][256] == "LBP Cb: code 0"
    assert len(found["names"]) == 936


def test_segment(tmp_path, lesions):
    out = tmp_path / "out"
    answer(tmp_path, "segment", lesions / "synthetic_0001a.jpg", "--out", out)
    mask = np.asarray(Image.open(out / "synthetic_0001a.png"))
    assert set(mask.ravel()) == {0, 255}
    assert dice(mask, np.asarray(Image.open(lesions / "synthetic_0001a_mask.png"))) > 0.85
    assert "would overwrite" in complaint(tmp_path, "segment", out / "synthetic_0001a.png", "--out", out)


@pytest.mark.parametrize(
    "words, message",
    [
        ("import nowhere --name x", "does not exist"),
        ("run paper-c --dataset demo", "neither a study file nor a preset"),
        ("run paper-b --dataset nothing", "no dataset 'nothing'"),
        ("features nothing.jpg --descriptor lbp", "does not exist"),
        ("predict nothing x.jpg", "no model 'nothing'"),
        ("train quick --dataset demo --name m --sensitivity 95", "--sensitivity is a share"),
        ("view demo --name v --map nevus", "--map needs OLD=NEW"),
        ("export nothing --out x", "no study 'nothing'"),
        ("delete-model nothing", "no model 'nothing'"),
        ("import-model nothing", "no model file"),
        ("download --name x --count 0", "at least one image"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, words, message):
    assert message in complaint(tmp_path, *words.split())


def test_a_mistake_ends_a_real_process_without_a_traceback(tmp_path):
    assert "Sharing needs sign-in" in cli(tmp_path, "serve", "--share", fails=True)


def test_help_loads_nothing_heavy():
    program = "import sys, lesionlab.cli; lesionlab.cli.arguments.parser().format_help(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {"numpy", "pandas", "duckdb", "streamlit", "tqdm"} & set(loaded)


def test_the_docs_name_every_command_and_only_methods_that_exist():
    commands = set(re.findall(r"^  ([a-z-]+) ", arguments.parser().epilog, re.MULTILINE))
    reference = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    assert commands - set(re.findall(r"`([a-z-]+)", reference)) == {"serve"}

    table = (ROOT / "docs" / "python.md").read_text("utf-8").partition("## From a page")[2]
    assert set(re.findall(r"`([a-z-]+)`", table)) == commands - {"serve", "features", "segment"}
    for owner, method in re.findall(r"`(\w+)\.(\w+)`", table):
        class_name = "Leaderboard" if owner == "board" else owner.capitalize()
        assert hasattr(getattr(lesionlab, class_name), method)
