"""ROC and precision-recall curves, with a threshold that moves along them."""

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.breakdown import Outcomes
from lesionlab.core.learning.metrics import METRICS, Predictions, threshold_sweep
from lesionlab.service import results
from lesionlab.service.figures import cell as figures
from lesionlab.ui import shell
from lesionlab.ui.results.scope import Board
from lesionlab.ui.server import lab

_SHOWN = {"recall": "Sensitivity", "specificity": "Specificity", "precision": "Precision"}


@st.fragment
def _threshold(
    key: str,
    called: np.ndarray,
    scores: np.ndarray,
    positive: np.ndarray,
    groups: np.ndarray,
    sweeps: dict[str, pd.DataFrame],
) -> None:
    """Show the cell's own decisions, `called`, until the user tries a threshold instead."""
    low, high = np.quantile(scores.astype(float), [0.005, 0.995]).tolist()
    high = high if high - low > 1e-6 else low + 1
    left, *places = st.columns([3, 1, 1, 1], vertical_alignment="center")
    start = min(max(float(np.sort(scores)[-max(called.sum(), 1)]), low), high)
    about = (
        "Images that score at least this are called positive. Moving it here explores the test scores; a model's "
        "threshold is set on the Predict page."
    )
    level = left.slider(
        "Try a threshold", low, high, start, (high - low) / 200, key=key, help=about, bind="query-params"
    )
    if level == start:
        left.caption("These are the cell's own decisions: the class with the highest score.")
    else:
        called = scores >= level
        left.caption("The cell does not use this threshold. One picked by these test scores flatters itself.")
    found = Outcomes(positive, called, groups, 2).of_class(1)
    for (name, title), place in zip(_SHOWN.items(), places):
        with place:
            shell.score(title, METRICS[name][1], *found[name])
    sensitivity, specificity, precision = (found[name].value for name in _SHOWN)
    points = {"roc": (1 - specificity, sensitivity), "precision": (sensitivity, precision)}
    for (kind, point), title, place in zip(points.items(), ("ROC", "Precision-recall"), st.columns(2)):
        place.plotly_chart(figures.curves(sweeps, kind, point), key=kind, alt=f"{title} curves")


def show(board: Board, cell: pd.Series, dataset: Dataset, predictions: Predictions) -> None:
    with st.container(horizontal=True):
        classes = {str(dataset.classes.index(board.outline.positive)): ""} | {
            str(i): name for i, name in enumerate(dataset.classes)
        }
        label = int(shell.url_choice("Class against the rest", classes, "class", "The folds' scores are pooled.", 220))
        labels = board.done["label"].drop(cell["key"])
        others = st.multiselect(
            "Overlay",
            labels.index,
            format_func=labels.to_dict().get,
            max_selections=6,
            key="overlay",
            bind="query-params",
            placeholder="Other cells",
        )
    positive, groups = dataset.y[predictions.row] == label, dataset.images["group"].to_numpy()[predictions.row]
    shown = {cell["label"]: predictions} | {labels[key]: results.predictions(lab(), key) for key in others}
    sweeps = {name: threshold_sweep(each.scores[:, label], positive) for name, each in shown.items()}
    key = f"threshold.{cell['key'][:6]}.{label}"
    _threshold(key, predictions.predicted == label, predictions.scores[:, label], positive, groups, sweeps)
