"""Plotly figures, as functions of data frames. They are built as plain dicts, which skips Plotly's slow checks."""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import plotly.graph_objects as go

from lesionlab.core.percent import rounded


def inert(text: object) -> str:
    """Escape text for Plotly, which reads a subset of HTML, LaTeX between dollars, and %{} in templates."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def figure(
    traces: list[dict], x: dict | None = None, y: dict | None = None, height: int = 340, **layout: Any
) -> go.Figure:
    base = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
        "xaxis": {"automargin": True} | (x or {}),
        "yaxis": {"automargin": True} | (y or {}),
    }
    return go.Figure({"data": traces, "layout": base | layout}, _validate=False)


def axis(title: str, **settings: Any) -> dict:
    return {"title": {"text": inert(title)}} | settings


def share_axis(title: str, **settings: Any) -> dict:
    return axis(title, tickformat=".0%", hoverformat=".1%") | settings


def names(values: Any) -> list[str]:
    return [inert(value) for value in values]


def class_bars(values: Mapping[str, float], colors: Mapping[str, str], written: Callable[[float], str]) -> dict:
    """A horizontal bar for each class, in its color, with its value `written` on it."""
    return {
        "type": "bar",
        "orientation": "h",
        "y": names(values),
        "x": list(values.values()),
        "text": [written(value) for value in values.values()],
        "marker": {"color": [colors[name] for name in values]},
    }


def for_hover(scores: Iterable[float]) -> list[float]:
    """Round fractions as every table does, since the browser would round a half differently."""
    return [rounded(score) / 100 for score in scores]


def guide(along: str, at: float, text: str = "") -> dict:
    """A dotted line across the plot at a value of the x or y axis."""
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": at, f"{along}1": at, f"{across}0": 0, f"{across}1": 1, f"{across}ref": "paper"}
    label = {"text": text, "textposition": "end", "font": {"size": 11}, "xanchor": "right", "yanchor": "bottom"}
    return {"type": "line", "line": {"dash": "dot", "color": "#8C8C8C", "width": 1.5}, "label": label} | ends


def error_bars(value: Any, low: Any, high: Any) -> dict:
    return {
        "type": "data",
        "array": list(high - value),
        "arrayminus": list(value - low),
        "thickness": 1.2,
        "width": 3,
        "color": "#8C8C8C",
    }


CATEGORIES = {"type": "category"}
DOWNWARDS = {"type": "category", "autorange": "reversed"}
