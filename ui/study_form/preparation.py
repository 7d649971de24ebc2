"""The form's preparation: size, cleaning and masks, with a preview of each stage."""

from typing import Any

import streamlit as st
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.features.pictures import files_of
from lesionlab.core.imaging.prepare import STEPS
from lesionlab.core.study import studyfile
from lesionlab.core.study.spec import PAPER_A_SIZE, Study
from lesionlab.ui import shell, viewer
from lesionlab.ui.study_form import widgets
from lesionlab.ui.study_form.settings import SIZES, parse_size

_ANY_GRID = {"color_spaces": [], "descriptors": "shape", "classifiers": "logistic"}


def fill(study: Study) -> None:
    """Set those widgets that do not hold a study's value as it is."""
    without_plugins = replace(study, classifiers=())
    square = without_plugins.resolved(working_size=0).preparation.square
    widgets.put({"size": str(study.preparation.size), "square": square})


def _square_for_paper_a() -> None:
    widgets.put({"square": widgets.value("size") == str(PAPER_A_SIZE)})


def _size(dataset: Dataset) -> int | str:
    about = (
        "The longer side in pixels; type any number. Auto is this dataset's median, at most 512: "
        f"{dataset.working_size}."
    )
    text = st.selectbox(
        "Working size",
        list(dict.fromkeys([*SIZES, widgets.value("size")])),
        accept_new_options=True,
        help=about,
        width=widgets.NUMBER_WIDTH,
        on_change=_square_for_paper_a,
        **widgets.kept("size"),
    )
    return parse_size(text)


def _preview(dataset: Dataset, keys: dict[str, Any]) -> None:
    row = st.number_input("Image", 1, len(dataset.y), width=widgets.NUMBER_WIDTH) - 1
    with shell.errors():
        study = studyfile.from_keys(keys | _ANY_GRID)  # which checks the keys and fills in the size, as a run does
        preparation = study.resolved(dataset.working_size).preparation
        [files] = files_of(dataset.images.iloc[[row]])
        viewer.stages(files.load().prepared(preparation))


def draw(dataset: Dataset) -> dict[str, Any]:
    """Draw the preparation, and return its keys."""
    keys: dict[str, Any] = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        keys["size"] = _size(dataset)
        keys["masks"] = widgets.setting("masks")
        about = "Squeeze to a square, as paper A does at 28."
        keys["square"] = st.checkbox("Square", help=about, **widgets.kept("square"))
    with st.container(horizontal=True):
        for step, (title, about) in STEPS.items():
            keys[step] = st.checkbox(title, help=about, **widgets.kept(step))
    if st.toggle("Preview each stage"):
        _preview(dataset, keys)
    return keys
