"""One cell, down to its images."""

import numpy as np
import pandas as pd
import streamlit as st

from core.datasets.dataset import Dataset
from core.learning import metrics
from core.learning.metrics import METRICS, Predictions
from ui import gallery, shell
from ui.datasets.browse import facets
from ui.figures import cell as figures
from ui.figures.data import binned
from ui.results.scope import Board
from ui.server import lab
from ui.text import percent, plain


def _percent_table(table: pd.DataFrame) -> None:
    shares = table.select_dtypes(float).columns
    config = {name: st.column_config.NumberColumn(format="%.1f%%") for name in shares}
    st.dataframe(
        table.assign(**{name: 100 * table[name] for name in shares}),
        hide_index=True,
        column_config=config,
        placeholder="–",
    )


def _confusion(key: str, dataset: Dataset, predictions: Predictions) -> None:
    classes, y, predicted = dataset.classes, dataset.y[predictions.row], predictions.predicted
    counts, (left, right) = metrics.confusion_matrix(y, predicted, len(classes)), st.columns(2)

    def select() -> None:
        points = st.session_state[f"confusion {key}"].selection.points
        st.query_params["pair"] = f"{points[0]['y']}-{points[0]['x']}" if points else ""

    left.subheader(
        "Confusion matrix",
        help="Click a count to see its images. With repeats, an image counts each time that it is tested.",
    )
    left.plotly_chart(
        figures.confusion(counts, classes),
        key=f"confusion {key}",
        on_select=select,
        selection_mode="points",
        config={"displayModeBar": False},
        alt="True against predicted classes",
    )
    with right:
        st.subheader("Each class against the rest")
        _percent_table(
            pd.DataFrame(
                {"Class": classes, "Tested": counts.sum(1)}
                | {METRICS[name][0]: value for name, value in metrics.per_class(counts).items()}
            )
        )
    pairs = {f"{i}-{j}": (i, j) for i, j in np.ndindex(counts.shape)}
    if pair := pairs.get(st.query_params.get("pair", "")):
        st.subheader(plain(f"True {classes[pair[0]]}, predicted {classes[pair[1]]}"), anchor=False)
        chosen = (y == pair[0]) & (predicted == pair[1])
    else:
        st.subheader("The most confident errors")
        chosen = y != predicted
    margin = predictions.scores.max(1) - np.sort(predictions.scores, 1)[:, -2]
    entries = np.flatnonzero(chosen)[np.argsort(-margin[chosen], kind="stable")]
    entries = entries[~pd.Index(predictions.row[entries]).duplicated()]
    gallery.show(
        dataset, predictions.row[entries], "errors", [f"{classes[y[i]]} → {classes[predicted[i]]}" for i in entries], 6
    )


def _curves(board: Board, cell: pd.Series, dataset: Dataset, predictions: Predictions) -> None:
    st.caption("One class against the rest, with the scores of all folds pooled.")
    with st.container(horizontal=True):
        classes = {str(dataset.classes.index(board.outline.positive)): ""} | {
            str(i): name for i, name in enumerate(dataset.classes)
        }
        label = int(shell.url_choice("Class", classes, "class", width=220))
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
    shown = {cell["label"]: predictions} | {labels[key]: lab().cells.predictions(key) for key in others}
    marked = {name: (each.scores[:, label], dataset.y[each.row] == label) for name, each in shown.items()}
    for kind, title, place in zip(("roc", "precision"), ("ROC", "Precision-recall"), st.columns(2)):
        place.plotly_chart(figures.curves(marked, kind), alt=f"{title} curves")
    _threshold(*marked[cell["label"]], f"{cell['key']} {label}")


@st.fragment
def _threshold(scores: np.ndarray, positive: np.ndarray, key: str) -> None:
    low, high = map(float, np.quantile(scores, [0.005, 0.995]))
    if high - low < 1e-6:
        return
    left, *places = st.columns([3, 1, 1, 1], vertical_alignment="center")
    about = (
        "Images that score at least this are called positive. Moving it here explores the test scores; a model's "
        "threshold is set on the Predict page."
    )
    level = left.slider(
        "Threshold", low, high, min(max(0.0, low), high), (high - low) / 200, key=f"threshold {key}", help=about
    )
    found = metrics.per_class(metrics.confusion_matrix(positive.astype(int), (scores >= level).astype(int), 2))
    for (name, title), place in zip(
        {"recall": "Sensitivity", "specificity": "Specificity", "precision": "Precision"}.items(), places
    ):
        place.metric(title, percent(found[name][1]), help=METRICS[name][1])


def _subgroups(dataset: Dataset, predictions: Predictions, positive: int) -> None:
    if not (columns := facets(dataset)):
        st.caption("This dataset has no metadata. Put a table with image ids beside its images, and rescan it.")
        return
    column = shell.url_choice(
        "Split by", {name: name for name in reversed(columns)}, "by", "Small groups give noisy scores.", 220
    )
    kinds, rows = binned(dataset.metadata[column]).iloc[predictions.row].reset_index(drop=True), []
    for kind, entries in kinds.groupby(kinds, observed=True).indices.items():
        y, predicted = dataset.y[predictions.row[entries]], predictions.predicted[entries]
        is_positive, right = pd.Series(y == positive), pd.Series((predicted == positive) == (y == positive))
        rows.append(
            (
                kind,
                len(np.unique(predictions.row[entries])),
                metrics.balanced_accuracy(y, predicted),
                np.mean(y == predicted),
                right[is_positive].mean(),
                right[~is_positive].mean(),
            )
        )
    _percent_table(
        pd.DataFrame(rows, columns=["Value", "Images", "Balanced accuracy", "Accuracy", "Sensitivity", "Specificity"])
    )


def show(board: Board) -> None:
    cell, outline = board.pick(), board.outline
    dataset, predictions = board.images(cell), lab().cells.predictions(cell["key"])
    for (name, (title, about)), place in zip(METRICS.items(), st.columns([1.3, 1, 1, 1, 1, 1, 1])):
        interval = f"{percent(cell[f'{name}_low'])} – {percent(cell[f'{name}_high'])}"
        place.metric(
            title,
            percent(cell[name]),
            interval,
            "off",
            help=f"{about} Below it is the 95% interval.",
            delta_arrow="off",
        )
    st.caption(
        plain(f"{dataset.title} · {outline.title} · positive class {outline.positive} · ")
        + (
            f"**{outline.shared_groups} lesions shared** between training and test · {outline.left_out:,} training "
            "images left out as copies"
        )
    )
    part = shell.part(["Confusion and errors", "Curves and threshold", "By metadata", "Recipe"])
    if part == "Curves and threshold":
        _curves(board, cell, dataset, predictions)
    elif part == "By metadata":
        _subgroups(dataset, predictions, dataset.classes.index(outline.positive))
    elif part == "Recipe":
        st.json(cell["recipe"].flat())
    else:
        _confusion(cell["key"], dataset, predictions)
