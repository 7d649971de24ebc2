"""Figures of RFE's rankings."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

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

_AVERAGE_IMPORTANCE = 0.5


def _middle_half(mean: np.ndarray, lower_quartile: np.ndarray, upper_quartile: np.ndarray) -> dict:
    """Return error bars between the quartiles, stretched to the mean where it lies outside them."""
    return error_bars(mean, np.fmin(lower_quartile, mean), np.fmax(upper_quartile, mean))


def _family_trace(family: str, features: pd.DataFrame, column: str, color: str) -> dict:
    trace = {
        "name": inert(family),
        "y": names(features["label"]),
        "x": features[column].tolist(),
        "customdata": features.index.tolist(),
        "hovertext": names(features["meaning"]),
        "hoverinfo": "text",
    }
    if column != "rank":
        return trace | {"type": "bar", "orientation": "h", "marker": {"color": color}}
    spread = _middle_half(features["rank"].to_numpy(), features["low"].to_numpy(), features["high"].to_numpy())
    return trace | {"type": "scatter", "mode": "markers", "marker": {"color": color, "size": 12}, "error_x": spread}


def ranked(rows: pd.DataFrame, families: list[str], column: str) -> go.Figure:
    """Draw mean ranks with their spread, or selection frequencies. Each mark carries its feature's index."""
    colors = palette.of_classes(families)
    traces = [_family_trace(family, features, column, colors[family]) for family, features in rows.groupby("family")]
    if column == "rank":
        x = axis("Mean rank, with the middle half of the splits (1 is best)")
    else:
        x = share_axis("Splits that kept it", range=[0, 1])
    return figure(
        traces,
        x,
        y=DOWNWARDS | {"categoryorder": "array", "categoryarray": names(rows["label"])},
        height=height_for(len(rows), each=24, margins=110),
        showlegend=True,
        clickmode="event+select",
    )


def grouped(means: pd.Series) -> go.Figure:
    """Draw `importance.by_kind`."""
    trace = {"type": "bar", "x": names(means.index), "y": for_hover(means), "marker": {"color": palette.BLUE}}
    return figure(
        [trace],
        x=CATEGORIES,
        y=share_axis("Mean importance", range=[0, 1]),
        height=240,
        shapes=[guide("y", _AVERAGE_IMPORTANCE)],
    )


def score_curve(counts: list[int], curves: np.ndarray, choice: int) -> go.Figure:
    """Draw the inner CV's (splits, counts) scores against the number of features kept, with a star on one count."""
    mean = curves.mean(axis=0)
    lower_quartile, upper_quartile = np.quantile(curves, [0.25, 0.75], axis=0)
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Inner CV",
        "x": counts,
        "y": for_hover(mean),
        "error_y": _middle_half(mean, lower_quartile, upper_quartile),
        "line": {"color": palette.BLUE},
    }
    star = {
        "type": "scatter",
        "mode": "markers",
        "name": "Chosen most often",
        "x": [choice],
        "y": [mean[counts.index(choice)]],
        "marker": {"symbol": "star", "size": 18, "color": palette.ORANGE},
    }
    return figure(
        [line, star],
        x=axis("Features kept", type="log", tickvals=counts),
        y=share_axis("Balanced accuracy", tickformat=".1%"),
        height=300,
    )


def stability(table: pd.DataFrame) -> go.Figure:
    """Draw `importance.overlap`: how many of their top features two splits share, and would share by chance."""
    lines = {"Observed": {"color": palette.BLUE}, "Chance": {"color": palette.GRAY, "dash": "dot"}}
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": table.index.to_numpy(),
            "y": table[name].to_numpy(),
            "line": line,
        }
        for name, line in lines.items()
    ]
    return figure(
        traces,
        x=axis("Top features compared"),
        y=share_axis("Shared by two splits", range=[0, 1.02]),
        height=300,
    )
