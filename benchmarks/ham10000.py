"""Paper A on the full HAM10000, from JPEG files and an empty cache: the 40 cells, then the audits of two of them.

Usage: python benchmarks/ham10000.py HAM10000_FOLDER EMPTY_WORKSPACE
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from common import parser_for, run_command

from lesionlab.core.study import studyfile
from lesionlab.store.workspace import Workspace

PRESET = "paper-a-ham10000"
PRINTED_KEYS = ("color_space", "descriptor", "classifier", "paper", "accuracy", "balanced_accuracy")


def wait_for_first_cell(home: Path, running: Future) -> None:
    """Look into the workspace once a second, until a cell has ended or the command has."""
    with closing(Workspace(home)) as workspace:
        while not running.done():
            time.sleep(1)
            if any(study.ended for study in workspace.studies.list()):
                return


def run_preset(home: Path) -> None:
    """Print when the first cell ends, and then every cell."""
    with ThreadPoolExecutor() as pool:
        start = time.perf_counter()
        running = pool.submit(run_command, home, "run", PRESET, "--dataset", "ham")
        wait_for_first_cell(home, running)
        print(f"First cell after {time.perf_counter() - start:.0f} s", flush=True)
    run = running.result()
    cells = run.json["cells"]
    for cell in cells:
        print(*(cell[key] for key in PRINTED_KEYS))
    print(f"{len(cells)} cells in {run.seconds:.0f} s and {run.gigabytes:.1f} GB", flush=True)


def run_audit(home: Path, descriptor: str, *options: str) -> None:
    """Audit the preset's cell of this descriptor in HSV, with XGBoost."""
    preset = studyfile.load(PRESET)
    one_cell = studyfile.changed(preset, color_spaces="hsv", descriptors=descriptor, classifiers="xgboost")
    study_file = home / f"{descriptor}.toml"
    study_file.write_bytes(studyfile.dumps(one_cell))
    audit = run_command(home, "audit", study_file, "--dataset", "ham", *options)
    for protocol in audit.json:
        print(protocol)
    print(f"Audit of {descriptor} in {audit.seconds:.0f} s and {audit.gigabytes:.1f} GB", flush=True)


def main(folder: Path, home: Path) -> None:
    """Import, run and audit. MBC's audit is cut down, because SMOTE makes its matrices huge."""
    run_command(home, "import", folder, "--name", "ham")
    run_preset(home)
    run_audit(home, "ldn")
    run_audit(home, "mbc", "--only", "honest", "smote-first", "--no-controls")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("ham10000_folder", type=Path)
    parser.add_argument("empty_workspace", type=Path)
    arguments = parser.parse_args()
    main(arguments.ham10000_folder, arguments.empty_workspace)
