"""ROC and precision-recall curves, with a threshold that moves along them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.breakdown import Outcomes
from lesionlab.core.learning.metrics import METRICS, Predictions, threshold_sweep
from lesionlab.service import results
from lesionlab.service.figures import cell as figures
from lesionlab.ui import shell
from lesionlab.ui.results.board import Board
from lesionlab.ui.server import lab

_SCORES = {"recall": "Sensitivity", "specificity": "Specificity", "precision": "Precision"}
_SLIDER_QUANTILES = [0.005, 0.995]  # so that an outlier does not squeeze all other scores into one step
_SLIDER_STEPS = 200
_LEAST_SLIDER_RANGE = 1e-6
_MOST_OVERLAYS = 6
_SHORT_KEY = 6  # digits of the cell's key, in the URL


class _OneAgainstRest(NamedTuple):
    """A cell's tests as a question about one class. Each array has an entry for each test."""

    is_positive: np.ndarray
    is_called: np.ndarray  # by the cell's own decision
    scores: np.ndarray
    groups: np.ndarray


def _called_at_chosen_threshold(key: str, tests: _OneAgainstRest) -> np.ndarray:
    """Draw the slider, and tell which tests are called positive. Until it is moved, the cell decides."""
    low, high = np.quantile(tests.scores.astype(float), _SLIDER_QUANTILES).tolist()
    if high - low <= _LEAST_SLIDER_RANGE:
        high = low + 1
    called_count = max(tests.is_called.sum(), 1)
    calls_as_many = float(np.sort(tests.scores)[-called_count])
    start = min(max(calls_as_many, low), high)
    about = (
        "Images that score at least this are called positive. Moving it here explores the test scores; a model's "
        "threshold is set on the Predict page."
    )
    step = (high - low) / _SLIDER_STEPS
    threshold = st.slider("Try a threshold", low, high, start, step, key=key, help=about, bind="query-params")
    if threshold == start:
        st.caption("These are the cell's own decisions: the class with the highest score.")
        return tests.is_called
    st.caption("The cell does not use this threshold. One picked by these test scores flatters itself.")
    return tests.scores >= threshold


@st.fragment
def _threshold_and_curves(key: str, tests: _OneAgainstRest, sweeps: dict[str, pd.DataFrame]) -> None:
    slider_place, *score_places = st.columns([3, 1, 1, 1], vertical_alignment="center")
    with slider_place:
        is_called = _called_at_chosen_threshold(key, tests)
    estimates = Outcomes(tests.is_positive, is_called, tests.groups, classes=2).of_class(1)
    for (metric, title), place in zip(_SCORES.items(), score_places):
        _, about = METRICS[metric]
        with place:
            shell.score(title, about, *estimates[metric])

    sensitivity = estimates["recall"].value
    roc = figures.curves(sweeps, "roc", (1 - estimates["specificity"].value, sensitivity))
    precision_recall = figures.curves(sweeps, "precision", (sensitivity, estimates["precision"].value))
    left, right = st.columns(2)
    left.plotly_chart(roc, key="roc", alt="ROC curves")
    right.plotly_chart(precision_recall, key="precision", alt="Precision-recall curves")


def _choose_class(classes: list[str], positive: str) -> int:
    positive_first = sorted(classes, key=lambda name: name != positive)
    titles = {str(classes.index(name)): name for name in positive_first}
    about = "The folds' scores are pooled."
    return int(shell.url_choice("Class against the rest", titles, "class", help=about, width=220))


def _with_curves(cells: pd.DataFrame) -> pd.DataFrame:
    """Leave out another tool's predictions that are labels alone, as their lack of an AUC tells."""
    return cells[(cells["imported"] == "") | cells["auc"].notna()]


def _choose_overlays(board: Board, cell: pd.Series) -> dict[str, Predictions]:
    """Let the user choose other cells, and return their predictions by their labels."""
    labels = _with_curves(board.done)["label"].drop(cell["key"]).to_dict()
    keys = st.multiselect(
        "Overlay",
        list(labels),
        format_func=labels.get,
        max_selections=_MOST_OVERLAYS,
        key="overlay",
        bind="query-params",
        placeholder="Other cells",
    )
    return {labels[key]: results.predictions(lab(), key) for key in keys}


def show(board: Board, cell: pd.Series, dataset: Dataset, predictions: Predictions) -> None:
    """Draw a cell's curves for one class against the rest, with those of any other cells over them."""
    if cell["key"] not in _with_curves(board.done).index:
        st.info("These predictions are labels alone. A curve needs a score for each image.", icon=":material/info:")
        return
    with st.container(horizontal=True):
        label = _choose_class(dataset.classes, board.outline.positive)
        drawn = {cell["label"]: predictions} | _choose_overlays(board, cell)
    tests = _OneAgainstRest(
        is_positive=dataset.y[predictions.row] == label,
        is_called=predictions.predicted == label,
        scores=predictions.scores[:, label],
        groups=dataset.images["group"].to_numpy()[predictions.row],
    )
    sweeps = {name: threshold_sweep(each.scores[:, label], tests.is_positive) for name, each in drawn.items()}
    _threshold_and_curves(f"threshold.{cell['key'][:_SHORT_KEY]}.{label}", tests, sweeps)
