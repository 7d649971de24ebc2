import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.features.blocks import features_of
from lesionlab.core.learning import importance
from lesionlab.core.learning.selection import shortlist
from lesionlab.core.percent import percent, rounded
from lesionlab.core.study import studyfile
from lesionlab.core.study.parts import blocks_of
from lesionlab.service import palette, results, twins, versions
from lesionlab.service.figures import data
from lesionlab.service.figures import importance as figures
from lesionlab.ui import actions, extraction, gallery, jobs, shell
from lesionlab.ui.results.scope import warn_of_lost_cell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

SHOWN = 20

st.title("Features")
name = st.session_state.dataset
cells = results.table(lab(), name)
warn_of_lost_cell(cells)
cells = cells[(cells["selection"] == "rfe") & (cells["error"] == "") & ~cells["external"]].drop_duplicates("key")
jobs.watch(st.query_params.get("study", ""))
if cells.empty:
    st.info(
        "This page shows which features recursive feature elimination (RFE) keeps. It needs a result with RFE.",
        icon=":material/lightbulb:",
    )
    if st.button("Rank paper B's 93 features", type="primary", icon=":material/play_arrow:"):
        actions.submit(name, studyfile.load("feature-ranking"))
    actions.await_study("features")
    st.stop()

cells = cells.sort_values("balanced_accuracy", ascending=False)
titles = results.labelled(cells) + " · " + cells["balanced_accuracy"].map(percent) + " · " + cells["study_name"]
cell = cells.set_index("key").loc[key := shell.url_choice("Result", dict(zip(cells["key"], titles)), "cell", width=640)]
dataset = versions.as_of(lab(), name, cell["version"])
selection = results.selection(lab(), key)
ranks, kept = selection["ranks"], selection["kept"]
table = pd.DataFrame(features_of(blocks_of(cell["recipe"]))).join(importance.summarise(ranks, kept))
x = extraction.features_of(dataset, cell["recipe"])

if x is not None and not twins.stored(lab(), key):
    jobs.require(f"twins {key}", "Find twins", lambda job: twins.find(lab(), job, dataset, key, cell["recipe"]))
found = twins.stored(lab(), key)
if not found:
    st.caption("Without the features' values, twins cannot be told, so each feature stands alone here.")
    found = importance.each_alone(ranks)
twins_of = {leader: others for leader, *others in found.groups}
top = table.loc[list(twins_of)[:SHOWN]]
top["label"] = [
    f"{feature} (+{len(twins_of[i])})" if len(twins_of[i]) else feature for i, feature in top["name"].items()
]
st.caption(
    f"{len(table):,} features of {plain(dataset.title)}, ranked on the training rows of {len(ranks)} splits. A "
    "(+2) stands for two twins: "
    "features so correlated with it that they trade places. Click a feature to see it."
)
families, focus = list(table["family"].unique()), top.index[0]
left, right = st.columns([3, 2])
with left:
    column = st.segmented_control(
        "Order",
        ["rank", "frequency"],
        default="rank",
        required=True,
        label_visibility="collapsed",
        format_func={"rank": "Mean rank", "frequency": "Selection frequency"}.__getitem__,
    )
    ordered = top.sort_values(column, ascending=column == "rank", kind="stable")
    event = st.plotly_chart(
        figures.ranked(ordered, families, column),
        on_select="rerun",
        selection_mode="points",
        key=f"{key} {column}",
        alt="The top features",
    )
    focus = next((int(np.ravel(point["customdata"])[0]) for point in event.selection.points), focus)
with right:
    st.subheader(plain(table.at[focus, "name"]), anchor=False)
    st.markdown(plain(table.at[focus, "meaning"] + "."))
    if x is None:
        st.caption("Its values in each class need the source images. The ranking does not.")
    else:
        known = ~np.isnan(x[:, focus])
        colors = palette.of_classes(dataset.classes, dataset.positive)
        chart = data.distribution(x[known, focus], dataset.images["label"][known], colors, "Value")
        st.plotly_chart(chart, alt="The feature's values in each class")
    if len(twins_of[focus]):
        st.caption(
            plain(
                "Twins: "
                + "; ".join(f"{table.at[i, 'name']} (rank {table.at[i, 'rank']:.0f})" for i in twins_of[focus][:12])
            )
        )
if x is not None:
    order = np.argsort(x[:, focus], kind="stable")[: known.sum()]  # missing values sort last
    extremes = np.r_[order[:3], order[-3:]]
    st.markdown("**The three lowest and the three highest**")
    captions = [f"{dataset.images.at[row, 'label']} · {x[row, focus]:.3g}" for row in extremes]
    gallery.show(dataset, extremes, "extremes", captions)

st.subheader(
    "Importance by kind",
    help=(
        "Importance runs from 1 for a feature that always ranks first to 0 for one that always goes first. The "
        "dotted line is the average. Twins count once: RFE ranks again with one of each."
    ),
)
kinds = {"family": "Family", "channel": "Channel", "angle": "Angle", "levels": "Gray levels"}
grid = st.grid(4)
for column, title in kinds.items():
    if (table[column] != "").any():
        with grid.container():
            st.markdown(f"**{title}**")
            means = importance.by_kind(found, table[column])
            st.plotly_chart(figures.grouped(means), key=column, alt=f"Importance by {title.lower()}")

left, right = st.columns(2)
with left:
    st.subheader(
        "How many features?", help="Scores of the cross-validation inside each training part, which chooses the number."
    )
    if selection["curve"].size:
        st.plotly_chart(
            figures.score_curve(shortlist(len(table)), selection["curve"], int(np.bincount(kept).argmax())),
            alt="Score against the number of features",
        )
    else:
        st.caption(f"This study fixed the number at {kept[0]}. Set “Features to keep” to 0 to see the curve.")
with right:
    st.subheader("Is the ranking stable?", help="How much of their top features two splits share.")
    if len(ranks) > 1:
        st.plotly_chart(figures.stability(importance.overlap(ranks)), alt="Overlap of the top features between splits")
        st.caption(f"Two splits' rankings correlate at {importance.agreement(ranks):.2f} (Spearman).")
    else:
        st.caption("One split gives one ranking. Use k-fold or repeats to see how it varies.")
with st.expander("All features"):
    shown = table.sort_values("rank")[["name", "meaning", "family", "rank", "frequency"]].rename(columns=str.capitalize)
    shown["Frequency"] = shown["Frequency"].map(rounded)
    st.dataframe(
        shown,
        hide_index=True,
        column_config={
            "Rank": st.column_config.NumberColumn(format="%.1f"),
            "Frequency": st.column_config.NumberColumn(format="%.1f%%"),
        },
    )
