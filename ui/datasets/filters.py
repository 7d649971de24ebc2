"""Narrowing a dataset down to the images that a user wants to see."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.service.figures import data as figures
from lesionlab.ui import shell
from lesionlab.ui.text import class_title

_MOST_FACET_VALUES = 120
_WIDTH = 220


def facets(dataset: Dataset) -> list[str]:
    """List the metadata columns that sort images into a few kinds or ranges."""
    return [name for name, count in dataset.metadata.nunique().items() if 1 < count <= _MOST_FACET_VALUES]


def choose_rows(dataset: Dataset, key: str, labels_at_first: Sequence[str] = ()) -> np.ndarray:
    """Draw the filters, and list the rows that pass them all."""
    images = dataset.images
    with st.container(horizontal=True):
        passes = _by_class(dataset, f"{key} class {dataset.record.name} {dataset.record.id}", labels_at_first)
        if dataset.test_rows.any():
            passes &= _by_value("Split", images["split"])
        if column := st.selectbox("Metadata", facets(dataset), index=None, placeholder="Choose a column", width=200):
            kinds = figures.binned(dataset.metadata[column], _MOST_FACET_VALUES).astype(str)
            passes &= _by_value("Values", kinds)
        if text := st.text_input("File name", placeholder="Contains", width=180):
            passes &= images["name"].str.contains(text, case=False, regex=False).to_numpy()
    return np.flatnonzero(passes)


def _by_class(dataset: Dataset, key: str, labels_at_first: Sequence[str]) -> np.ndarray:
    """The choice outlasts a change of labels. So "no label" stays on offer when the last image has been given one."""
    labels = dataset.classes
    if dataset.unlabelled or "" in st.session_state.get(key, []):
        labels = ["", *labels]
    titles = shell.distinct_titles({label: class_title(label) for label in labels})
    chosen = st.multiselect(
        "Class", labels, labels_at_first, format_func=titles.__getitem__, key=key, placeholder="All", width=_WIDTH
    )
    return _among(dataset.images["label"], chosen)


def _by_value(title: str, column: pd.Series) -> np.ndarray:
    chosen = st.multiselect(title, sorted(column.unique()), placeholder="All", width=_WIDTH)
    return _among(column, chosen)


def _among(column: pd.Series, chosen: Sequence[str]) -> np.ndarray:
    """Mark the rows that have one of the chosen values. With no choice, all pass."""
    if not chosen:
        return np.ones(len(column), dtype=bool)
    return column.isin(chosen).to_numpy(copy=True)
