"""What a study has found, and the upkeep of its record in the workspace."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from lesionlab.api import cells, choices, datasets, display, running
from lesionlab.api.cells import Cell
from lesionlab.api.connection import Connection
from lesionlab.api.leaderboard import Leaderboard
from lesionlab.api.paths import AnyPath
from lesionlab.api.running import Run
from lesionlab.api.study import Study, from_spec, to_spec
from lesionlab.core.errors import UserError
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.study import papers
from lesionlab.core.study.plan import Outline
from lesionlab.core.study.spec import Recipe
from lesionlab.service import library, results, studies, subjects
from lesionlab.service.datasets import get as get_dataset
from lesionlab.service.export import tables
from lesionlab.service.library import StudyRow

_LONGEST_FOLDER_NAME = 40
_CHOICES = ["color_space", "descriptor", "classifier", "selection"]
_COLUMNS = [*_CHOICES, "status", "error", "cached", "left_out", *METRICS, "interval", "paper"]


class Result:
    """The cells of a study, from `Lab.run`, `Lab.search`, `Lab.result` or `Lab.add_predictions`.

    Examples
    --------
    >>> result = lab.run("color-spaces", dataset="demo")
    >>> result.table.pivot(index="color_space", columns="descriptor", values="balanced_accuracy")
    >>> result.leaderboard().plot_color_spaces()
    >>> model = result.best.train("first")
    """

    def __init__(self, connection: Connection, runs: Sequence[Run]) -> None:
        backend = connection.ready()
        self._connection = connection
        self._rows = {run.row.id: run.row for run in runs}  # the engine has a study for each external set
        self._fitted = runs[0].fitted
        self._request = runs[0].row.request
        self._synthetic = get_dataset(backend, self.dataset).record.synthetic

        stored = _numbered(results.table(backend, self.dataset), list(self._rows))
        self._own = _labelled(stored[(stored["study"] == self.id) & ~stored["external"]])
        self._external: dict[str, pd.DataFrame] = {}  # by the name of the external set
        for row in self._rows.values():
            if row.request.external:
                tested = stored[(stored["study"] == row.id) & stored["external"]]
                self._external[row.request.external.dataset] = _labelled(tested)
        self._outline = self._outline_of(self._own)
        self._external_outlines = {name: self._outline_of(tested) for name, tested in self._external.items()}

    def _outline_of(self, stored: pd.DataFrame) -> Outline | None:
        if stored.empty:
            return None
        first = stored.iloc[0]
        row = self._rows[first["study"]]
        return subjects.outline_of(self._connection.backend, [row], first["plan"], first["external"])

    @property
    def id(self) -> str:
        """What tells it from other studies of the same name."""
        return next(iter(self._rows))

    @property
    def name(self) -> str:
        """Its name in the workspace."""
        return self._rows[self.id].name

    @property
    def note(self) -> str:
        """What has been noted about it."""
        return self._rows[self.id].note

    @property
    def dataset(self) -> str:
        """The name of the dataset that it ran on."""
        return self._request.dataset

    @property
    def externals(self) -> list[str]:
        """The names of the datasets that it was also tested on."""
        return list(self._external)

    @property
    def study(self) -> Study:
        """What was run, with every default spelled out."""
        self._refuse_imported()
        return from_spec(self._request.study)

    def _refuse_imported(self) -> None:
        if any(recipe.imported for recipe in self._own["recipe"]):
            raise UserError(f"{self.name} holds another tool's predictions, so it has no study to run.")

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each cell, in the study's order, with the columns of the JSON. Scores are fractions."""
        records = self._records()
        if not records:
            return pd.DataFrame(columns=_COLUMNS)
        return pd.DataFrame(records).astype({"paper": float})

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each cell and test image of the study's own folds. `cell` is the cell's row in `table`."""
        return self._predictions_of(self._own)

    def external_predictions(self, name: str) -> pd.DataFrame:
        """Return a row for each cell and image of one external set, as in `predictions`."""
        return self._predictions_of(self._stored(name))

    def _predictions_of(self, stored: pd.DataFrame) -> pd.DataFrame:
        done = stored[stored["error"] == ""]
        if done.empty:
            return pd.DataFrame(columns=["cell", *_CHOICES, "name", "label", "predicted"])
        backend = self._connection.backend
        dataset = self._cell(done.iloc[0])._subject.dataset  # the same for all
        parts = []
        for row, key, recipe in zip(done["row"], done["key"], done["recipe"]):
            predictions = tables.predictions(results.predictions(backend, key), dataset)
            about = pd.DataFrame({"cell": row} | _choices_of(recipe), index=predictions.index)
            parts.append(about.join(predictions))
        return pd.concat(parts, ignore_index=True)

    @property
    def trials(self) -> pd.DataFrame:
        """After `Lab.search`, each tried `recipe` with its `balanced_accuracy` by CV inside the training part."""
        rows = []
        for trial in studies.trials_of(self._connection.ready(), self._rows[self.id]):
            recipe = msgspec.convert(trial["recipe"], Recipe)
            score = trial["score"] if trial["score"] >= 0 else float("nan")
            rows.append({"recipe": recipe.title, "balanced_accuracy": score} | recipe.flat())
        return pd.DataFrame(rows, columns=["recipe", "balanced_accuracy", *results.FIELDS])

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON of `lesionlab run`."""
        externals = [row.request.external for row in self._all_rows]
        mappings = {external.dataset: external for external in externals if external}
        data: dict[str, Any] = {
            "cells": self._records(),
            "protocol": self._outline,
            "synthetic": self._synthetic,
            "mapping": None,
        }
        if mappings:
            first = self.externals[0]
            data["mapping"] = mappings[first]
            data["external_protocol"] = self._external_outlines[first]
            data["mappings"] = mappings
            data["external_protocols"] = self._external_outlines
        return msgspec.to_builtins(data)

    def _records(self) -> list[dict[str, Any]]:
        external_scores = {name: self._external_scores(name) for name in self._external}
        records = []
        for cell in self._own.to_dict("records"):
            assert self._outline
            recipe = cell["recipe"]
            record = _choices_of(recipe) | {
                "status": "failed" if cell["error"] else "done",
                "error": cell["error"] or None,
                "cached": not cell["error"] and cell["key"] not in self._fitted,
                "left_out": self._outline.left_out,
                **_scores_of(cell),
                "paper": papers.published(self._request.study.paper, recipe),
            }
            if external_scores:
                by_dataset = {name: scores.get(recipe) for name, scores in external_scores.items()}
                record["external"] = by_dataset[self.externals[0]]
                record["externals"] = by_dataset
            records.append(record)
        return records

    def _external_scores(self, name: str) -> dict[Recipe, dict[str, Any]]:
        outline = self._external_outlines[name]
        if not outline:
            return {}
        return {
            cell["recipe"]: {"error": cell["error"] or None, **_scores_of(cell), "shared_images": outline.shared_images}
            for cell in self._external[name].to_dict("records")
        }

    def _stored(self, external: str | None) -> pd.DataFrame:
        if external is None:
            return self._own
        choices.require("external test on", external, self._external)
        return self._external[external]

    def _cell(self, stored: pd.Series) -> Cell:
        return Cell(self._connection, self._rows[stored["study"]], stored)

    @property
    def cells(self) -> list[Cell]:
        """The cells, in the order of `table`."""
        return [self._cell(stored) for _, stored in self._own.iterrows()]

    @property
    def best(self) -> Cell:
        """The cell with the highest balanced accuracy on the study's own folds."""
        return self.leaderboard().best

    def cell(self, which: int | str | None = None, /, *, external: str | None = None, **settings: object) -> Cell:
        """Pick one cell.

        Parameters
        ----------
        which
            Its row in `table`, or its title.
        external
            Take its test on this external set.
        **settings
            What tells it from the others, such as `color_space="hsv", descriptor="lbp"`.
        """
        return self._cell(cells.select(self._stored(external), which, settings))

    def leaderboard(
        self,
        *others: "Result",
        metric: str = "balanced_accuracy",
        external: str | None = None,
        all_studies: bool = False,
    ) -> Leaderboard:
        """Rank the cells, and test each against the top one.

        Parameters
        ----------
        *others
            More results on the same folds, such as another tool's predictions, to rank along with these.
        metric
            "balanced_accuracy", "accuracy", "precision", "recall", "specificity", "f1" or "auc".
        external
            Show the test on this external set.
        all_studies
            Rank every cell of the dataset on these folds, as the Results page does.
        """
        own = self._stored(external)
        if own.empty:
            raise UserError(f"No cell of {self.name} has ended yet. Resume it.")
        plan = own["plan"].iloc[0]
        rows = dict(self._rows)
        parts = [own]
        for other in others:
            theirs = other._stored(external)
            if other._connection.home != self._connection.home or (theirs["plan"] != plan).any():
                raise UserError(
                    f"{self.name} and {other.name} were not tested on the same images, labels and folds in one "
                    "workspace, so they cannot be ranked together."
                )
            rows |= other._rows
            parts.append(theirs)
        if all_studies:
            backend = self._connection.ready()
            rows |= {row.id: row for row in library.rows(backend, self.dataset)}
            every = _numbered(results.table(backend, self.dataset), list(rows))
            same_folds = every[every["plan"] == plan].drop_duplicates("recipe")
            parts.append(same_folds[~same_folds["recipe"].isin(own["recipe"])])
        return Leaderboard(self._connection, rows, pd.concat(parts, ignore_index=True), metric)

    @property
    def _all_rows(self) -> list[StudyRow]:
        return list(self._rows.values())

    def export(self, folder: AnyPath) -> list[Path]:
        """Write its tables, figures, report, predictions and study file into a folder, and list the files.

        Each external set after the first gets a subfolder. Only an unchanged earlier export is ever replaced.
        """
        from lesionlab.service.export import bundle

        backend = self._connection.ready()
        root = Path(folder).expanduser()
        first, *further = [library.get(backend, study) for study in self._rows]
        files = bundle.write(backend, first, root)
        for number, row in enumerate(further, start=2):
            if row.request.external:
                safe_name = re.sub(r"[^\w-]+", "-", row.request.external.dataset)[:_LONGEST_FOLDER_NAME]
                files += bundle.write(backend, row, root / f"external-{number}-{safe_name}")
        return files

    def resume(self) -> "Result":
        """Finish its missing and failed cells, on the data that it began on."""
        self._refuse_imported()
        return Result(self._connection, [running.resume(self._connection, row) for row in self._all_rows])

    def run_again(self) -> "Result":
        """Run it on the dataset and with the plugins as they are now. Only what has changed is computed."""
        study = to_spec(self.study)
        dataset = datasets.fresh(self._connection, self.dataset)
        runs = [
            running.run(self._connection, dataset, study, row.request.external, row.request.variant)
            for row in self._all_rows
        ]
        return Result(self._connection, runs)

    def rename(self, name: str) -> None:
        """Give it another name in the workspace."""
        if not name.strip():
            raise UserError("The study needs a name.")
        self._describe(name, None)

    def annotate(self, note: str) -> None:
        """Replace its note, which the Results page shows above its cells."""
        self._describe("", note)

    def _describe(self, name: str, note: str | None) -> None:
        backend = self._connection.ready()
        for study in self._rows:
            self._rows[study] = library.amend(backend, study, name, note)

    def trash(self) -> None:
        """Hide it from lists and pages. Its cells stay cached, and `Lab.restore_study` brings it back."""
        for row in self._all_rows:
            library.trash(self._connection.ready(), row)

    def _boards(self) -> list[Leaderboard]:
        return [self.leaderboard(external=name) for name in [None, *self._external] if not self._stored(name).empty]

    def _unfinished(self) -> list[str]:
        return [
            f"{row.name}: {row.state} after {row.ended} of {row.cells} cells. {row.error}".strip()
            for row in self._all_rows
            if row.ended < row.cells
        ]

    def __repr__(self) -> str:
        return "\n\n".join([*self._unfinished(), *map(repr, self._boards())])

    def _repr_html_(self) -> str:
        heading = display.card(self.name, self._unfinished())
        return "".join([heading, *(board._repr_html_() for board in self._boards())])


def _numbered(stored: pd.DataFrame, studies: list[str]) -> pd.DataFrame:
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
