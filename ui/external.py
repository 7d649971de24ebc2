"""Choosing a second dataset to test on, and correcting how its classes map."""

import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.external import External, suggest_external
from lesionlab.core.datasets.vocabulary import tidy
from lesionlab.service import datasets
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

KEY, _ROLES = "study external", ("Train on", "Test on")


def _key(role: str, dataset: Dataset, other: str, label: str) -> str:
    return f"map {role} {dataset.record.name} {dataset.classes} {other} {label}"


def _fields(dataset: Dataset, external: External) -> dict[str, str]:
    """The text of each class's field."""
    sides = zip(_ROLES, (dataset, datasets.get(lab(), external.dataset)), (external.train, external.test))
    return {
        _key(role, dataset, external.dataset, label): names.get(label, "")
        for role, data, names in sides
        for label in data.classes
    }


def fill(dataset: Dataset, external: External | None) -> None:
    """Set the widgets from a stored study. Call it before they are drawn."""
    if external and datasets.exists(lab(), external.dataset):
        st.session_state.update({KEY: external.dataset} | _fields(dataset, external))
    else:
        st.session_state[KEY] = None


def choose(dataset: Dataset) -> External | None:
    others = [name for name in datasets.names(lab()) if name != dataset.record.name and datasets.ready(lab(), name)]
    about = (
        "Each recipe is also fitted on all of this dataset and scored on the other. Images that they share are left "
        "out."
    )
    name = st.selectbox(
        "Also test on",
        others,
        None,
        placeholder="No second dataset",
        help=about,
        width=300,
        key=KEY,
        persist_state="session",
    )
    if not name:
        return None
    other = datasets.get(lab(), name)
    for key, text in _fields(dataset, suggest_external(dataset, other)).items():
        st.session_state.setdefault(key, text)
    st.caption("Classes with one name count as one. A class without a name is left out.")
    sides = []
    for data, role, place in zip((dataset, other), _ROLES, st.columns(2)):
        place.markdown(f"**{role} {plain(data.title)}**")
        grid = place.grid(3, min_column_width=110)
        typed = {
            label: tidy(
                grid.text_input(
                    plain(label), key=_key(role, dataset, name, label), placeholder="Left out", persist_state="session"
                )
            )
            for label in data.classes
        }
        sides.append({label: shared for label, shared in typed.items() if shared})
    return External(name, *sides)
