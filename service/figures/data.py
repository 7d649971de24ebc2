"""Figures of a dataset's images, metadata and feature values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lesionlab.service import palette
from lesionlab.service.figures import CATEGORIES, DOWNWARDS, axis, class_bars, figure, inert, names


def binned(values: pd.Series, most: int = 14) -> pd.Series:
    """Turn a text column into a few ordered categories: ranges of numbers, or its most common values."""
    numbers, present = pd.to_numeric(values, errors="coerce"), values != ""
    if (
        present.any()
        and numbers[present].notna().all()
        and np.isfinite(numbers[present]).all()
        and numbers.nunique() > 8
    ):
        ranges = pd.qcut(numbers, 5, duplicates="drop")
        titles = [f"{part.min():g} to {part.max():g}" for _, part in numbers.groupby(ranges, observed=True)]
        ranges = ranges.cat.remove_unused_categories().cat.rename_categories(titles)
        return ranges.cat.add_categories("(missing)").fillna("(missing)")
    values = values.replace("", "(missing)")
    return values.where(values.isin(values.value_counts().index[:most]), "(other)").astype("category")


def class_counts(counts: Mapping[str, int], colors: Mapping[str, str]) -> go.Figure:
    trace = class_bars(counts, colors, "{:,}".format)
    return figure([trace], axis("Images"), DOWNWARDS, 300)


def metadata(values: pd.Series, labels: pd.Series, colors: Mapping[str, str]) -> go.Figure:
    table = labels.groupby([binned(values), labels], observed=True).size().unstack(fill_value=0)
    traces = [
        {
            "type": "bar",
            "name": inert(label),
            "x": names(table.index),
            "y": table[label].tolist(),
            "marker": {"color": colors[label]},
        }
        for label in table
    ]
    return figure(traces, CATEGORIES, axis("Images"), 300, barmode="stack")


def scatter(points: np.ndarray, kinds: pd.Series, colors: Mapping[str, str]) -> go.Figure:
    """Draw a 2-D map. Each point carries its row as custom data."""
    traces = [
        {
            "type": "scattergl" if len(points) > 3000 else "scatter",
            "mode": "markers",
            "name": inert(kind),
            "x": points[rows, 0],
            "y": points[rows, 1],
            "customdata": kinds.index[rows].tolist(),
            "hovertemplate": f"{inert(kind)}<extra></extra>",
            "marker": {"color": shade, "size": 7 if len(points) < 3000 else 4, "opacity": 0.75},
        }
        for kind, shade in colors.items()
        if len(rows := np.flatnonzero(kinds == kind))
    ]
    hidden = {"showticklabels": False, "zeroline": False, "showgrid": False}
    return figure(traces, hidden, hidden, 480, dragmode="lasso", showlegend=True)


def histogram(values: np.ndarray, features: list[str]) -> go.Figure:
    trace = {
        "type": "bar",
        "y": values,
        "hovertext": features,
        "hoverinfo": "text+y",
        "marker": {"color": palette.BLUE, "line": {"width": 0}},
    }
    return figure([trace], axis("Feature"), height=260, bargap=0)


def distribution(values: np.ndarray, labels: pd.Series, colors: Mapping[str, str], title: str) -> go.Figure:
    edges = np.histogram_bin_edges(values, 30, tuple(np.quantile(values, [0.002, 0.998])) if len(values) else None)
    traces = [
        {
            "type": "scatter",
            "name": inert(label),
            "x": (edges[1:] + edges[:-1]) / 2,
            "y": np.histogram(values[labels == label], edges)[0] / max((labels == label).sum(), 1),
            "mode": "lines",
            "fill": "tozeroy",
            "fillcolor": f"rgba{(*bytes.fromhex(shade[1:]), 0.15)}",
            "line": {"color": shade, "shape": "hvh"},
        }
        for label, shade in colors.items()
    ]
    return figure(traces, axis(title), axis("Share of the class", tickformat=".0%"), 300)
