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


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an old Python meets first
        sys.exit("Lesion Lab needs Python 3.11 or later.")
    testing = words[:1] == ["test"]
    needs = hashlib.sha256((ROOT / "requirements.txt").read_bytes() + (ROOT / "pyproject.toml").read_bytes())
    installed = ROOT / ".venv" / f"installed-{needs.hexdigest()[:12]}{'-dev' * testing}"
    if not installed.exists():
        print("Installing into .venv. This happens once.", file=sys.stderr)
        if not PYTHON.exists():
            venv.create(ROOT / ".venv", with_pip=True)
        if status := subprocess.call(
            [PYTHON, "-m", "pip", "install", "-q", "-e", ".[dev]" if testing else "."], cwd=ROOT
        ):
            return status
        installed.touch()
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", *words[1:]], cwd=ROOT)
    try:
        return subprocess.call([PYTHON, "-m", "lesionlab", *words])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
