"""Figures over many cells."""

import pandas as pd
import plotly.graph_objects as go

from lesionlab.core.imaging import color
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.percent import percent, rounded
from lesionlab.core.study.leakage import PROTOCOLS
from lesionlab.service import palette
from lesionlab.service.figures import (
    CATEGORIES,
    DOWNWARDS,
    axis,
    error_bars,
    figure,
    for_hover,
    guide,
    names,
    share_axis,
)
from lesionlab.service.results import best_by_space


def heatmap(table: pd.DataFrame, is_external: bool) -> go.Figure:
    """Shade a table of scores. An external test's has one shade, so that it paints no winner."""
    trace = {
        "type": "heatmap",
        "z": table.to_numpy(float),
        "x": names(table.columns),
        "y": names(table.index),
        "text": table.map(lambda value: "" if pd.isna(value) else percent(value)).to_numpy().tolist(),
        "texttemplate": "%{text}" if table.size < 400 else "",
        "hovertemplate": "%{y} · %{x}: %{text}<extra></extra>",
        "colorscale": [[0, palette.BLUE], [1, palette.BLUE]] if is_external else palette.SCALE,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    return figure(
        [trace], CATEGORIES | {"side": "top"}, DOWNWARDS | {"showgrid": False}, min(90 + 42 * len(table), 700)
    )


def space_heatmap(cells: pd.DataFrame, metric: str) -> go.Figure:
    best = best_by_space(cells, metric)
    return heatmap(best.pivot_table(metric, "space", "name", sort=False), cells["external"].any())


def space_bars(cells: pd.DataFrame, metric: str, baseline: float | None) -> go.Figure:
    traces = [
        {
            "type": "bar",
            "name": rows["space"].iloc[0],
            "x": names(rows["name"]),
            "y": for_hover(rows[metric]),
            "error_y": error_bars(rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"]),
            "marker": {"color": palette.of_space(space)},
        }
        for space, rows in best_by_space(cells, metric).groupby("color_space", sort=False)
    ]
    shapes = [guide("y", baseline, "baseline")] if baseline else []
    return figure(traces, CATEGORIES, share_axis(METRICS[metric][0], range=[0, 1]), shapes=shapes, showlegend=True)


def score_against_time(cells: pd.DataFrame, frontier: pd.DataFrame, metric: str) -> go.Figure:
    line = {
        "type": "scatter",
        "mode": "lines",
        "x": frontier["seconds"].to_numpy(),
        "y": for_hover(frontier[metric]),
        "line": {"color": palette.GRAY, "width": 1, "shape": "hv"},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": color.title(space or None),
            "x": rows["seconds"].to_numpy(),
            "y": for_hover(rows[metric]),
            "text": names(rows["label"]),
            "hovertemplate": "%{text}<br>%{y:.1%} in %{x:.2f} s<extra></extra>",
            "marker": {"color": palette.of_space(space), "size": 10},
        }
        for space, rows in cells.groupby("color_space")
    ]
    return figure(
        [line, *traces],
        axis("Seconds of one core: fitting, plus an estimate for describing", type="log"),
        share_axis(METRICS[metric][0]),
    )


def differences(rows: pd.DataFrame, metric: str) -> go.Figure:
    """Draw paired differences, given `label`, `color_space`, `value`, `low` and `high`."""
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": rows["value"].map(rounded).tolist(),
        "y": names(rows["label"]),
        "error_x": error_bars(*(100 * rows[name] for name in ("value", "low", "high"))),
        "hovertemplate": "%{y}: %{x:+.1f} points<extra></extra>",
        "marker": {"size": 12, "color": list(map(palette.of_space, rows["color_space"]))},
    }
    title = f"{METRICS[metric][0]}: the difference, in points"
    return figure([trace], axis(title), DOWNWARDS, 110 + 36 * len(rows), shapes=[guide("x", 0)])


def leakage(rows: pd.DataFrame, chance: float) -> go.Figure:
    """Draw balanced accuracy, the one score that shuffled labels bring down to chance whatever the class sizes."""
    metric = "balanced_accuracy"
    traces = [
        {
            "type": "bar",
            "name": "Shuffled labels" if shuffled else "Real labels",
            "x": [PROTOCOLS[name][0] for name in part["protocol"]],
            "y": for_hover(part[metric]),
            "error_y": error_bars(part[metric], part[f"{metric}_low"], part[f"{metric}_high"]) | {"color": "#555"},
            "texttemplate": "%{y:.1%}",
            "insidetextanchor": "start",
            "marker": {"color": palette.GRAY if shuffled else palette.BLUE},
        }
        for shuffled, part in rows.groupby("shuffled")
    ]
    return figure(
        traces,
        CATEGORIES,
        share_axis(METRICS[metric][0], range=[0, 1]),
        300,
        shapes=[guide("y", chance, "chance")],
        showlegend=True,
    )
