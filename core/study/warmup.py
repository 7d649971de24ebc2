"""Compiling kernels and loading libraries before the first click needs them."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from core.datasets import demo
from core.descriptors import DESCRIPTORS
from core.imaging.prepare import Preparation
from core.study.blocks import Picture, blocks_for


def _fit(classifier: str, selection: str = "none") -> None:
    from core.study.fitting import fit_folds, rank_folds
    from core.study.spec import Study

    recipe = Study(color_spaces=(), descriptors=("shape",), classifiers=(classifier,), selections=("rfe",)).recipes()[0]
    y, rows = np.arange(12) % 2, np.arange(12)
    data = [np.random.default_rng(0).random((12, 3), np.float32)], y, rows, [(rows, rows)]
    fit_folds(recipe, *data, rank_folds(recipe, *data) if selection == "rfe" else [None])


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


def warm_up(busy: threading.Lock, place: int) -> None:
    """Run the steps, giving way to real tasks between them.

    On a first start every kernel must be compiled. The first two processes work from opposite ends, and those at a
    later `place` pause after a slow step, so that they find the rest on disk.
    """
    for step in list(steps())[:: -1 if place == 1 else 1]:
        with busy:
            start = time.process_time()
            step()
            spent = time.process_time() - start
        time.sleep(6 * spent if place > 1 and spent > 1.5 else 0.02)
