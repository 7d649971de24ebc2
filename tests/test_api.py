"""The Python API, as a researcher uses it."""

import gc
import inspect
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import warnings

import cv2
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import psutil
import pytest
from commands import answer, printed
from scripts import run_page
from support import ROOT, put, until
from threadpoolctl import threadpool_info, threadpool_limits

import lesionlab
from lesionlab import Lab, Notice, Study, UserError
from lesionlab.api import classes, progress
from lesionlab.api.study import Keys, to_spec
from lesionlab.core.datasets import demo
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.percent import rounded
from lesionlab.core.runtime.threads import limit_threads
from lesionlab.service import studies
from lesionlab.service.lab import Lab as Backend
from lesionlab.ui import server

GRID = Study(name="grid", color_spaces=["gray", "hsv"], descriptors=["lbp", "ldn"], classifiers="svm-rbf", size=48)
PLUGIN = """
import lesionlab, numpy as np

@lesionlab.descriptor("shades")
def shades(channel, mask):
    return np.bincount(channel.ravel() >> 5, minlength=8)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory, lesions):
    with Lab(tmp_path_factory.mktemp("api")) as opened:
        opened.add_dataset(lesions, name="own")
        yield opened


@pytest.fixture(scope="module")
def result(lab):
    return lab.run(GRID, dataset="own")


@pytest.fixture(scope="module")
def clinics(lab, tmp_path_factory):
    names = ["north", "south/east"]
    for seed, name in enumerate(names, start=5):
        folder = tmp_path_factory.mktemp("clinic")
        demo.write(folder, 16, seed=seed)
        lab.add_dataset(folder, name=name)
    return names


@pytest.fixture(scope="module")
def model(result):
    return result.cell(color_space="hsv", descriptor="lbp").train("first")


@pytest.fixture
def photo(lesions):
    return lesions / "synthetic_0000a.jpg"


def script(tmp_path, source, **options):
    """Start a user's script, which has no `__main__` guard."""
    path = tmp_path / "script.py"
    path.write_text(source)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "LESIONLAB_HOME": str(tmp_path / "home")}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, path], cwd=tmp_path, env=environment, text=True, **pipes, **options)


# Studies


def test_a_study_has_the_keys_of_a_study_file():
    assert set(Keys.__annotations__) == set(GRID.replace(square=True).to_dict())


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"colour_spaces": "gray"}, "Did you mean color_spaces"),
        ({"folds": "five"}, "folds"),
        ({"descriptors": [np.mean]}, "takes names"),
    ],
)
def test_a_study_checks_keys_and_types_at_once(keys, message):
    with pytest.raises(UserError, match=message):
        GRID.replace(**keys)


def test_a_study_checks_names_when_it_runs(lab):
    unknown = GRID.replace(descriptors="not-yet")
    with pytest.raises(UserError, match="not-yet"):
        lab.run(unknown, dataset="own")


def test_a_study_takes_numpy_values_and_survives_its_repr_and_its_file(tmp_path):
    swept = GRID.replace(size=np.int64(32), params={"svm-rbf": {"C": np.float64(3)}}, color_spaces=np.array(["lab"]))
    assert swept == GRID.replace(size=32, params={"svm-rbf": {"C": 3.0}}, color_spaces="lab")
    assert eval(repr(swept)) == swept
    assert Study.load(swept.save(tmp_path / "swept.toml")) == swept


# Results


def test_the_command_line_the_api_and_the_dashboard_give_equal_numbers(result, lesions, tmp_path, monkeypatch):
    command_home = tmp_path / "command line"
    answer(command_home, "import", lesions, "--name", "own")
    from_command = answer(command_home, "run", GRID.save(tmp_path / "grid.toml"), "--dataset", "own")
    assert from_command == json.loads(json.dumps(result.to_dict()))
    assert list(result.table.columns) == list(from_command["cells"][0])

    dashboard_home = tmp_path / "dashboard"
    answer(dashboard_home, "import", lesions, "--name", "own")
    monkeypatch.setenv("LESIONLAB_HOME", str(dashboard_home))
    server.close()
    try:
        page = run_page("own", "experiment")
        page.session_state["cloned"] = studies.Request("own", "", "", to_spec(GRID))
        [run_button] = [button for button in page.run().button if button.label == "Run 4 cells"]
        run_button.click().run()
        until(lambda: [row for row in server.lab().studies.list() if row.state == "done"])
        shown = run_page("own", "results").dataframe[0].value.set_index("Cell")
    finally:
        server.close()
    ranked = result.leaderboard().table.set_index("cell")
    for metric in ("balanced_accuracy", "accuracy", "auc"):
        assert shown[metric].to_dict() == ranked[metric].map(rounded).to_dict()
    with Lab(dashboard_home) as opened:
        from_dashboard = opened.result(opened.studies()["id"][0]).table
    pd.testing.assert_frame_equal(from_dashboard[[*METRICS, "interval"]], result.table[[*METRICS, "interval"]])


def test_predictions_give_the_scores_of_the_table(result):
    predictions = result.predictions
    assert len(predictions) == 4 * 100
    correct = predictions["label"] == predictions["predicted"]
    assert correct.groupby(predictions["cell"]).mean().tolist() == pytest.approx(result.table["accuracy"].tolist())


def test_several_external_sets(lab, result, clinics, tmp_path):
    study = GRID.replace(name="abroad", descriptors="ldn")
    both = lab.run(study, dataset="own", external=clinics)
    alone = lab.run(study.replace(name="abroad, once"), dataset="own", external=clinics[1])
    assert both.table["cached"].all()
    for cell, other in zip(both.to_dict()["cells"], alone.to_dict()["cells"], strict=True):
        assert list(cell["externals"]) == clinics
        assert cell["external"] == cell["externals"][clinics[0]]
        assert cell["externals"][clinics[1]] == other["external"]
    assert len(both.external_predictions(clinics[1])) == 2 * len(lab.dataset(clinics[1]).images)
    assert (both.leaderboard(external=clinics[0]).table["verdict"] == "").all()

    assert lab.result("abroad").to_dict() == both.to_dict()
    assert {path.parent.name for path in both.export(tmp_path / "out")} == {"out", "external-2-south-east"}
    both.trash()
    assert "abroad" not in lab.studies()["name"].tolist()
    assert lab.restore_study("abroad").externals == clinics


def test_the_classes_of_an_external_test_can_be_renamed_on_both_sides(lab, result, clinics):
    study = GRID.replace(name="swapped", color_spaces="gray", descriptors="ldn")
    swapped = {"Melanoma": "nevus", "nevus": "melanoma"}
    tested = lab.run(study, "own", external=clinics[0], mapping=swapped, own_mapping={"melanoma": "bad"})
    assert tested.to_dict()["mapping"]["train"] == {"melanoma": "bad", "nevus": "nevus"}
    assert tested.to_dict()["mapping"]["test"] == {"melanoma": "nevus", "nevus": "bad"}
    with pytest.raises(UserError, match="no class 'wart'"):
        lab.run(study, "own", external=clinics[0], mapping={"wart": "nevus"})


def test_the_latest_of_two_namesakes_is_taken_aloud(lab, result):
    for space in ("gray", "hsv"):
        latest = lab.run(GRID.replace(name="twice", color_spaces=space), dataset="own")
    with pytest.warns(Notice, match="2 studies are called 'twice'") as caught:
        assert lab.result("twice").id == latest.id
    assert caught[0].filename == __file__


def test_cells_are_found_by_row_title_or_settings(result):
    cell = result.cell(color_space="hsv", descriptor="ldn")
    assert result.cell(3).title == cell.title
    assert result.cell(cell.title).scores.equals(cell.scores)
    assert cell.scores.at["auc", "value"] == result.table.at[3, "auc"]
    assert np.trace(cell.confusion) == round(100 * result.table.at[3, "accuracy"])
    assert cell.by_class.at["melanoma", "recall"] == pytest.approx(result.table.at[3, "recall"])
    with pytest.raises(UserError, match="2 cells are like that"):
        result.cell(color_space="hsv")
    with pytest.raises(UserError, match="No cell is like that"):
        result.cell(color_space="lab")


def test_only_cells_on_the_same_folds_are_compared(lab, result):
    base = result.cell(0)
    changed = lab.run(base.study.replace(balance="none"), dataset="own")
    gap = changed.table.at[0, "auc"] - result.table.at[0, "auc"]
    assert changed.best.compare(base, "auc").difference == pytest.approx(gap, abs=1e-6)
    assert re.match("balance none .*balance weights ", changed.best.compare(base).verdict)
    assert len(result.leaderboard(changed).table) == 5
    assert len(changed.leaderboard(all_studies=True).table) >= 5

    elsewhere = lab.run(base.study.replace(seed=1), dataset="own")
    with pytest.raises(UserError, match="cannot be paired"):
        elsewhere.best.compare(base)
    with pytest.raises(UserError, match="cannot be ranked together"):
        result.leaderboard(elsewhere)


def test_a_failed_cell_stops_no_other(lab, result):
    mixed = lab.run(
        GRID.replace(name="mixed", color_spaces="gray", descriptors=["ldn", "clinical"]), _without_patients(lab)
    )
    assert mixed.table["status"].tolist() == ["done", "failed"]
    assert set(mixed.predictions["cell"]) == {0}
    with pytest.raises(UserError, match="has failed"):
        mixed.cell(1).plot_confusion()


def _without_patients(lab):
    files = [f"{label}/{number}.png" for label in ("mel", "nv") for number in range(6)]
    return lab.add_dataset(put(lab.home.parent / "bare", *files))


def test_every_figure_is_plotlys(lab, result, model):
    board = result.leaderboard(metric="auc")
    best = result.best
    ranked = lab.run(best.study.replace(descriptors="ldn", selections="rfe", keep=5), dataset="own").best
    figures = [
        lab.dataset("own").plot_classes(),
        board.plot_color_spaces(),
        board.plot_heatmap(),
        board.plot_times(),
        board.plot_differences(),
        best.plot_confusion(),
        best.plot_curves(result.cell(1), kind="precision", positive="nevus"),
        best.audit(only="honest", controls=False).plot(),
        ranked.plot_importance(),
        model.plot_reliability(),
    ]
    for figure in figures:
        assert isinstance(figure, go.Figure)
        assert json.loads(figure.to_json())["data"]


def test_a_search_lists_its_trials(lab, result):
    found = lab.search(GRID.replace(descriptors="ldn"), dataset="own", trials=1)
    assert found.trials["recipe"].tolist() == [found.best.title]


def test_users_text_stays_text_in_a_notebook(lab, result):
    view = lab.dataset("own").view("<i>view", mapping={"melanoma": "<i>bad"})
    marked = lab.run(GRID.replace(name="<i>study", color_spaces="gray", descriptors="ldn"), view)
    for shown in (view, marked, marked.leaderboard()):
        assert "<i>" not in shown._repr_html_()
        assert "&lt;i&gt;" in shown._repr_html_()


# Datasets


@pytest.mark.parametrize(
    "mapping, keep, expected",
    [
        ({"A": "x", "b": None}, None, {"a": "x", "c": "c"}),
        ({"a": "x", "b": "x"}, ["x"], {"a": "x", "b": "x"}),
        ({"a": "x", "b": "x"}, ["a", "c"], {"a": "x", "c": "c"}),
        ({"a": "b", "b": "c"}, ["b"], {"a": "b"}),
    ],
)
def test_the_classes_of_a_view(mapping, keep, expected):
    assert classes.of_view(["a", "b", "c"], mapping, keep) == expected


def test_a_dataset_never_becomes_its_namesake(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    put(tmp_path / "first", "a/1.png", "b/2.png")
    put(tmp_path / "second", "a/1.png", "b/2.png")
    earlier = lab.add_dataset("~/first", name="reused")
    earlier.remove()
    later = lab.add_dataset("~/second", name="reused")
    with pytest.raises(UserError, match="removed or replaced"):
        earlier.correct("a/1.png", exclude=True)
    assert later.corrections.empty
    assert repr(earlier) == "reused (removed)"


def test_the_check_of_masks(lab, clinics):
    dataset = lab.dataset(clinics[0])
    checked = dataset.check_masks()
    assert checked["file"].tolist() == dataset.images["name"].tolist()
    assert checked["dice"].mean() > 0.8


# Models


def test_predict_gives_the_columns_of_the_json(lab, model, photo):
    assert model.predict(photo).to_dict("records") == answer(lab.home, "predict", "first", photo)
    assert model.predict([]).columns.equals(model.predict([photo]).columns)


def test_an_unreadable_image_is_named_or_reported(model, photo):
    with pytest.raises(UserError, match="absent.jpg: the file does not exist"):
        model.predict([photo, "absent.jpg"])
    reported = model.predict(["absent.jpg", photo], errors="report")
    assert reported["error"].notna().tolist() == [True, False]
    with pytest.raises(UserError, match="2 images and 1 values of age"):
        model.predict([photo, photo], age=[50])


def test_a_model_outlives_its_file_also_in_workers(lab, model, photo, tmp_path, monkeypatch):
    expected = model.predict([photo, photo])
    held = lab.add_model(model.save(tmp_path / "copy.lesionmodel"), "copy")
    lab.delete_model("copy")
    monkeypatch.setattr(progress, "MANY_IMAGES", 2)
    monkeypatch.setattr("lesionlab.api.models.MANY_IMAGES", 2)
    pd.testing.assert_frame_equal(held.predict([photo, photo]), expected)


def test_an_earlier_releases_workspace_opens_and_its_model_can_be_measured(tmp_path):
    with Lab.restore(ROOT / "tests" / "fixtures" / "workspace-1.zip", tmp_path) as earlier:
        assert len(earlier.result("Kept").predictions) == 4 * 24
        kept = earlier.model("kept")
        assert "an earlier release made it" in repr(kept)
        kept.measure()
        assert not earlier.model("kept").scores.empty


def test_describe_gives_the_values_of_the_command(photo, tmp_path):
    [found] = answer(tmp_path, "features", photo, "--descriptor", "ldn", "--color-space", "hsv")
    table = lesionlab.describe(photo, "ldn", "hsv")
    assert table.columns.tolist() == found["names"]
    assert table.loc[str(photo)].tolist() == found["values"]


# Plugins


def test_a_workspaces_plugins_are_found_and_a_broken_one_is_named_once(lab, result, photo):
    folder = lab.home / "plugins"
    folder.mkdir(exist_ok=True)
    (folder / "shades.py").write_text(PLUGIN)
    (folder / "broken.py").write_text("raise ValueError('no luck')")
    try:
        with pytest.warns(Notice, match="broken.py.*no luck"):
            listed = lab.plugins()
        assert "shades" in listed["name"].tolist()
        with warnings.catch_warnings(action="error", category=Notice):
            cell = lab.run(GRID.replace(name="shades", color_spaces="hsv", descriptors="shades"), "own").best
            assert lesionlab.describe(photo, "shades").shape == (1, 8)

        (folder / "broken.py").write_text("raise ValueError('still none')")
        listing = printed(lab.home, "plugins")
        assert "still none" in listing.out
        assert listing.err.startswith("lesionlab: ")
    finally:
        for file in folder.glob("*.py"):
            file.unlink()
    assert len(cell.predictions) == 100
    with pytest.raises(UserError, match="'shades', a plugin that is missing"):
        cell.train("without its plugin")


# Living in a user's program


def test_a_script_needs_no_guard_and_no_closing_and_locks_nobody_out(tmp_path, lesions):
    source = f"""
import psutil
from lesionlab import Lab, Study
lab = Lab()
other = Lab()
lab.add_dataset({str(lesions)!r}, name="own")
model = other.train({GRID.replace(color_spaces="gray", descriptors="ldn")!r}, "own", "m")
model.predict(lab.dataset("own").images.path[0])
print(*[child.pid for child in psutil.Process().children()], flush=True)
input()
"""
    process = script(tmp_path, source)
    workers = [psutil.Process(int(pid)) for pid in process.stdout.readline().split()]
    with Lab(tmp_path / "home") as beside:
        assert beside.models()["name"].tolist() == ["m"], process.communicate("\n")
    out, err = process.communicate("\n")
    assert process.returncode == 0
    assert out == ""
    assert "Traceback" not in err
    assert workers
    assert not any(worker.is_running() for worker in workers)


def test_work_in_the_users_process_leaves_its_threads_as_they_were():
    def threads():
        return [cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())]

    cv2.setNumThreads(2)
    with threadpool_limits(2):
        before = threads()
        progress.for_each(lambda task: limit_threads(), [None], "Limiting", progress=False)
        assert threads() == before


def test_load_model_creates_no_workspace(model, photo, tmp_path):
    model.save(tmp_path / "m.lesionmodel")
    source = f"import lesionlab\nprint(lesionlab.load_model('m.lesionmodel').predict({str(photo)!r}).label[0])"
    out, _ = script(tmp_path, source).communicate()
    assert out.strip() == model.predict(photo)["label"][0]
    assert not (tmp_path / "home").exists()


def test_an_interrupt_keeps_finished_cells_and_the_lab_goes_on(lab, result):
    slow_forest = {"random-forest": {"n_estimators": 2000}}
    long = GRID.replace(name="long", descriptors="ldn", classifiers=["svm-rbf", "random-forest"], params=slow_forest)

    def interrupt():
        until(lambda: "long" in lab.studies()["name"].tolist())
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        lab.run(long, dataset="own")

    backend = Backend(lab.home)
    studies.resume_interrupted(backend)
    assert not backend.jobs
    backend.close()
    stopped = lab.result("long")
    assert stopped.table["classifier"].tolist() == ["svm-rbf", "svm-rbf"]
    assert "interrupted after 2 of 4 cells" in repr(stopped)
    assert lab.run(GRID.replace(name="after", color_spaces="gray", descriptors="ldn", seed=2), "own").best.error == ""


def test_a_result_outlives_its_with_block_and_a_forgotten_lab_closes(lab, result):
    with Lab(lab.home) as other:
        reopened = other.result(result.id)
    assert reopened.predictions.equals(result.predictions)
    closer = other._connection._closer
    del other, reopened
    gc.collect()
    assert not closer.alive


@pytest.mark.parametrize("shown", [True, False])
def test_progress_shows_in_a_terminal_unless_turned_off(shown, capsys, monkeypatch):
    def work(job):
        job.stage("Counting")(1, 2)
        time.sleep(0.3)

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.1)
    progress.perform(work, progress=shown)
    captured = capsys.readouterr()
    assert captured.out == ""
    assert ("Counting: 1 of 2" in captured.err) == shown


def test_what_is_instant_shows_no_progress(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 30)
    assert progress.perform(lambda job: 7, progress=True) == 7
    assert capsys.readouterr().err == ""


def test_type_checkers_see_every_public_name():
    stub = (ROOT / "lesionlab" / "__init__.pyi").read_text("utf-8")
    assert sorted(re.findall(r" as (\w+)$", stub, re.MULTILINE)) == sorted(lesionlab.__all__)


@pytest.mark.parametrize("name", lesionlab.__all__)
def test_everything_public_is_documented(name):
    public = getattr(lesionlab, name)
    assert public.__doc__
    if inspect.isclass(public) and not issubclass(public, Exception):
        members = [member for key, member in inspect.getmembers(public) if not key.startswith("_")]
        assert all(member.__doc__ for member in members)
