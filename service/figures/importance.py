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
    inert,
    names,
    share_axis,
)


def _by_family(rows: pd.DataFrame, families: list[str], column: str) -> list[dict]:
    colors = palette.of_classes(families)
    return [
        {
            "name": inert(family),
            "y": names(part["label"]),
            "x": part[column].tolist(),
            "customdata": part.index.tolist(),
            "hovertext": names(part["meaning"]),
            "hoverinfo": "text",
            "marker": {"color": colors[family]},
            "error_x": error_bars(part["rank"], part[["low", "rank"]].min(axis=1), part[["high", "rank"]].max(axis=1))
            if column == "rank"
            else {},
        }
        for family, part in rows.groupby("family")
    ]


def ranked(rows: pd.DataFrame, families: list[str], column: str) -> go.Figure:
    """Draw mean ranks with their spread, or selection frequencies. Each mark carries its feature's index."""
    kind = {"type": "scatter", "mode": "markers"} if column == "rank" else {"type": "bar", "orientation": "h"}
    traces: list[dict] = [trace | kind for trace in _by_family(rows, families, column)]
    for trace in traces * (column == "rank"):
        trace["marker"]["size"] = 12
    x = (
        axis("Mean rank, with the middle half of the splits (1 is best)")
        if column == "rank"
        else share_axis("Splits that kept it", range=[0, 1])
    )
    order = DOWNWARDS | {"categoryorder": "array", "categoryarray": names(rows["label"])}
    return figure(traces, x, order, 110 + 24 * len(rows), showlegend=True, clickmode="event+select")


def grouped(means: pd.Series) -> go.Figure:
    """Draw `importance.by_kind`."""
    trace = {"type": "bar", "x": names(means.index), "y": for_hover(means), "marker": {"color": palette.BLUE}}
    return figure([trace], CATEGORIES, share_axis("Mean importance", range=[0, 1]), 240, shapes=[guide("y", 0.5)])


def score_curve(counts: list[int], curves: np.ndarray, choice: int) -> go.Figure:
    low, mean, high = np.quantile(curves, 0.25, 0), curves.mean(0), np.quantile(curves, 0.75, 0)
    bars = error_bars(mean, np.minimum(low, mean), np.maximum(high, mean))
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Inner CV",
        "x": counts,
        "y": for_hover(mean),
        "error_y": bars,
        "line": {"color": palette.BLUE},
    }
    marker = {"symbol": "star", "size": 18, "color": palette.ORANGE}
    star = {
        "type": "scatter",
        "mode": "markers",
        "name": "Chosen most often",
        "x": [choice],
        "y": [mean[counts.index(choice)]],
        "marker": marker,
    }
    return figure(
        [line, star],
        axis("Features kept", type="log", tickvals=counts),
        share_axis("Balanced accuracy", tickformat=".1%"),
        300,
    )


def stability(table: pd.DataFrame) -> go.Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": table.index.tolist(),
            "y": table[name].tolist(),
            "line": line,
        }
        for name, line in (("Observed", {"color": palette.BLUE}), ("Chance", {"color": palette.GRAY, "dash": "dot"}))
    ]
    return figure(traces, axis("Top features compared"), share_axis("Shared by two splits", range=[0, 1.02]), 300)
