"""A ranking as a whole: by kind of feature, by the number kept, across splits, and in full."""

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.learning.importance import agreement, overlap
from lesionlab.core.learning.selection import shortlist
from lesionlab.core.percent import rounded
from lesionlab.service import importance
from lesionlab.service.figures import importance as figures
from lesionlab.ui.server import lab


def by_kind(key: str, table: pd.DataFrame) -> None:
    """Chart the mean importance of each family, channel, angle and number of gray levels."""
    about = (
        "Importance runs from 1 for a feature that always ranks first to 0 for one that always goes first. The "
        "dotted line is the average. Twins count once: RFE ranks again with one of each."
    )
    st.subheader("Importance by kind", help=about)
    grid = st.grid(len(importance.KINDS))
    for kind, means in importance.by_kinds(lab(), key, table).items():
        title = importance.KINDS[kind]
        with grid.container():
            st.markdown(f"**{title}**")
            st.plotly_chart(figures.grouped(means), key=kind, alt=f"Importance by {title.lower()}")


def _how_many(curve: np.ndarray, kept: np.ndarray, feature_count: int) -> None:
    about = "Scores of the cross-validation inside each training part, which chooses the number."
    st.subheader("How many features?", help=about)
    if not curve.size:
        st.caption(f"This study fixed the number at {kept[0]}. Set “Features to keep” to 0 to see the curve.")
        return
    chosen_most_often = int(np.bincount(kept).argmax())
    chart = figures.score_curve(shortlist(feature_count), curve, chosen_most_often)
    st.plotly_chart(chart, alt="Score against the number of features")


def _stability(ranks: np.ndarray) -> None:
    st.subheader("Is the ranking stable?", help="How much of their top features two splits share.")
    if len(ranks) == 1:
        st.caption("One split gives one ranking. Use k-fold or repeats to see how it varies.")
        return
    st.plotly_chart(figures.stability(overlap(ranks)), alt="Overlap of the top features between splits")
    st.caption(f"Two splits' rankings correlate at {agreement(ranks):.2f} (Spearman).")


def number_and_stability(selection: dict[str, np.ndarray]) -> None:
    """Chart a `results.selection`. This needs no feature's name, and so no plugin."""
    ranks = selection["ranks"]
    left, right = st.columns(2)
    with left:
        _how_many(selection["curve"], selection["kept"], feature_count=ranks.shape[1])
    with right:
        _stability(ranks)


def all_features(table: pd.DataFrame) -> None:
    """List every feature, in an expander."""
    shown = table[["name", "meaning", "family", "rank", "frequency"]].rename(columns=str.capitalize)
    shown["Frequency"] = shown["Frequency"].map(rounded)
    formats = {
        "Rank": st.column_config.NumberColumn(format="%.1f"),
        "Frequency": st.column_config.NumberColumn(format="%.1f%%"),
    }
    with st.expander("All features"):
        st.dataframe(shown, hide_index=True, column_config=formats)
