"""Stored cells as tables, and comparisons between them."""

from dataclasses import dataclass
from functools import lru_cache

import msgspec
import numpy as np
import pandas as pd

from core import descriptors
from core.imaging import color
from core.learning import statistics
from core.study.plan import Outline
from core.study.spec import Recipe
from service.lab import Lab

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


@lru_cache(8)
def _table(lab: Lab, dataset: str, revision: int) -> pd.DataFrame:
    stored = lab.studies.results(dataset)
    described = pd.DataFrame(list(map(_described, stored["recipe"].tolist())), columns=["recipe", "title", *FIELDS])
    return pd.concat([stored.drop(columns="recipe"), described], axis=1)


def table(lab: Lab, dataset: str) -> pd.DataFrame:
    """Return a row for each cell of each study, with its scores and recipe fields. Do not change it in place."""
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


@dataclass(frozen=True)
class Ranking:
    cells: pd.DataFrame  # best first, failed last, with `label`, and `behind`, `p` and `verdict` against the top cell
    flattery: float


def rank(lab: Lab, cells: pd.DataFrame, outline: Outline, metric: str = "balanced_accuracy") -> Ranking:
    """Rank cells of one plan, and test each against the top one."""
    cells = cells.drop_duplicates("key").sort_values([metric, "seconds"], ascending=[False, True], ignore_index=True)
    cells = cells.assign(label=labelled(cells), behind=np.nan, p=np.nan, verdict=cells["error"])
    scored = cells.index[cells[metric].notna()]
    if len(scored) < 2:
        return Ranking(cells, 0)
    replicates, folds = lab.cells.replicates(cells["key"][scored].tolist(), metric)
    tests = np.array(statistics.paired(replicates[0] - replicates[1:], folds[0] - folds[1:], outline.test_over_train))
    p = statistics.against_best(tests[:, 3], len(scored))
    cells.loc[scored[1:], "behind"], cells.loc[scored[1:], "p"] = tests[:, 0], p
    cells.loc[scored, "verdict"] = ["Top", *np.where(p < statistics.LEVEL, "Worse", "Cannot be told apart")]
    return Ranking(cells, statistics.flattery(replicates))


def differences(lab: Lab, base: str, others: list[str], outline: Outline, metric: str) -> list[statistics.Difference]:
    """Test how far each of `others` is above `base`, with p corrected for their number."""
    replicates, folds = lab.cells.replicates([base, *others], metric)
    tests = statistics.paired(replicates[1:] - replicates[0], folds[1:] - folds[0], outline.test_over_train)
    return [
        test._replace(p=p) for test, p in zip(tests, statistics.holm(np.array([test.p for test in tests])).tolist())
    ]


def in_words(base: str, other: str, difference: statistics.Difference) -> str:
    figures = (
        f"{100 * difference.value:+.1f} points, 95% interval {100 * difference.low:+.1f} to "
        f"{100 * difference.high:+.1f}"
    )
    figures += ", p < 0.001" if difference.p < 0.001 else f", p = {difference.p:.3f}"
    if not difference.p < statistics.LEVEL:
        return f"{other} and {base} cannot be told apart on these lesions ({figures})."
    return f"{other} is {'better' if difference.value > 0 else 'worse'} than {base} ({figures})."


def best_by_space(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Keep the best cell of each color space and descriptor, in the registry's order, with titles for both."""
    best = (
        cells.dropna(subset=metric).sort_values(metric, ascending=False).drop_duplicates(["color_space", "descriptor"])
    )
    order = {name: i for i, name in enumerate(color.COLOR_SPACES)}
    best = best.assign(place=[order.get(space.partition(":")[0], len(order)) for space in best["color_space"]])
    return best.sort_values(["place", "color_space", "descriptor"]).assign(
        space=lambda rows: [color.title(space or None) for space in rows["color_space"]],
        name=lambda rows: rows["descriptor"].map(descriptors.title),
    )
