"""A dataset while its files change and people correct it: no stale result, and no lost correction."""

import os
import shutil
import threading

import pandas as pd
import pytest
from msgspec.structs import replace
from PIL import Image
from support import cli, import_folder, picture, put, put_mask, run, study, subject_of

from lesionlab.core.datasets.dataset import Columns, Source, View
from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import files_of
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.parts import blocks_of
from lesionlab.service import datasets, scanning, versions

NEVUS = "synthetic_0002a.jpg"


def fresh(lab, dataset):
    return datasets.fresh(lab, Job(), dataset.record.name)


def rescan(lab, dataset, source=None):
    return datasets.rescan(lab, Job(), dataset.record, source)


def labels(dataset):
    return dict(zip(dataset.images["name"], dataset.images["label"]))


def edit_table(folder, change):
    table = pd.read_csv(folder / "labels.csv")
    change(table).to_csv(folder / "labels.csv", index=False)


def uploaded_box(lab, folder):
    """Upload the mask that `put_mask` draws, and return its path in the workspace."""
    put_mask(folder / "box.png")
    return datasets.keep_mask(lab, (folder / "box.png").read_bytes())


@pytest.fixture
def own(lab, own_lesions):
    return import_folder(lab, own_lesions)


@pytest.fixture
def small(lab, tmp_path):
    return import_folder(lab, put(tmp_path / "small", "mel/1.png", "mel/2.png", "nv/3.png", "nv/4.png"))


def test_a_corrected_table_gives_a_new_result(lab, own, own_lesions):
    before = run(lab, own, study(size=32))
    edit_table(own_lesions, lambda table: table.assign(label=table["label"].mask(table.index < 20, "nevus")))
    after = run(lab, fresh(lab, own), study(size=32))
    assert fresh(lab, own).counts == {"melanoma": 32, "nevus": 68}  # eight of those rows were melanomas
    assert after["auc"][0] != before["auc"][0]


def test_added_masks_give_a_new_result(lab, lesions, tmp_path):
    folder = shutil.copytree(lesions, tmp_path / "bare", ignore=shutil.ignore_patterns("*_mask.png"))
    dataset = import_folder(lab, folder)
    before = run(lab, dataset, study([], "shape", masks="dataset"))
    shutil.copytree(lesions, folder, dirs_exist_ok=True)
    after = run(lab, fresh(lab, dataset), study([], "shape", masks="dataset"))
    assert after["plan"][0] == before["plan"][0]
    assert after["auc"][0] != before["auc"][0]


def test_an_unchanged_source_is_not_scanned_again(lab, own, monkeypatch):
    monkeypatch.delattr(scanning, "read")
    assert fresh(lab, own).version == own.version


def test_a_table_that_loses_its_lesion_ids_stops_the_study(lab, own, own_lesions):
    edit_table(own_lesions, lambda table: table.drop(columns="lesion_id"))
    with pytest.raises(UserError, match="the group column was 'lesion_id'"):
        fresh(lab, own)
    rescanned = rescan(lab, own)
    assert rescanned.without_lesion_id.all()
    lesions = rescanned.images["name"].map(own.images.set_index("name")["lesion"])
    assert lesions.groupby(rescanned.images["group"]).nunique().max() == 1


def test_new_images_are_taken_in_but_a_new_class_stops_the_study(lab, small, tmp_path):
    put(tmp_path / "small", "nv/5.png")
    assert fresh(lab, small).counts == {"mel": 2, "nv": 3}
    put(tmp_path / "small", "thumbnails/1.png")
    with pytest.raises(UserError, match="new class 'thumbnails'"):
        fresh(lab, small)


@pytest.mark.parametrize("file, lost", [(NEVUS, "images"), ("synthetic_0002a_mask.png", "masks")])
def test_a_briefly_empty_file_is_named_and_comes_back(lab, own, own_lesions, file, lost):
    content = (own_lesions / file).read_bytes()
    (own_lesions / file).write_bytes(b"")
    without = fresh(lab, own)
    assert without.summary()[lost] == 99
    [note] = subject_of(lab, run(lab, without, study(size=32))).notes
    assert file in note
    (own_lesions / file).write_bytes(content)
    assert fresh(lab, own).content == own.content


@pytest.mark.parametrize("refresh", [fresh, rescan])
def test_a_change_that_keeps_the_size_and_time_is_found(lab, tmp_path, refresh):
    dataset = import_folder(lab, put(tmp_path, "a/1.bmp", "b/2.bmp"))
    before = (tmp_path / "a/1.bmp").stat()
    Image.fromarray(picture(7001)).save(tmp_path / "a/1.bmp")
    os.utime(tmp_path / "a/1.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (tmp_path / "a/1.bmp").stat().st_size == before.st_size
    images = refresh(lab, dataset).images.set_index("name", drop=False)
    [changed] = files_of(images.loc[["a/1.bmp"]])
    assert (changed.load().rgb == picture(7001)).all()


@pytest.mark.parametrize("masks", ["auto", "kmeans", "dataset"])
def test_a_mask_replaced_by_hand_is_always_used(lab, own, tmp_path, masks):
    chosen = study([], "shape", masks=masks)
    before = run(lab, own, chosen)
    corrected = datasets.correct(lab, own, NEVUS, mask=uploaded_box(lab, tmp_path))
    after = run(lab, corrected, chosen)
    assert after["key"][0] != before["key"][0]
    blocks = blocks_of(after["recipe"][0])
    [old] = lab.runner.blocks(Job(), own, blocks)
    [new] = lab.runner.blocks(Job(), corrected, blocks)
    names = corrected.images["name"]
    assert names[(old != new).any(axis=1)].tolist() == [NEVUS]

    width = 30 * 3.5  # the box of `put_mask`, at this image's size
    height = 20 * 3.5
    [shape] = new[names == NEVUS]
    area_per_perimeter = shape[1]
    assert area_per_perimeter == pytest.approx(width * height / (2 * (width + height)), rel=0.02)


def test_a_new_mask_leaves_cells_that_read_none_cached(lab, own, own_lesions):
    run(lab, own, study(size=32))
    mask = datasets.keep_mask(lab, (own_lesions / "synthetic_0001a_mask.png").read_bytes())
    corrected = datasets.correct(lab, own, NEVUS, mask=mask)
    assert run(lab, corrected, study(size=32))["cached"].all()


def test_excluding_a_duplicate_keeps_its_original(lab, small, tmp_path):
    shutil.copy(tmp_path / "small/mel/1.png", tmp_path / "small/nv/copy.png")
    dataset = datasets.correct(lab, rescan(lab, small), "nv/copy.png", excluded=True)
    assert labels(dataset) == labels(small)
    (tmp_path / "small/nv/copy.png").unlink()
    assert labels(rescan(lab, small)) == labels(small)


def test_a_correction_survives_saving_renaming_and_absence(lab, small, tmp_path):
    folder = tmp_path / "small/nv"
    datasets.correct(lab, small, "nv/3.png", label="mel")
    Image.open(folder / "3.png").save(folder / "3.png", compress_level=0)
    assert labels(fresh(lab, small))["nv/3.png"] == "mel"
    (folder / "3.png").rename(tmp_path / "away.png")
    assert rescan(lab, small).counts == {"mel": 2, "nv": 1}
    (tmp_path / "away.png").rename(folder / "new.png")
    assert labels(rescan(lab, small))["nv/new.png"] == "mel"


def test_corrections_follow_two_files_that_swap_names(lab, small, tmp_path):
    folder = tmp_path / "small/nv"
    datasets.correct(lab, small, "nv/3.png", label="mel")
    for old, new in (("3", "x"), ("4", "3"), ("x", "4")):
        (folder / f"{old}.png").rename(folder / f"{new}.png")
    assert labels(fresh(lab, small)) == labels(small) | {"nv/4.png": "mel"}


def test_a_typed_class_in_another_case_is_that_class(lab, small):
    assert datasets.correct(lab, small, "nv/3.png", label=" MEL").counts == {"mel": 3, "nv": 1}
    datasets.correct(lab, small, "mel/1.png", label="other")
    view = View(small.record.name, {"mel": "Bad", "other": "bad ", "nv": "good"})
    assert sorted(datasets.add_view(lab, "merged by case", view).counts.values()) == [1, 3]


def test_two_tabs_correct_one_file_and_both_corrections_stay(lab, small, tmp_path):
    datasets.correct(lab, small, "nv/3.png", label="mel")
    both = datasets.correct(lab, small, "nv/3.png", mask=uploaded_box(lab, tmp_path))
    assert both.counts["mel"] == 3
    assert both.summary()["masks"] == 1


def test_a_rescan_keeps_a_correction_made_while_it_ran(lab, small, monkeypatch):
    read = scanning.read

    def read_while_another_corrects(*args):
        datasets.correct(lab, small, "nv/3.png", label="mel")
        return read(*args)

    monkeypatch.setattr(scanning, "read", read_while_another_corrects)
    assert rescan(lab, small).counts == {"mel": 3, "nv": 1}


def test_a_rescan_keeps_a_sample(lab, tmp_path):
    dataset = import_folder(lab, put(tmp_path, *(f"{label}/{number}.png" for label in "ab" for number in range(12))))
    sample = datasets.add_view(lab, "kept sample", View(dataset.record.name, {"a": "a", "b": "b"}, per_class=4))
    put(tmp_path, *(f"{label}/new {number}.png" for label in "ab" for number in range(5)))
    moved = tmp_path / sample.images["name"][0]
    moved.rename(moved.with_stem("renamed"))
    rescan(lab, dataset)
    assert set(lab.datasets.get("kept sample").images["digest"]) == set(sample.images["digest"])


def test_a_view_that_cannot_follow_its_parent_gives_no_old_result(lab, small):
    view = datasets.add_view(lab, "two of each", View(small.record.name, {"mel": "mel", "nv": "nv"}, per_class=2))
    corrected = datasets.correct(lab, small, "nv/3.png", label="mel")
    with pytest.raises(UserError, match="'nv' has 1 images"):
        fresh(lab, view)
    datasets.undo(lab, corrected.record, "nv/3.png")
    assert fresh(lab, view).counts == view.counts


def test_an_import_never_overwrites_a_dataset(lab, own, own_lesions):
    with pytest.raises(UserError, match="exists already"):
        datasets.add(lab, Job(), own.record.name, Source(str(own_lesions), columns=Columns(label="sex")))
    assert lab.datasets.get(own.record.name).counts == own.counts
    assert datasets.suggested_name(lab, own.record.name) == f"{own.record.name} (2)"


def test_of_two_imports_under_one_name_one_is_told(lab, tmp_path, monkeypatch):
    read = scanning.read
    both_checked = threading.Barrier(2)

    def read_once_both_have_checked_the_name(*args):
        both_checked.wait()
        return read(*args)

    monkeypatch.setattr(scanning, "read", read_once_both_have_checked_the_name)
    sources = [Source(str(put(tmp_path / name, "a/1.png", "b/1.png"))) for name in "xy"]
    jobs = [Job().start(lambda job, each=each: datasets.add(lab, job, "raced", each)) for each in sources]
    for job in jobs:
        job.wait()
    winner, loser = sorted(jobs, key=lambda job: job.state)  # "done" sorts first
    assert "exists already" in loser.error
    assert lab.datasets.get("raced").version == winner.result.version


@pytest.mark.parametrize(
    "act",
    [
        lambda lab, shown: datasets.remove(lab, shown.record),
        lambda lab, shown: datasets.set_positive(lab, shown.record, "nv"),
        lambda lab, shown: datasets.correct(lab, shown, "nv/3.png", excluded=True),
        rescan,
    ],
)
def test_no_action_reaches_a_later_dataset_of_the_same_name(lab, small, act):
    datasets.remove(lab, small.record)
    later = datasets.add(lab, Job(), small.record.name, small.record.source)
    with pytest.raises(UserError, match="removed or replaced"):
        act(lab, small)
    assert lab.datasets.get(later.record.name).record == later.record


def test_a_moved_folder_can_be_pointed_to_again(lab, own, own_lesions, tmp_path):
    name = own.record.name
    corrected = datasets.correct(lab, own, NEVUS, label="melanoma")
    run(lab, corrected, study(size=32))
    moved = own_lesions.rename(tmp_path / "moved")
    with pytest.raises(UserError, match="If it has moved"):
        fresh(lab, own)
    wrong = put(tmp_path / "wrong", "a/1.png", "b/1.png")
    with pytest.raises(UserError, match="holds no image of"):
        rescan(lab, own, replace(own.record.source, path=str(wrong)))
    assert cli(lab.home, "rescan", name, "--path", moved)["classes"] == corrected.counts
    assert run(lab, fresh(lab, own), study(size=32))["cached"].all()
    assert versions.as_of(lab, name, own.version).images["path"].str.startswith(str(moved)).all()


def test_a_dataset_outlives_its_zip(lab, own_lesions, tmp_path):
    dataset = import_folder(lab, shutil.make_archive(tmp_path / "set", "zip", own_lesions))
    (tmp_path / "set.zip").unlink()
    assert fresh(lab, dataset).version == dataset.version
    assert rescan(lab, dataset).version == dataset.version
