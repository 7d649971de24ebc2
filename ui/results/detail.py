"""One cell, down to its images."""

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning import metrics
from lesionlab.core.learning.metrics import METRICS, Predictions
from lesionlab.service import results
from lesionlab.service.figures import cell as figures
from lesionlab.ui import gallery, shell
from lesionlab.ui.results import breakdown, curves
from lesionlab.ui.results.scope import Board
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain


def _confusion(key: str, dataset: Dataset, predictions: Predictions) -> None:
    classes, y, predicted = dataset.classes, dataset.y[predictions.row], predictions.predicted
    counts, (left, right) = metrics.confusion_matrix(y, predicted, len(classes)), st.columns(2)
    pair = {f"{i}-{j}": (i, j) for i, j in np.ndindex(counts.shape)}.get(st.query_params.get("pair", ""))
    chart = f"confusion {key} {pair}"  # a fresh chart forgets its selection, so any count can be clicked next

    def select() -> None:
        points = st.session_state[chart].selection.points
        st.query_params["pair"] = f"{points[0]['y']}-{points[0]['x']}" if points else ""

    left.subheader(
        "Confusion matrix",
        anchor=False,
        help="Click a count to see its images. With repeats, an image counts each time that it is tested.",
    )
    left.plotly_chart(
        figures.confusion(counts, classes, pair),
        key=chart,
        on_select=select,
        selection_mode="points",
        config={"displayModeBar": False},
        alt="True against predicted classes",
    )
    if pair:
        title, chosen = (
            f"True {classes[pair[0]]}, predicted {classes[pair[1]]}",
            (y == pair[0]) & (predicted == pair[1]),
        )
    else:
        title, chosen = "The most confident errors", y != predicted
    margin = predictions.scores.max(1) - np.sort(predictions.scores, 1)[:, -2]
    entries = np.flatnonzero(chosen)[np.argsort(-margin[chosen], kind="stable")]
    entries = entries[~pd.Index(predictions.row[entries]).duplicated()]
    captions = [f"{classes[y[i]]} → {classes[predicted[i]]}" for i in entries]
    with right:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(plain(title), anchor=False, width="content")
            if pair:
                st.button(
                    "All errors",
                    icon=":material/close:",
                    type="tertiary",
                    on_click=lambda: st.query_params.update(pair=""),
                )
        gallery.show(dataset, predictions.row[entries], f"errors {key} {pair}", captions, 6)


def show(board: Board) -> None:
    cell = board.pick()
    outline = board.outline
    subject = board.subject_of(cell)
    dataset = subject.dataset
    predictions = results.predictions(lab(), cell["key"])
    for name, place in zip(METRICS, st.columns([1.3, 1, 1, 1, 1, 1, 1])):
        with place:
            shell.score(*METRICS[name], *cell[[name, f"{name}_low", f"{name}_high"]])
    facts = [
        plain(f"{dataset.title} · {outline.title} · positive class {outline.positive}"),
        f"**{outline.shared_groups} lesions shared** between training and test",
        f"{outline.left_out:,} training images left out as copies" * (outline.left_out > 0),
        results.unknown_lesions(subject.scored),
    ]
    st.caption(" · ".join(filter(None, facts)))
    part = shell.part(["Confusion and errors", "By class", "By metadata", "Curves and threshold", "Recipe"])
    if part == "Curves and threshold":
        curves.show(board, cell, dataset, predictions)
    elif part == "By class":
        breakdown.by_class(dataset, predictions)
    elif part == "By metadata":
        breakdown.by_metadata(dataset, predictions, outline.positive)
    elif part == "Recipe":
        st.json(cell["recipe"].flat())
    else:
        _confusion(cell["key"], dataset, predictions)
