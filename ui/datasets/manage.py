"""Views of a dataset, and its upkeep."""

from pathlib import Path

import streamlit as st

from core.datasets.dataset import Dataset, View
from core.datasets.vocabulary import malignancy_of, positive_class, tidy
from service import datasets
from ui import gate, jobs, shell
from ui.server import lab
from ui.text import plain


def new_view(dataset: Dataset) -> None:
    st.caption("A view merges or drops classes, or draws a balanced sample. It shares this dataset's cached features.")
    starts = ["As they are"] + ["Malignant against benign"] * (
        len(set(map(malignancy_of, dataset.classes)) - {None}) == 2
    )
    start = st.segmented_control("Start from", starts, default=starts[0], required=True)
    st.markdown("Give classes one name to merge them. Clear a name to drop the class.")
    classes, counts, grid = {}, dict[str, int](), st.grid(4)
    for name, count in dataset.counts.items():
        suggestion = name if start == starts[0] else malignancy_of(name) or ""
        if new := tidy(
            grid.text_input(
                plain(f"{name} ({count:,})"),
                suggestion,
                key=f"view {dataset.version} {start} {name}",
                placeholder="Dropped",
            )
        ):
            classes[name], counts[new] = new, counts.get(new, 0) + count
    with st.container(horizontal=True, vertical_alignment="bottom"):
        positive = st.selectbox(
            "Positive class", list(counts), list(counts).index(positive_class(counts)) if counts else None
        )
        per_class = st.number_input("Images per class", 0, step=50, help="A balanced random sample. 0 keeps all.")
        seed = st.number_input("Seed", 0, 2**31 - 1, help="The same seed draws the same sample.")
        name = st.text_input("Name of the view", f"{dataset.record.name} view")
        create = st.button("Create view", type="primary")
    if create:
        with shell.errors():
            view = datasets.add_view(lab(), name, View(dataset.record.name, classes, per_class, seed), positive)
            shell.go(None, view.record.name, tab="Overview")


def upkeep(dataset: Dataset) -> None:
    record, name = dataset.record, dataset.record.name
    origin = (
        f"A view of {record.view.parent}"
        if record.view
        else f"Source: {record.source.path}"
        if record.source and not record.synthetic
        else "Drawn by Lesion Lab"
    )
    st.caption(plain(f"{origin} · version {dataset.version[:8]}"))
    positive = st.selectbox(
        "Positive class",
        dataset.classes,
        dataset.classes.index(dataset.positive),
        width=300,
        help="New studies use it.",
    )
    if positive != dataset.positive:
        datasets.set_positive(lab(), name, positive)
        st.rerun()
    with st.container(horizontal=True):
        if record.source and st.button(
            "Rescan", icon=":material/sync:", help="Pick up added, changed and renamed files. Corrections stay."
        ):
            allowed = gate.allowed_folders()
            own = [
                Path(path).resolve() for path in (record.source.path, record.source.labels, record.source.masks) if path
            ]
            jobs.start(
                f"rescan {name}",
                f"Rescan {name}",
                lambda job: datasets.rescan(lab(), job, name, None if allowed is None else allowed + own),
            )
            st.rerun()
        with st.popover("Remove", icon=":material/delete:"):
            st.write(
                "The files and the results stay. Importing it again under this name brings the results back, "
                "without the corrections."
            )
            if st.button("Remove this dataset", type="primary"):
                with shell.errors():
                    datasets.remove(lab(), name)
                    shell.go(None, tab="Overview")
    if jobs.finished(f"rescan {name}"):
        st.success(f"Rescanned: {len(dataset.y):,} images.")
    if record.edits:
        st.subheader("Corrections")
        files = lab().datasets.images(record.scanned).drop_duplicates("digest").set_index("digest")["name"]
        for image, edit in record.edits.items():
            changes = (
                [f"label {edit.label}"] * bool(edit.label)
                + ["new mask"] * bool(edit.mask)
                + ["excluded"] * edit.excluded
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                if st.button("Undo", key=f"undo {image}"):
                    datasets.edit(lab(), name, image, None)
                    st.rerun()
                st.text(f"{files.get(image, 'A file that is gone')}: {', '.join(changes) or 'no change'}")
