"""Figures over many cells."""

import math

import pandas as pd
import plotly.graph_objects as go

from lesionlab.core.imaging import color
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
    height_for,
    inert,
    names,
    share_axis,
)
from lesionlab.service.results import best_by_space, metric_title, timed

_TOO_MANY_TO_WRITE = 400  # scores in a heatmap
_TALLEST_HEATMAP = 700  # pixels
_ONE_SHADE = [[0, palette.BLUE], [1, palette.BLUE]]
_DARK_GRAY = "#555"  # it shows on a gray bar


def heatmap(table: pd.DataFrame, is_external: bool) -> go.Figure:
    """Shade a table of scores. An external test's has one shade, so that it paints no winner."""
    scores = table.to_numpy(float)
    trace = {
        "type": "heatmap",
        "z": scores,
        "x": names(table.columns),
        "y": names(table.index),
        "text": [["" if math.isnan(score) else percent(score) for score in row] for row in scores.tolist()],
        "texttemplate": "%{text}" if table.size < _TOO_MANY_TO_WRITE else "",
        "hovertemplate": "%{y} · %{x}: %{text}<extra></extra>",
        "colorscale": _ONE_SHADE if is_external else palette.SCALE,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    return figure(
        [trace],
        x=CATEGORIES | {"side": "top"},
        y=DOWNWARDS | {"showgrid": False},
        height=min(height_for(len(table), each=42, margins=90), _TALLEST_HEATMAP),
    )


def space_heatmap(cells: pd.DataFrame, metric: str) -> go.Figure:
    """Shade the best score of each color space and descriptor."""
    table = best_by_space(cells, metric).pivot_table(values=metric, index="space", columns="name", sort=False)
    return heatmap(table, cells["external"].any())


def _intervals(rows: pd.DataFrame, metric: str, bar_color: str = palette.GRAY) -> dict:
    return error_bars(rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"], bar_color)


def space_bars(cells: pd.DataFrame, metric: str, baseline: float | None) -> go.Figure:
    """Draw a group of bars for each descriptor, with the best score of each color space and its interval."""
    traces = [
        {
            "type": "bar",
            "name": inert(rows["space"].iloc[0]),
            "x": names(rows["name"]),
            "y": for_hover(rows[metric]),
            "error_y": _intervals(rows, metric),
            "marker": {"color": palette.of_space(space)},
        }
        for space, rows in best_by_space(cells, metric).groupby("color_space", sort=False)
    ]
    return figure(
        traces,
        x=CATEGORIES,
        y=share_axis(metric_title(metric), range=[0, 1]),
        shapes=[guide("y", baseline, "baseline")] if baseline else [],
        showlegend=True,
    )


def score_against_time(cells: pd.DataFrame, frontier: pd.DataFrame, metric: str) -> go.Figure:
    """Draw a point for each ranked cell whose time is known, and a line along `results.frontier`."""
    line = {
        "type": "scatter",
        "mode": "lines",
        "x": frontier["seconds"].to_numpy(),
        "y": for_hover(frontier[metric]),
        "line": {"color": palette.GRAY, "width": 1, "shape": "hv"},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    points = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": inert(color.title(space or None)),
            "x": rows["seconds"].to_numpy(),
            "y": for_hover(rows[metric].tolist()),
            "text": names(rows["label"].tolist()),
            "hovertemplate": "%{text}<br>%{y:.1%} in %{x:.2f} s<extra></extra>",
            "marker": {"color": palette.of_space(space), "size": 10},
        }
        for space, rows in timed(cells[["color_space", "label", "seconds", metric]]).groupby("color_space")
    ]
    return figure(
        [line, *points],
        x=axis("Seconds of one core: fitting, plus an estimate for describing", type="log"),
        y=share_axis(metric_title(metric)),
    )


def differences(rows: pd.DataFrame, metric: str) -> go.Figure:
    """Draw paired differences, given `label`, `color_space`, `value`, `low` and `high`."""
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [rounded(value) for value in rows["value"]],
        "y": names(rows["label"]),
        "error_x": error_bars(100 * rows["value"], 100 * rows["low"], 100 * rows["high"]),
        "hovertemplate": "%{y}: %{x:+.1f} points<extra></extra>",
        "marker": {"size": 12, "color": [palette.of_space(space) for space in rows["color_space"]]},
    }
    return figure(
        [trace],
        x=axis(f"{metric_title(metric)}: the difference, in points"),
        y=DOWNWARDS,
        height=height_for(len(rows), each=36, margins=110),
        shapes=[guide("x", at=0)],
    )


def leakage(rows: pd.DataFrame, chance: float) -> go.Figure:
    """Draw balanced accuracy, the one score that shuffled labels bring down to chance whatever the class sizes."""
    metric = "balanced_accuracy"
    traces = [
        {
            "type": "bar",
            "name": "Shuffled labels" if shuffled else "Real labels",
            "x": [PROTOCOLS[protocol].title for protocol in variants["protocol"]],
            "y": for_hover(variants[metric]),
            "error_y": _intervals(variants, metric, _DARK_GRAY),
            "texttemplate": "%{y:.1%}",
            "insidetextanchor": "start",
            "marker": {"color": palette.GRAY if shuffled else palette.BLUE},
        }
        for shuffled, variants in rows.groupby("shuffled")
    ]
    return figure(
        traces,
        x=CATEGORIES,
        y=share_axis(metric_title(metric), range=[0, 1]),
        height=300,
        shapes=[guide("y", chance, "chance")],
        showlegend=True,
    )
