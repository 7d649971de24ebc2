"""Choosing a second dataset to test on, and correcting how its classes map."""

import streamlit as st

from core.datasets.dataset import Dataset
from core.datasets.derive import External, suggest_external
from core.datasets.vocabulary import tidy
from service import datasets
from ui.server import lab
from ui.text import plain


def choose(dataset: Dataset) -> External | None:
    others = [name for name in lab().datasets.names() if name != dataset.record.name]
    about = (
        "Each recipe is also fitted on all of this dataset and scored on the other. Images that they share are left "
        "out."
    )
    name = st.selectbox("Also test on", others, None, placeholder="No second dataset", help=about, width=300)
    if not name:
        return None
    other = datasets.get(lab(), name)
    suggested = suggest_external(dataset, other)
    st.caption("Classes with one name count as one. A class without a name is left out.")
    sides = []
    for data, names, role, place in zip(
        (dataset, other), (suggested.train, suggested.test), ("Train on", "Test on"), st.columns(2)
    ):
        place.markdown(f"**{role} {plain(data.title)}**")
        grid = place.grid(3, min_column_width=110)
        typed = {
            label: tidy(
                grid.text_input(
                    plain(label),
                    names.get(label, ""),
                    key=f"map {role} {dataset.version} {name} {label}",
                    placeholder="Left out",
                )
            )
            for label in data.classes
        }
        sides.append({label: shared for label, shared in typed.items() if shared})
    return External(name, *sides)
