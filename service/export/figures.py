"""Vector figures for print. Matplotlib draws them, because Plotly needs a browser to write a file."""

import io
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lesionlab.core.learning.metrics import METRICS
from lesionlab.service import palette
from lesionlab.service.results import best_by_space

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _axes(height: float) -> "Axes":
    from matplotlib.figure import Figure

    axes = Figure((7.5, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _reach(rows: pd.DataFrame, metric: str) -> np.ndarray:
    return 100 * np.array([rows[metric] - rows[f"{metric}_low"], rows[f"{metric}_high"] - rows[metric]]).clip(0)


def leaderboard(cells: pd.DataFrame, metric: str) -> "Axes":
    rows = cells.dropna(subset=metric).sort_index().head(50)[::-1]  # the index is the rank
    axes, places = _axes(1.2 + 0.24 * len(rows)), np.arange(len(rows))
    axes.errorbar(100 * rows[metric], places, xerr=_reach(rows, metric), fmt="none", ecolor=palette.GRAY)
    axes.scatter(100 * rows[metric], places, c=list(map(palette.of_space, rows["color_space"])), zorder=3)
    axes.set_yticks(places, rows["label"], fontsize=8, parse_math=False)
    axes.set_xlabel(f"{METRICS[metric][0]} (%), with 95% interval")
    return axes


def color_spaces(cells: pd.DataFrame, metric: str) -> "Axes":
    best, axes = best_by_space(cells, metric), _axes(3.6)
    names, width = pd.Index(best["name"].unique()), 0.8 / max(best["color_space"].nunique(), 1)
    for i, (space, rows) in enumerate(best.groupby("color_space", sort=False)):
        places = names.get_indexer(rows["name"]) - 0.4 + (i + 0.5) * width
        axes.bar(
            places,
            100 * rows[metric],
            width,
            yerr=_reach(rows, metric),
            color=palette.of_space(space),
            label=rows["space"].iloc[0],
        )
    axes.set_xticks(range(len(names)), names)
    axes.set(ylabel=f"{METRICS[metric][0]} (%)", ylim=(0, 100))
    if len(best):
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return axes


def render(axes: "Axes", title: str, kind: str) -> bytes:
    axes.set_title(title, parse_math=False)
    axes.figure.savefig(buffer := io.BytesIO(), format=kind)
    return buffer.getvalue()
