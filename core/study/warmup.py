"""Compiling kernels and loading libraries before the first click needs them."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import psutil

from core.datasets import demo, duplicates
from core.descriptors import DESCRIPTORS
from core.imaging.prepare import Preparation
from core.learning import metrics
from core.learning.splits import kfold
from core.study.blocks import Picture, blocks_for
from core.study.workers import CORES


def _fit(classifier: str, selection: str = "none") -> None:
    from core.study.fitting import fit_folds, rank_folds
    from core.study.spec import Study

    recipe = Study(color_spaces=(), descriptors=("shape",), classifiers=(classifier,), selections=("rfe",)).recipes()[0]
    y, rows = np.arange(12) % 2, np.arange(12)
    data = [np.random.default_rng(0).random((12, 3), np.float32)], y, rows, [(rows, rows)]
    fit_folds(recipe, *data, rank_folds(recipe, *data) if selection == "rfe" else [None])


def _score() -> None:
    """Touch the kernels that the store's own process runs: grouping, folds and the bootstrap."""
    y, rows, signature = np.arange(4) % 2, np.arange(4), duplicates.signature(np.zeros((32, 32, 3), np.uint8))
    duplicates.grouped(pd.DataFrame({"digest": ["a"], "signature": [signature], "lesion": "", "patient": ""}))
    kfold(y, rows, 2, 0)
    metrics.bootstrap(metrics.Predictions(rows, y, y, np.eye(2, dtype=np.float32)[y]), y, rows, 0, 1)


def steps() -> Iterator[Callable[[], object]]:
    """Yield small pieces of work that together touch every kernel, the most used first."""
    picture = Picture(demo.draw(0)[1][0][0])
    yield partial(_fit, "svm-rbf")
    for preparation in (Preparation(size=64), Preparation(size=64, hair=True, lesion_only=True)):
        for name, descriptor in sorted(DESCRIPTORS.items(), key=lambda item: item[0] in ("phog", "mbc")):
            if descriptor.describe and not descriptor.deep:
                yield partial(picture.values, blocks_for(name, "gray", preparation)[0])
    yield partial(_fit, "xgboost")
    yield partial(_fit, "logistic", "rfe")
    yield _score


class Turns:
    """Real tasks hold `busy`. Warming waits until they have paused, so that it never slows a study down."""

    def __init__(self) -> None:
        self.busy, self.last_task = threading.Lock(), 0.0

    def warm_up(self, place: int) -> None:
        """Run the steps. On a first start each kernel must be compiled, and it is best compiled once.

        So the first two processes work from opposite ends, and those at a later `place` wait for an idle core.
        """
        deadline = time.monotonic() + 60
        while place > 1 and time.monotonic() < deadline and (100 - psutil.cpu_percent(0.5)) * CORES < 70:
            pass
        for step in list(steps())[:: -1 if place == 1 else 1]:
            time.sleep(0.02)
            while self.busy.locked() or time.monotonic() < self.last_task + 2:
                time.sleep(0.2)
            with self.busy:
                step()
