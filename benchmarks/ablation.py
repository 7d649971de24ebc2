"""What each part of the best recipes adds, by 5-fold CV on development data alone. It needs the deep extra.

Usage: python benchmarks/ablation.py KAGGLE HAM10000
"""

from contextlib import closing

import numpy as np
from common import development_half, parser_for

from lesionlab.core.datasets.dataset import Dataset, build
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study import studyfile
from lesionlab.core.study.plan import make_plan
from lesionlab.core.study.spec import Splitting, Study
from lesionlab.service import studies
from lesionlab.service.lab import Lab

PARTS = ["cross", "zones", "bands", "abcd"]


def variants() -> dict[str, Study]:
    """Change `best-handcrafted` in one way at a time."""
    changes: dict[str, dict[str, str]] = {"best-handcrafted": {}}
    for part in PARTS:
        changes[f"{part} alone"] = {"descriptors": part}
    for part in PARTS:
        others = [other for other in PARTS if other != part]
        changes[f"without {part}"] = {"descriptors": "+".join(others)}
    changes |= {
        "quick": {"descriptors": "cross+abcd"},
        "without Hellinger": {"scaling": "standard"},
        "without kernel fusion": {"fusion": "concatenate"},
        "without fitted thresholds": {"threshold": "default"},
        "default SVM instead": {"classifiers": "svm-rbf", "threshold": "default"},
        "dinov2 alone": {"descriptors": "dinov2"},
        "best": {"descriptors": "+".join([*PARTS, "dinov2"])},
    }
    preset = studyfile.load("best-handcrafted")
    return {title: studyfile.changed(preset, **keys) for title, keys in changes.items()}


def balanced_accuracies(lab: Lab, dataset: Dataset, one_cell_studies: list[Study]) -> list[float]:
    """Score each study on the dataset's own split, or else on five folds."""
    recipes = [study.resolved(dataset.working_size).recipes()[0] for study in one_cell_studies]
    return studies.cross_validate(lab, Job(), make_plan(dataset, Splitting(), seed=0), recipes)


def print_variants(lab: Lab, kaggle: Dataset, ham: Dataset) -> None:
    """Print the rows of the table in docs/best.md."""
    by_title = variants()
    ham_development = ham.subset(np.flatnonzero(development_half(ham.images)))
    kaggle_scores = balanced_accuracies(lab, studies.training_part(kaggle), list(by_title.values()))
    ham_scores = balanced_accuracies(lab, ham_development, list(by_title.values()))
    for title, kaggle_score, ham_score in zip(by_title, kaggle_scores, ham_scores, strict=True):
        print(f"| {title} | {kaggle_score:.1%} | {ham_score:.1%} |", flush=True)


def print_untouched_half(lab: Lab, ham: Dataset) -> None:
    """Score the presets on the untouched half of HAM10000's lesions, by one fit on the development half."""
    split = np.where(development_half(ham.images), "train", "test")
    halves = build(ham.record, ham.images.assign(split=split))
    presets = [studyfile.load(name) for name in ("quick", "best-handcrafted", "best")]
    print("Untouched half:", balanced_accuracies(lab, halves, presets))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("kaggle", help="the name of the Kaggle set, imported in $LESIONLAB_HOME")
    parser.add_argument("ham10000", help="likewise")
    arguments = parser.parse_args()
    with closing(Lab()) as lab:
        ham = lab.datasets.get(arguments.ham10000)
        print_variants(lab, lab.datasets.get(arguments.kaggle), ham)
        print_untouched_half(lab, ham)
