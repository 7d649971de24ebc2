"""Paper B's speed: ten splits against the plain script, and RFE against scikit-learn's. Then shuffled labels.

Usage: python benchmarks/paper_b.py ISIC2019_400_FOLDER
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from common import best_time, lesionlab, measure
from sklearn.feature_selection import RFE
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from lesionlab.core.learning.selection import rank_features
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study import studyfile
from lesionlab.core.study.parts import blocks_of
from lesionlab.service.lab import Lab

with tempfile.TemporaryDirectory() as home:
    study, path = studyfile.changed(studyfile.load("paper-b"), repeats=10), Path(home, "ten.toml")
    path.write_bytes(studyfile.dumps(study))
    imported = lesionlab(home, "import", sys.argv[1], "--name", "b")
    ours, plain = (
        lesionlab(home, "run", path, "--dataset", "b"),
        measure(Path(__file__).with_name("plain_paper_b.py"), sys.argv[1], 10),
    )
    print(
        f"Ten splits {ours.seconds:.1f} s, import {imported.seconds:.1f} s, plain {plain.seconds:.1f} s: "
        f"{plain.seconds / ours.seconds:.1f}×"
    )

    with closing(Lab(Path(home))) as lab:
        dataset = lab.datasets.get("b")
        x = np.hstack(lab.runner.blocks(Job(), dataset, blocks_of(study.resolved(0).recipes()[0]))).astype(float)
    rng = np.random.default_rng(0)
    rounds = [(scale(x[rows]), dataset.y[rows]) for rows in (rng.permutation(len(x))[:320] for _ in range(100))]
    found = {}
    rankers = {
        "ours": rank_features,
        "scikit-learn": lambda *data: RFE(LinearSVC(), n_features_to_select=1).fit(*data).ranking_,
        "scikit-learn, converged": lambda *data: (
            RFE(LinearSVC(tol=1e-10, max_iter=10**5), n_features_to_select=1).fit(*data).ranking_
        ),
    }
    rank_features(*rounds[0])
    with threadpool_limits(1):
        for name, rank in rankers.items():
            seconds = best_time(
                lambda name=name, rank=rank: found.update({name: np.array([rank(*data) for data in rounds])}), 1
            )
            same = found[name] == found["ours"]
            print(
                f"100 RFE rounds, {name}: {seconds:.2f} s; {same.all(1).sum()} rankings and {same.mean():.1%} of "
                "ranks equal ours"
            )

    scores = []
    for seed in range(5):
        shuffled = dataset.images[["name"]].assign(
            label=np.random.default_rng(seed).permutation(dataset.images["label"])
        )
        shuffled.to_csv(Path(home, "shuffled.csv"), index=False)
        lesionlab(home, "import", sys.argv[1], "--name", seed, "--labels", Path(home, "shuffled.csv"))
        scores.append(
            [
                cell["balanced_accuracy"]
                for cell in lesionlab(home, "run", path, "--dataset", seed).json["cells"]
                if cell["selection"]
            ]
        )
    print(
        "RFE cells with shuffled labels, mean of five shuffles:",
        np.mean(scores, 0).round(3),
        "range",
        np.min(scores).round(3),
        np.max(scores).round(3),
    )
