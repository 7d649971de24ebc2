"""A cell's confusion matrix, and beside it the images behind the count that is clicked."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.metrics import Predictions, confusion_matrix
from lesionlab.service import breakdown
from lesionlab.service.figures import cell as figures
from lesionlab.ui import gallery
from lesionlab.ui.text import plain

_IMAGES_PER_PAGE = 6


class _Pair(NamedTuple):
    """One count of the matrix. The URL holds it as `pair=0-1`."""

    true: int
    predicted: int

    def __str__(self) -> str:
        return f"({self.true}, {self.predicted})"  # in the keys of widgets


def _pair_in_url(class_count: int) -> _Pair | None:
    for true, predicted in np.ndindex(class_count, class_count):
        if st.query_params.get("pair") == f"{true}-{predicted}":
            return _Pair(true, predicted)
    return None


def _matrix(key: str, dataset: Dataset, predictions: Predictions, pair: _Pair | None) -> None:
    chart_key = f"confusion {key} {pair}"  # a fresh chart forgets its selection, so any count can be clicked next

    def put_click_into_url() -> None:
        points = st.session_state[chart_key].selection.points
        st.query_params["pair"] = f"{points[0]['y']}-{points[0]['x']}" if points else ""

    about = "Click a count to see its images. With repeats, an image counts each time that it is tested."
    st.subheader("Confusion matrix", anchor=False, help=about)
    counts = confusion_matrix(dataset.y[predictions.row], predictions.predicted, len(dataset.classes))
    st.plotly_chart(
        figures.confusion(counts, dataset.classes, pair),
        key=chart_key,
        on_select=put_click_into_url,
        selection_mode="points",
        config={"displayModeBar": False},
        alt="True against predicted classes",
    )


def _forget_pair() -> None:
    st.query_params["pair"] = ""


def _images(key: str, dataset: Dataset, predictions: Predictions, pair: _Pair | None) -> None:
    classes = dataset.classes
    true = dataset.y[predictions.row]
    predicted = predictions.predicted
    with st.container(horizontal=True, vertical_alignment="center"):
        if pair:
            chosen = (true == pair.true) & (predicted == pair.predicted)
            title = f"True {classes[pair.true]}, predicted {classes[pair.predicted]}"
            st.subheader(plain(title), anchor=False, width="content")
            st.button("All errors", icon=":material/close:", type="tertiary", on_click=_forget_pair)
        else:
            chosen = true != predicted
            st.subheader("The most confident errors", anchor=False, width="content")
    entries = breakdown.most_confident_first(predictions, chosen)
    captions = [f"{classes[true[entry]]} → {classes[predicted[entry]]}" for entry in entries]
    gallery.show(dataset, predictions.row[entries], f"errors {key} {pair}", captions, per_page=_IMAGES_PER_PAGE)


def show(key: str, dataset: Dataset, predictions: Predictions) -> None:
    """Draw the matrix of the cell with this key. Until a count is clicked, the images are those of all errors."""
    pair = _pair_in_url(len(dataset.classes))
    left, right = st.columns(2)
    with left:
        _matrix(key, dataset, predictions, pair)
    with right:
        _images(key, dataset, predictions, pair)
