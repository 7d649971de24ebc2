"""Adding a dataset: from a folder, an upload or the ISIC Archive, with a look at what was found before saving."""

import secrets
from pathlib import Path

import pandas as pd
import streamlit as st
from msgspec.structs import asdict, replace

from lesionlab.core import limits
from lesionlab.core.datasets import isic
from lesionlab.core.datasets.dataset import Columns, Source
from lesionlab.core.datasets.scan import Found
from lesionlab.core.keys import digest
from lesionlab.service import datasets, scanning
from lesionlab.ui import gate, jobs, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain, size, typed_path

_ROLES = {
    "id": ("Id column", "It names the image of each row."),
    "label": ("Label column", "It holds the class."),
    "group": ("Group column", "Images with one value here, such as a lesion id, stay on one side of every split."),
    "split": ("Split column", "It says train, val or test. Without one, studies use cross-validation."),
}


def _choose(source: Source, name: str, own: bool = False) -> None:
    """Move on to the preview. `own` marks files that this user has just brought into the workspace."""
    allowed = [Path(source.path)] if own else gate.allowed_folders()
    name = datasets.suggested_name(lab(), name)
    st.session_state.incoming = {"source": source, "name": name, "allowed": allowed, "attempt": secrets.token_hex(4)}
    st.rerun()


def _folder() -> None:
    if (allowed := gate.allowed_folders()) is not None:
        st.caption(
            plain(
                f"This server imports from: {', '.join(map(str, allowed)) or 'no folder. Upload your files instead'}."
            )
        )
    with st.form("folder", border=False):
        path = st.text_input("Folder, zip, .npz or pixel .csv on the server", placeholder="~/Downloads/HAM10000")
        left, right = st.columns(2)
        labels = left.text_input("Label table, if it lies elsewhere")
        masks = right.text_input("Mask folder, if it lies elsewhere")
        if st.form_submit_button("Look inside", type="primary") and (full := typed_path(path)):
            _choose(Source(full, typed_path(labels), typed_path(masks)), Path(full).stem)


def _upload() -> None:
    left, right = st.columns(2)
    archive = left.file_uploader("A zip, .npz or pixel .csv", ["zip", "npz", "csv"])
    files = [archive] if archive else right.file_uploader("Or a folder", accept_multiple_files="directory")
    if st.button("Look inside", type="primary", disabled=not files):
        path = datasets.keep_upload(lab(), [(file.name, file.getvalue()) for file in files])
        _choose(Source(str(path)), Path(Path(files[0].name).parts[0]).stem, own=True)


def _archive() -> None:
    state = st.session_state
    if "collections" not in state:
        if not st.button("Connect to the ISIC Archive", type="primary", icon=":material/cloud:"):
            return
        state.collections = isic.collections()
    with st.form("archive search", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        collection = st.selectbox("Collection", list(state.collections), None, state.collections.get, placeholder="Any")
        query = st.text_input("Query", placeholder='diagnosis_1:"Malignant"', help="The archive's own search syntax.")
        count = st.number_input("Images", 1, limits.MAX_FILES, 400, 100, width=150)
        if st.form_submit_button("Search"):
            state.search = digest("isic", query, collection, count)
            jobs.start(state.search, "Search the ISIC Archive", lambda job: isic.select(query, collection, count))
    if "search" in state and (searched := jobs.watch(state.search)):
        selection, key = searched.result, f"download {state.search}"
        licences = ", ".join(f"{name} ({count:,})" for name, count in selection.licences.items())
        st.info(plain(f"{len(selection.images):,} images, {size(selection.bytes)}. Licences: {licences}."))
        if st.button("Download", type="primary", icon=":material/download:", help="A stopped download resumes."):
            jobs.ask(key, key, "Download from the ISIC Archive", lambda job: datasets.download(lab(), job, selection))
        if done := jobs.answer(key):
            _choose(Source(str(done.result)), "ISIC", own=True)


def _set_column(incoming: dict, role: str, key: str) -> None:
    source = incoming["source"]
    incoming["source"] = replace(source, columns=replace(source.columns, **{role: st.session_state[key]}))


def _columns(incoming: dict, found: Found) -> None:
    """Offer each column for correction, and look again when one changes. Only groups and splits are optional."""
    for (role, (label, text)), place in zip(_ROLES.items(), st.columns(4)):
        chosen = getattr(found.chosen, role)
        offered = found.id_choices if role == "id" else found.available
        options = list(dict.fromkeys([chosen, *offered] if role in ("id", "label") else ["", chosen, *offered]))
        key = f"column {role} {digest(incoming['source'], incoming['attempt'])}"
        place.selectbox(
            label,
            options,
            options.index(chosen),
            lambda name: name or "(no column)",
            key=key,
            help=text,
            on_change=_set_column,
            args=(incoming, role, key),
        )


def _preview(incoming: dict) -> None:
    source, allowed = incoming["source"], incoming["allowed"]
    if st.button("Back", icon=":material/arrow_back:"):
        del st.session_state.incoming
        st.rerun()
    key = digest("preview", source, incoming["attempt"])
    job = jobs.result(key, "Look at a new dataset", lambda job: scanning.preview(lab(), job, source, allowed))
    if not job:
        if "--id-column" in lab().jobs[key].error and (column := st.text_input("Id column", placeholder="Its heading")):
            incoming["source"] = replace(source, columns=replace(source.columns, id=column))
            st.rerun()
        if source.columns != Columns() and st.button("Infer the columns again"):
            incoming["source"] = replace(source, columns=Columns())
            st.rerun()
        return
    found: Found = job.result
    _columns(incoming, found)
    if found.problem:
        st.warning(plain(found.problem.replace(" (--label-column)", " above")), icon=":material/help:")
        return
    counts = ", ".join(f"{label} ({count:,})" for label, count in found.images["label"].value_counts().head(20).items())
    st.success(
        plain(f"{len(found.images):,} images, {(found.images['mask'] != '').sum():,} with a mask. Classes: {counts}.")
    )
    st.dataframe(found.images[["name", "label", "lesion", "split"]].head(200), hide_index=True, height=210)
    for note in found.notes:
        st.caption(plain(note))
    if found.skipped:
        with st.expander(f"{len(found.skipped):,} files will be skipped"):
            st.dataframe(pd.DataFrame(map(asdict, found.skipped)), hide_index=True)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", incoming["name"], width=300)
        if st.button("Import", type="primary"):
            jobs.ask(
                "import",
                f"import {key} {name}",
                f"Import {name}",
                lambda job: datasets.add(lab(), job, name, source, allowed),
            )
    if done := jobs.answer("import"):
        del st.session_state.incoming
        shell.go(None, done.result.record.name, tab="Overview")


def add() -> None:
    with shell.errors():
        if "incoming" in st.session_state:
            _preview(st.session_state.incoming)
            return
        ways = {"Folder on the server": _folder, "Upload": _upload, "ISIC Archive": _archive}
        ways[st.segmented_control("From", list(ways), default="Folder on the server", required=True)]()
    st.caption(
        "Class folders, HAM10000, ISIC, PH2, MedMNIST and your own spreadsheets are read as they come. Limits: "
        f"{limits.MAX_FILES:,} files, {limits.MAX_PIXELS // 10**6} megapixels an image, "
        f"{limits.MAX_ARCHIVE_BYTES >> 30} GB a zip."
    )
