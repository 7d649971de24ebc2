"""The Features page: which features RFE keeps in a cell, and what they look like."""

import streamlit as st

from lesionlab.core.errors import UserError
from lesionlab.service import importance, results, versions
from lesionlab.ui.features import best, choice, summaries
from lesionlab.ui.results import recipes
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

st.title("Features")
name = st.session_state.dataset
cell = choice.ranked_cell(name)
dataset = versions.as_of(lab(), name, cell["version"])
selection = results.selection(lab(), cell["key"])

try:
    values = best.values_with_twins(dataset, cell)
    table = importance.table(lab(), cell["key"], cell["recipe"])
except UserError as error:
    st.warning(plain(f"This result's features cannot be shown. {error}"), icon=":material/extension_off:")
    summaries.number_and_stability(selection)
    st.stop()

recipes.note(cell["recipe"])
best.show(dataset, cell["key"], table, values, splits=len(selection["ranks"]))
summaries.by_kind(cell["key"], table)
summaries.number_and_stability(selection)
summaries.all_features(table)
