"""Figures of one cell's or one model's predictions."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lesionlab.core.percent import percent
from lesionlab.service import palette
from lesionlab.service.figures import DOWNWARDS, axis, class_bars, figure, for_hover, guide, names, share_axis
from lesionlab.service.results import spread

_UNIT = {"range": [-0.02, 1.02]}
_DIAGONAL = {
    "type": "line",
    "x0": 0,
    "y0": 0,
    "x1": 1,
    "y1": 1,
    "line": {"dash": "dot", "color": palette.GRAY, "width": 1},
}


def confusion(counts: np.ndarray, classes: Sequence[str], chosen: tuple[int, int] | None) -> go.Figure:
    """Shade each row by its shares, and frame the chosen count. A heatmap cannot be clicked, so markers lie over it."""
    k, shares = len(classes), counts / counts.sum(1, keepdims=True).clip(1)
    true, predicted = np.divmod(np.arange(k * k), k)
    shade = {
        "type": "heatmap",
        "z": shares,
        "text": (texts := [[f"{count:,}" for count in row] for row in counts]),
        "texttemplate": "%{text}",
        "textfont": {"size": 15},
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#EAF3F9"], [1, palette.BLUE]],
        "showscale": False,
        "hoverinfo": "skip",
        "xgap": 2,
        "ygap": 2,
    }
    markers = {
        "type": "scatter",
        "mode": "markers",
        "x": predicted.tolist(),
        "y": true.tolist(),
        "text": np.ravel(texts).tolist(),
        "marker": {"symbol": "square", "size": 220 / k, "color": "rgba(0,0,0,0)"},
        "hovertemplate": "Click to see these %{text} images<extra></extra>",
    }
    ticks = {
        "tickvals": list(range(k)),
        "ticktext": names(classes),
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }
    frames = [
        {
            "type": "rect",
            "x0": x - 0.48,
            "x1": x + 0.48,
            "y0": y - 0.48,
            "y1": y + 0.48,
            "line": {"color": palette.ORANGE, "width": 3},
        }
        for y, x in filter(None, [chosen])
    ]
    return figure(
        [shade, markers],
        axis("Predicted", range=[-0.5, k - 0.5], **ticks),
        axis("True", range=[k - 0.5, -0.5], **ticks),
        showlegend=False,
        clickmode="event+select",
        shapes=frames,
    )


def curves(sweeps: Mapping[str, pd.DataFrame], kind: str, point: tuple[float, float]) -> go.Figure:
    """Draw ROC or precision-recall curves from each cell's `threshold_sweep`, with a point on the first."""
    traces: list[dict] = []
    for (label, sweep), shade in zip(sweeps.items(), cycle(palette.SERIES)):
        sweep = spread(sweep, 400)
        x, y = (
            (np.r_[0, 1 - sweep["specificity"]], np.r_[0, sweep["sensitivity"]])
            if kind == "roc"
            else (sweep["sensitivity"], sweep["precision"])
        )
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": names([label])[0],
                "x": list(x),
                "y": list(y),
                "line": {"color": shade},
            }
        )
    marker = {"color": palette.RED, "size": 11}
    traces.append(
        {
            "type": "scatter",
            "name": "Threshold",
            "x": [point[0]],
            "y": [point[1]],
            "marker": marker,
            "showlegend": False,
        }
    )
    x_title, y_title = ("1 − specificity", "Sensitivity") if kind == "roc" else ("Recall", "Precision")
    return figure(
        traces, share_axis(x_title, **_UNIT), share_axis(y_title, **_UNIT), shapes=[_DIAGONAL] * (kind == "roc")
    )


def reliability(bins: np.ndarray) -> go.Figure:
    counts, claimed, observed = bins.T
    trace = {
        "type": "scatter",
        "x": for_hover(claimed),
        "y": for_hover(observed),
        "text": counts.astype(int).tolist(),
        "hovertemplate": "%{text} images: %{x:.1%} claimed, %{y:.1%} observed<extra></extra>",
        "line": {"color": palette.BLUE},
        "marker": {"size": (6 + 14 * np.sqrt(counts / counts.max())).tolist()},
        "mode": "lines+markers",
    }
    return figure(
        [trace], share_axis("Claimed probability", **_UNIT), share_axis("Observed share", **_UNIT), shapes=[_DIAGONAL]
    )


def probabilities(shares: Mapping[str, float], colors: Mapping[str, str]) -> go.Figure:
    trace = class_bars(shares, colors, lambda share: percent(share, 0)) | {"hoverinfo": "skip"}
    return figure([trace], {"range": [0, 1], "visible": False}, DOWNWARDS, 40 + 32 * len(shares))


def pushes(rows: pd.DataFrame, label: str) -> go.Figure:
    """Draw features with their `name`, `meaning` and `push` towards a label."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "y": names(rows["name"]),
        "x": rows["push"].tolist(),
        "hovertext": names(rows["meaning"]),
        "hoverinfo": "text",
        "marker": {"color": np.where(rows["push"] > 0, palette.ORANGE, palette.BLUE).tolist()},
    }
    return figure(
        [trace], axis(f"← against {label} · towards {label} →"), DOWNWARDS, 90 + 26 * len(rows), shapes=[guide("x", 0)]
    )
