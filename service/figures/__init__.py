"""Plotly figures, as functions of data frames, for the dashboard and for notebooks.

Traces are written as dicts, which Plotly checks once, where it would check a `go.Scatter` twice. It checks a list item
by item and a NumPy array at once, so long runs of numbers are passed as arrays. Every mark is given its color, because
the default template is Streamlit's, whose colors are placeholders, in any program that has imported Streamlit.
"""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from lesionlab.core.percent import rounded
from lesionlab.service import palette

CATEGORIES = {"type": "category"}
DOWNWARDS = {"type": "category", "autorange": "reversed"}  # the first category at the top


def inert(text: object) -> str:
    """Escape text for Plotly, which reads a subset of HTML, LaTeX between dollars, and %{} in templates."""
    escaped = html.escape(str(text), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "%&#123;")


def names(values: Iterable[object]) -> list[str]:
    """Make each value `inert`."""
    return [inert(value) for value in values]


def for_hover(scores: Iterable[float]) -> list[float]:
    """Round fractions as every table does, since the browser would round a half differently."""
    return [rounded(score) / 100 for score in scores]


def figure(
    traces: list[dict], x: dict | None = None, y: dict | None = None, height: int = 340, **layout: Any
) -> go.Figure:
    """Make a figure with narrow margins and the legend on top. `x` and `y` are the settings of its axes."""
    common_layout = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
        "xaxis": {"automargin": True} | (x or {}),
        "yaxis": {"automargin": True} | (y or {}),
    }
    return go.Figure(traces, common_layout | layout)


def height_for(rows: int, each: int, margins: int) -> int:
    """Return the height in pixels of a figure that grows with its rows."""
    return margins + each * rows


def axis(title: str, **settings: Any) -> dict:
    """Return the settings of an axis with a title."""
    return {"title": {"text": inert(title)}} | settings


def share_axis(title: str, **settings: Any) -> dict:
    """Return the settings of an axis that shows fractions as percentages."""
    return axis(title, tickformat=".0%", hoverformat=".1%") | settings


def class_bars(values: Mapping[str, float], colors: Mapping[str, str], written: Callable[[float], str]) -> dict:
    """Return a trace with a horizontal bar for each class, in its color, with its value `written` on it."""
    return {
        "type": "bar",
        "orientation": "h",
        "y": names(values),
        "x": list(values.values()),
        "text": [written(value) for value in values.values()],
        "marker": {"color": [colors[name] for name in values]},
    }


def guide(along: Literal["x", "y"], at: float, text: str = "") -> dict:
    """Return a shape: a dotted line across the plot at a value of the x or y axis."""
    if along == "x":
        ends = {"x0": at, "x1": at, "y0": 0, "y1": 1, "yref": "paper"}
    else:
        ends = {"y0": at, "y1": at, "x0": 0, "x1": 1, "xref": "paper"}
    return {
        "type": "line",
        "line": {"dash": "dot", "color": palette.GRAY, "width": 1.5},
        "label": {"text": text, "textposition": "end", "font": {"size": 11}, "xanchor": "right", "yanchor": "bottom"},
        **ends,
    }


def error_bars(value: ArrayLike, low: ArrayLike, high: ArrayLike, color: str = palette.GRAY) -> dict:
    """Return a trace's `error_x` or `error_y`, which reaches from `low` to `high`."""
    values = np.asarray(value, float)
    return {
        "type": "data",
        "array": (np.asarray(high, float) - values).tolist(),
        "arrayminus": (values - np.asarray(low, float)).tolist(),
        "thickness": 1.2,
        "width": 3,
        "color": color,
    }
