"""Adding a dataset from the ISIC Archive: a search, and its download."""

import streamlit as st

from lesionlab.core import limits
from lesionlab.core.datasets.download import isic
from lesionlab.core.keys import digest
from lesionlab.service import downloads
from lesionlab.ui import jobs
from lesionlab.ui.datasets import preview
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain, size

_CONNECTING = "isic collections"
_USUAL_COUNT = 400


def show() -> None:
    """Search the archive, download what was found, and move on to its preview."""
    state = st.session_state
    if "collections" not in state:
        _connect()
        return
    _search_form()
    if "search" in state and (searched := jobs.watch(state.search)):
        _offer_download(searched.result)


def _connect() -> None:
    """Nothing is asked of the archive until the user says so."""
    if st.button("Connect to the ISIC Archive", type="primary", icon=":material/cloud:"):
        jobs.ask(_CONNECTING, _CONNECTING, "Connect to the ISIC Archive", isic.collections)
    if connected := jobs.answer(_CONNECTING):
        st.session_state.collections = connected.result
        st.rerun()


def _search_form() -> None:
    """Start a search of the archive, and keep its job's key as `search`."""
    titles = st.session_state.collections
    with st.form("archive search", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        collection = st.selectbox(
            "Collection",
            sorted(titles, key=lambda number: titles[number].casefold()),
            index=None,
            format_func=titles.get,
            placeholder="Any",
            key="archive collection",
            persist_state="session",
        )
        query = st.text_input(
            "Query",
            placeholder='diagnosis_1:"Malignant"',
            help="The archive's own search syntax.",
            key="archive query",
            persist_state="session",
        )
        image_type = st.selectbox(
            "Image type",
            [*isic.IMAGE_TYPES, isic.ALL_TYPES],
            index=None,
            placeholder="Dermoscopic, if any",
            help="In a mix of types, a classifier can learn the camera instead of the lesion.",
            width=210,
            key="archive image type",
            persist_state="session",
        )
        count = st.number_input(
            "Images", 1, limits.MAX_FILES, _USUAL_COUNT, 100, width=150, key="archive count", persist_state="session"
        )
        if st.form_submit_button("Search"):
            key = digest("isic", query, collection, count, image_type)
            st.session_state.search = key
            jobs.start(
                key, "Search the ISIC Archive", lambda job: isic.select(query, collection, count, image_type, job)
            )


def _offer_download(selection: isic.Selection) -> None:
    licences = ", ".join(f"{name} ({count:,})" for name, count in selection.licences.items())
    st.info(plain(f"{len(selection.images):,} images, about {size(selection.bytes)}. Licences: {licences}."))
    st.caption(plain(selection.types_in_words.replace(" (--image-type)", " above")))
    key = f"download {st.session_state.search}"
    about = "A stopped download resumes."
    if st.button("Download", type="primary", icon=":material/download:", help=about):
        jobs.ask(key, key, "Download from the ISIC Archive", lambda job: downloads.download(lab(), job, selection))
    if downloaded := jobs.answer(key):
        folder = downloaded.result
        preview.open_for(downloads.source(folder), "ISIC", allowed=[folder])
