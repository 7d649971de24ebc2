"""Figures of a dataset's images, metadata and feature values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lesionlab.service import palette
from lesionlab.service.figures import CATEGORIES, DOWNWARDS, axis, class_bars, figure, inert, names

_MISSING = "(missing)"
_MOST_NUMBERS_LISTED = 8  # more are gathered into ranges
_RANGES = 5
_MANY_POINTS = 3000  # beyond this a map has smaller markers, and is drawn by WebGL
_DISTRIBUTION_BINS = 30
_WITHOUT_OUTLIERS = [0.002, 0.998]  # quantiles


def binned(values: pd.Series, most: int = 14) -> pd.Series:
    """Turn a text column into a few ordered categories: ranges of numbers, or its `most` common values."""
    numbers = pd.to_numeric(values, errors="coerce")
    is_numeric = np.isfinite(numbers[values != ""]).all()
    if is_numeric and numbers.nunique() > _MOST_NUMBERS_LISTED:
        return _ranges(numbers)
    values = values.replace("", _MISSING)
    common = values.value_counts().index[:most]
    return values.where(values.isin(common), "(other)").astype("category")


def _ranges(numbers: pd.Series) -> pd.Series:
    """Cut numbers into ranges of about equal counts, each named by the smallest and largest that it holds."""
    ranges = pd.qcut(numbers, _RANGES, duplicates="drop")
    titles = [f"{held.min():g} to {held.max():g}" for _, held in numbers.groupby(ranges, observed=True)]
    ranges = ranges.cat.remove_unused_categories().cat.rename_categories(titles)
    return ranges.cat.add_categories(_MISSING).fillna(_MISSING)


def class_counts(counts: Mapping[str, int], colors: Mapping[str, str]) -> go.Figure:
    """Draw the number of images in each class."""
    trace = class_bars(counts, colors, lambda count: f"{count:,}")
    return figure([trace], x=axis("Images"), y=DOWNWARDS, height=300)


def metadata(values: pd.Series, labels: pd.Series, colors: Mapping[str, str]) -> go.Figure:
    """Stack the images of each class over the `binned` values of a metadata column."""
    counts = labels.groupby([binned(values), labels], observed=True).size().unstack(fill_value=0)
    traces = [
        {
            "type": "bar",
            "name": inert(label),
            "x": names(counts.index),
            "y": counts[label].tolist(),
            "marker": {"color": colors[label]},
        }
        for label in counts.columns
    ]
    return figure(traces, x=CATEGORIES, y=axis("Images"), height=300, barmode="stack")


def scatter(points: np.ndarray, kinds: pd.Series, colors: Mapping[str, str]) -> go.Figure:
    """Draw a map of (images, 2) points, colored by kind. Each carries its index in `kinds` as custom data."""
    is_crowded = len(points) > _MANY_POINTS
    traces = []
    for kind, color in colors.items():
        rows = np.flatnonzero(kinds == kind)
        if not len(rows):
            continue
        trace = {
            "type": "scattergl" if is_crowded else "scatter",
            "mode": "markers",
            "name": inert(kind),
            "x": points[rows, 0],
            "y": points[rows, 1],
            "customdata": kinds.index[rows].to_numpy(),
            "hovertemplate": f"{inert(kind)}<extra></extra>",
            "marker": {"color": color, "size": 4 if is_crowded else 7, "opacity": 0.75},
        }
        traces.append(trace)
    hidden = {"showticklabels": False, "zeroline": False, "showgrid": False}
    return figure(traces, x=hidden, y=hidden, height=480, dragmode="lasso", showlegend=True)


def histogram(values: np.ndarray, features: list[str]) -> go.Figure:
    """Draw one image's value of each feature of a block."""
    trace = {
        "type": "bar",
        "y": values,
        "hovertext": names(features),
        "hoverinfo": "text+y",
        "marker": {"color": palette.BLUE, "line": {"width": 0}},
    }
    return figure([trace], x=axis("Feature"), height=260, bargap=0)


def distribution(values: np.ndarray, labels: pd.Series, colors: Mapping[str, str], title: str) -> go.Figure:
    """Draw how one feature's values are spread within each class."""
    limits = tuple(np.quantile(values, _WITHOUT_OUTLIERS)) if len(values) else None
    edges = np.histogram_bin_edges(values, bins=_DISTRIBUTION_BINS, range=limits)
    middles = (edges[1:] + edges[:-1]) / 2
    traces = []
    for label, color in colors.items():
        of_class = values[(labels == label).to_numpy()]
        counts, _ = np.histogram(of_class, edges)
        trace = {
            "type": "scatter",
            "mode": "lines",
            "name": inert(label),
            "x": middles,
            "y": counts / max(len(of_class), 1),
            "fill": "tozeroy",
            "fillcolor": palette.translucent(color, opacity=0.15),
            "line": {"color": color, "shape": "hvh"},
        }
        traces.append(trace)
    return figure(traces, x=axis(title), y=axis("Share of the class", tickformat=".0%"), height=300)
