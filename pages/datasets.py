import streamlit as st

from lesionlab.ui import shell
from lesionlab.ui.datasets import add, browse, checks, manage
from lesionlab.ui.text import plain

PARTS = {
    "Overview": browse.overview,
    "Gallery": browse.browse,
    "Map": browse.feature_map,
    "Audit": checks.findings,
    "Masks": checks.mask_check,
    "New view": manage.new_view,
    "Manage": manage.upkeep,
}

st.title("Datasets")
tab = shell.tabs([*PARTS, "Add a dataset"])
if tab in PARTS:
    dataset = shell.dataset()
    st.subheader(plain(dataset.title), anchor=False)
    PARTS[tab](dataset)
else:
    add.add()
