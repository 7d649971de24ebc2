"""Importing HAM10000 against one plain pass, and the search for near duplicates.

Usage: python benchmarks/importing.py HAM10000_FOLDER UDA1_FOLDER
"""

import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from common import lesionlab, plain_pass
from PIL import Image

from lesionlab.service.lab import Lab

ham, uda = map(Path, sys.argv[1:])
with tempfile.TemporaryDirectory() as scratch:
    home, planted = (
        Path(scratch, "home"),
        shutil.copytree(uda / "images", Path(scratch, "set", "original"), copy_function=shutil.copyfile),
    )
    run, plain = lesionlab(home, "import", ham, "--name", "ham"), plain_pass(ham)
    print(
        f"Import {run.seconds:.1f} s in {run.gigabytes:.2f} GB; a plain pass {plain:.1f} s: {run.seconds / plain:.2f}×",
        {key: run.json[key] for key in ("images", "groups", "masks")},
    )

    rng = np.random.default_rng(1)
    (copies := planted.with_name("copy")).mkdir()
    for path in sorted(planted.iterdir()):
        image, scale = Image.open(path), rng.uniform(0.2, 1)
        resampling = rng.choice([Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
        image.resize((int(image.width * scale), int(image.height * scale)), resampling).save(
            copies / path.name, quality=int(rng.integers(40, 96))
        )
    lesionlab(home, "import", planted.parent, "--name", "planted")
    with closing(Lab(home)) as lab:
        images, lesions = lab.datasets.get("planted").images, lab.datasets.get("ham").images
    found = images.groupby(images["name"].str.rpartition("/")[2])["copy"].nunique() == 1
    joined = lesions["lesion"][lesions.groupby("group")["lesion"].transform("nunique") > 1].nunique()
    print(f"Planted copies found: {found.mean():.1%} of {len(found)}. HAM10000 lesions joined to another: {joined}")
