"""Small workspaces, damaged files and other processes, for the tests of the store."""

import subprocess
import sys
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from support import ROOT, until

from lesionlab.store.workspace import Workspace, restore

OLD_BACKUP = Path(__file__).parent / "fixtures" / "workspace-1.zip"
_DUCKDB_HEADER_BYTES = 3 * 4096
_DUCKDB_BLOCK_BYTES = 2**18
_PRELUDE = """
import sys
from pathlib import Path
path = Path(sys.argv[1])
def hold():
    input("ready\\n")
"""


def filled(home):
    """Make `home` a workspace with the datasets `tiny` and `tiny sample`, a study, a model and imports."""
    restore(OLD_BACKUP, home)
    return home


def back_up(home, target):
    with closing(Workspace(home)) as workspace:
        workspace.backup(target)
    return target


def execute(home, statement):
    """Carry out an SQL statement on a workspace's results."""
    with closing(Workspace(home)) as workspace:
        workspace.database.run(statement)


def dataset_names(home):
    with closing(Workspace(home)) as workspace:
        return sorted(workspace.datasets.names())


def entries(path):
    """Return the content of each file in a zip, by its name."""
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def flip(content, place):
    """Return some bytes with one of them inverted."""
    changed = bytearray(content)
    changed[place] ^= 0xFF
    return bytes(changed)


def damaged_database(block):
    """Return the content of OLD_BACKUP's database, with one byte changed in one of its blocks."""
    content = entries(OLD_BACKUP)["results.duckdb"]
    block_start = _DUCKDB_HEADER_BYTES + block * _DUCKDB_BLOCK_BYTES
    return flip(content, block_start + 100)


@contextmanager
def other_process(code, *arguments):
    """Run code in another process until it calls `hold()`, and kill that process afterwards.

    The code finds the first argument in `path`.
    """
    words = [sys.executable, "-c", _PRELUDE + code, *map(str, arguments)]
    with subprocess.Popen(words, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def run_and_kill(code, *arguments):
    """Run code as `other_process` does, and kill it as soon as it calls `hold()`."""
    with other_process(code, *arguments):
        pass


def suspend(process):
    """Stop a process as Ctrl-Z would, and wait until it has stopped."""
    handle = psutil.Process(process.pid)
    handle.suspend()
    until(lambda: handle.status() == psutil.STATUS_STOPPED)
