"""The chart of a cell's best features, and beside it the one that is clicked, down to its images."""

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.service import importance, palette, twins
from lesionlab.service.figures import data as figures
from lesionlab.ui import extraction, gallery, jobs
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_ORDERS = {"rank": "Mean rank", "frequency": "Selection frequency"}
_TWINS_NAMED = 12
_AT_EACH_EXTREME = 3


def values_with_twins(dataset: Dataset, cell: pd.Series) -> np.ndarray | None:
    """Return a cell's (images, features), if they can be had. The first time, wait until their twins are found."""
    key = cell["key"]
    recipe = cell["recipe"]
    values = extraction.features_of(dataset, recipe)
    if twins.stored(lab(), key):
        return values
    if values is None:
        st.caption("Without the features' values, twins cannot be told, so each feature stands alone here.")
    else:
        jobs.require(f"twins {key}", "Find twins", lambda job: twins.find(lab(), job, dataset, key, recipe))
    return values


def _clicked_feature(key: str, table: pd.DataFrame) -> int:
    """Draw the chart, and return the index of the feature that is clicked, or else of the best."""
    order = st.segmented_control(
        "Order",
        list(_ORDERS),
        default="rank",
        required=True,
        label_visibility="collapsed",
        format_func=_ORDERS.__getitem__,
    )
    event = st.plotly_chart(
        importance.figure(table, "rank" if order == "rank" else "frequency"),
        on_select="rerun",
        selection_mode="points",
        key=f"{key} {order}",
        alt="The top features",
    )
    if not event.selection.points:
        return table.index[0]
    return int(np.ravel(event.selection.points[0]["customdata"])[0])


def _distribution(dataset: Dataset, values: np.ndarray) -> None:
    known = ~np.isnan(values)
    colors = palette.of_classes(dataset.classes, dataset.positive)
    chart = figures.distribution(values[known], dataset.images["label"][known], colors, "Value")
    st.plotly_chart(chart, alt="The feature's values in each class")


def _name_twins(its_twins: pd.DataFrame) -> None:
    named = its_twins.head(_TWINS_NAMED)
    texts = [f"{name} (rank {rank:.0f})" for name, rank in zip(named["name"], named["rank"])]
    if texts:
        st.caption(plain("Twins: " + "; ".join(texts)))


def _extremes(dataset: Dataset, values: np.ndarray) -> None:
    order = np.argsort(values, kind="stable")
    order = order[~np.isnan(values[order])]
    rows = np.concatenate([order[:_AT_EACH_EXTREME], order[-_AT_EACH_EXTREME:]])
    captions = [f"{dataset.images.at[row, 'label']} · {values[row]:.3g}" for row in rows]
    st.markdown("**The three lowest and the three highest**")
    gallery.show(dataset, rows, "extremes", captions)


def show(dataset: Dataset, key: str, table: pd.DataFrame, values: np.ndarray | None, splits: int) -> None:
    """Show an `importance.table`. Without `values`, (images, features), only the ranking is drawn."""
    st.caption(
        f"{len(table):,} features of {plain(dataset.title)}, ranked on the training rows of {splits} splits. A (+2) "
        "stands for two twins: features so correlated with it that they trade places. Click a feature to see it."
    )
    left, right = st.columns([3, 2])
    with left:
        feature = _clicked_feature(key, table)
    with right:
        st.subheader(plain(table.at[feature, "name"]), anchor=False)
        meaning = table.at[feature, "meaning"].removesuffix(".")  # a plugin's docstring may bring its own
        st.markdown(plain(f"{meaning}."))
        if values is None:
            st.caption("Its values in each class need the source images. The ranking does not.")
        else:
            _distribution(dataset, values[:, feature])
        _name_twins(importance.twins_of(table, feature))
    if values is not None:
        _extremes(dataset, values[:, feature])
