"""Choosing a second dataset to test on, and correcting how its classes map."""

from typing import NamedTuple

import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.external import External, suggest_external
from lesionlab.core.datasets.labelled import to_learn_from
from lesionlab.core.datasets.naming.diagnoses import with_full_name
from lesionlab.core.datasets.naming.spelling import tidy
from lesionlab.service import datasets
from lesionlab.ui import shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_CHOSEN = "study external"


class _Side(NamedTuple):
    """One of the two datasets, with a text field for each of its classes."""

    role: str
    dataset: Dataset
    field_keys: dict[str, str]  # by class


def _sides(training: Dataset, test: Dataset) -> list[_Side]:
    sides = []
    for role, dataset in (("Train on", training), ("Test on", test)):
        prefix = f"map {role} {training.record.name} {training.classes} {test.record.name}"
        sides.append(_Side(role, dataset, {label: f"{prefix} {label}" for label in dataset.classes}))
    return sides


def _field_texts(sides: list[_Side], external: External) -> dict[str, str]:
    """Return what each field shows for a mapping of classes, by the field's key."""
    texts = {}
    for side, shared_names in zip(sides, (external.train, external.test)):
        for label, key in side.field_keys.items():
            texts[key] = shared_names.get(label, "")
    return texts


def fill(dataset: Dataset, external: External | None) -> None:
    """Set the widgets from a stored study. Call it before they are drawn."""
    if not external or not datasets.exists(lab(), external.dataset):
        st.session_state[_CHOSEN] = None
        return
    st.session_state[_CHOSEN] = external.dataset
    sides = _sides(dataset, datasets.get(lab(), external.dataset))
    st.session_state.update(_field_texts(sides, external))


def is_chosen() -> bool:
    """Tell whether the form has a second dataset, before its widgets are drawn."""
    return bool(st.session_state.get(_CHOSEN))


def _shared_names(side: _Side) -> dict[str, str]:
    """Draw one side's fields, and return the shared name of each class that is not left out."""
    st.markdown(f"**{side.role} {plain(side.dataset.title)}**")
    grid = st.grid(2, min_column_width=160)
    names = {}
    for label, key in side.field_keys.items():
        typed = grid.text_input(plain(with_full_name(label)), key=key, placeholder="Left out", persist_state="session")
        if name := tidy(typed):
            names[label] = name
    if left_out := [f"{label} ({count:,})" for label, count in side.dataset.counts.items() if label not in names]:
        st.caption(plain(f"Left out: {', '.join(left_out)}."))
    return names


def choose(dataset: Dataset) -> External | None:
    """Draw the choice of a second dataset and the mapping of its classes, and return them."""
    others = [name for name in datasets.names(lab()) if name != dataset.record.name and datasets.ready(lab(), name)]
    about = (
        "Each recipe is also fitted on all of this dataset and scored on the other. Images that they share are left "
        "out."
    )
    name = st.selectbox(
        "Also test on",
        others,
        index=None,
        placeholder="No second dataset",
        help=about,
        width=300,
        key=_CHOSEN,
        persist_state="session",
    )
    if not name:
        return None

    other = datasets.get(lab(), name)
    with shell.errors():
        to_learn_from(other)  # says so if it has no labels to test against
    sides = _sides(dataset, other)
    for key, text in _field_texts(sides, suggest_external(dataset, other)).items():
        st.session_state.setdefault(key, text)
    st.caption("Classes with one name count as one. A class without a name is left out.")
    mappings = []
    for side, column in zip(sides, st.columns(2)):
        with column:
            mappings.append(_shared_names(side))
    return External(name, *mappings)
