"""Twenty kills at random moments, input past each limit under a 2 GB cap, and a full disk.

Usage: python benchmarks/faults.py [SMALL_DISK]   (Linux; SMALL_DISK is a folder on an empty disk of about 30 MB)
"""

import resource
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path

import common  # noqa: F401 - it makes the tests' helpers importable
import numpy as np
from PIL import Image
from support import cli, command, put, study

from lesionlab.core import limits
from lesionlab.core.study import studyfile
from lesionlab.service import results
from lesionlab.service.lab import Lab


def kills(folder: Path, path: Path) -> None:
    whole, rng, before = (
        cli(folder / "whole", "run", path, "--dataset", "demo")["cells"],
        np.random.default_rng(0),
        set(),
    )
    counts = []
    for _ in range(20):
        process = command(
            folder / "killed", "run", path, "--dataset", "demo", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        time.sleep(rng.uniform(0.5, 6))
        process.kill()
        process.wait()
        with closing(Lab(folder / "killed")) as lab:
            now = set(results.table(lab, "demo")["key"])
        assert before <= now, "a finished cell was lost"
        counts.append(len(before := now))
    resumed = cli(folder / "killed", "run", path, "--dataset", "demo")["cells"]
    same = [cell | {"cached": None} for cell in resumed] == [cell | {"cached": None} for cell in whole]
    print(f"Cells after each kill: {counts} of {len(whole)}. Resumed equals uninterrupted: {same}")


def past_limits(folder: Path) -> None:
    (folder / "pixels" / "a").mkdir(parents=True)
    Image.new("1", (30_000, 30_000)).save(folder / "pixels" / "a" / "bomb.png")
    with zipfile.ZipFile(folder / "files.zip", "w") as archive:
        for number in range(limits.MAX_FILES + 1):
            archive.writestr(f"a/{number}.jpg", b"")
    for name, count in (("size.zip", 30), ("arrays.npz", 1)):
        with zipfile.ZipFile(folder / name, "w") as archive:
            for number in range(count):
                archive.writestr(f"{number}.npy", b"")
        first, *entries = (folder / name).read_bytes().split(b"PK\x01\x02")  # make each entry claim 4 GB
        (folder / name).write_bytes(
            b"PK\x01\x02".join([first, *(e[:20] + struct.pack("<I", 2**32 - 2) + e[24:] for e in entries)])
        )
    for path in (put(folder / "table", "1.jpg") / "labels.csv", folder / "big.lesionmodel"):
        with path.open("wb") as file:
            file.truncate(4 * 2**30)
    cases = [["import", folder / name] for name in ("pixels", "files.zip", "size.zip", "arrays.npz", "table")]
    for words in [*cases, ["predict", folder / "big.lesionmodel", "x.jpg"]]:
        start = time.perf_counter()
        process = command(
            folder / "home",
            *words,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)),
        )
        message = process.communicate()[1].strip().splitlines()[-1]
        print(f"{time.perf_counter() - start:.1f} s, status {process.returncode}: {message}")


def full_disk(disk: Path, path: Path) -> None:
    cli(disk / "home", "run", "color-spaces", "--dataset", "demo")
    subprocess.run(["dd", "if=/dev/zero", f"of={disk / 'filler'}", "bs=64k"], capture_output=True, check=False)
    print("On a full disk:", cli(disk / "home", "run", path, "--dataset", "demo", fails=True).strip().splitlines()[-1])
    (disk / "filler").unlink()
    print(
        "Afterwards, all cached:",
        all(cell["cached"] for cell in cli(disk / "home", "run", "color-spaces", "--dataset", "demo")["cells"]),
    )


with tempfile.TemporaryDirectory() as scratch:
    file = Path(scratch, "study.toml")
    file.write_bytes(
        studyfile.dumps(
            study(
                ["gray", "rgb", "hsv", "lab", "ycbcr"],
                ["lbp", "ldn", "phog", "glcm"],
                ["svm-rbf", "logistic", "xgboost"],
            )
        )
    )
    past_limits(Path(scratch))
    if sys.argv[1:]:
        full_disk(Path(sys.argv[1]), file)
    kills(Path(scratch), file)
