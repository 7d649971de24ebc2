"""Scoring recipes on a plan: extract what is missing, then fit the cells, cheapest first, storing each as it ends."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from core.datasets.dataset import Dataset
from core.errors import UserError
from core.keys import digest
from core.learning import intervals, metrics
from core.learning.classifiers import kind_of
from core.study import costs, software
from core.study.blocks import Block, blocks_of
from core.study.cache import Cell, Cells, Features
from core.study.cellkey import cell_key
from core.study.extraction import Extraction, read_blocks
from core.study.fitting import Fitted, fit_folds, rank_folds
from core.study.jobs import Job
from core.study.plan import Plan
from core.study.spec import Recipe
from core.study.workers import CORES, Workers

_TASK_SECONDS = 1.0


@dataclass
class Runner:
    features: Features
    cells: Cells
    workers: Workers

    @contextmanager
    def exclusive(self, job: Job, key: str) -> Iterator[None]:
        """Wait until nobody else computes `key`."""
        while True:
            job.check()
            with self.cells.claim(key) as claimed:
                if claimed:
                    yield
                    return

    def extract(self, job: Job, dataset: Dataset, blocks: Iterable[Block]) -> None:
        extraction = Extraction(self.features, dataset, blocks)
        if extraction.wanted.any():
            job.total += extraction.seconds.sum()
            with self.exclusive(job, digest(list(extraction.blocks), dataset.version)):
                extraction.refresh()
                extraction.run(self.workers, job)

    def blocks(self, job: Job, dataset: Dataset, blocks: Sequence[Block]) -> list[np.ndarray]:
        self.extract(job, dataset, blocks)
        return read_blocks(self.features, dataset, blocks)

    def score(self, job: Job, plan: Plan, recipes: dict[str, Recipe]) -> set[str]:
        """Make sure that the cache holds each keyed recipe's cell, done or failed. Return the keys that it had."""
        cached, counts = self.cells.done(list(recipes)), np.bincount(plan.dataset.y[plan.folds[0][0]])
        pending: dict[str, costs.Cost] = {}
        for key in [key for key in recipes if key not in cached]:
            try:
                cell_key(recipes[key], plan)
                pending[key] = costs.fit_cost(recipes[key], counts)
            except UserError as error:
                self.cells.save(Cell(key, recipes[key], plan.outline, str(error)))
        if pending:
            job.total += len(plan.folds) * sum(cost.seconds for cost in pending.values())
            self.extract(job, plan.dataset, (block for key in pending for block in blocks_of(recipes[key])))
            _Fits(self, job, plan, len(recipes), len(recipes) - len(pending)).run(recipes, pending)
        return cached


@dataclass
class _Fits:
    runner: Runner
    job: Job
    plan: Plan
    count: int
    ended: int
    _ranks: dict[str, list[np.ndarray]] = field(default_factory=dict)
    _locks: dict[str, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))

    def run(self, recipes: dict[str, Recipe], pending: dict[str, costs.Cost]) -> None:
        """Fit light cells side by side, then large or long ones in turn, each with all the cores."""
        order, width = sorted(pending, key=lambda key: pending[key].seconds), self.runner.workers.width
        # A network's weights depend on its number of threads, so it always gets all, as it does in a model.
        networks = {key for key in order if kind_of(recipes[key].classifier).network}
        heavy = [key for key in order if key in networks or pending[key].memory > costs.SHARED_MEMORY / min(width, 4)]
        light = [key for key in order if key not in heavy]
        last = light[-1:] if len(light) % width and len(self.plan.folds) == 1 else []
        self._report()
        with ThreadPoolExecutor(min(width, 4) + 1) as pool:
            futures = [
                pool.submit(self._cell, key, recipes[key], pending[key], CORES if key in last else 1) for key in light
            ]
            try:
                for future in futures:
                    future.result()
            except BaseException:
                self.job.cancel()
                raise
        for key in heavy:
            self._cell(key, recipes[key], pending[key], CORES)

    def _report(self) -> None:
        self.job.text = f"Fitting: {self.ended} of {self.count} cells done"

    def _cell(self, key: str, recipe: Recipe, cost: costs.Cost, threads: int) -> None:
        with self.runner.exclusive(self.job, key):
            if not self.runner.cells.done([key]):
                try:
                    cell = self._fit(key, recipe, cost, threads)
                except UserError as error:
                    cell = Cell(key, recipe, self.plan.outline, str(error))
                self.runner.cells.save(cell)
        self.ended += 1
        self._report()

    def _over_folds(
        self, task: Callable, data: tuple, per_fold: list[Sequence], seconds: float, threads: int
    ) -> Iterator:
        """Run a task on runs of folds, side by side unless one run takes all the cores."""
        folds, workers = len(self.plan.folds), self.runner.workers
        size = folds if threads > 1 else max(1, min(int(_TASK_SECONDS / seconds), -(-folds // workers.width)))
        if threads > 1 and seconds > _TASK_SECONDS:
            size = 1
        futures = (
            workers.submit(self.job, task, *data, *(values[at : at + size] for values in per_fold), threads=threads)
            for at in range(0, folds, size)
        )
        for future in futures if threads > 1 else list(futures):
            yield from future.result()

    def _fit(self, key: str, recipe: Recipe, cost: costs.Cost, threads: int) -> Cell:
        plan, blocks = self.plan, blocks_of(recipe)
        data = recipe, self.runner.blocks(self.job, plan.dataset, blocks), plan.dataset.y, plan.groups
        ranks: Sequence[np.ndarray | None] = [None] * len(plan.folds)
        if recipe.selection:
            shared = digest([block.key for block in blocks], recipe.learning)
            with self._locks[shared]:
                if shared not in self._ranks:
                    self._ranks[shared] = list(self._over_folds(rank_folds, data, [plan.folds], 0.1, threads))
            ranks = self._ranks[shared]
        fitted: list[Fitted] = []
        versions: list[str] = []
        task = partial(software.with_versions, fit_folds)
        for fold, fold_versions in self._over_folds(task, data, [plan.folds, ranks], cost.seconds, threads):
            fitted.append(fold)
            versions.append(fold_versions)
            self.job.done += cost.seconds
        sizes = [len(test) for _, test in plan.folds]
        predictions = metrics.Predictions(
            row=np.concatenate([test for _, test in plan.folds]),
            repeat=np.repeat(plan.repeats, sizes),
            fold=np.repeat(np.arange(len(sizes)), sizes),
            scores=np.vstack([fold.scores for fold in fitted]),
        )
        selection = {
            "ranks": np.array([ranking[0] for ranking in ranks if ranking is not None]),
            "kept": np.array([fold.kept for fold in fitted]),
            "curve": np.array([fold.curve for fold in fitted]),
        }
        y, positive = plan.dataset.y, plan.outline.classes.index(plan.outline.positive)
        describing = sum(costs.block_seconds(block, plan.dataset.images).sum() for block in blocks)
        return Cell(
            key,
            recipe,
            plan.outline,
            seconds=sum(fold.seconds for fold in fitted) + float(describing),
            predictions=predictions,
            replicates=metrics.bootstrap(predictions, y, plan.groups, positive),
            by_fold=metrics.by_fold(predictions, y, positive),
            selection=selection if recipe.selection else {},
            steps=intervals.steps(predictions, y, plan.groups, positive),
            software=software.merged(versions),
        )
