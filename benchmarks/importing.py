"""Importing HAM10000 with and without its ids against one plain pass, and rescanning it.

Usage: python benchmarks/importing.py HAM10000_FOLDER
"""

import os
import statistics
import tempfile
from pathlib import Path

from common import parser_for, plain_pass, renamed_copy, run_command

REPEATS = 3
NEW_IMAGES = 100


def time_import(title: str, folder: Path) -> None:
    """Import a folder into new workspaces, in turn with plain passes, and print the medians."""
    runs = []
    passes = []
    for _ in range(REPEATS):
        passes.append(plain_pass(folder))
        with tempfile.TemporaryDirectory() as home:
            runs.append(run_command(Path(home), "import", folder, "--name", "ham"))
    seconds = statistics.median(run.seconds for run in runs)
    plain_seconds = statistics.median(passes)
    counts = {key: runs[0].json[key] for key in ("images", "groups", "masks")}
    print(
        f"{title}: import {seconds:.1f} s in {runs[0].gigabytes:.2f} GB; "
        f"a plain pass {plain_seconds:.1f} s: {seconds / plain_seconds:.2f}× {counts}",
        flush=True,
    )


def time_rescan(folder: Path, scratch: Path) -> None:
    """Import a folder without a few of its images, put them back, and time the rescan."""
    late = sorted(folder.iterdir())[:NEW_IMAGES]
    for path in late:
        path.rename(scratch / path.name)
    run_command(scratch / "home", "import", folder, "--name", "ham")
    for path in late:
        (scratch / path.name).rename(path)
    run = run_command(scratch / "home", "rescan", "ham")
    print(f"A rescan with {NEW_IMAGES} new images: {run.seconds:.1f} s, {run.json['groups']} groups")


def main(ham_folder: Path) -> None:
    """Time the set as it is, then its images alone under other names, and a tenth of those."""
    time_import("With ids", ham_folder)
    photographs = sorted(ham_folder.rglob("ISIC_*.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        renamed_copy(photographs, Path(scratch, "all"))
        renamed_copy(photographs[::10], Path(scratch, "tenth"))
        os.sync()
        time_import("Without ids", Path(scratch, "all"))
        time_import("A tenth of them", Path(scratch, "tenth"))
        time_rescan(Path(scratch, "all"), Path(scratch))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("ham10000_folder", type=Path)
    main(parser.parse_args().ham10000_folder)
