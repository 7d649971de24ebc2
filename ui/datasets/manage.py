"""The New view and Manage tabs. Their buttons act on the dataset that was on screen, and on no later namesake."""

from typing import NamedTuple

import streamlit as st
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Dataset, Edit, Record, Source, View
from lesionlab.core.datasets.vocabulary import malignancy_of, positive_class, spelled_as, tidy
from lesionlab.core.learning.settings import LARGEST_SEED
from lesionlab.service import datasets
from lesionlab.ui import gate, jobs, notices, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain, typed_path

_AS_THEY_ARE = "As they are"
_BY_MALIGNANCY = "Malignant against benign"
_VERSION_DIGITS = 8
_SOURCE_LABELS = {
    "path": "Folder or archive",
    "labels": "Label table, if it lies elsewhere",
    "masks": "Mask folder, if it lies elsewhere",
}


class _Renaming(NamedTuple):
    """The classes of a view."""

    new_names: dict[str, str]  # by old name; a class that is not here is dropped
    counts: dict[str, int]  # of images, by new name


def _key(widget: str, record: Record) -> str:
    return f"{widget} {record.name} {record.id}"


def new_view(dataset: Dataset) -> None:
    """Ask for a view of a dataset, and open it once it is made."""
    record = dataset.record
    st.caption("A view merges or drops classes, or draws a balanced sample. It shares this dataset's cached features.")
    renaming = _ask_for_classes(dataset)
    classes = list(renaming.counts)
    usual_positive = classes.index(positive_class(renaming.counts)) if classes else None

    with st.container(horizontal=True, vertical_alignment="bottom"):
        positive = st.selectbox("Positive class", classes, index=usual_positive)
        about = "A balanced random sample. 0 keeps all."
        per_class = st.number_input("Images per class", min_value=0, step=50, help=about)
        about = "The same seed draws the same sample."
        seed = st.number_input("Seed", min_value=0, max_value=LARGEST_SEED, help=about)
        name = st.text_input("Name of the view", datasets.suggested_name(lab(), f"{record.name} view"))
        create = st.button("Create view", type="primary", key=_key("create", record))
    if create:
        with shell.errors():
            view = View(record.name, renaming.new_names, per_class, seed)
            created = datasets.add_view(lab(), name, view, positive)
            shell.go(None, created.record.name, tab="Overview")


def _ask_for_classes(dataset: Dataset) -> _Renaming:
    starts = [_AS_THEY_ARE]
    known_malignancies = {malignancy_of(name) for name in dataset.classes} - {None}
    if len(known_malignancies) == 2:
        starts.append(_BY_MALIGNANCY)
    start = st.segmented_control("Start from", starts, default=_AS_THEY_ARE, required=True)
    st.markdown("Give classes one name to merge them. Clear a name to drop the class.")

    new_names: dict[str, str] = {}
    counts: dict[str, int] = {}
    grid = st.grid(4)
    for name, count in dataset.counts.items():
        suggestion = name
        if start == _BY_MALIGNANCY:
            suggestion = malignancy_of(name) or ""
        key = f"{_key('view', dataset.record)} {start} {name}"
        typed = grid.text_input(plain(f"{name} ({count:,})"), suggestion, key=key, placeholder="Dropped")
        if tidy(typed):
            new_name = spelled_as(typed, counts)
            new_names[name] = new_name
            counts[new_name] = counts.get(new_name, 0) + count
    return _Renaming(new_names, counts)


def upkeep(dataset: Dataset) -> None:
    """Offer to rescan, move or remove a dataset, and to undo its corrections."""
    record = dataset.record
    st.caption(plain(f"{_origin(record)} · version {dataset.version[:_VERSION_DIGITS]}"))
    _choose_positive(dataset)
    with st.container(horizontal=True):
        if record.source:
            about = "Read every file again, and accept that missing ones are gone. Corrections stay."
            rescan = notices.action(_rescan, record)
            st.button("Rescan", icon=":material/sync:", help=about, key=_key("read again", record), on_click=rescan)
        if record.source and not record.synthetic:
            with st.popover("Change the source", icon=":material/drive_file_move:", key=_key("move", record)):
                _ask_for_source(record, record.source)
        with st.popover("Remove", icon=":material/delete:", key=_key("removal", record)):
            _offer_removal(record)
    if rescanned := jobs.answer(_key("rescan", record)):
        st.success(f"Rescanned: {len(rescanned.result.y):,} images.")
    if record.edits:
        _list_corrections(record)


def _origin(record: Record) -> str:
    if record.view:
        return f"A view of {record.view.parent}"
    if record.source and not record.synthetic:
        return f"Source: {record.source.path}"
    return "Drawn by Lesion Lab"


def _choose_positive(dataset: Dataset) -> None:
    key = f"{_key('positive', dataset.record)} {dataset.positive}"

    def save_choice() -> None:
        datasets.set_positive(lab(), dataset.record, st.session_state[key])

    st.selectbox(
        "Positive class",
        dataset.classes,
        index=dataset.classes.index(dataset.positive),
        key=key,
        on_change=notices.action(save_choice),
        width=300,
        help="New studies use it.",
    )


def _rescan(record: Record, source: Source | None = None) -> None:
    """Read a dataset's files again in the background, from another source if one is given."""
    allowed = gate.allowed_folders()
    slot = _key("rescan", record)
    title = f"Rescan {record.name}"
    jobs.ask(slot, f"{slot} {source}", title, lambda job: datasets.rescan(lab(), job, record, source, allowed))


def _ask_for_source(record: Record, source: Source) -> None:
    keys = {field: f"{_key(field, record)} {source}" for field in _SOURCE_LABELS}

    def read_from_there() -> None:
        typed = {field: typed_path(st.session_state[key]) for field, key in keys.items()}
        moved = source.moved_to(typed.pop("path") or source.path)  # a table or masks inside the folder move with it
        edited = {field: path for field, path in typed.items() if path != getattr(source, field)}
        _rescan(record, replace(moved, **edited))

    with st.form(_key("source", record), border=False, width=480):
        st.write("If the files have moved, or have a new table or masks. Corrections, views and results stay.")
        for field, label in _SOURCE_LABELS.items():
            st.text_input(label, getattr(source, field) or "", key=keys[field])
        st.form_submit_button("Read from there", type="primary", on_click=notices.action(read_from_there))


def _offer_removal(record: Record) -> None:
    st.write(
        "The files and the results stay. Importing it again under this name brings the results back, "
        "without the corrections."
    )
    remove = notices.action(datasets.remove, lab(), record)
    st.button("Remove this dataset", type="primary", key=_key("remove", record), on_click=remove)


def _list_corrections(record: Record) -> None:
    st.subheader("Corrections")
    present = datasets.scanned_files(lab(), record)
    for file, edit in record.edits.items():
        subject = file if file in present else f"{file} (the file is gone)"
        with st.container(horizontal=True, vertical_alignment="center"):
            undo = notices.action(datasets.undo, lab(), record, file)
            st.button("Undo", key=f"{_key('undo', record)} {file}", on_click=undo)
            st.text(f"{subject}: {_in_words(edit)}")


def _in_words(edit: Edit) -> str:
    changes = []
    if edit.label:
        changes.append(f"label {edit.label}")
    if edit.mask:
        changes.append("new mask")
    if edit.excluded:
        changes.append("excluded")
    return ", ".join(changes) or "no change"
