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
_HEADERS = 3 * 4096
_BLOCK = 2**18


def filled(home):
    """Make `home` a workspace with the datasets `tiny` and `tiny sample`, a study, a model and imports."""
    restore(OLD_BACKUP, home)
    return home


def back_up(home, target):
    with closing(Workspace(home)) as workspace:
        workspace.backup(target)
    return target


def execute(home, statement):
    with closing(Workspace(home)) as workspace:
        workspace.database.run(statement)


def dataset_names(home):
    with closing(Workspace(home)) as workspace:
        return sorted(workspace.datasets.names())


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def flip(content, place):
    changed = bytearray(content)
    changed[place] ^= 0xFF
    return bytes(changed)


def damage_block(database, number):
    """Change one byte in a block of a DuckDB file's content."""
    return flip(database, _HEADERS + number * _BLOCK + 100)


@contextmanager
def other_process(code, *arguments):
    """Run code in another process until it calls `hold()`, and kill that process afterwards."""
    prelude = "import sys\nfrom pathlib import Path\npath = Path(sys.argv[1])\ndef hold(): input('ready\\n')\n"
    words = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    with subprocess.Popen(words, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def suspend(process):
    handle = psutil.Process(process.pid)
    handle.suspend()
    until(lambda: handle.status() == psutil.STATUS_STOPPED)
