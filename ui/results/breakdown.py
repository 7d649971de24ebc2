"""A cell's scores for each class, and for each kind of image."""

import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.metrics import Predictions
from lesionlab.service import breakdown
from lesionlab.ui import shell
from lesionlab.ui.datasets.filters import facets
from lesionlab.ui.text import plain


def _table(table: pd.DataFrame, about: str) -> None:
    st.dataframe(table, hide_index=True, height="content", alt=about)
    st.caption(plain(f"{about} In percent, with 95% intervals over lesions. A dash is an undefined score."))


def by_class(dataset: Dataset, predictions: Predictions) -> None:
    """Show a row for each class."""
    _table(breakdown.by_class(dataset, predictions), "Each class against the rest.")


def by_metadata(dataset: Dataset, predictions: Predictions, positive: str) -> None:
    """Let the user choose a metadata column, and show a row for each of its values."""
    columns = facets(dataset)
    if not columns:
        st.caption("This dataset has no metadata. Put a table with image ids beside its images, and rescan it.")
        return
    column = shell.url_choice("Split by", {name: name for name in reversed(columns)}, "by", width=220)
    about = (
        "Balanced accuracy is over the classes that a row has, so it is easier with fewer. Sensitivity and "
        f"specificity are for {positive}."
    )
    _table(breakdown.by_metadata(dataset, predictions, column, positive), about)
