"""Views of a dataset, and its upkeep."""

import streamlit as st
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Dataset, Edit, Record, Source, View
from lesionlab.core.datasets.vocabulary import malignancy_of, positive_class, spelled_as, tidy
from lesionlab.service import datasets
from lesionlab.ui import gate, jobs, notices, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain, typed_path


def _key(part: str, record: Record) -> str:
    return f"{part} {record.name} {record.id}"


def new_view(dataset: Dataset) -> None:
    """The New view tab."""
    st.caption("A view merges or drops classes, or draws a balanced sample. It shares this dataset's cached features.")
    starts = ["As they are"]
    if len(set(map(malignancy_of, dataset.classes)) - {None}) == 2:
        starts.append("Malignant against benign")
    start = st.segmented_control("Start from", starts, default=starts[0], required=True)
    st.markdown("Give classes one name to merge them. Clear a name to drop the class.")
    classes: dict[str, str] = {}
    counts: dict[str, int] = {}
    grid = st.grid(4)
    for name, count in dataset.counts.items():
        suggestion = name if start == starts[0] else malignancy_of(name) or ""
        key = f"{_key('view', dataset.record)} {start} {name}"
        typed = grid.text_input(plain(f"{name} ({count:,})"), suggestion, key=key, placeholder="Dropped")
        if tidy(typed):
            classes[name] = spelled_as(typed, counts)
            counts[classes[name]] = counts.get(classes[name], 0) + count
    with st.container(horizontal=True, vertical_alignment="bottom"):
        positive = st.selectbox(
            "Positive class", list(counts), list(counts).index(positive_class(counts)) if counts else None
        )
        per_class = st.number_input("Images per class", 0, step=50, help="A balanced random sample. 0 keeps all.")
        seed = st.number_input("Seed", 0, 2**31 - 1, help="The same seed draws the same sample.")
        name = st.text_input("Name of the view", datasets.suggested_name(lab(), f"{dataset.record.name} view"))
        create = st.button("Create view", type="primary", key=_key("create", dataset.record))
    if create:
        with shell.errors():
            view = datasets.add_view(lab(), name, View(dataset.record.name, classes, per_class, seed), positive)
            shell.go(None, view.record.name, tab="Overview")


def _positive(dataset: Dataset) -> None:
    key = f"{_key('positive', dataset.record)} {dataset.positive}"

    def choose() -> None:
        datasets.set_positive(lab(), dataset.record, st.session_state[key])

    st.selectbox(
        "Positive class",
        dataset.classes,
        dataset.classes.index(dataset.positive),
        key=key,
        on_change=notices.action(choose),
        width=300,
        help="New studies use it.",
    )


def _rescan(record: Record, source: Source | None = None) -> None:
    allowed = gate.allowed_folders()
    jobs.ask(
        _key("rescan", record),
        f"{_key('rescan', record)} {source}",
        f"Rescan {record.name}",
        lambda job: datasets.rescan(lab(), job, record, source, allowed),
    )


def _other_source(record: Record, source: Source) -> None:
    fields = {
        "path": "Folder or archive",
        "labels": "Label table, if it lies elsewhere",
        "masks": "Mask folder, if it lies elsewhere",
    }
    keys = {field: f"{_key(field, record)} {source}" for field in fields}

    def point() -> None:
        typed = {field: typed_path(st.session_state[key]) for field, key in keys.items()}
        changed = {field: path for field, path in typed.items() if path != getattr(source, field)}
        _rescan(record, replace(source.moved_to(changed.pop("path", None) or source.path), **changed))

    with st.form(_key("source", record), border=False, width=480):
        st.write("If the files have moved, or have a new table or masks. Corrections, views and results stay.")
        for field, label in fields.items():
            st.text_input(label, getattr(source, field) or "", key=keys[field])
        st.form_submit_button("Read from there", type="primary", on_click=notices.action(point))


def _in_words(edit: Edit) -> str:
    changes = []
    if edit.label:
        changes.append(f"label {edit.label}")
    if edit.mask:
        changes.append("new mask")
    if edit.excluded:
        changes.append("excluded")
    return ", ".join(changes) or "no change"


def _corrections(record: Record) -> None:
    st.subheader("Corrections")
    present = datasets.scanned_files(lab(), record)
    for file, edit in record.edits.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            undo = notices.action(datasets.undo, lab(), record, file)
            st.button("Undo", key=f"{_key('undo', record)} {file}", on_click=undo)
            st.text(f"{file}{'' if file in present else ' (the file is gone)'}: {_in_words(edit)}")


def _origin(record: Record) -> str:
    if record.view:
        return f"A view of {record.view.parent}"
    return f"Source: {record.source.path}" if record.source and not record.synthetic else "Drawn by Lesion Lab"


def upkeep(dataset: Dataset) -> None:
    """The Manage tab."""
    record = dataset.record
    st.caption(plain(f"{_origin(record)} · version {dataset.version[:8]}"))
    _positive(dataset)
    with st.container(horizontal=True):
        if record.source:
            about = "Read every file again, and accept that missing ones are gone. Corrections stay."
            rescan = notices.action(_rescan, record)
            st.button("Rescan", icon=":material/sync:", help=about, key=_key("read again", record), on_click=rescan)
        if record.source and not record.synthetic:
            with st.popover("Change the source", icon=":material/drive_file_move:", key=_key("move", record)):
                _other_source(record, record.source)
        with st.popover("Remove", icon=":material/delete:", key=_key("removal", record)):
            st.write(
                "The files and the results stay. Importing it again under this name brings the results back, "
                "without the corrections."
            )
            remove = notices.action(datasets.remove, lab(), record)
            st.button("Remove this dataset", type="primary", key=_key("remove", record), on_click=remove)
    if rescanned := jobs.answer(_key("rescan", record)):
        st.success(f"Rescanned: {len(rescanned.result.y):,} images.")
    if record.edits:
        _corrections(record)
