"""A cell beside itself after one change."""

import pandas as pd
import streamlit as st

from lesionlab.core import descriptors
from lesionlab.core.imaging import color
from lesionlab.core.imaging.prepare import STEPS
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.study import studyfile
from lesionlab.core.study.spec import study_of
from lesionlab.service import results, studies
from lesionlab.ui import jobs, shell, study_form
from lesionlab.ui.results import compare
from lesionlab.ui.results.scope import Board
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

# label -> the study's key, and a title for each value
_CHANGES: dict[str, tuple[str, dict]] = {
    "Color space": ("color_spaces", {name: color.title(name) for name in [*color.COLOR_SPACES, *study_form.CHANNELS]}),
    "Descriptor": ("descriptors", {name: descriptors.title(name) for name in descriptors.choices()}),
    "Classifier": ("classifiers", {name: kind.title for name, kind in CLASSIFIERS.items()}),
    "Working size": ("size", {study_form.parse_size(size): size for size in study_form.SIZES[1:]}),
    "Feature selection": ("selections", {"rfe": "RFE", "none": "All features"}),
    **{label: (key, study_form.options_of(key)) for key, (label, *_) in study_form.CHOICES.items() if key != "split"},
    **{title: (step, {True: "On", False: "Off"}) for step, (title, _) in STEPS.items()},
}


def _ask(board: Board, cell: pd.Series, name: str, **changes: object) -> None:
    """Run a cell's recipe with changes, on the same folds, and open the answer."""
    request = board.studies[cell["study"]].request
    study = study_of(cell["recipe"], request.study.splitting, f"{name} for {cell['title']}")
    base = {
        "color_spaces": [cell["color_space"] or "lab"],
        "square": None if "size" in changes else study.preparation.square,
    }
    job = studies.start(
        lab(), board.source(cell), studyfile.changed(study, **base | changes), jobs.who(), request.external
    )
    job.wait(0.15)
    shell.go(None, cell=cell["key"], folds=cell["plan"], against=job.key, tab="What if")


def shortcuts(board: Board, cell: pd.Series) -> None:
    if st.button(
        "Sweep color spaces",
        icon=":material/palette:",
        key=f"sweep {cell['key']}",
        disabled=not cell["color_space"],
        help="This recipe in every color space.",
    ):
        _ask(board, cell, "Color spaces", color_spaces=list(color.COLOR_SPACES))
    ranked = [
        part
        for hybrid in (cell["descriptor"], *board.done["descriptor"].unique())
        for part in hybrid.split("+")
        if part != "pixels"
    ]
    parts = list(dict.fromkeys(ranked))[: cell["descriptor"].count("+") + 2]
    about = "Join this descriptor with the best other one here."
    if st.button(
        "Try the best hybrid",
        icon=":material/join:",
        key=f"hybrid {cell['key']}",
        disabled=cell["descriptor"] in ("+".join(parts), "pixels"),
        help=about,
    ):
        _ask(board, cell, "Hybrid", descriptors="+".join(parts))


def _answer(board: Board, cell: pd.Series, asked: str) -> None:
    cells = results.table(lab(), board.studies[cell["study"]].request.dataset)
    others = cells[(cells["study"] == asked) & (cells["plan"] == cell["plan"]) & (cells["key"] != cell["key"])]
    for error in others["error"][others["error"] != ""].unique():
        st.error(plain(error), icon=":material/error:")
    if len(others := others.dropna(subset=board.metric)):
        compare.against(board, cell, others)


def show(board: Board) -> None:
    with shell.errors():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            cell = board.pick("From")
            shortcuts(board, cell)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = st.selectbox("Change", list(_CHANGES)[not cell["color_space"] :], width=220)
            key, options = _CHANGES[label]
            now = cell["recipe"].flat().get(key.removesuffix("s") if key != "masks" else key) or (
                "none" if key == "selections" else False
            )
            value = st.selectbox(
                "To", [value for value in options if value != now], format_func=options.__getitem__, width=224
            )
            if st.button("See the difference", type="primary", key=f"difference {cell['key']}"):
                _ask(board, cell, f"{label} {options[value]}", **{key: value})
    if not (asked := st.query_params.get("against")):
        st.caption("Only what is missing is computed, on the same folds.")
        return
    jobs.watch(asked, lambda: _answer(board, cell, asked))
