"""Choosing the cell whose ranking the page shows."""

from typing import NoReturn

import pandas as pd
import streamlit as st

from lesionlab.core.percent import percent
from lesionlab.core.study import studyfile
from lesionlab.service import importance, results
from lesionlab.ui import actions, jobs, shell
from lesionlab.ui.results.controls import warn_of_lost_cell
from lesionlab.ui.server import lab


def _offer_a_ranking(dataset_name: str) -> NoReturn:
    st.info(
        "This page shows which features recursive feature elimination (RFE) keeps. It needs a result with RFE.",
        icon=":material/lightbulb:",
    )
    if st.button("Rank paper B's 93 features", type="primary", icon=":material/play_arrow:"):
        actions.submit(dataset_name, studyfile.load("feature-ranking"))
    actions.await_study("features")
    st.stop()


def ranked_cell(dataset_name: str) -> pd.Series:
    """Let the user pick one of a dataset's cells with RFE. If it has none, offer to run one and end the page."""
    warn_of_lost_cell(results.table(lab(), dataset_name))
    cells = importance.ranked_cells(lab(), dataset_name).set_index("key", drop=False)
    jobs.watch(st.query_params.get("study", ""))
    if cells.empty:
        _offer_a_ranking(dataset_name)
    titles = results.labelled(cells) + " · " + cells["balanced_accuracy"].map(percent) + " · " + cells["study_name"]
    key = shell.url_choice("Result", titles.to_dict(), "cell", width=640)
    return cells.loc[key]
