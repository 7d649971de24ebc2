import os
import shutil
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from support import import_folder, picture, put, run, study, subject_of, until

from lesionlab.core.datasets.dataset import View
from lesionlab.core.datasets.external import suggest_external
from lesionlab.core.errors import Cancelled, UserError
from lesionlab.core.features.extraction import Extraction
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study import costs, papers, studyfile
from lesionlab.core.study.fitting import Examples, LazyMatrix, fit_and_score
from lesionlab.core.study.parts import blocks_of
from lesionlab.core.study.plan import Split, make_plan
from lesionlab.core.study.spec import Splitting
from lesionlab.service import datasets, results, studies
from lesionlab.service.lab import Lab


def to_extract(lab, dataset, chosen):
    blocks = [block for recipe in chosen.resolved(dataset.working_size).recipes() for block in blocks_of(recipe)]
    return int(Extraction(lab.features, dataset, blocks).wanted.any(1).sum())


@pytest.mark.parametrize(
    "name, cells",
    [("paper-a-kaggle", 44), ("paper-a-ham10000", 40), ("paper-b", 12), ("best-handcrafted", 1), ("best", 1)],
)
def test_presets(name, cells):
    preset = studyfile.load(name).resolved(300)
    assert len(preset.recipes()) == cells
    assert studyfile.loads(studyfile.dumps(preset)) == preset
    assert all(papers.published(preset.paper, recipe) for recipe in preset.recipes() if preset.paper)


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"descriptors": "lpb"}, "Unknown descriptor 'lpb'"),
        ({"color_spaces": "hsv:x"}, "no channel 'x'"),
        ({"color_spaces": []}, "needs a color space"),
        ({"classifiers": []}, "classifiers"),
        ({"fold": 3}, "Did you mean folds"),
        ({"size": 8}, "`size`"),
        ({"params": {"svm-rbf": {"C": -1}}}, "C of svm-rbf is -1"),
    ],
)
def test_a_bad_study_names_its_fault(keys, message):
    with pytest.raises(UserError, match=message):
        study(**keys)


def test_equal_recipes_are_one_cell():
    recipes = study(["YCbCr", "ycbcr:y,cr,cb", "ycbcr:cb"], ["LBP + ldn", "tcs"]).recipes()
    assert [(r.color_space, r.descriptor) for r in recipes] == [
        ("ycbcr", "lbp+ldn"),
        (None, "tcs"),
        ("ycbcr:cb", "lbp+ldn"),
    ]
    assert studyfile.loads(b"\xef\xbb\xbf" + studyfile.dumps(study())) == study()


def test_color_matters_on_the_demo_set(lab):
    cells = run(lab, datasets.get(lab, "demo"), study(["gray", "lab"], "lbp"))
    scores = cells.set_index("color_space")["balanced_accuracy"]
    assert 0.55 < scores["gray"] < scores["lab"] - 0.05 < 0.9


def test_only_what_changed_is_computed(lab, own_lesions):
    chosen = study("lab", ["lbp", "ldp"], size=100)
    dataset = import_folder(lab, own_lesions)
    name = dataset.record.name
    first = run(lab, dataset, chosen)
    assert not first["cached"].any()
    assert run(lab, dataset, chosen)["cached"].all()
    assert to_extract(lab, dataset, study("lab:a", "ldp+lbp", size=100, masks="kmeans")) == 0

    (own_lesions / "moved").mkdir()
    for path in own_lesions.glob("*0003*"):
        path.rename(own_lesions / "moved" / path.name)
    with pytest.raises(UserError, match="moved or are gone"):
        datasets.fresh(lab, Job(), name)
    assert run(lab, datasets.rescan(lab, Job(), dataset.record), chosen)["cached"].all()

    Image.fromarray(picture(5000)).save(own_lesions / "synthetic_0001a.jpg")
    changed = datasets.fresh(lab, Job(), name)
    assert to_extract(lab, changed, chosen) == 1
    assert not run(lab, changed, chosen)["cached"].any()

    relabelled = datasets.correct(lab, changed, "synthetic_0002a.jpg", label="melanoma")
    assert to_extract(lab, relabelled, chosen) == 0
    assert not run(lab, relabelled, chosen)["cached"].any()
    assert datasets.rescan(lab, Job(), dataset.record).counts == relabelled.counts != changed.counts
    assert lab.datasets.get(name, first["version"][0]).counts == dataset.counts


def test_a_new_mask_recomputes_its_image_alone(lab, own_lesions):
    dataset = import_folder(lab, own_lesions)
    chosen = study([], "shape", masks="dataset", size=90)
    run(lab, dataset, chosen)
    mask = datasets.keep_mask(lab, (own_lesions / "synthetic_0000a.jpg").read_bytes())
    corrected = datasets.correct(lab, dataset, "synthetic_0001a.jpg", mask=mask)
    assert to_extract(lab, corrected, chosen) == 1


def test_views_share_features_and_follow_their_parent(lab, own_lesions):
    dataset = import_folder(lab, own_lesions)
    run(lab, dataset, study())
    view = datasets.add_view(lab, "sample", View(dataset.record.name, {"melanoma": "yes", "nevus": "no"}, 20, 3), "yes")
    assert view.counts == {"no": 20, "yes": 20}
    assert view.positive == "yes"
    assert to_extract(lab, view, study()) == 0
    gone = view.images["name"][0]
    datasets.correct(lab, dataset, gone, excluded=True)
    assert gone not in set(lab.datasets.get("sample").images["name"])


def test_an_exported_study_gives_the_same_numbers_elsewhere(lab, dataset, own_lesions, tmp_path):
    chosen = study("hsv", "ldn+moments", ["svm-rbf", "xgboost"], balance="smote", split="holdout", repeats=2)
    here = run(lab, dataset, chosen)
    with closing(Lab(tmp_path / "other")) as other:
        there = run(
            other,
            import_folder(other, own_lesions),
            studyfile.loads(studyfile.dumps(chosen.resolved(dataset.working_size))),
        )
    compared = ["key", "auc", "accuracy_low"]
    assert not there["cached"].any()
    assert there[compared].equals(here[compared])


def test_no_fitted_step_sees_test_rows():
    [recipe] = study([], "moments", selections="rfe", balance="smote", trials=2, threshold="balanced").recipes()
    rng = np.random.default_rng(0)
    y = (np.arange(80) % 3 == 0).astype(int)
    groups = np.arange(80)
    x = rng.normal(size=(80, 18))
    split = Split(np.arange(60), {"test": np.arange(60, 80)})
    scores = []
    for _ in range(2):
        _, tested = fit_and_score(recipe, Examples(LazyMatrix(recipe, [x]), y, groups), split)
        scores.append(tested["test"][0])
        x[61:] = 100 * rng.normal(size=(19, 18))
        y[60:] = 1 - y[60:]
    assert np.array_equal(*scores)


def test_small_and_missing_classes(lab, tmp_path):
    with pytest.raises(UserError, match="Every image .* is 'nevus'"):
        make_plan(import_folder(lab, put(tmp_path / ".one class", "nevus/1.png", "nevus/2.png")), Splitting(), 0)
    put(tmp_path, *(f"common/{i}.png" for i in range(9)))
    with pytest.raises(UserError, match="Every image lies in the folder 'common'"):
        make_plan(import_folder(lab, tmp_path), Splitting(), 0)
    with pytest.raises(UserError, match="'rare' has only one"):
        make_plan(import_folder(lab, put(tmp_path, "rare/1.png")), Splitting(), 0)
    dataset = import_folder(lab, put(tmp_path, "rare/2.png"))
    assert "2 folds, not 5" in make_plan(dataset, Splitting(), 0).outline.notes[0]
    shallow = ["svm-rbf", "xgboost", "logistic", "gaussian-nb", "knn", "kernel-ridge"]
    chosen = study("gray", classifiers=shallow, balance="smote", selections=["none", "rfe"], threshold="balanced")
    assert set(run(lab, dataset, chosen)["error"]) == {""}


def test_a_leaking_training_image_is_left_out(lab, tmp_path):
    put(tmp_path, *(f"{split}/{label}/{i}.png" for split in ("train", "test") for label in "ab" for i in range(3)))
    shutil.copy(tmp_path / "test/a/0.png", tmp_path / "train/b/copy.png")
    outline = make_plan(import_folder(lab, tmp_path), Splitting(), 0).outline
    assert outline.left_out == 1
    assert outline.shared_groups == 0
    assert outline.tested == 6


def test_external_validation_maps_classes_and_leaves_out_shared_images(lab, dataset, lesions, tmp_path):
    put(tmp_path, "MEL/1.png", "MEL/2.png", "NV/1.png", "other/1.png")
    Image.open(lesions / "synthetic_0002a.jpg").save(tmp_path / "NV/copy.png")
    external = suggest_external(dataset, import_folder(lab, tmp_path))
    assert external.test == {"MEL": "melanoma", "NV": "nevus"}
    [plan] = run(lab, dataset, study(), external).query("external")["plan"]
    outline = lab.cells.outlines([plan])[plan]
    assert outline.tested == 3
    assert outline.shared_images == 1
    assert outline.images == 103


def test_a_failed_cell_keeps_its_reason_and_is_tried_again(lab, dataset, monkeypatch):
    chosen = study("rgb:r", classifiers=["svm-rbf", "logistic"])
    with monkeypatch.context() as patch:
        patch.setattr(costs, "MAX_KERNEL_ROWS", 10)
        errors = run(lab, dataset, chosen)["error"]
    assert "Use logistic" in errors[0]
    assert not errors[1]
    assert run(lab, dataset, chosen)[["error", "cached"]].to_numpy().tolist() == [["", False], ["", True]]
    monkeypatch.setattr(costs, "MEMORY", 1000)
    assert "GB of memory" in run(lab, dataset, study("rgb:g"))["error"][0]


def test_two_people_compute_a_shared_cell_once(lab, dataset, monkeypatch):
    saved = []
    save = lab.cells.save
    monkeypatch.setattr(lab.cells, "save", lambda cell: (saved.append(cell.key), save(cell)))
    threads = [
        threading.Thread(target=run, args=(lab, dataset, study(["ycbcr", space], "ldip"))) for space in ("lab", "hsv")
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(saved) == len(set(saved)) == 3


def test_cancel_kills_the_work_and_quick_jobs_pass_long_ones(lab):
    long = Job()
    long.total = 3600
    futures = [lab.workers.submit(long, time.sleep, 3600) for _ in range(lab.workers.width + 1)]
    assert lab.workers.submit(Job(), abs, -2).result(60) == 2
    long.cancel()
    assert all(isinstance(future.exception(60), Cancelled) for future in futures)


def test_a_dying_worker_fails_its_task_alone(lab):
    with pytest.raises(UserError, match="worker process died"):
        lab.workers.submit(Job(), os._exit, 9).result()
    assert lab.workers.submit(Job(), abs, -2).result() == 2


def test_a_cancelled_study_resumes(lab, dataset):
    job = studies.start(
        lab, dataset, study(["gray", "hsv", "lab"], ["ldn", "lbp"], ["svm-poly", "xgboost"], size=64), "test"
    )

    def row():
        return next(row for row in lab.studies.list() if row.id == job.key)

    until(lambda: row().ended)
    job.cancel()
    job.wait()
    ended = row().ended
    assert row().state == "cancelled"
    assert ended < 12
    resumed = studies.resume(lab, row(), "test")
    resumed.wait()
    [(_, cached)] = resumed.result
    assert row().state == "done"
    assert row().ended == 12
    assert len(cached) == ended


def test_the_search_never_sees_the_rows_that_score_it(lab, dataset, monkeypatch):
    seen = set()
    cross_validate = studies.cross_validate

    def spy(lab, job, plan, recipes):
        seen.update(plan.dataset.images["digest"])
        return cross_validate(lab, job, plan, recipes)

    monkeypatch.setattr(studies, "cross_validate", spy)
    key = studies.find_best(lab, Job(), dataset, study(size=96), 5)
    lab.jobs[key].wait()
    [cell] = results.table(lab, dataset.record.name).query("study == @key")["key"]
    tested = set(dataset.images["digest"][lab.cells.predictions(cell).row])
    assert tested
    assert seen
    assert not tested & seen
    assert len(lab.cells.report(f"search {key}")) == 5


def test_the_clinical_block_reads_age_sex_and_site_alone(lab, dataset):
    [recipe] = study([], "clinical").recipes()
    [values] = lab.runner.blocks(Job(), dataset, blocks_of(recipe))
    assert values[:, 0].tolist() == dataset.metadata["age"].astype(float).tolist()
    assert (values[:, 1:].sum(1) == 2).all()
    assert len(set(run(lab, dataset, replace(study([], ["clinical", "shape+clinical"]), name="x"))["auc"])) == 2


def test_a_clone_under_a_new_name_is_a_study_of_its_own(lab, dataset):
    first, clone, again = (run(lab, dataset, study(size=40, name=name)) for name in ("First", "Clone", "Clone"))
    names = {row.id: row.name for row in lab.studies.list()}
    assert [names[cells["study"][0]] for cells in (first, clone)] == ["First", "Clone"]
    assert again["study"][0] == clone["study"][0]
    assert clone["cached"].all()


def test_two_searches_with_one_winner_keep_their_own_trials(lab, dataset, monkeypatch):
    def search(start, trials, score):
        return {study(size=40).resolved(0).recipes()[0]: 1, start.recipes()[0]: 0.5}

    monkeypatch.setattr(studies, "search", search)
    keys = [studies.find_best(lab, Job(), dataset, study(space, size=40), 2) for space in ("gray", "lab")]
    assert [lab.cells.report(f"search {key}")[1]["recipe"]["color_space"] for key in keys] == ["gray", "lab"]


@pytest.mark.parametrize("balance", ["weights", "smote"])
def test_a_note_on_smote_needs_smote(lab, tmp_path, balance):
    dataset = import_folder(lab, put(tmp_path, *(f"{label}/{i}.png" for label in "ab" for i in range(5))))
    notes = " ".join(subject_of(lab, run(lab, dataset, study(balance=balance))).notes)
    assert "as few as 4 images" in notes
    assert ("SMOTE" in notes) == (balance == "smote")
