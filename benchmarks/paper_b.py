"""Paper B's speed: ten splits against the plain script, and RFE against scikit-learn's. Then shuffled labels.

Usage: python benchmarks/paper_b.py ISIC2019_400_FOLDER
"""

import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from common import parser_for, run_command, run_python
from sklearn.feature_selection import RFE
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.selection import rank_features
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study import studyfile
from lesionlab.core.study.parts import blocks_of
from lesionlab.service.lab import Lab

SPLITS = 10
RFE_ROUNDS = 100
TRAINING_ROWS = 320
SHUFFLES = 5


def time_study(home: Path, folder: Path, study_file: Path) -> None:
    """Import the folder as `b`, and print the study's time against the plain script's."""
    imported = run_command(home, "import", folder, "--name", "b")
    ours = run_command(home, "run", study_file, "--dataset", "b")
    plain = run_python(Path(__file__).with_name("plain_paper_b.py"), folder, SPLITS)
    print(
        f"Ten splits {ours.seconds:.1f} s, import {imported.seconds:.1f} s, "
        f"plain {plain.seconds:.1f} s: {plain.seconds / ours.seconds:.1f}×"
    )


def scikit_learn_ranks(x: np.ndarray, y: np.ndarray, **svm_settings: float) -> np.ndarray:
    """Rank all features by scikit-learn's RFE."""
    return RFE(LinearSVC(**svm_settings), n_features_to_select=1).fit(x, y).ranking_


def time_rfe(x: np.ndarray, y: np.ndarray) -> None:
    """Rank the features of random training sets in three ways, and print the times and how far the ranks agree."""
    rng = np.random.default_rng(0)
    training_sets = []
    for _ in range(RFE_ROUNDS):
        rows = rng.permutation(len(x))[:TRAINING_ROWS]
        training_sets.append((scale(x[rows]), y[rows]))
    rankers = {
        "ours": rank_features,
        "scikit-learn": scikit_learn_ranks,
        "scikit-learn, converged": partial(scikit_learn_ranks, tol=1e-10, max_iter=10**5),
    }
    rank_features(*training_sets[0])  # loads the kernel

    ranks = {}
    for name, rank in rankers.items():
        with threadpool_limits(1):
            start = time.perf_counter()
            ranks[name] = np.array([rank(*training_set) for training_set in training_sets])
            seconds = time.perf_counter() - start
        same = ranks[name] == ranks["ours"]
        print(
            f"{RFE_ROUNDS} RFE rounds, {name}: {seconds:.2f} s; "
            f"{same.all(axis=1).sum()} rankings and {same.mean():.1%} of ranks equal ours"
        )


def score_shuffled_labels(home: Path, folder: Path, study_file: Path, dataset: Dataset) -> None:
    """Print the balanced accuracy of the RFE cells on labels that mean nothing. Above 0.5, selection would leak."""
    table = home / "shuffled.csv"
    scores = []
    for seed in range(SHUFFLES):
        labels = np.random.default_rng(seed).permutation(dataset.images["label"])
        dataset.images[["name"]].assign(label=labels).to_csv(table, index=False)
        name = f"shuffled {seed}"
        run_command(home, "import", folder, "--name", name, "--labels", table)
        cells = run_command(home, "run", study_file, "--dataset", name).json["cells"]
        scores.append([cell["balanced_accuracy"] for cell in cells if cell["selection"]])
    means = np.mean(scores, axis=0).round(3)
    print(
        f"RFE cells with shuffled labels, mean of five shuffles: {means} "
        f"range {np.min(scores):.3f} {np.max(scores):.3f}"
    )


def main(folder: Path) -> None:
    """Run the three parts in one scratch workspace."""
    study = studyfile.changed(studyfile.load("paper-b"), repeats=SPLITS)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        study_file = home / "ten.toml"
        study_file.write_bytes(studyfile.dumps(study))
        time_study(home, folder, study_file)

        with closing(Lab(home)) as lab:
            dataset = lab.datasets.get("b")
            recipe = study.resolved(dataset.working_size).recipes()[0]
            blocks = lab.runner.blocks(Job(), dataset, blocks_of(recipe))
        time_rfe(np.hstack(blocks).astype(float), dataset.y)
        score_shuffled_labels(home, folder, study_file, dataset)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("isic2019_400_folder", type=Path)
    main(parser.parse_args().isic2019_400_folder)
