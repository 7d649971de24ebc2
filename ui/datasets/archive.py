"""Adding a dataset from the ISIC Archive: a search, and its download."""

import streamlit as st

from lesionlab.core import limits
from lesionlab.core.datasets import isic
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.keys import digest
from lesionlab.service import downloads
from lesionlab.ui import jobs
from lesionlab.ui.datasets import preview
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain, size


def show() -> None:
    """Search the archive, download what was found, and move on to its preview."""
    state = st.session_state
    if "collections" not in state:
        if not st.button("Connect to the ISIC Archive", type="primary", icon=":material/cloud:"):
            return
        state.collections = isic.collections()
    _search_form()
    if "search" not in state:
        return
    if searched := jobs.watch(state.search):
        _offer_download(searched.result, f"download {state.search}")


def _search_form() -> None:
    """Start a search of the archive, and keep its job's key as `search`."""
    state = st.session_state
    titles = state.collections
    with st.form("archive search", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        collection = st.selectbox("Collection", list(titles), index=None, format_func=titles.get, placeholder="Any")
        query = st.text_input("Query", placeholder='diagnosis_1:"Malignant"', help="The archive's own search syntax.")
        count = st.number_input("Images", min_value=1, max_value=limits.MAX_FILES, value=400, step=100, width=150)
        if st.form_submit_button("Search"):
            state.search = digest("isic", query, collection, count)
            jobs.start(state.search, "Search the ISIC Archive", lambda job: isic.select(query, collection, count))


def _offer_download(selection: isic.Selection, key: str) -> None:
    licences = ", ".join(f"{name} ({count:,})" for name, count in selection.licences.items())
    st.info(plain(f"{len(selection.images):,} images, {size(selection.bytes)}. Licences: {licences}."))
    if st.button("Download", type="primary", icon=":material/download:", help="A stopped download resumes."):
        jobs.ask(key, key, "Download from the ISIC Archive", lambda job: downloads.download(lab(), job, selection))
    if downloaded := jobs.answer(key):
        folder = downloaded.result
        preview.open_for(Source(str(folder)), "ISIC", allowed=[folder])
