"""A backup never replaces a file that holds more, and a restore never replaces work."""

import shutil
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from extending import TONES, write_plugin
from support import cli, until
from workspaces import (
    OLD_BACKUP,
    back_up,
    damaged_database,
    dataset_names,
    entries,
    execute,
    filled,
    flip,
    run_and_kill,
    write_zip,
)

from lesionlab.core.datasets import demo
from lesionlab.core.datasets.unpacking import unpack
from lesionlab.core.errors import UserError
from lesionlab.service import datasets
from lesionlab.service.lab import Lab
from lesionlab.store import locks, restoring
from lesionlab.store.workspace import Workspace, restore

DATASET_NAMES = ["tiny", "tiny sample"]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("template"))


@pytest.fixture
def home(template, tmp_path):
    return shutil.copytree(template, tmp_path / "home")


@pytest.fixture
def good_backup(home, tmp_path):
    return back_up(home, tmp_path / "good.zip")


@pytest.fixture(scope="module")
def demo_template(tmp_path_factory):
    with closing(Lab(tmp_path_factory.mktemp("demo"))) as lab:
        (lab.imports / "demo").mkdir()
        demo.write(lab.imports / "demo", 10)
        datasets.get(lab, "demo")
    return lab.home


@pytest.fixture
def demo_home(demo_template, tmp_path):
    return shutil.copytree(demo_template, tmp_path / "demo home")


def assert_not_replaced(home, target, reason):
    before = target.read_bytes()
    with pytest.raises(UserError, match=reason):
        back_up(home, target)
    assert target.read_bytes() == before


def model_of(home):
    [path] = (home / "models").iterdir()
    return path


def test_a_mistyped_workspace_is_neither_backed_up_nor_created(good_backup, tmp_path):
    before = good_backup.read_bytes()
    assert "no workspace" in cli(tmp_path / "hmoe", "backup", good_backup, fails=True)
    assert good_backup.read_bytes() == before
    assert not (tmp_path / "hmoe").exists()


def test_an_empty_workspace_replaces_no_backup(good_backup, tmp_path):
    assert_not_replaced(tmp_path / "empty", good_backup, "holds none")


def test_a_workspace_that_lost_its_database_replaces_no_backup(home, good_backup):
    (home / "results.duckdb").unlink()
    assert_not_replaced(home, good_backup, "another workspace")


def test_another_workspace_replaces_no_backup(good_backup, tmp_path):
    assert_not_replaced(filled(tmp_path / "other"), good_backup, "another workspace")


def test_a_workspace_restored_from_monday_does_not_replace_tuesday(home, good_backup, tmp_path):
    monday = shutil.copy(good_backup, tmp_path / "monday.zip")
    execute(home, "UPDATE studies SET note = 'Tuesday'")
    back_up(home, good_backup)
    restore(monday, tmp_path / "new")
    assert_not_replaced(tmp_path / "new", good_backup, "later state")


def test_a_workspace_that_lost_imported_images_replaces_no_backup(home, good_backup):
    shutil.rmtree(home / "imports" / "tiny")
    assert_not_replaced(home, good_backup, "missing or damaged.*imports/tiny")


def test_a_damaged_model_does_not_replace_its_sound_copy(home, good_backup):
    model = model_of(home)
    model.write_bytes(flip(model.read_bytes(), 30_000))
    assert_not_replaced(home, good_backup, "missing or damaged.*models/")


@pytest.mark.parametrize("written_by", ["this release", "an earlier release"])
def test_nightly_backups_follow_removals_and_a_move(home, good_backup, tmp_path, written_by):
    if written_by == "an earlier release":
        shutil.copy(OLD_BACKUP, good_backup)
    execute(home, "DELETE FROM datasets WHERE name = 'tiny sample'")
    model_of(home).unlink()
    back_up(home.rename(tmp_path / "moved"), good_backup)
    restore(good_backup, tmp_path / "new")
    assert dataset_names(tmp_path / "new") == ["tiny"]


def test_a_restored_workspace_carries_on_its_nightly_backup(good_backup, tmp_path):
    restore(good_backup, tmp_path / "new")
    (tmp_path / "new" / "imports" / "more").write_text("more")
    assert "imports/more" in entries(back_up(tmp_path / "new", good_backup))


def test_a_backup_of_an_earlier_release_is_safe_from_other_workspaces(demo_home, tmp_path):
    (demo_home / "imports" / "upload").write_text("mine")
    assert_not_replaced(demo_home, shutil.copy(OLD_BACKUP, tmp_path / "old.zip"), "another workspace")


def test_a_file_that_holds_nothing_is_replaced(home, tmp_path):
    target = tmp_path / "made by mktemp"
    target.touch()
    back_up(tmp_path / "empty", target)
    assert "imports/tiny/labels.csv" in entries(back_up(home, target))


@pytest.mark.parametrize(
    "name",
    [
        "results.duckdb",
        "results.duckdb.wal",
        "features.duckdb",
        "lesionlab.log",
        "imports/tiny/b",
        "models/b",
        "locks/b",
    ],
)
@pytest.mark.parametrize("linked", [False, True])
def test_a_backup_is_never_part_of_the_workspace(home, tmp_path, name, linked):
    target = home / name
    if linked:
        target = tmp_path / "link.zip"
        target.symlink_to(home / name)
    with pytest.raises(UserError, match="part of the workspace"):
        back_up(home, target)
    assert dataset_names(home) == DATASET_NAMES


def test_a_linked_imports_folder_takes_no_backup(home, tmp_path):
    (home / "imports").rename(tmp_path / "large disk")
    (home / "imports").symlink_to(tmp_path / "large disk")
    with pytest.raises(UserError, match="part of the workspace"):
        back_up(home, tmp_path / "large disk" / "backup.zip")


def test_a_backup_beside_the_database_does_not_hold_itself(home):
    first = list(entries(back_up(home, home / "backup.zip")))
    assert list(entries(back_up(home, home / "backup.zip"))) == first


def test_a_file_that_is_no_backup_is_never_replaced(home, tmp_path):
    (tmp_path / "thesis.tex").write_text("Four years")
    (tmp_path / "hard link").hardlink_to(home / "results.duckdb")
    write_zip(tmp_path / "images.zip", {"a.jpg": b"pixels"})
    write_zip(tmp_path / "more.zip", entries(OLD_BACKUP) | {"notes.txt": b"mine"})
    for name in ("thesis.tex", "hard link", "images.zip", "more.zip"):
        assert_not_replaced(home, tmp_path / name, "not a Lesion Lab backup")


@pytest.mark.parametrize("name", [".", "..", "home", "absent/backup.zip"])
def test_a_target_that_cannot_be_a_file_is_explained(home, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="not a file|no folder"):
        back_up(home, Path(name))


@pytest.mark.parametrize("block", range(10))
def test_a_damaged_database_is_not_backed_up(home, tmp_path, block):
    (home / "results.duckdb").write_bytes(damaged_database(block))
    with pytest.raises(UserError, match="is damaged"):
        back_up(home, tmp_path / "backup.zip")
    assert list(tmp_path.iterdir()) == [home]


def test_partial_files_stay_out_of_a_backup(home, tmp_path):
    with closing(Workspace(home)) as workspace, unpack.filling(workspace.imports / "new") as scratch:
        (scratch / "half.jpg").write_text("half")
        (workspace.imports / "tiny" / ".downloading.jpg").write_text("half")
        (workspace.models / "saving.partial").write_text("half")
        workspace.backup(tmp_path / "backup.zip")
    assert b"half" not in entries(tmp_path / "backup.zip").values()


def test_models_are_taken_at_the_same_moment_as_the_database(home, tmp_path, monkeypatch):
    model = model_of(home)
    write = zipfile.ZipFile.write
    with closing(Workspace(home)) as workspace:

        def delete_the_model():
            with workspace.database.write():
                model.unlink(missing_ok=True)

        def write_while_another_deletes(*arguments, **options):
            deleting = threading.Thread(target=delete_the_model)
            deleting.start()
            deleting.join(1)
            write(*arguments, **options)

        monkeypatch.setattr(zipfile.ZipFile, "write", write_while_another_deletes)
        workspace.backup(tmp_path / "backup.zip")
    assert f"models/{model.name}" in entries(tmp_path / "backup.zip")


@pytest.mark.parametrize("folder", ["plain", "what?"])
def test_a_backup_holds_the_last_commit_of_a_killed_process(template, tmp_path, folder):
    home = shutil.copytree(template, tmp_path / folder)
    code = """
from lesionlab.store.workspace import Workspace
Workspace(path).datasets.remove("tiny sample")
hold()
"""
    run_and_kill(code, home)
    restore(back_up(home, tmp_path / "backup.zip"), tmp_path / "new")
    assert dataset_names(tmp_path / "new") == ["tiny"]


def test_a_leftover_of_another_restore_is_not_restored(home, good_backup, tmp_path):
    execute(home, "DELETE FROM datasets")
    shutil.copytree(home, tmp_path / "new" / ".restoring")
    restore(good_backup, tmp_path / "new")
    assert not (tmp_path / "new" / ".restoring").exists()
    assert dataset_names(tmp_path / "new") == DATASET_NAMES


def test_an_open_workspace_that_holds_nothing_is_restored_into(tmp_path):
    with closing(Workspace(tmp_path)) as dashboard:
        assert dashboard.studies.list() == []
        restore(OLD_BACKUP, tmp_path)
        assert [study.name for study in dashboard.studies.list()] == ["Kept"]


def test_the_untouched_demo_set_gives_way_to_a_restore(demo_home):
    restore(OLD_BACKUP, demo_home)
    assert dataset_names(demo_home) == DATASET_NAMES


def test_a_corrected_demo_set_is_work(demo_home):
    with closing(Lab(demo_home)) as lab:
        dataset = lab.datasets.get("demo")
        datasets.correct(lab, dataset, dataset.images["name"][0], excluded=True)
    with pytest.raises(UserError, match="already holds"):
        restore(OLD_BACKUP, demo_home)


def test_a_restore_waits_for_the_demo_set_that_is_being_drawn(tmp_path):
    restoring = threading.Thread(target=restore, args=(OLD_BACKUP, tmp_path))
    with closing(Workspace(tmp_path)) as dashboard, locks.claim(tmp_path / "locks", datasets.DEMO):
        restoring.start()
        until(lambda: list(tmp_path.glob(".partial*/results.duckdb")))
        restoring.join(0.5)
        assert dashboard.datasets.names() == []
    restoring.join()
    assert dataset_names(tmp_path) == DATASET_NAMES


@pytest.mark.parametrize("other_table", ["datasets", "studies"])
def test_a_dataset_or_a_study_alone_is_never_overwritten(home, other_table):
    execute(home, f"DELETE FROM {other_table}")
    with pytest.raises(UserError, match="already holds"):
        restore(OLD_BACKUP, home)


@pytest.mark.parametrize("name", ["models/mine.lesionmodel", "imports/upload/a.jpg", "imports/tiny/labels.csv"])
def test_a_model_or_an_import_alone_is_never_overwritten(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match="already holds"):
        restore(OLD_BACKUP, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_work_that_is_saved_while_a_backup_unpacks_is_not_overwritten(tmp_path, monkeypatch):
    extract = restoring.extract

    def extract_while_another_saves(*arguments):
        statement = """INSERT INTO datasets (name, record, version, saved) VALUES ('a', '{"name":"a"}', '', now())"""
        execute(tmp_path, statement)
        extract(*arguments)

    monkeypatch.setattr(restoring, "extract", extract_while_another_saves)
    with pytest.raises(UserError, match="already holds"):
        restore(OLD_BACKUP, tmp_path)
    assert dataset_names(tmp_path) == ["a"]


def assert_not_restored(backup, reason):
    with pytest.raises(UserError, match=reason):
        restore(backup, backup.parent / "new" / "home")
    assert not (backup.parent / "new").exists()


@pytest.mark.parametrize("block", [0, 5, 9])
def test_a_backup_with_a_damaged_database_is_refused(tmp_path, block):
    files = entries(OLD_BACKUP) | {"results.duckdb": damaged_database(block)}
    assert_not_restored(write_zip(tmp_path / "backup.zip", files), "is damaged")


def test_a_backup_of_a_newer_release_is_refused(home, tmp_path):
    execute(home, "INSERT INTO schema_version SELECT max(version) + 1 FROM schema_version")
    files = {"results.duckdb": (home / "results.duckdb").read_bytes()}
    assert_not_restored(write_zip(tmp_path / "backup.zip", files), "newer Lesion Lab")


def test_another_programs_database_is_refused(tmp_path):
    duckdb.connect(tmp_path / "theirs.duckdb").execute("CREATE TABLE t (a INTEGER)").close()
    files = {"results.duckdb": (tmp_path / "theirs.duckdb").read_bytes()}
    assert_not_restored(write_zip(tmp_path / "backup.zip", files), "not a Lesion Lab backup")


@pytest.mark.parametrize("damage", ["cut", "stream", "method", "version", "offset", "comment hides entries"])
def test_a_corrupt_zip_is_refused(tmp_path, damage):
    content = OLD_BACKUP.read_bytes()
    directory = content.index(b"PK\x01\x02", -20_000)  # where an entry of the central directory starts
    damaged = {
        "cut": content[:-100],
        "stream": flip(content, 50),
        "method": flip(content, directory + 10),
        "version": flip(content, directory + 6),
        "offset": flip(content, -3),
        "comment hides entries": flip(content, directory + 33),
    }
    (tmp_path / "backup.zip").write_bytes(damaged[damage])
    assert_not_restored(tmp_path / "backup.zip", "is damaged")


def test_a_corrupt_zip_is_not_replaced(home, good_backup):
    good_backup.write_bytes(flip(good_backup.read_bytes(), -3))
    assert_not_replaced(home, good_backup, "is damaged")


def test_a_missing_backup_is_explained(tmp_path):
    assert_not_restored(tmp_path / "absent.zip", "no file")


def test_the_limits_on_imports_do_not_keep_a_large_backup_from_being_restored(tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "MAX_FILES", 3)
    assert dataset_names(filled(tmp_path)) == DATASET_NAMES


def test_a_restore_that_is_killed_at_its_last_step_can_be_repeated(tmp_path):
    code = """
from lesionlab.store.workspace import restore
replace = Path.replace
Path.replace = lambda source, target: hold() if target == path / "results.duckdb" else replace(source, target)
restore(Path(sys.argv[2]), path)
"""
    run_and_kill(code, tmp_path, OLD_BACKUP)
    restore(OLD_BACKUP, tmp_path)
    assert list(tmp_path.rglob(".partial*")) == []
    assert dataset_names(tmp_path) == DATASET_NAMES
    for name, content in entries(OLD_BACKUP).items():
        if name != "results.duckdb":
            assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("name", ["a?b", "a?b=c/d?/e", "# 100%20 'single' \"double\" * [x] {y} é", "back\\slash"])
def test_a_workspace_works_under_any_name(tmp_path, name):
    home = filled(tmp_path / name)
    with closing(Workspace(home)) as workspace:
        workspace.datasets.remove("tiny sample")
        assert workspace.features.held("absent") == []
        workspace.features.drop()
        workspace.backup(home / "backup.zip")
        workspace.backup(home / "backup.zip")
        assert Path(workspace.datasets.get("tiny").images["path"][0]).is_relative_to(home)
    restore(home / "backup.zip", tmp_path / "plain")
    assert dataset_names(tmp_path / "plain") == ["tiny"]


def test_a_backups_plugins_come_back_without_being_run(home, tmp_path):
    mark = tmp_path / "it ran"
    plugin = write_plugin(home, "mine.py", TONES, f"open({str(mark)!r}, 'w').close()")
    restored = tmp_path / "restored"
    restore(back_up(home, tmp_path / "first.zip"), restored)
    mark.unlink(missing_ok=True)
    assert cli(restored, "plugins") == []
    assert not mark.exists()
    assert (restored / "restored-plugins/mine.py").read_bytes() == plugin.read_bytes()
    assert "restored-plugins/mine.py" in entries(back_up(restored, tmp_path / "second.zip"))
