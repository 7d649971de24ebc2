"""Twenty kills at random moments, input past each limit under a 2 GB cap, and a full disk. It needs Linux.

Usage: python benchmarks/faults.py [SMALL_DISK]
"""

import resource
import struct
import subprocess
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
from common import parser_for
from PIL import Image
from support import cli, command, put, study

from lesionlab.core import limits
from lesionlab.core.study import studyfile
from lesionlab.service import results
from lesionlab.service.lab import Lab

KILLS = 20
GIGABYTE = 2**30
ZIP_ENTRY_MARK = b"PK\x01\x02"  # starts each entry of a zip's central directory
ZIP_SIZE_FIELD = slice(20, 24)  # an entry's unpacked size, counted from after that mark


def run_on_demo(home: Path, study_file: Path | str) -> list[dict]:
    """Run a study to its end, and return its cells."""
    return cli(home, "run", study_file, "--dataset", "demo")["cells"]


def without_cached(cells: list[dict]) -> list[dict]:
    """Blank the one field in which a resumed study may differ."""
    return [cell | {"cached": None} for cell in cells]


def kills(folder: Path, study_file: Path) -> None:
    """Kill one study again and again, and check that it loses no finished cell."""
    uninterrupted = run_on_demo(folder / "whole", study_file)
    home = folder / "killed"
    rng = np.random.default_rng(0)
    finished: set[str] = set()
    counts = []
    for _ in range(KILLS):
        words = ["run", study_file, "--dataset", "demo"]
        process = command(home, *words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(rng.uniform(0.5, 6))
        process.kill()
        process.wait()
        with closing(Lab(home)) as lab:
            stored = set(results.table(lab, "demo")["key"])
        assert finished <= stored, "a finished cell was lost"
        finished = stored
        counts.append(len(finished))
    same = without_cached(run_on_demo(home, study_file)) == without_cached(uninterrupted)
    print(f"Cells after each kill: {counts} of {len(uninterrupted)}. Resumed equals uninterrupted: {same}")


def write_empty_entries(path: Path, names: list[str]) -> None:
    """Write a zip of empty files."""
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, b"")


def write_entries_that_claim_4_gb(path: Path, count: int) -> None:
    """Write a small zip whose directory says that each file is huge."""
    write_empty_entries(path, [f"{number}.npy" for number in range(count)])
    start, *entries = map(bytearray, path.read_bytes().split(ZIP_ENTRY_MARK))
    for entry in entries:
        entry[ZIP_SIZE_FIELD] = struct.pack("<I", 4 * GIGABYTE - 2)
    path.write_bytes(ZIP_ENTRY_MARK.join([start, *entries]))


def write_sparse_4_gb(path: Path) -> None:
    """Write a huge file that takes no room."""
    with path.open("wb") as file:
        file.truncate(4 * GIGABYTE)


def oversized_commands(folder: Path) -> list[list[object]]:
    """Write input that is past each limit, and return the commands that read it."""
    (folder / "pixels" / "a").mkdir(parents=True)
    Image.new("1", (30_000, 30_000)).save(folder / "pixels" / "a" / "bomb.png")
    write_empty_entries(folder / "files.zip", [f"a/{number}.jpg" for number in range(limits.MAX_FILES + 1)])
    write_entries_that_claim_4_gb(folder / "size.zip", count=30)
    write_entries_that_claim_4_gb(folder / "arrays.npz", count=1)
    put(folder / "table", "1.jpg")
    write_sparse_4_gb(folder / "table" / "labels.csv")
    write_sparse_4_gb(folder / "big.lesionmodel")
    imports = [["import", folder / name] for name in ("pixels", "files.zip", "size.zip", "arrays.npz", "table")]
    return [*imports, ["predict", folder / "big.lesionmodel", "x.jpg"]]


def cap_memory() -> None:
    """Allow this process 2 GB of addresses."""
    resource.setrlimit(resource.RLIMIT_AS, (2 * GIGABYTE, 2 * GIGABYTE))


def past_limits(folder: Path) -> None:
    """Print how soon, and with what message, each oversized input is refused."""
    for words in oversized_commands(folder):
        start = time.perf_counter()
        process = command(folder / "home", *words, stderr=subprocess.PIPE, preexec_fn=cap_memory)
        _, errors = process.communicate()
        print(f"{time.perf_counter() - start:.1f} s, status {process.returncode}: {last_line(errors)}")


def last_line(text: str) -> str:
    """Return the message that a failed command ends with."""
    return text.strip().splitlines()[-1]


def full_disk(disk: Path, study_file: Path) -> None:
    """Fill a workspace's disk, and print what a study then says and whether earlier results survive."""
    home = disk / "home"
    filler = disk / "filler"
    run_on_demo(home, "color-spaces")
    subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=64k"], capture_output=True, check=False)
    errors = cli(home, "run", study_file, "--dataset", "demo", fails=True)
    print("On a full disk:", last_line(errors))
    filler.unlink()
    cells = run_on_demo(home, "color-spaces")
    print("Afterwards, all cached:", all(cell["cached"] for cell in cells))


def main(small_disk: Path | None) -> None:
    """Try each fault on a study of 60 cells."""
    grid = study(
        color_spaces=["gray", "rgb", "hsv", "lab", "ycbcr"],
        descriptors=["lbp", "ldn", "phog", "glcm"],
        classifiers=["svm-rbf", "logistic", "xgboost"],
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study_file = folder / "study.toml"
        study_file.write_bytes(studyfile.dumps(grid))
        past_limits(folder)
        if small_disk:
            full_disk(small_disk, study_file)
        kills(folder, study_file)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument(
        "small_disk", type=Path, nargs="?", help="a folder on an empty disk of about 30 MB, to be filled"
    )
    main(parser.parse_args().small_disk)
