"""Three ways to look at a dataset: the Overview, Gallery and Map tabs."""

import math

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core import descriptors
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging import color
from lesionlab.core.study.parts import why_unavailable
from lesionlab.core.study.spec import Recipe, Study
from lesionlab.service import palette, results, values
from lesionlab.service.figures import data as figures
from lesionlab.ui import extraction, gallery, jobs
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_MOST_FACET_VALUES = 120
_MOST_MAP_COLORS = 8
_MOST_MAP_POINTS = {"PCA": 20_000, "t-SNE": 3_000}
_DEFAULT_MAP_STUDY = Study(color_spaces=("hsv",), descriptors=("lbp",), classifiers=("svm-rbf",))


def facets(dataset: Dataset) -> list[str]:
    """List the metadata columns that sort images into a few kinds or ranges."""
    return [name for name, count in dataset.metadata.nunique().items() if 1 < count <= _MOST_FACET_VALUES]


def overview(dataset: Dataset) -> None:
    """Show a dataset's counts, a few of its images, and what its import has noted."""
    _headline_numbers(dataset)
    _class_charts(dataset)

    per_class = math.ceil(gallery.IMAGES_IN_A_ROW / len(dataset.classes))
    sample = dataset.images.groupby("label").head(per_class)
    gallery.show(dataset, sample.index[: gallery.IMAGES_IN_A_ROW], "sample")

    record = dataset.record
    for note in dataset.notes:
        st.caption(plain(note))
    if record.credit:
        st.caption(plain(f"Credit: {record.credit}"))
    if record.skipped:
        with st.expander(f"{len(record.skipped):,} skipped files", icon=":material/report:"):
            rows = [(skipped.file, skipped.reason) for skipped in record.skipped]
            st.dataframe(pd.DataFrame(rows, columns=["File", "Skipped because"]), hide_index=True)


def _headline_numbers(dataset: Dataset) -> None:
    summary = dataset.summary()
    test_images = int(dataset.test_rows.sum())
    own_split = "None"
    if test_images:
        own_split = f"{len(dataset.y) - test_images:,} + {test_images:,}"

    with st.container(horizontal=True):
        st.metric("Images", f"{summary['images']:,}", border=True)
        about = "Images of one lesion or patient, and duplicates, form a group. A group is never split."
        st.metric("Groups", f"{summary['groups']:,}", border=True, help=about)
        about = "Lesion outlines that came with the dataset."
        st.metric("Masks", f"{summary['masks']:,}", border=True, help=about)
        about = "Training + test images. Without one, studies use cross-validation."
        st.metric("Own split", own_split, border=True, help=about)
        about = "The class that sensitivity, precision and AUC refer to."
        st.metric("Positive class", plain(dataset.positive), border=True, help=about)


def _class_charts(dataset: Dataset) -> None:
    colors = palette.of_classes(dataset.classes, dataset.positive)
    left, right = st.columns(2, vertical_alignment="bottom")
    left.plotly_chart(figures.class_counts(dataset.counts, colors), alt="Images in each class")
    if columns := facets(dataset):
        column = right.selectbox("Metadata", columns, index=len(columns) - 1)
        chart = figures.metadata(dataset.metadata[column], dataset.images["label"], colors)
        right.plotly_chart(chart, alt="Classes by metadata")


def browse(dataset: Dataset) -> None:
    """Show the images that pass the user's filters."""
    images = dataset.images
    shown = np.ones(len(images), dtype=bool)
    with st.container(horizontal=True):
        shown &= _filter("Class", images["label"])
        if dataset.test_rows.any():
            shown &= _filter("Split", images["split"])
        if column := st.selectbox("Metadata", facets(dataset), index=None, placeholder="Choose a column", width=200):
            kinds = figures.binned(dataset.metadata[column], _MOST_FACET_VALUES).astype(str)
            shown &= _filter("Values", kinds)
        if text := st.text_input("File name", placeholder="Contains", width=180):
            shown &= images["name"].str.contains(text, case=False, regex=False).to_numpy()
    gallery.show(dataset, np.flatnonzero(shown), "gallery", per_page=24)


def _filter(label: str, column: pd.Series) -> np.ndarray:
    """Let the user choose among a column's values, and mark the rows that pass. With no choice, all do."""
    chosen = st.multiselect(label, sorted(column.unique()), placeholder="All", width=220)
    if not chosen:
        return np.ones(len(column), dtype=bool)
    return column.isin(chosen).to_numpy()


def feature_map(dataset: Dataset) -> None:
    """Draw each image as a point, near those with like features, and show the images of the selected points."""
    recipes = _mappable_recipes(dataset)
    with st.container(horizontal=True):
        title = st.selectbox("Features", list(recipes), help="Those of this dataset's studies.", width=320)
        column = st.selectbox("Color by", [None, *facets(dataset)], format_func=lambda name: name or "Class", width=200)
        about = "PCA keeps large distances and is quick. t-SNE keeps neighbours together."
        method = st.segmented_control("Map", list(_MOST_MAP_POINTS), default="PCA", required=True, help=about)

    count = min(len(dataset.y), _MOST_MAP_POINTS[method])
    key = values.map_key(dataset, recipes[title], method)
    if values.stored_map(lab(), key) is None:
        features = extraction.features_of(dataset, recipes[title])
        if features is None:
            return
        mapped = features[:count].copy()
        jobs.require(key, f"Map {dataset.title}", lambda job: values.make_map(lab(), job, key, mapped, method))
    points = values.stored_map(lab(), key)
    assert points is not None

    if column:
        kinds = figures.binned(dataset.metadata[column], _MOST_MAP_COLORS).astype(str).head(count)
        colors = palette.of_classes(kinds.unique(), None)
    else:
        kinds = dataset.images["label"].head(count)
        colors = palette.of_classes(dataset.classes, dataset.positive)
    event = st.plotly_chart(figures.scatter(points, kinds, colors), on_select="rerun", key=key, alt="Map of the images")
    st.caption(f"Drag around points to open their images. The map shows {count:,} of {len(dataset.y):,}.")
    selected_rows = [int(np.ravel(point["customdata"])[0]) for point in event.selection.points]
    if selected_rows:
        gallery.show(dataset, selected_rows, "map")


def _mappable_recipes(dataset: Dataset) -> dict[str, Recipe]:
    """Give one recipe for each set of features in the dataset's results that can be computed now, and a default."""
    cells = results.table(lab(), dataset.record.name)
    scored = cells[cells["error"] == ""]
    recipes: dict[str, Recipe] = {}
    seen = set()
    for recipe in scored["recipe"]:
        features = (recipe.descriptor, recipe.color_space, recipe.preparation.size)
        if features not in seen and not why_unavailable(recipe):
            seen.add(features)
            recipes[_features_title(recipe)] = recipe
    [default] = _DEFAULT_MAP_STUDY.resolved(dataset.working_size).recipes()
    recipes[_features_title(default)] = default
    return recipes


def _features_title(recipe: Recipe) -> str:
    descriptor = descriptors.title(recipe.descriptor)
    return f"{descriptor} · {color.title(recipe.color_space)} · size {recipe.preparation.size}"
