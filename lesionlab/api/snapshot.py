"""A study's cells as they were stored at one moment, laid out as the JSON and as tables."""

from collections.abc import Sequence
from typing import Any

import msgspec
import pandas as pd

from lesionlab.api import choices
from lesionlab.api.running import Run
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.study import papers
from lesionlab.core.study.plan import Outline
from lesionlab.core.study.spec import Recipe
from lesionlab.service import datasets, results, subjects
from lesionlab.service.export import tables
from lesionlab.service.lab import Lab as Backend

_CHOICES = ["color_space", "descriptor", "classifier", "selection"]
_COLUMNS = [*_CHOICES, "status", "error", "cached", "left_out", *METRICS, "interval", "paper"]


class Snapshot:
    """The ended cells of runs that differ only in their external set.

    `own` has those on the study's own folds, and `external` those on each external set by its name. They are rows of
    `results.table`, each with a `label` and its `row` among them.
    """

    def __init__(self, backend: Backend, runs: Sequence[Run]) -> None:
        first = runs[0].row
        self._rows = {run.row.id: run.row for run in runs}
        self._fitted = runs[0].fitted
        self._paper = first.request.study.paper
        self._synthetic = datasets.get(backend, first.request.dataset).record.synthetic

        stored = numbered(results.table(backend, first.request.dataset), list(self._rows))
        self.own = _labelled(stored[(stored["study"] == first.id) & ~stored["external"]])
        self.external: dict[str, pd.DataFrame] = {}
        self._mappings = {}
        for row in self._rows.values():
            mapping = row.request.external
            if mapping:
                self.external[mapping.dataset] = _labelled(stored[(stored["study"] == row.id) & stored["external"]])
                self._mappings[mapping.dataset] = mapping
        self._outline = self._outline_of(backend, self.own)
        self._external_outlines = {name: self._outline_of(backend, cells) for name, cells in self.external.items()}

    def _outline_of(self, backend: Backend, cells: pd.DataFrame) -> Outline | None:
        if cells.empty:
            return None
        first = cells.iloc[0]
        return subjects.outline_of(backend, [self._rows[first["study"]]], first["plan"], first["external"])

    def cells(self, external: str | None) -> pd.DataFrame:
        """Return the cells on an external set, or with None those on the study's own folds."""
        if external is None:
            return self.own
        choices.require("external test on", external, self.external)
        return self.external[external]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON of `lesionlab run`."""
        data: dict[str, Any] = {
            "cells": self._records(),
            "protocol": self._outline,
            "synthetic": self._synthetic,
            "mapping": None,
        }
        if self.external:
            first = next(iter(self.external))
            data["mapping"] = self._mappings[first]
            data["external_protocol"] = self._external_outlines[first]
            data["mappings"] = self._mappings
            data["external_protocols"] = self._external_outlines
        return msgspec.to_builtins(data)

    def table(self) -> pd.DataFrame:
        """Return the JSON's cells as rows."""
        if self.own.empty:
            return pd.DataFrame(columns=_COLUMNS)
        return pd.DataFrame(self._records()).astype({"paper": float})

    def _records(self) -> list[dict[str, Any]]:
        if not self._outline:
            return []
        external_scores = {name: self._external_scores(name) for name in self.external}
        records = []
        for cell in self.own.to_dict("records"):
            recipe = cell["recipe"]
            record = _choices_of(recipe) | {
                "status": "failed" if cell["error"] else "done",
                "error": cell["error"] or None,
                "cached": not cell["error"] and cell["key"] not in self._fitted,
                "left_out": self._outline.left_out,
                **_scores_of(cell),
                "paper": papers.published(self._paper, recipe),
            }
            if external_scores:
                by_dataset = {name: scores.get(recipe) for name, scores in external_scores.items()}
                record["external"] = next(iter(by_dataset.values()))
                record["externals"] = by_dataset
            records.append(record)
        return records

    def _external_scores(self, name: str) -> dict[Recipe, dict[str, Any]]:
        outline = self._external_outlines[name]
        if not outline:
            return {}
        return {
            cell["recipe"]: {"error": cell["error"] or None, **_scores_of(cell), "shared_images": outline.shared_images}
            for cell in self.external[name].to_dict("records")
        }

    def predictions(self, backend: Backend, external: str | None) -> pd.DataFrame:
        """Read a row for each of `cells` that is done and each of its test images."""
        cells = self.cells(external)
        done = cells[cells["error"] == ""]
        outline = self._outline_of(backend, done)
        if not outline:
            return pd.DataFrame(columns=["cell", *_CHOICES, "name", "label", "predicted"])
        first = done.iloc[0]
        dataset = subjects.subject_of(backend, self._rows[first["study"]], first, outline).dataset
        parts = []
        for row, key, recipe in zip(done["row"], done["key"], done["recipe"]):
            predictions = tables.predictions(results.predictions(backend, key), dataset)
            about = pd.DataFrame({"cell": row} | _choices_of(recipe), index=predictions.index)
            parts.append(about.join(predictions))
        return pd.concat(parts, ignore_index=True)


def numbered(stored: pd.DataFrame, studies: list[str]) -> pd.DataFrame:
    """Keep the cells of some studies, each with its `row` in its own study's table."""
    chosen = stored[stored["study"].isin(studies)].drop_duplicates(["study", "external", "key"])
    return chosen.assign(row=chosen.groupby(["study", "external"]).cumcount())


def _labelled(stored: pd.DataFrame) -> pd.DataFrame:
    stored = stored.reset_index(drop=True)
    return stored.assign(label=results.labelled(stored))


def _choices_of(recipe: Recipe) -> dict[str, Any]:
    chosen = {field: getattr(recipe, field) for field in _CHOICES}
    if recipe.imported:
        chosen["imported"] = recipe.imported
    return chosen


def _scores_of(cell: dict[str, Any]) -> dict[str, Any]:
    scores: dict[str, Any] = {metric: float(cell[metric]) for metric in METRICS}
    scores["interval"] = [float(cell["balanced_accuracy_low"]), float(cell["balanced_accuracy_high"])]
    return scores
