"""A dataset that an earlier release read stays as it is stored, until a file changes or a user rescans it."""

import os
import shutil
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from msgspec.structs import replace
from support import import_folder, put, put_mask

from lesionlab.core.datasets.dataset import Columns, Skipped, View, build
from lesionlab.core.errors import UserError
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.checks import PICTURE_SEARCH, check_dataset
from lesionlab.core.study.plan import RESCAN, make_plan
from lesionlab.core.study.spec import Splitting
from lesionlab.service import datasets, versions
from lesionlab.service.lab import Lab
from lesionlab.store.workspace import restore

FIXTURES = Path(__file__).parent / "fixtures"
FILES = [f"image_{number}.png" for number in range(4)]
TICK = 0.02  # seconds; a file system's clock moves in steps


def write_table(folder, **columns):
    table = {"image": FILES, "dx": ["mel", "nv", "mel", "nv"], "tone": ["2", "2", "3", "3"]}
    table["split"] = ["train", "train", "train", "test"]
    pd.DataFrame(table | columns).dropna(axis="columns").to_csv(folder / "labels.csv", index=False)


def as_format_1(lab, folder, label):
    """Store a folder as format 1 did, with a file that only later releases can read."""
    imported = import_folder(lab, folder, label=label)
    put(folder, "new\u202fkind.png")
    time.sleep(TICK)
    skipped = [*imported.record.skipped, Skipped(ascii("new\u202fkind.png"), "its name holds unprintable characters")]
    source = replace(imported.record.source, columns=Columns())
    record = replace(imported.record, source=source, skipped=skipped, searched=False)
    lab.datasets.save(build(replace(record, columns=None, fingerprint="", latest_change=0), imported.images))
    time.sleep(TICK)
    return lab.datasets.get(record.name)


@pytest.fixture
def folder(tmp_path):
    folder = put(tmp_path / "set", *FILES, "unlisted.png")
    put_mask(folder / "image_0_mask.png")
    write_table(folder)
    return folder


def fresh(lab, dataset):
    return datasets.fresh(lab, Job(), dataset.record.name)


def copy_over(folder, copy_function):
    original = folder.rename(folder.with_name("original"))
    shutil.copytree(original, folder, copy_function=copy_function)


def wants_rescan(dataset):
    return PICTURE_SEARCH in [finding.title for finding in check_dataset(dataset)]


def test_a_dataset_with_a_label_that_would_not_be_chosen_today_stays_as_it_is(lab, folder):
    old = as_format_1(lab, folder, label="tone")
    harmless_steps = [
        lambda: None,
        lambda: copy_over(folder, shutil.copy2),
        lambda: shutil.rmtree(folder.with_name("original")),
        lambda: copy_over(folder, shutil.copyfile),
        lambda: os.utime(folder / FILES[0]),
        lambda: os.utime(folder / "labels.csv"),
        lambda: (folder / "scores.json").write_text("{}"),
    ]
    for step in harmless_steps:
        step()
        assert fresh(lab, old).version == old.version
        time.sleep(TICK)
    assert wants_rescan(fresh(lab, old))

    put(folder, FILES[1])
    with pytest.raises(UserError, match="labels from 'dx' instead of 'tone'"):
        fresh(lab, old)
    assert datasets.rescan(lab, Job(), old.record).classes == ["mel", "nv"]


def test_a_join_that_would_not_be_chosen_today_stays_after_a_plain_copy(lab, tmp_path):
    folder = put(tmp_path / "set", "1.png", "2.png", "3.png")
    (folder / "labels.csv").write_text("id,image,dx\n1,2.png,mel\n2,3.png,nv\n3,1.png,nv\n")
    by_row_number = import_folder(lab, folder, id="id")
    source = replace(by_row_number.record.source, columns=Columns())
    lab.datasets.save(build(replace(by_row_number.record, source=source, searched=False), by_row_number.images))
    time.sleep(TICK)
    copy_over(folder, shutil.copyfile)
    assert not fresh(lab, by_row_number).record.searched


def test_a_table_that_was_changed_after_a_plain_copy_is_noticed(lab, folder):
    old = as_format_1(lab, folder, label="dx")
    copy_over(folder, shutil.copyfile)
    write_table(folder, dx=["nv", "mel", "mel", "nv"])
    assert fresh(lab, old).record.notes[-1].endswith("label has changed: 2.")


def add_row(folder):
    with (folder / "labels.csv").open("a") as table:
        table.write("unlisted.png,mel,2,train\n")


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda folder: put(folder, FILES[1]),
        lambda folder: put(folder, "another.png"),
        lambda folder: put(folder, "image_0_mask.png"),
        lambda folder: put_mask(folder / "image_1_mask.png"),
        lambda folder: write_table(folder, dx=["nv", "nv", "mel", "nv"]),
        lambda folder: write_table(folder, tone="4"),
        lambda folder: write_table(folder, lesion_id=["a", "b", "a", "c"]),
        add_row,
    ],
)
def test_a_real_change_brings_the_new_search_and_a_note(lab, folder, change, is_moved):
    old = as_format_1(lab, folder, label="dx")
    if is_moved:
        copy_over(folder, shutil.copy2)
    change(folder)
    datasets.set_positive(lab, old.record, "nv")  # saving the record again must not hide the change
    assert "groups were searched anew" in fresh(lab, old).record.notes[-1]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda folder: (folder / FILES[0]).unlink(), "moved or are gone"),
        (lambda folder: (folder / "labels.csv").unlink(), "labels from 'nowhere' instead of 'dx'"),
        (lambda folder: write_table(folder, split=None), "lose the given split"),
    ],
)
def test_a_loss_stops_the_study(lab, folder, change, message):
    old = as_format_1(lab, folder, label="dx")
    change(folder)
    with pytest.raises(UserError, match=message):
        fresh(lab, old)


def test_a_view_offers_the_rescan_of_its_parent(lab, folder):
    old = as_format_1(lab, folder, label="dx")
    view = datasets.add_view(lab, "view of an old one", View(old.record.name, {"mel": "mel", "nv": "nv"}))
    assert wants_rescan(view)
    assert make_plan(view, Splitting(), 0).outline.notes[0].startswith(RESCAN)
    assert not wants_rescan(datasets.rescan(lab, Job(), view.record))


def test_a_restored_backup_of_format_1_keeps_every_version(tmp_path):
    restore(FIXTURES / "workspace-1-corrected.zip", tmp_path)
    with closing(Lab(tmp_path)) as lab:
        stored = {name: lab.datasets.get(name).version for name in ("own", "other", "sample")}
        assert {name: datasets.fresh(lab, Job(), name).version for name in stored} == stored

        own = lab.datasets.get("own")
        for file in own.images["name"][:12]:
            versions.edit(lab, own, {file: {"label": "other"}})
        assert not datasets.fresh(lab, Job(), "own").record.searched
        assert lab.datasets.images.__wrapped__(own.version).equals(own.images)  # its studies still need it


def test_the_versions_of_earlier_clicks_are_forgotten_and_can_return(lab, folder):
    dataset = import_folder(lab, folder)
    first = datasets.correct(lab, dataset, FILES[0], label="first")
    for number in range(10):
        datasets.correct(lab, dataset, FILES[0], label=f"class {number}")
    read = lab.datasets.images.__wrapped__
    assert read(first.version).empty
    datasets.correct(lab, dataset, FILES[0], label="first")
    assert len(read(first.version)) == len(FILES)
