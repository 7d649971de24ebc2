"""A cell's scores for each class, and for each kind of image."""

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.metrics import METRICS, Predictions
from lesionlab.core.learning.statistics import Estimate
from lesionlab.service import results
from lesionlab.service.figures.data import binned
from lesionlab.ui import shell
from lesionlab.ui.datasets.browse import facets
from lesionlab.ui.text import plain


def _table(rows: list[dict], about: str) -> None:
    shown = [
        {name: results.with_interval(*value) if isinstance(value, Estimate) else value for name, value in row.items()}
        for row in rows
    ]
    st.dataframe(pd.DataFrame(shown), hide_index=True, height="content", alt=about)
    st.caption(plain(f"{about} In percent, with 95% intervals over lesions. A dash is an undefined score."))


def by_class(dataset: Dataset, predictions: Predictions) -> None:
    outcomes = results.outcomes(dataset, predictions)
    rows = [
        {
            "Class": name,
            "Images": len(np.unique(predictions.row[own := outcomes.y == label])),
            "Lesions": outcomes.lesions(own),
        }
        | {METRICS[metric][0]: value for metric, value in outcomes.of_class(label).items()}
        for label, name in enumerate(dataset.classes)
    ]
    _table(rows, "Each class against the rest.")


def by_metadata(dataset: Dataset, predictions: Predictions, positive: str) -> None:
    if not (columns := facets(dataset)):
        st.caption("This dataset has no metadata. Put a table with image ids beside its images, and rescan it.")
        return
    column = shell.url_choice("Split by", {name: name for name in reversed(columns)}, "by", width=220)
    outcomes, rows = results.outcomes(dataset, predictions), []
    kinds = binned(dataset.metadata[column]).iloc[predictions.row].reset_index(drop=True)
    for kind, at in kinds.groupby(kinds, observed=True).indices.items():
        found = outcomes.of_class(dataset.classes.index(positive), at)
        rows.append(
            {"Value": kind, "Images": len(np.unique(predictions.row[at])), "Classes": len(np.unique(outcomes.y[at]))}
            | {METRICS[metric][0]: value for metric, value in outcomes.overall(at).items()}
            | {"Sensitivity": found["recall"], "Specificity": found["specificity"]}
        )
    _table(
        rows,
        "Balanced accuracy is over the classes that a row has, so it is easier with fewer. Sensitivity and "
        f"specificity are for {positive}.",
    )
