"""Accuracy, calibration and unfamiliar images of HSV LBP models.

Usage: python benchmarks/predicting.py KAGGLE HAM10000 [FOLDER...]
The first two are imported datasets in $LESIONLAB_HOME. The folders hold everyday photographs and screenshots.
"""

import secrets
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from common import lesionlab
from support import study

from lesionlab.core.datasets.dataset import build
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.decode import BadImage, decode, read
from lesionlab.core.learning.splits import holdout
from lesionlab.core.models import evidence, familiarity
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import models, training
from lesionlab.service.lab import Lab

rng = np.random.default_rng(0)
strangers = {
    "noise": [
        rng.normal(rng.uniform(60, 200, 3), spread, (450, 600, 3)).clip(0, 255).astype(np.uint8)
        for spread in np.linspace(3, 120, 25)
    ],
    "blank": [
        np.full((450, 600, 3), shade, np.uint8) for shade in [0, 255, (225, 170, 160), *rng.integers(0, 256, (22, 3))]
    ],
}
for folder in map(Path, sys.argv[3:]):
    for path in sorted(folder.rglob("*.*")):
        try:
            strangers.setdefault(folder.name, []).append(decode(read(path)))
        except BadImage:
            continue
looks = {
    kind: np.array([familiarity.BLOCK.values(Picture(rgb)) for rgb in images]) for kind, images in strangers.items()
}

with closing(Lab()) as lab:
    for dataset in map(lab.datasets.get, sys.argv[1:3]):
        if not dataset.test_rows.any():
            test = holdout(dataset.y, dataset.images["group"].to_numpy(), 0.2, 0)[1]
            dataset = build(
                dataset.record, dataset.images.assign(split=np.where(dataset.images.index.isin(test), "test", "train"))
            )
        name, tested = secrets.token_hex(4), dataset.images[dataset.test_rows]
        model = training.train(lab, Job(), dataset, study("hsv", "lbp").resolved(dataset.working_size).recipes(), name)
        run = lesionlab(lab.home, "predict", name, *tested["path"])
        models.delete(lab, model)
        odd = np.mean([answer["unfamiliar"] for answer in run.json])
        scores = evidence.scores(model)[model.manifest.test]
        print(
            f"{dataset.title}, {len(tested)} images in {run.seconds:.1f} s: accuracy {scores['accuracy']:.1%}, "
            f"balanced {scores['balanced_accuracy']:.1%}, calibration error {scores['calibration_error']:.3f}, "
            f"{odd:.1%} unfamiliar"
        )
        print(
            "  marked unfamiliar:",
            {
                kind: f"{(familiarity.strangeness(model.arrays, values) > 1).sum()} of {len(values)}"
                for kind, values in looks.items()
            },
        )
