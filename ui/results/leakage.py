"""The leakage audit of one cell."""

import pandas as pd
import streamlit as st

from core.study.leakage import PROTOCOLS
from service import studies
from ui import jobs
from ui.figures import results as figures
from ui.results.scope import Board
from ui.server import lab


def show(board: Board) -> None:
    st.write(
        "What would this recipe score under the shortcuts that inflate published numbers? With shuffled labels "
        "there is nothing to learn, so any score above chance is the leak."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        cell = board.pick()
        dataset, recipe = board.source(cell), cell["recipe"]
        keys = studies.audit_keys(dataset, recipe)
        key, rows = keys["honest", False], studies.audit_results(lab(), keys)
        if len(rows) < len(keys) and st.button(
            "Run the audit", type="primary", icon=":material/policy:", disabled=bool(lab().running(key))
        ):
            jobs.start(
                key, f"Leakage audit of {cell['title']}", lambda job: studies.audit_leakage(lab(), job, dataset, recipe)
            )
            st.rerun()
    jobs.watch(key)
    if rows:
        metric = "accuracy" if board.metric == "accuracy" else "balanced_accuracy"
        st.plotly_chart(
            figures.leakage(pd.DataFrame(rows), metric, 1 / len(dataset.classes)),
            alt="The honest score beside the leaky ones",
        )
    st.markdown("\n".join(f"- **{title}.** {about}" for title, about in PROTOCOLS.values()))
    st.caption(
        "Each bar is one 80/20 split, so small differences are noise. These scores never enter a leaderboard or "
        "make a model."
    )
