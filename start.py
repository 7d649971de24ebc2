"""Set up .venv beside this file, then open the dashboard or, with `test`, run the tests.

Any other arguments go to the `lesionlab` command.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SIDE_BY_SIDE = ["--numprocesses=2", "--dist=loadfile"]  # more would only compete, as each has workers of its own


def install(with_test_tools: bool) -> int:
    """Install into .venv, unless that has been done for these requirements. Return pip's status."""
    requirements = (ROOT / "requirements.txt").read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    mark_name = f"installed-{hashlib.sha256(requirements).hexdigest()[:12]}"
    target = "."
    if with_test_tools:
        mark_name += "-dev"
        target = ".[dev]"
    mark = ROOT / ".venv" / mark_name
    if mark.exists():
        return 0

    print("Installing into .venv. This happens once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    status = subprocess.call([PYTHON, "-m", "pip", "install", "-q", "-e", target], cwd=ROOT)
    if status == 0:
        mark.touch()
    return status


def main(words: list[str]) -> int:
    """Run the tests or the `lesionlab` command, and return the exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an old Python meets first
        sys.exit("Lesion Lab needs Python 3.11 or later.")
    testing = words[:1] == ["test"]
    status = install(with_test_tools=testing)
    if status:
        return status
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", *SIDE_BY_SIDE, *words[1:]], cwd=ROOT)
    try:
        return subprocess.call([PYTHON, "-m", "lesionlab", *words])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
