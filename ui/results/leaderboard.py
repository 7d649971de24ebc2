"""The live leaderboard and heatmap."""

import msgspec
import pandas as pd
import streamlit as st

from core.learning.metrics import METRICS
from core.study.spec import Recipe
from service import results, studies
from store.studies import StudyRow
from ui import actions, jobs, shell
from ui.figures import results as figures
from ui.results import what_if
from ui.results.scope import Board, View
from ui.server import lab
from ui.text import percent, plain


def _state(row: StudyRow) -> None:
    if job := lab().running(row.id):
        jobs.bar(job)
    elif row.state == "running":
        st.progress(row.ended / row.cells, plain(f"{row.name}, from the {row.who}: {row.ended} of {row.cells} cells"))
    elif row.state != "done":
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(f"{row.name}: {row.state} after {row.ended} of {row.cells} cells. {row.error}"))
            if st.button("Resume", icon=":material/play_arrow:", key=f"resume {row.id}"):
                studies.resume(lab(), row, jobs.who())
                st.rerun()


def _table(board: Board) -> None:
    cells, metric = board.listed, board.metric
    others = [name for name in ("balanced_accuracy", "accuracy", "auc") if name != metric]
    shown = pd.DataFrame(
        {
            "Cell": cells["label"],
            metric: 100 * cells[metric],
            "95% interval": (cells[f"{metric}_low"].map(percent) + " – " + cells[f"{metric}_high"].map(percent)).where(
                cells[metric].notna(), "Failed"
            ),
            "Against the top": cells["verdict"],
            **{name: 100 * cells[name] for name in others},
        }
    )
    if cells["paper"].notna().any():
        shown.insert(shown.columns.tolist().index("accuracy") + 1, "Paper", 100 * cells["paper"])
    if board.order == "seconds":
        shown.insert(1, "Seconds", cells["seconds"].round(2))
    number = st.column_config.NumberColumn
    config = {name: number(METRICS[name][0], help=METRICS[name][1], format="%.1f%%") for name in others} | {
        metric: st.column_config.ProgressColumn(
            METRICS[metric][0], help=METRICS[metric][1], format="%.1f%%", min_value=0, max_value=100
        ),
        "Paper": number("Paper's accuracy", help="As printed, on the paper's own data.", format="%.1f%%"),
        "95% interval": st.column_config.TextColumn(
            help="From resampling lesions. It covers the choice of test lesions, for the models as fitted."
        ),
        "Against the top": st.column_config.TextColumn(help="A paired test, corrected for the number of comparisons."),
    }

    key = f"leaderboard {metric} {board.order}"  # a tick stays at its row number, so it must go when the rows move

    def select() -> None:
        for row in st.session_state[key].selection.rows[:1]:
            st.query_params["cell"] = cells["key"].iloc[row]

    height = min(38 + 35 * len(shown), 390)
    st.dataframe(
        shown,
        hide_index=True,
        column_config=config,
        height=height,
        key=key,
        on_select=select,
        selection_mode="single-row",
        placeholder="",
        alt="The cells and their scores",
    )


def _next_steps(board: Board) -> None:
    key = st.query_params.get("cell")
    cell = board.done.loc[key if key in board.done.index else board.done.index[0]]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(cell['label'])}**", width="content", help="Tick another row to act on it.")
        if st.button("Open", icon=":material/open_in_full:"):
            shell.go(None, cell=cell["key"], tab="Cell")
        what_if.shortcuts(board, cell)
        if st.button(
            "Make a model",
            icon=":material/smart_toy:",
            help="Fit this recipe on the training images, for the Predict page.",
        ):
            actions.make_model(board.source(cell), cell["recipe"], cell["label"])


def _summary(board: Board, title: str) -> None:
    outline, cells = board.outline, board.ranking.cells
    facts = [
        title,
        outline.title,
        f"{outline.tested:,} test images in {outline.groups:,} groups",
        f"positive class {outline.positive}",
        f"always naming the largest class: {percent(outline.baseline)} accuracy, {percent(outline.chance)} balanced",
    ]
    st.caption(plain(" ".join([" · ".join(facts) + ".", *outline.notes])))
    if len(board.done) > 1:
        tied = (cells["verdict"] == "Cannot be told apart").sum()
        st.markdown(
            f"{tied or 'None'} of the other {len(board.done) - 1} cells cannot be told apart from the top one. "
            * bool(tied)
            + "The top cell is better than every other. " * (not tied)
            + (
                f"As the best of {len(board.done)}, its score flatters it by about "
                f"**{100 * board.ranking.flattery:.1f} points**."
            )
        )


def _search_log(row: StudyRow) -> None:
    if trials := lab().cells.report(f"search {row.id}"):
        with st.expander(f"The search's {len(trials)} trials, scored by CV inside the training part"):
            log = [
                (
                    msgspec.convert(trial["recipe"], Recipe).title,
                    percent(trial["score"]) if trial["score"] >= 0 else "Failed",
                )
                for trial in trials
            ]
            st.dataframe(pd.DataFrame(log, columns=["Recipe", "Balanced accuracy"]), hide_index=True)


def _body(view: View, live: bool) -> None:
    active = view.active
    if live and not any(row.state == "running" for row in active):
        st.rerun()
    with st.container():
        for row in active:
            _state(row)
    if not (board := view.board()):
        st.caption(
            "Each cell appears here as it ends." if live else "No cell to show. Resume the study, or clear the filters."
        )
        return
    _summary(board, lab().datasets.get(view.dataset).title)
    if len(active) == 1 and active[0].note:
        st.caption(f":material/sticky_note_2: {plain(active[0].note)}")
    _table(board)
    for gap in results.gaps_to_papers(board.ranking.cells):
        st.expander("Why do our figures differ from the paper's?", icon=":material/help:").write(gap)
    for reason, failed in board.ranking.cells[board.ranking.cells["error"] != ""].groupby("error"):
        st.error(plain(f"{len(failed)} failed: {reason}"), icon=":material/error:")
    if board.done[view.metric].notna().any():
        with shell.errors():
            _next_steps(board)
    if board.done[view.metric].count() > 1:
        st.plotly_chart(
            figures.space_heatmap(board.done, view.metric),
            key="heatmap",
            alt="The best score of each color space and descriptor",
        )
        st.caption("The best cell of each color space and descriptor.")
    if len(active) == 1:
        _search_log(active[0])


def show(view: View) -> None:
    live = any(row.state == "running" for row in view.active)
    st.fragment(_body, run_every=jobs.POLL if live else None)(view, live)
