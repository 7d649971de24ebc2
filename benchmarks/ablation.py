"""What each part of the best recipes adds, by 5-fold CV on development data alone.

Usage: python benchmarks/ablation.py KAGGLE HAM10000   (imported datasets in $LESIONLAB_HOME; needs the deep extra)
"""

import sys
from contextlib import closing

import numpy as np
from common import development_half

from lesionlab.core.datasets.dataset import build
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study import studyfile
from lesionlab.core.study.plan import make_plan
from lesionlab.core.study.spec import Splitting
from lesionlab.service import studies
from lesionlab.service.lab import Lab

PARTS = ["cross", "zones", "bands", "abcd"]
CHANGES = {
    "best-handcrafted": {},
    **{f"{part} alone": {"descriptors": part} for part in PARTS},
    **{f"without {part}": {"descriptors": "+".join(other for other in PARTS if other != part)} for part in PARTS},
    "quick": {"descriptors": "cross+abcd"},
    "without Hellinger": {"scaling": "standard"},
    "without kernel fusion": {"fusion": "concatenate"},
    "without fitted thresholds": {"threshold": "default"},
    "default SVM instead": {"classifiers": "svm-rbf", "threshold": "default"},
    "dinov2 alone": {"descriptors": "dinov2"},
    "best": {"descriptors": "+".join([*PARTS, "dinov2"])},
}

with closing(Lab()) as lab:
    kaggle, ham = map(lab.datasets.get, sys.argv[1:])
    parts = studies.training_part(kaggle), ham.subset(np.flatnonzero(development_half(ham.images)))
    recipes = [
        studyfile.changed(studyfile.load("best-handcrafted"), **keys).resolved(0).recipes()[0]
        for keys in CHANGES.values()
    ]
    scores = [studies.cross_validate(lab, Job(), make_plan(part, Splitting(), 0), recipes).values() for part in parts]
    for name, *values in zip(CHANGES, *scores):
        print(f"| {name} |", *(f"{value:.1%} |" for value in values), flush=True)

    # The untouched half of HAM10000's lesions, scored by one fit on the development half.
    halves = build(ham.record, ham.images.assign(split=np.where(development_half(ham.images), "train", "test")))
    recipes = [studyfile.load(name).resolved(0).recipes()[0] for name in ("quick", "best-handcrafted", "best")]
    print(
        "Untouched half:", list(studies.cross_validate(lab, Job(), make_plan(halves, Splitting(), 0), recipes).values())
    )
