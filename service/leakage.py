"""Running the leakage audit of a recipe, and reading what it has found so far."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.errors import UserError
from lesionlab.core.keys import digest
from lesionlab.core.learning.statistics import ENDS
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.runtime.machine import CORES
from lesionlab.core.study import costs
from lesionlab.core.study.cellkey import cell_key
from lesionlab.core.study.leakage import PROTOCOLS, leaky_scores, recipe_for_protocol, report
from lesionlab.core.study.plan import make_plan
from lesionlab.core.study.spec import Recipe, Splitting
from lesionlab.service import results
from lesionlab.service.lab import Lab

_SCORES = ("balanced_accuracy", "accuracy")


class Variant(NamedTuple):
    protocol: str
    shuffled: bool


class Audit:
    """The audit of one recipe, under all protocols or `only` some, with or without their shuffled controls."""

    def __init__(
        self, lab: Lab, dataset: Dataset, recipe: Recipe, only: Sequence[str] = (), controls: bool = True
    ) -> None:
        self.lab, self.dataset, self.recipe = lab, dataset, recipe
        self.plan = make_plan(dataset, Splitting(split="holdout"), recipe.learning.seed)
        self.cell = cell_key(recipe, self.plan)  # the honest protocol is this cell
        self.keys = {
            Variant(name, shuffled): digest("leakage", self.cell, name, shuffled)
            for shuffled, name in product([False, True][: 1 + controls], PROTOCOLS)
            if name in (only or PROTOCOLS)
        }

    def _report(self, variant: Variant) -> dict[str, float] | None:
        if variant == ("honest", False) and self.lab.cells.done([self.cell]):
            return report(results.outcomes(self.dataset, self.lab.cells.predictions(self.cell)))
        return self.lab.cells.report(self.keys[variant])

    def found(self) -> list[dict]:
        """Return `protocol`, `shuffled` and the scores of each variant that has ended."""
        return [variant._asdict() | scores for variant in self.keys if (scores := self._report(variant))]

    def remaining(self) -> tuple[dict[Variant, costs.Cost], str]:
        """Return the cost of each fit that is still to run, and why any protocol cannot run here."""
        oversampled = replace(self.recipe, learning=replace(self.recipe.learning, balance="smote"))
        counts, pending, refused = self.plan.training_counts, {}, {}
        for variant in [variant for variant in self.keys if not self._report(variant)]:
            try:
                pending[variant] = costs.fit_cost(
                    oversampled
                    if variant.protocol == "smote-first"
                    else recipe_for_protocol(variant.protocol, self.recipe),
                    counts,
                )
            except UserError as error:
                refused[PROTOCOLS[variant.protocol][0]] = error
        return pending, " ".join(f"{title} is left out. {error}" for title, error in refused.items())

    def run(self, job: Job) -> list[dict]:
        if pending := self.remaining()[0]:
            job.total += sum(cost.seconds for cost in pending.values())
            runner, dataset = self.lab.runner, self.dataset
            data = self.recipe, runner.examples(job, dataset, self.recipe)
            alone = len(pending) == 1 or any(cost.memory > costs.SHARED_MEMORY / 2 for cost in pending.values())
            futures = (
                runner.workers.submit(job, leaky_scores, *data, *variant, threads=CORES if alone else 1)
                for variant in pending
            )
            job.text = f"Auditing: 0 of {len(pending)} fits"
            for number, (variant, future) in enumerate(zip(pending, futures if alone else list(futures)), 1):
                self.lab.cells.save_report(self.keys[variant], future.result())
                job.done += pending[variant].seconds
                job.text = f"Auditing: {number} of {len(pending)} fits"
        return self.found()


def frame(found: list[dict]) -> pd.DataFrame:
    """Lay out `Audit.found`. A score stored without an interval gets empty ends."""
    ends = [name + end for name in _SCORES for end in ENDS]
    return pd.DataFrame(found, columns=[*Variant._fields, *ends]).astype(dict.fromkeys(ends, float))


def for_print(found: list[dict]) -> pd.DataFrame:
    rows = frame(found)
    return pd.DataFrame(
        {
            "Protocol": [PROTOCOLS[name][0] for name in rows["protocol"]],
            "Labels": rows["shuffled"].map({False: "Real", True: "Shuffled"}),
            "Balanced accuracy": results.with_intervals(rows, "balanced_accuracy"),
            "Accuracy": results.with_intervals(rows, "accuracy"),
        }
    )
