"""Which features RFE keeps in a cell, as a table and as a chart."""

from typing import Literal

import pandas as pd
import plotly.graph_objects as go

from lesionlab.core.errors import UserError
from lesionlab.core.features.blocks import features_of
from lesionlab.core.learning.importance import Twins, by_kind, each_alone, summarise
from lesionlab.core.study.parts import blocks_of
from lesionlab.core.study.spec import Recipe
from lesionlab.service import results, twins
from lesionlab.service.figures import importance as figures
from lesionlab.service.lab import Lab

SHOWN = 20  # features in the chart
KINDS = {"family": "Family", "channel": "Channel", "angle": "Angle", "levels": "Gray levels"}


def ranked_cells(lab: Lab, dataset: str) -> pd.DataFrame:
    """Return the rows of `results.table` that have a ranking of features, each cell once and the best first."""
    cells = results.table(lab, dataset)
    has_ranking = (cells["selection"] == "rfe") & (cells["error"] == "") & ~cells["external"]
    return cells[has_ranking].drop_duplicates("key").sort_values("balanced_accuracy", ascending=False)


def _twins(lab: Lab, key: str) -> Twins:
    """Return a cell's twins. Until `twins.find` has run, each feature stands alone."""
    return twins.stored(lab, key) or each_alone(results.selection(lab, key)["ranks"])


def table(lab: Lab, key: str, recipe: Recipe) -> pd.DataFrame:
    """Return a row for each feature of a cell with RFE, the best first.

    The index is the feature's column in the recipe's feature matrix. The columns are:

    - `name`, `meaning`, and the kinds `family`, `channel`, `angle` and `levels`;
    - `rank`, its mean over the splits with 1 for the best, and its quartiles `low` and `high`;
    - `frequency`, the share of the splits that kept the feature;
    - `leader`, the index of the best among its twins, which is its own if it has no better twin.

    A cell without RFE is refused, and so is one whose features cannot be named because their plugin is missing.
    """
    selection = results.selection(lab, key)
    if "ranks" not in selection:
        raise UserError(f"{recipe.title} has no ranking of features. That needs a finished cell with RFE.")
    names = pd.DataFrame(features_of(blocks_of(recipe)))
    features = names.join(summarise(selection["ranks"], selection["kept"]))
    leaders = {feature: group[0] for group in _twins(lab, key).groups for feature in group}
    features["leader"] = pd.Series(leaders)
    return features.sort_values("rank", kind="stable")


def twins_of(table: pd.DataFrame, feature: int) -> pd.DataFrame:
    """Return the rows of the features that this one leads, the best first."""
    return table[table["leader"] == feature].drop(feature, errors="ignore")


def figure(table: pd.DataFrame, by: Literal["rank", "frequency"] = "rank") -> go.Figure:
    """Draw the best features of a `table`. Twins share one mark, whose label counts them, as in "Area (+2)"."""
    leaders = table[table["leader"] == table.index].head(SHOWN)
    labels = []
    for feature, name in zip(leaders.index, leaders["name"]):
        count = len(twins_of(table, feature))
        labels.append(f"{name} (+{count})" if count else name)
    ordered = leaders.assign(label=labels).sort_values(by, ascending=by == "rank", kind="stable")
    families = table.sort_index()["family"].unique().tolist()  # in this order a family keeps its color in every cell
    return figures.ranked(ordered, families, by)


def by_kinds(lab: Lab, key: str, table: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the mean importance of each family, each channel and so on, for those `KINDS` that the features have."""
    found = _twins(lab, key)
    features = table.sort_index()
    return {kind: by_kind(found, features[kind]) for kind in KINDS if (features[kind] != "").any()}
