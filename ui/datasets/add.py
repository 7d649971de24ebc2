"""The Add a dataset tab: finding its files in a folder, an upload or the ISIC Archive."""

from pathlib import Path

import streamlit as st

from lesionlab.core import limits
from lesionlab.core.datasets import isic
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.keys import digest
from lesionlab.service import datasets
from lesionlab.ui import gate, jobs, shell
from lesionlab.ui.datasets import preview
from lesionlab.ui.server import lab
from lesionlab.ui.text import GIGABYTE, plain, size, typed_path


def add() -> None:
    """Ask where the files are. Once that is known, show their preview instead."""
    with shell.errors():
        if preview.is_open():
            preview.show()
            return
        ways = {"Folder on the server": _from_folder, "Upload": _from_upload, "ISIC Archive": _from_archive}
        way = st.segmented_control("From", list(ways), default="Folder on the server", required=True)
        ways[way]()
    st.caption(
        "Class folders, HAM10000, ISIC, PH2, MedMNIST and your own spreadsheets are read as they come. Limits: "
        f"{limits.MAX_FILES:,} files, {limits.MAX_PIXELS // 10**6} megapixels an image, "
        f"{limits.MAX_ARCHIVE_BYTES // GIGABYTE} GB a zip."
    )


def _from_folder() -> None:
    allowed = gate.allowed_folders()
    if allowed is not None:
        folders = ", ".join(str(folder) for folder in allowed) or "no folder. Upload your files instead"
        st.caption(plain(f"This server imports from: {folders}."))
    with st.form("folder", border=False):
        typed = st.text_input("Folder, zip, .npz or pixel .csv on the server", placeholder="~/Downloads/HAM10000")
        left, right = st.columns(2)
        labels = left.text_input("Label table, if it lies elsewhere")
        masks = right.text_input("Mask folder, if it lies elsewhere")
        submitted = st.form_submit_button("Look inside", type="primary")
    if not submitted:
        return
    if path := typed_path(typed):
        source = Source(path, typed_path(labels), typed_path(masks))
        preview.open_for(source, Path(path).stem, allowed)


def _preview_own_files(path: Path, name: str) -> None:
    """Files that this user has just brought into the workspace are allowed, and nothing besides them."""
    preview.open_for(Source(str(path)), name, allowed=[path])


def _from_upload() -> None:
    left, right = st.columns(2)
    if archive := left.file_uploader("A zip, .npz or pixel .csv", type=["zip", "npz", "csv"]):
        files = [archive]
    else:
        files = right.file_uploader("Or a folder", accept_multiple_files="directory")
    if st.button("Look inside", type="primary", disabled=not files):
        path = datasets.keep_upload(lab(), [(file.name, file.getvalue()) for file in files])
        archive_or_top_folder = Path(files[0].name).parts[0]
        _preview_own_files(path, Path(archive_or_top_folder).stem)


def _from_archive() -> None:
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
        jobs.ask(key, key, "Download from the ISIC Archive", lambda job: datasets.download(lab(), job, selection))
    if downloaded := jobs.answer(key):
        _preview_own_files(downloaded.result, "ISIC")
