"""Import, extraction and fitting from 10,000 to 100,000 small images, and on 200 images of 24 megapixels.

Usage: python benchmarks/scale.py FOLDER
"""

import shutil
from pathlib import Path

import cv2
import numpy as np
from common import parser_for, plain_pass, run_command
from support import picture, study

from lesionlab.core.datasets import demo
from lesionlab.core.imaging.decode import encode
from lesionlab.core.study import studyfile

FEW = 10_000
MANY = 100_000
LARGE_IMAGES = 200
LARGE_ROWS = 4000
LARGE_COLUMNS = 6000


def write_jpeg(path: Path, rgb: np.ndarray) -> None:
    """Write an image, and its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(rgb, ".jpg"))


def draw_small_sets(root: Path) -> None:
    """Draw the set of MANY images in two classes. The set of FEW links to the first of them."""
    for number in range(MANY):
        label = "b" if number % 2 else "a"
        path = root / str(MANY) / label / f"{number}.jpg"
        write_jpeg(path, picture(number, (64, 64)))
        if number < FEW:
            link = root / str(FEW) / label / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(path)


def draw_large_set(root: Path) -> None:
    """Enlarge demo images, with grain so that they are as slow to decode as photographs."""
    grain = np.random.default_rng(0).integers(0, 6, (LARGE_ROWS, LARGE_COLUMNS, 3), np.uint8)
    for number in range(LARGE_IMAGES):
        lesion = demo.draw(number)
        enlarged = cv2.resize(lesion.photographs[0].rgb, (LARGE_COLUMNS, LARGE_ROWS))
        write_jpeg(root / "large" / lesion.row["label"] / f"{number}.jpg", cv2.add(enlarged, grain))


def measure_set(root: Path, name: str, classifiers: list[str]) -> None:
    """Import one set and run a study on it. The line that is printed ends with the last cell's error, if any."""
    home = root / "home"
    study_file = root / "study.toml"
    study_file.write_bytes(studyfile.dumps(study("hsv", "ldn", classifiers, split="holdout")))
    imported = run_command(home, "import", root / name)
    run_command(home, "workspace", "--drop-features")
    run = run_command(home, "run", study_file, "--dataset", name)
    error = run.json["cells"][-1]["error"] or ""
    print(
        f"{name}: plain pass {plain_pass(root / name):.1f} s; "
        f"import {imported.seconds:.1f} s, {imported.gigabytes:.2f} GB, {imported.json['groups']} groups; "
        f"study {run.seconds:.1f} s, {run.gigabytes:.2f} GB {error}",
        flush=True,
    )


def main(root: Path) -> None:
    """Draw the sets unless they are there, and measure each in a new workspace."""
    if not (root / "large").exists():
        draw_small_sets(root)
        draw_large_set(root)
    shutil.rmtree(root / "home", ignore_errors=True)
    measure_set(root, str(FEW), ["gaussian-nb"])
    measure_set(root, str(MANY), ["gaussian-nb", "svm-rbf"])
    measure_set(root, "large", ["gaussian-nb"])


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path, help="the sets are drawn here once, and its folder `home` is replaced")
    main(parser.parse_args().folder)
