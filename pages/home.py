"""The start page: the demo in one click, and the way through the other pages."""

import streamlit as st

from lesionlab.core.study import studyfile
from lesionlab.service import datasets
from lesionlab.ui import actions

# Each page, with its title and what it is for.
STEPS = {
    "datasets": ("Bring your images", "Open a folder as it came, browse it, and check it for duplicates and leaks."),
    "experiment": ("Run a grid", "Tick what to compare, or start from a paper's preset."),
    "results": ("Compare", "See each score with its interval, ask what if, and export the table."),
    "features": ("See what matters", "Read which features RFE keeps, and the lesions at their extremes."),
    "predict": ("Classify one image", "Get calibrated probabilities and the reasons for them."),
}

st.title("Lesion Lab")
st.markdown("Which color space, descriptor and classifier works best on these lesions, and can you believe the number?")

with st.container(horizontal=True, vertical_alignment="center"):
    if st.button("Run the demo", type="primary", icon=":material/play_arrow:"):
        actions.submit(datasets.DEMO, studyfile.load("color-spaces"))
    st.caption("Five color spaces and three descriptors, on 300 synthetic lesions. Nothing is downloaded.")
actions.await_study()

grid = st.grid(3)
for page, (title, text) in STEPS.items():
    with grid.container(border=True, height="stretch"):
        st.page_link(f"pages/{page}.py", label=f"**{title}**")
        st.caption(text)
st.caption("For research, not diagnosis.")
