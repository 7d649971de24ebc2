"""Stored cells as tables, and comparisons between them."""

from dataclasses import dataclass
from functools import lru_cache

import msgspec
import numpy as np
import pandas as pd

from lesionlab.core import descriptors
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging import color
from lesionlab.core.learning import statistics
from lesionlab.core.learning.breakdown import Outcomes
from lesionlab.core.learning.metrics import METRICS, Predictions
from lesionlab.core.percent import points
from lesionlab.core.study import papers
from lesionlab.core.study.plan import Outline
from lesionlab.core.study.spec import Recipe
from lesionlab.service.lab import Lab

NO_WINNER = (
    "An external test picks no winner: a recipe chosen by it would no longer be tested by it. The order is that of "
    "the scores on the training dataset's own folds."
)
_RECIPES = msgspec.json.Decoder(Recipe)


@lru_cache(20_000)
def _described(text: str) -> dict[str, object]:
    recipe = _RECIPES.decode(text)
    return {
        "recipe": recipe,
        "title": recipe.title,
        **recipe.flat(),
        "selection": recipe.selection or "none",
        "size": str(recipe.preparation.size),
        "color_space": recipe.color_space or "",
    }


FIELDS = list(Recipe(color_space=None, descriptor="", classifier="").flat())


def _with_internal_scores(stored: pd.DataFrame) -> pd.DataFrame:
    """Give each cell `internal_auc` and so on: the scores of its recipe on its study's own folds."""
    own = stored.loc[~stored["external"], ["study", "recipe", *METRICS]]
    return stored.merge(own.rename(columns={name: f"internal_{name}" for name in METRICS}), "left", ["study", "recipe"])


@lru_cache(8)
def _table(lab: Lab, dataset: str, revision: int) -> pd.DataFrame:
    stored = lab.studies.results(dataset)
    if lab.cells.rescore(stored["key"].tolist()):
        stored = lab.studies.results(dataset)
    stored = _with_internal_scores(stored)
    described = pd.DataFrame(list(map(_described, stored["recipe"].tolist())), columns=["recipe", "title", *FIELDS])
    cells = pd.concat([stored.drop(columns="recipe"), described], axis=1)
    # A cell keeps its published figure in every study that holds it. No paper's figure is for an external test.
    follows = {row.id: row.request.study.paper for row in lab.studies.list(dataset) if row.request.study.paper}
    own = cells[cells["study"].isin(list(follows)) & ~cells["external"]]
    sources = dict(zip(own["key"], own["study"].map(follows)))
    figures = {key: papers.published(sources[key], recipe) for key, recipe in zip(own["key"], own["recipe"])}
    return cells.assign(paper=cells["key"].map(figures).astype(float), paper_name=cells["key"].map(sources))


def table(lab: Lab, dataset: str) -> pd.DataFrame:
    """Return a row for each cell of each study, with its scores, recipe fields and published accuracy.

    `software` names the versions that fitted the cell, or is empty if they were not recorded. Do not change the
    table in place.
    """
    return _table(lab, dataset, lab.database.revision())


def labelled(cells: pd.DataFrame) -> pd.Series:
    """Title each cell, adding the settings in which it differs from what most cells have."""
    labels = cells["title"]
    for field in FIELDS[FIELDS.index("params") :]:
        values = cells[field].astype(str)
        if values.nunique() > 1:
            within = cells["classifier"] if field == "params" else pd.Series(0, cells.index)
            usual = within.map(values.groupby(within).agg(lambda group: group.value_counts().index[0]))
            name = field.replace("_", " ")
            text = (
                values
                if field == "params"
                else (name + " " + values).replace({f"{name} True": name, f"{name} False": f"no {name}"})
            )
            labels = labels.mask(values != usual, labels + " · " + text)
    return labels


def gaps_to_papers(cells: pd.DataFrame) -> list[str]:
    """Why the cells differ from each paper that has figures for them."""
    return [text for paper, text in papers.GAPS.items() if (cells["paper_name"] == paper).any()]


def ordered(cells: pd.DataFrame, field: str) -> pd.DataFrame:
    """Sort by a recipe field, with numbers by their value. Equal cells keep their order."""
    keys = pd.DataFrame({"number": pd.to_numeric(cells[field], errors="coerce"), "text": cells[field].astype(str)})
    return cells.loc[keys.sort_values(["number", "text"], kind="stable").index]


def outcomes(dataset: Dataset, predictions: Predictions) -> Outcomes:
    groups = dataset.images["group"].to_numpy()
    return Outcomes(dataset.y[predictions.row], predictions.predicted, groups[predictions.row], len(dataset.classes))


def unknown_lesions(dataset: Dataset) -> str:
    """Say so where a split cannot know which images show one lesion."""
    count = int(dataset.without_lesion_id.sum())
    return f"{count:,} images have no lesion id, so only their copies could be kept together" * (count > 0)


def with_interval(value: float, low: float, high: float) -> str:
    """Write a score in percent. An undefined score is a dash, and one stored without an interval stands alone."""
    if np.isnan([value, low, high]).any():
        return points(value)
    return f"{points(value)} ({points(low)}–{points(high)})"


def with_intervals(rows: pd.DataFrame, metric: str) -> list[str]:
    return list(map(with_interval, *(rows[metric + end] for end in statistics.ENDS)))


@dataclass(frozen=True)
class Ranking:
    cells: pd.DataFrame  # best first, failed last, with `label`, and `behind`, `p` and `verdict` against the top cell
    flattery: float


def rank(lab: Lab, cells: pd.DataFrame, outline: Outline, metric: str = "balanced_accuracy") -> Ranking:
    """Rank cells of one plan, and test each against the top one.

    An external test takes the order of its recipes' internal scores, and has no top cell.
    """
    order = [f"internal_{metric}", "seconds"]
    cells = cells.drop_duplicates("key").sort_values(order, ascending=[False, True], ignore_index=True)
    cells = cells.assign(label=labelled(cells), behind=np.nan, p=np.nan, verdict=cells["error"])
    scored = cells.index[cells[metric].notna()]
    if len(scored) < 2 or cells["external"].any():
        return Ranking(cells, 0)
    resampled = lab.cells.resampled(cells["key"][scored].tolist(), metric)
    tests = np.array(statistics.paired(resampled[:1].minus(resampled[1:]), outline.test_over_train))
    p = statistics.against_best(tests[:, 3], len(scored))
    cells.loc[scored[1:], "behind"], cells.loc[scored[1:], "p"] = tests[:, 0], p
    cells.loc[scored, "verdict"] = ["Top", *np.where(p < statistics.LEVEL, "Worse", "Cannot be told apart")]
    return Ranking(cells, statistics.flattery(resampled.replicates))


def frontier(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Keep the cells that score higher than every quicker one, the quickest first."""
    timed = cells.dropna(subset=metric).sort_values(["seconds", metric], ascending=[True, False])
    return timed[~timed[metric].cummax().duplicated()]


def spread(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """Keep at most so many rows, evenly spaced from the first to the last."""
    return rows.iloc[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def best_by_space(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Keep the best cell of each color space and descriptor by its internal score, in the registry's order."""
    ranked = cells.dropna(subset=metric).sort_values(f"internal_{metric}", ascending=False, kind="stable")
    best = ranked.drop_duplicates(["color_space", "descriptor"])
    order = {name: i for i, name in enumerate(color.COLOR_SPACES)}
    best = best.assign(place=[order.get(space.partition(":")[0], len(order)) for space in best["color_space"]])
    return best.sort_values(["place", "color_space", "descriptor"]).assign(
        space=lambda rows: [color.title(space or None) for space in rows["color_space"]],
        name=lambda rows: rows["descriptor"].map(descriptors.title),
    )


def predictions(lab: Lab, key: str) -> Predictions:
    """Return a done cell's scores for each test image."""
    return lab.cells.predictions(key)


def selection(lab: Lab, key: str) -> dict[str, np.ndarray]:
    """Return what RFE did in a cell: `ranks`, `kept` and `curve`, with a row for each split. Without RFE, nothing."""
    return lab.cells.selection(key)
