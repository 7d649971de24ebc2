"""Overview, gallery and map."""

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core import descriptors
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging import color
from lesionlab.core.study.spec import Recipe, Study
from lesionlab.service import palette, results, values
from lesionlab.service.figures import data as figures
from lesionlab.ui import extraction, gallery, jobs
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_MAP_POINTS = {"PCA": 20_000, "t-SNE": 3_000}


def facets(dataset: Dataset) -> list[str]:
    """List the metadata columns that sort images into a few kinds or ranges."""
    return [name for name, count in dataset.metadata.nunique().items() if 1 < count <= 120]


def overview(dataset: Dataset) -> None:
    summary, record = dataset.summary(), dataset.record
    with st.container(horizontal=True):
        st.metric("Images", f"{summary['images']:,}", border=True)
        st.metric(
            "Groups",
            f"{summary['groups']:,}",
            border=True,
            help="Images of one lesion or patient, and duplicates, form a group. A group is never split.",
        )
        st.metric("Masks", f"{summary['masks']:,}", border=True, help="Lesion outlines that came with the dataset.")
        tested = int(dataset.test_rows.sum())
        split = f"{len(dataset.y) - tested:,} + {tested:,}" if tested else "None"
        st.metric(
            "Own split", split, border=True, help="Training + test images. Without one, studies use cross-validation."
        )
        st.metric(
            "Positive class",
            plain(dataset.positive),
            border=True,
            help="The class that sensitivity, precision and AUC refer to.",
        )
    colors, (left, right) = (
        palette.of_classes(dataset.classes, dataset.positive),
        st.columns(2, vertical_alignment="bottom"),
    )
    left.plotly_chart(figures.class_counts(dataset.counts, colors), alt="Images in each class")
    if columns := facets(dataset):
        column = right.selectbox("Metadata", columns, len(columns) - 1)
        right.plotly_chart(
            figures.metadata(dataset.metadata[column], dataset.images["label"], colors), alt="Classes by metadata"
        )
    gallery.show(dataset, dataset.images.groupby("label").head(-(-6 // len(colors))).index[:6], "sample")
    for line in filter(None, [*dataset.notes, record.credit and f"Credit: {record.credit}"]):
        st.caption(plain(line))
    if record.skipped:
        with st.expander(f"{len(record.skipped):,} skipped files", icon=":material/report:"):
            st.dataframe(
                pd.DataFrame([(s.file, s.reason) for s in record.skipped], columns=["File", "Skipped because"]),
                hide_index=True,
            )


def browse(dataset: Dataset) -> None:
    images, shown = dataset.images, np.ones(len(dataset.y), bool)

    def narrow(label: str, column: pd.Series) -> None:
        if chosen := st.multiselect(label, sorted(column.unique()), placeholder="All", width=220):
            np.logical_and(shown, column.isin(chosen), out=shown)

    with st.container(horizontal=True):
        narrow("Class", images["label"])
        if dataset.test_rows.any():
            narrow("Split", images["split"])
        if column := st.selectbox("Metadata", facets(dataset), None, placeholder="Choose a column", width=200):
            narrow("Values", figures.binned(dataset.metadata[column], 120).astype(str))
        if name := st.text_input("File name", placeholder="Contains", width=180):
            shown &= images["name"].str.contains(name, case=False, regex=False).to_numpy()
    gallery.show(dataset, np.flatnonzero(shown), "gallery", per_page=24)


def _features_title(recipe: Recipe) -> str:
    return (
        f"{descriptors.title(recipe.descriptor)} · {color.title(recipe.color_space)} · size {recipe.preparation.size}"
    )


def feature_map(dataset: Dataset) -> None:
    default = Study(color_spaces=("hsv",), descriptors=("lbp",), classifiers=("svm-rbf",)).resolved(
        dataset.working_size
    )
    cells = results.table(lab(), dataset.record.name)
    used = cells[cells["error"] == ""].drop_duplicates(["descriptor", "color_space", "size"])["recipe"]
    recipes = {_features_title(recipe): recipe for recipe in [*used, *default.recipes()]}
    with st.container(horizontal=True):
        recipe = recipes[st.selectbox("Features", list(recipes), help="Those of this dataset's studies.", width=320)]
        column = st.selectbox("Color by", [None, *facets(dataset)], format_func=lambda name: name or "Class", width=200)
        help_text = "PCA keeps large distances and is quick. t-SNE keeps neighbours together."
        method = st.segmented_control("Map", list(_MAP_POINTS), default="PCA", required=True, help=help_text)
    rows = np.arange(min(len(dataset.y), _MAP_POINTS[method]))
    key = values.map_key(dataset, recipe, method)
    if values.stored_map(lab(), key) is None:
        if (features := extraction.features_of(dataset, recipe)) is None:
            return
        x = features[rows]
        jobs.require(
            key,
            f"Map {dataset.title}",
            lambda job: values.make_map(lab(), job, key, x, method),
        )
    points = values.stored_map(lab(), key)
    assert points is not None
    kinds = (figures.binned(dataset.metadata[column], 8).astype(str) if column else dataset.images["label"]).iloc[rows]
    colors = palette.of_classes(kinds.unique() if column else dataset.classes, None if column else dataset.positive)
    event = st.plotly_chart(
        figures.scatter(points, kinds, colors),
        on_select="rerun",
        key=key,
        alt="Map of the images",
    )
    st.caption(f"Drag around points to open their images. The map shows {len(rows):,} of {len(dataset.y):,}.")
    if selected := [int(np.ravel(point["customdata"])[0]) for point in event.selection.points]:
        gallery.show(dataset, selected, "map")
