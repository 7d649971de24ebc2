"""The Add a dataset tab: finding its files in a folder, an upload or the ISIC Archive."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from lesionlab.core import limits
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.listing.file_kinds import TABLE_EXTENSIONS
from lesionlab.service import datasets, scanning
from lesionlab.ui import gate, shell
from lesionlab.ui.datasets import archive, preview
from lesionlab.ui.server import lab
from lesionlab.ui.text import GIGABYTE, plain, typed_path


def add() -> None:
    """Ask where the files are. Once that is known, show their preview instead."""
    with shell.errors():
        if preview.is_open():
            preview.show()
            return
        ways = {"Folder on the server": _from_folder, "Upload": _from_upload, "ISIC Archive": archive.show}
        way = st.segmented_control("From", list(ways), default="Folder on the server", required=True)
        ways[way]()
    st.caption(
        "Class folders, public datasets, exports of annotation tools, your own spreadsheets and images without labels "
        "are read as they come. Limits: "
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


def _from_upload() -> None:
    left, right = st.columns(2)
    if packed := left.file_uploader("A zip, .npz or pixel .csv", type=["zip", "npz", "csv"]):
        files = [packed]
    else:
        files = right.file_uploader("Or a folder", accept_multiple_files="directory")
    table = st.file_uploader("Label table, if it is not among those files", type=list(TABLE_EXTENSIONS))
    if not st.button("Look inside", type="primary", disabled=not files):
        return
    path = keep(files)
    if not packed and path.is_file():  # the folder held one file
        path = path.parent
    source = Source(str(path), labels=str(keep([table])) if table else None)
    archive_or_top_folder = Path(files[0].name).parts[0]
    own_files = scanning.paths_of(source)  # what this user has just brought is allowed, and nothing besides it
    preview.open_for(source, Path(archive_or_top_folder).stem, allowed=own_files)


def keep(files: Sequence[Any]) -> Path:
    """Keep uploads in the workspace, where rescans and backups find them. Return the one file, or their folder."""
    return datasets.keep_upload(lab(), [(file.name, file.getvalue()) for file in files])
