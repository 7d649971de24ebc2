"""Processes that share a workspace while one of them is idle, suspended or killed."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from filelock import FileLock
from support import until
from workspaces import damaged_database, other_process, run_and_kill, suspend

from lesionlab.core.datasets.scratch import filling
from lesionlab.core.errors import UserError
from lesionlab.store import database as database_module
from lesionlab.store import locks
from lesionlab.store.database import Database
from lesionlab.store.workspace import Workspace

TABLE = ["CREATE TABLE t (a INTEGER)"]
WRITE_AND_HOLD = f"""
from lesionlab.store.database import Database
Database(path, {TABLE}).run("INSERT INTO t VALUES (1)")
hold()
"""
CLAIM_AND_HOLD = """
from lesionlab.store import locks
with locks.claim(path, "key"):
    hold()
"""
LOCK_AND_HOLD = """
from filelock import FileLock
with FileLock(path):
    hold()
"""
FILL_AND_HOLD = """
from lesionlab.core.datasets.scratch import filling
with filling(path) as scratch:
    (scratch / "half.jpg").touch()
    hold()
"""


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setattr(database_module, "_SUSPENDED_SECONDS", 0.1)
    with closing(Database(tmp_path / "t.duckdb", TABLE)) as opened:
        yield opened


def test_an_idle_owner_gives_way_however_early_its_door_thread_runs(database, monkeypatch):
    start = threading.Thread.start

    def start_and_fall_behind(thread):
        start(thread)
        thread.join(0.3)

    monkeypatch.setattr(threading.Thread, "start", start_and_fall_behind)
    database.run("INSERT INTO t VALUES (1)")
    with closing(Database(database.path, TABLE)) as command:
        assert command.rows("FROM t") == [(1,)]


def test_a_suspended_owner_is_named_to_readers_and_to_those_who_need_the_file(database):
    with other_process(WRITE_AND_HOLD, database.path) as process:
        suspend(process)
        with pytest.raises(UserError, match=f"suspended.*{process.pid}"):
            database.rows("FROM t")
        with pytest.raises(UserError, match=f"suspended.*{process.pid}"), database.closed():
            pass
    assert database.rows("FROM t") == [(1,)]


def test_a_process_that_is_suspended_at_the_door_is_passed_by(database):
    with other_process(LOCK_AND_HOLD, f"{database.path}.door") as waiter:
        suspend(waiter)
        database.run("INSERT INTO t VALUES (1)")
        with closing(Database(database.path, TABLE)) as other, other.closed():
            pass
        assert database.rows("FROM t") == [(1,)]


def test_a_running_claim_is_waited_for_and_a_suspended_one_passed_by(tmp_path):
    with other_process(CLAIM_AND_HOLD, tmp_path) as process:
        with locks.claim(tmp_path, "key") as while_running:
            assert not while_running
        suspend(process)
        with locks.claim(tmp_path, "key") as first, locks.claim(tmp_path, "key") as second:
            assert first
            assert not second


def test_a_claim_whose_holder_was_suspended_before_it_signed_is_passed_by(tmp_path):
    with FileLock(tmp_path / "key"):
        os.utime(tmp_path / "key", (0, 0))
        with locks.claim(tmp_path, "key") as claimed:
            assert claimed


def test_claims_exclude_each_other_and_leave_no_files(tmp_path):
    holders = []
    holder_counts = []

    def work(number):
        with locks.claim(tmp_path, "key") as claimed:
            if claimed:
                holders.append(number)
                list(tmp_path.iterdir())  # lets other threads run
                holder_counts.append(len(holders))
                holders.remove(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(300)))
    assert set(holder_counts) == {1}
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("code", "folder", "name"),
    [(CLAIM_AND_HOLD, "locks", ""), (FILL_AND_HOLD, "imports", "new")],
    ids=["claim", "fill"],
)
def test_what_a_process_uses_is_cleared_only_after_it_is_killed(tmp_path, code, folder, name):
    with other_process(code, tmp_path / folder / name) as process:
        suspend(process)
        in_use = set((tmp_path / folder).rglob("*"))
        Workspace(tmp_path).close()
        assert set((tmp_path / folder).rglob("*")) == in_use
    Workspace(tmp_path).close()
    assert list((tmp_path / folder).iterdir()) == []


def test_the_next_backup_clears_what_a_killed_one_left(tmp_path):
    code = """
import zipfile
from lesionlab.store.workspace import Workspace
zipfile.ZipFile.write = lambda *arguments, **options: hold()
Workspace(path / "home").backup(path / "monday.zip")
"""
    run_and_kill(code, tmp_path)
    with closing(Workspace(tmp_path / "home")) as workspace:
        workspace.backup(tmp_path / "tuesday.zip")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "tuesday.zip"]


def test_leftovers_of_earlier_releases_are_cleared_and_the_users_files_stay(tmp_path):
    leftovers = ["locks/key", "imports/.partialab12cd34/a", "models/a.partial", "tmpab12cd34/.backup.zip.partial"]
    users_files = [".partial-notes/a", "imports/kept/a.partial", "tmpmy_notes/a"]
    for name in leftovers + users_files:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    Workspace(tmp_path).close()
    remaining = [name for name in leftovers + users_files if (tmp_path / name).exists()]
    assert remaining == users_files


def test_a_model_that_is_being_saved_is_not_cleared(tmp_path):
    with closing(Workspace(tmp_path)) as saving, ThreadPoolExecutor(1) as pool:
        with saving.database.write():
            partial = saving.models / "new.partial"
            partial.touch()
            opening = pool.submit(Workspace, tmp_path)
            until(lambda: opening.done() or someone_waits(saving.database))
            assert partial.exists()
        opening.result().close()


def someone_waits(database):
    door = FileLock(f"{database.path}.door")
    free = locks.take(door, seconds=0)
    door.release()
    return not free


def test_of_two_fillings_of_one_folder_the_first_stays(tmp_path):
    with filling(tmp_path / "set") as slow:
        (slow / "slow").touch()
        with filling(tmp_path / "set") as quick:
            (quick / "quick").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["set", "quick"]


@pytest.mark.parametrize(("before", "after"), [("a?b", "a?b"), ("a?b", "plain"), ("plain", "a?b")])
def test_a_commit_survives_a_kill_and_a_move_past_a_question_mark(tmp_path, before, after):
    (tmp_path / before).mkdir()
    run_and_kill(WRITE_AND_HOLD, tmp_path / before / "t.duckdb")
    (tmp_path / before).rename(tmp_path / after)
    with closing(Database(tmp_path / after / "t.duckdb", TABLE)) as database:
        assert database.rows("FROM t") == [(1,)]


def test_a_wrong_checksum_is_explained(tmp_path):
    (tmp_path / "results.duckdb").write_bytes(damaged_database(block=0))
    with closing(Workspace(tmp_path)) as workspace, pytest.raises(UserError, match="cannot be used"):
        workspace.datasets.names()
