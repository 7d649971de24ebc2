"""With random labels there is nothing to learn, so every score of every command and page must be at chance.

The leaky protocols of the audit are meant to beat chance, and are left out.
"""

import json
import re
from contextlib import closing
from functools import partial

import pandas as pd
import pytest
from scripts import run_page
from support import cli, put, until

from lesionlab.service.lab import Lab
from lesionlab.ui import server

CLASSES = 10
IMAGES_PER_CLASS = 15
# Title -> chance, and three standard errors of the score of 150 images. Ten classes, one against the rest.
CHANCE = {
    "balanced accuracy": (0.1, 0.075),
    "accuracy": (0.1, 0.075),
    "precision": (0.1, 0.15),  # a class that is seldom named has a noisy one
    "recall": (0.1, 0.075),
    "specificity": (0.9, 0.01),
    "f1": (0.1, 0.075),
    "auc": (0.5, 0.09),
}
STUDY = """
color_spaces = ["gray", "hsv"]
descriptors = ["ldn"]
classifiers = ["kernel-ridge", "svm-rbf", "knn"]
threshold = "balanced"
"""
ONE_CELL = 'color_spaces = []\ndescriptors = ["moments"]\nclassifiers = ["kernel-ridge"]\nthreshold = "balanced"\n'


def assert_at_chance(name, scores):
    chance, margin = CHANCE[name.lower().replace("_", " ")]
    assert len(scores) > 0
    assert list(scores) == pytest.approx([chance] * len(scores), abs=margin), name


def assert_all_at_chance(scores):
    """Check every entry of a command's JSON that is a score, and return their number."""
    names = [name for name in scores if name.replace("_", " ") in CHANCE]
    for name in names:
        assert_at_chance(name, [scores[name]])
    return len(names)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A workspace with two sets of random pictures, each under ten labels."""
    folder = tmp_path_factory.mktemp("chance")
    for name, splits in (("noise", ("train/", "test/")), ("elsewhere", ("",))):
        folders = [f"{split}c{label}" for split in splits for label in range(CLASSES)]
        files = [f"{subfolder}/{number}.png" for subfolder in folders for number in range(IMAGES_PER_CLASS)]
        cli(folder, "import", put(folder / name, *files, first_seed=len(name) * 10**5))
    (folder / "grid.toml").write_text(STUDY)
    (folder / "one.toml").write_text(ONE_CELL)
    (folder / "rfe.toml").write_text(ONE_CELL + 'selections = ["rfe"]\nsplit = "kfold"')
    return folder


@pytest.fixture(scope="module")
def outputs(home):
    def on_noise(command, study, *more):
        return cli(home, command, home / f"{study}.toml", "--dataset", "noise", *more)

    return {
        "rfe": on_noise("run", "rfe"),
        "run": on_noise("run", "grid", "--external", "elsewhere"),
        "audit": on_noise("audit", "rfe", "--only", "honest", "selection-after"),
        "models": [on_noise("train", "one", "--name", "one"), on_noise("train", "grid", "--name", "several")],
    }


def test_commands(outputs):
    cells = outputs["rfe"]["cells"] + outputs["run"]["cells"]
    tables = [*cells, *(cell["external"] for cell in outputs["run"]["cells"])]
    tables += [scores for model in outputs["models"] for scores in model["scores"].values()]
    assert [assert_all_at_chance(scores) for scores in tables] == [7] * 17
    assert [assert_all_at_chance(row) for row in outputs["audit"]] == [2] * 4


@pytest.fixture
def visit(home, outputs, monkeypatch):
    with closing(Lab(home)) as lab:
        monkeypatch.setattr(server, "_labs", [lab])
        yield partial(run_page, "noise")


def first_number(shown):
    """Read a percentage as a table or a metric shows it, such as "12.5 (8.1–19.0)"."""
    return float(re.match(r"[\d.]+", str(shown))[0]) / 100


def check_tables(app):
    """Check each table's scores. Those of single classes are few, so their mean is checked."""
    checked = 0
    for table in [*(each.value for each in app.dataframe), *(each.value.T for each in app.table)]:
        if "Protocol" in table:
            table = table[table["Protocol"].str.startswith("Honest")]
        for name in table:
            if name.lower().replace("_", " ") in CHANCE:
                scores = [first_number(shown) for shown in table[name] if shown != "–"]
                assert_at_chance(name, [pd.Series(scores).mean()] if "Class" in table else scores)
                checked += 1
    return checked


def check_metrics(app):
    """Check the scores at the top of the Cell tab, and return their number."""
    scores = app.metric[: len(CHANCE)]
    for score in scores:
        assert_at_chance(score.label, [first_number(score.value)])
    return len(scores)


def charts(app):
    return [trace for chart in app.get("plotly_chart") for trace in json.loads(chart.proto.spec)["data"]]


@pytest.fixture(params=["protocol", "external_protocol"])
def results_page(visit, outputs, request):
    """Visit Results on the grid's own folds, and then on its external test."""
    return partial(visit, "results", folds=outputs["run"][request.param]["key"])


def test_the_leaderboard(results_page):
    board = results_page()
    assert check_tables(board) == 3
    [heatmap] = charts(board)
    assert_at_chance("balanced accuracy", [first_number(text) for row in heatmap["text"] for text in row])


@pytest.mark.parametrize("part", ["Gray against color", "Score against time"])
def test_the_charts(results_page, part):
    traces = charts(results_page({"tab": "Charts", "part": part}))
    assert_at_chance("balanced accuracy", [score for trace in traces for score in trace["y"]])


def test_a_cell_by_class(results_page):
    app = results_page({"tab": "Cell", "part": "By class"})
    assert check_metrics(app) == 7
    assert check_tables(app) == 4


def test_a_cells_threshold(results_page):
    app = results_page({"tab": "Cell", "part": "Curves and threshold"})
    sensitivity, specificity = (first_number(metric.value) for metric in app.metric[7:9])
    assert sensitivity + specificity == pytest.approx(1, abs=0.35)  # of 15 positives


def test_a_comparison(results_page):
    app = results_page({"tab": "Compare"})
    assert any("cannot be told apart" in text.value for text in app.markdown)


def test_the_leakage_audit(visit, outputs):
    app = visit("results", {"tab": "Leakage audit"}, folds=outputs["rfe"]["protocol"]["key"])
    assert check_tables(app) == 2


def test_the_features_page(visit):
    [curve] = [trace for trace in until(lambda: charts(visit("features"))) if trace.get("name") == "Inner CV"]
    assert_at_chance("balanced accuracy", curve["y"])


def test_the_models_tab(visit):
    app = visit("predict", {"tab": "Models", "models": ["one", "several"]})
    assert check_tables(app) == 14
    text = " ".join(part.value for part in app.markdown).replace("\\", "")
    points = re.findall(r"sensitivity ([\d.]+).*?specificity ([\d.]+)", text)
    assert len(points) == 4  # in use and on the slider, for each model
    for sensitivity, specificity in points:
        assert float(sensitivity) + float(specificity) == pytest.approx(100, abs=35)
    for reliability in charts(app):
        right = sum(int(count) * share for count, share in zip(reliability["text"], reliability["y"]))
        assert_at_chance("accuracy", [right / (CLASSES * IMAGES_PER_CLASS)])
