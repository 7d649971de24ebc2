"""Import, extraction and fitting from 10,000 to 100,000 small images, and on 200 images of 24 megapixels.

Usage: python benchmarks/scale.py FOLDER   (the sets are drawn there once; FOLDER/home becomes their workspace)
"""

import os
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from common import lesionlab, plain_pass
from support import picture, study

from lesionlab.core.datasets import demo
from lesionlab.core.imaging.decode import encode
from lesionlab.core.study import studyfile

root = Path(sys.argv[1])
if not (root / "large").exists():
    for number in range(100_000):
        (folder := root / "100000" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(encode(picture(number, (64, 64)), ".jpg"))
        if number < 10_000:
            (small := root / "10000" / folder.name).mkdir(parents=True, exist_ok=True)
            os.link(folder / f"{number}.jpg", small / f"{number}.jpg")
    grain = np.random.default_rng(0).integers(0, 6, (4000, 6000, 3), np.uint8)
    for number in range(200):
        row, photographs = demo.draw(number)
        (folder := root / "large" / row["label"]).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(
            encode(cv2.add(cv2.resize(photographs[0][0], (6000, 4000)), grain), ".jpg")
        )

home = root / "home"
shutil.rmtree(home, ignore_errors=True)
for name in ("10000", "100000", "large"):
    (root / "study.toml").write_bytes(
        studyfile.dumps(study("hsv", "ldn", ["gaussian-nb", "svm-rbf"][: 1 + (name == "100000")], split="holdout"))
    )
    imported = lesionlab(home, "import", root / name)
    lesionlab(home, "workspace", "--drop-features")
    ran = lesionlab(home, "run", root / "study.toml", "--dataset", name)
    print(
        (
            f"{name}: plain pass {plain_pass(root / name):.1f} s; import {imported.seconds:.1f} s, "
            f"{imported.gigabytes:.2f} GB, {imported.json['groups']} groups; study {ran.seconds:.1f} s, "
            f"{ran.gigabytes:.2f} GB"
        ),
        ran.json["cells"][-1]["error"] or "",
        flush=True,
    )
