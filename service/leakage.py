"""Running the leakage audit of a recipe, and reading what it has found so far."""

from collections.abc import Iterator, Sequence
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

_METRICS = ("balanced_accuracy", "accuracy")


class Variant(NamedTuple):
    """One fit of an audit: a protocol, on the real labels or on shuffled ones as a control."""

    protocol: str
    shuffled: bool


class Remaining(NamedTuple):
    """What an audit has not found yet."""

    pending: dict[Variant, costs.Cost]
    refused: str  # why any protocol cannot run here


_HOLD_OUT_CELL = Variant("honest", shuffled=False)


def _variants(only: Sequence[str], controls: bool) -> list[Variant]:
    protocols = [protocol for protocol in PROTOCOLS if not only or protocol in only]
    variants = [Variant(protocol, shuffled=False) for protocol in protocols]
    if controls:
        variants += [Variant(protocol, shuffled=True) for protocol in protocols]
    return variants


class Audit:
    """The audit of one recipe, under all protocols or `only` some, with or without their shuffled controls."""

    def __init__(
        self, lab: Lab, dataset: Dataset, recipe: Recipe, only: Sequence[str] = (), controls: bool = True
    ) -> None:
        results.refuse_unavailable(recipe)
        self.lab = lab
        self.recipe = recipe
        self.plan = make_plan(dataset, Splitting(split="holdout"), recipe.learning.seed)
        self.dataset = self.plan.dataset
        self.cell = cell_key(recipe, self.plan)  # the honest protocol is this cell
        self.keys = {
            variant: digest("leakage", self.cell, variant.protocol, variant.shuffled)
            for variant in _variants(only, controls)
        }

    def found(self) -> list[dict]:
        """Return `protocol`, `shuffled` and the scores of each variant that has ended."""
        rows = []
        for variant in self.keys:
            scores = self._stored_scores(variant)
            if scores:
                rows.append(variant._asdict() | scores)
        return rows

    def remaining(self) -> Remaining:
        """Return the cost of each fit that is still to run, and why any protocol cannot run here."""
        pending = {}
        refusals = {}
        for variant in self.keys:
            if self._stored_scores(variant):
                continue
            try:
                pending[variant] = self._cost(variant.protocol)
            except UserError as error:
                refusals[variant.protocol] = f"{PROTOCOLS[variant.protocol].title} is left out. {error}"
        return Remaining(pending, " ".join(refusals.values()))

    def run(self, job: Job) -> list[dict]:
        """Fit what remains, storing each variant as it ends, and return all that is `found`."""
        pending = self.remaining().pending
        if not pending:
            return self.found()
        job.total += sum(cost.seconds for cost in pending.values())
        for ended, (variant, scores) in enumerate(self._fit(job, pending), start=1):
            self.lab.cells.save_report(self.keys[variant], scores)
            job.done += pending[variant].seconds
            job.text = f"Auditing: {ended} of {len(pending)} fits"
        return self.found()

    def _stored_scores(self, variant: Variant) -> dict[str, float] | None:
        cells = self.lab.cells
        if variant == _HOLD_OUT_CELL and cells.done([self.cell]):
            return report(results.outcomes(self.dataset, cells.predictions(self.cell)))
        return cells.report(self.keys[variant])

    def _cost(self, protocol: str) -> costs.Cost:
        recipe = recipe_for_protocol(protocol, self.recipe)
        if protocol == "smote-first":
            recipe = replace(recipe, learning=replace(recipe.learning, balance="smote"))
        return costs.fit_cost(recipe, self.plan.training_counts)

    def _fit(self, job: Job, pending: dict[Variant, costs.Cost]) -> Iterator[tuple[Variant, dict[str, float]]]:
        """Yield each variant's scores, fitted side by side, or in turn on all cores where memory is short."""
        workers = self.lab.runner.workers
        examples = self.lab.runner.examples(job, self.dataset, self.recipe)
        job.text = f"Auditing: 0 of {len(pending)} fits"
        task = (job, leaky_scores, self.recipe, examples)
        too_large_to_share = any(cost.memory > costs.SHARED_MEMORY / 2 for cost in pending.values())
        if len(pending) == 1 or too_large_to_share:
            for variant in pending:
                yield variant, workers.submit(*task, *variant, threads=CORES).result()
        else:
            futures = {variant: workers.submit(*task, *variant, threads=1) for variant in pending}
            for variant, future in futures.items():
                yield variant, future.result()


def frame(found: list[dict]) -> pd.DataFrame:
    """Lay out `Audit.found`. A score stored without an interval gets empty ends."""
    score_columns = [metric + end for metric in _METRICS for end in ENDS]
    rows = pd.DataFrame(found, columns=[*Variant._fields, *score_columns])
    return rows.astype(dict.fromkeys(score_columns, float))


def for_print(found: list[dict]) -> pd.DataFrame:
    """Lay out `Audit.found` as text, with scores in percent."""
    rows = frame(found)
    return pd.DataFrame(
        {
            "Protocol": [PROTOCOLS[protocol].title for protocol in rows["protocol"]],
            "Labels": rows["shuffled"].map({False: "Real", True: "Shuffled"}),
            "Balanced accuracy": results.with_intervals(rows, "balanced_accuracy"),
            "Accuracy": results.with_intervals(rows, "accuracy"),
        }
    )
