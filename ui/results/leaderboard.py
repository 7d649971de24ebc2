"""The live leaderboard and heatmap."""

from functools import partial

import msgspec
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.percent import percent, points, rounded
from lesionlab.core.study.spec import Recipe
from lesionlab.service import datasets, results, studies
from lesionlab.service.figures import results as figures
from lesionlab.service.library import StudyRow
from lesionlab.ui import actions, jobs, shell
from lesionlab.ui.results import what_if
from lesionlab.ui.results.scope import Board, Scope
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain


def _state(row: StudyRow) -> None:
    if job := lab().running(row.id):
        jobs.bar(job)
    elif row.state == "running":
        st.progress(row.ended / row.cells, plain(f"{row.name}, from the {row.who}: {row.ended} of {row.cells} cells"))
    elif row.state != "done":
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(plain(f"{row.name}: {row.state} after {row.ended} of {row.cells} cells. {row.error}"))
            if st.button("Resume", icon=":material/play_arrow:", key=f"resume {row.id}"):
                with shell.errors():
                    studies.resume(lab(), row, jobs.who())
                    st.rerun()


def _columns(board: Board) -> pd.DataFrame:
    """Scores are rounded here, as in every export, and not by the browser."""
    cells = board.listed
    metric = board.metric
    intervals = cells[f"{metric}_low"].map(percent) + " – " + cells[f"{metric}_high"].map(percent)
    shown = pd.DataFrame({"Cell": cells["label"]})
    if board.order == "seconds":
        shown["Seconds"] = cells["seconds"].round(2)
    shown[metric] = cells[metric].map(rounded)
    shown["95% interval"] = intervals.where(cells[metric].notna(), "").mask(cells["error"] != "", "Failed")
    if board.subject.external:
        shown["Internal"] = cells[f"internal_{metric}"].map(rounded)
    else:
        shown["Against the top"] = cells["verdict"]
    for name in ("balanced_accuracy", "accuracy", "auc"):
        shown[name] = cells[name].map(rounded)
    if cells["paper"].notna().any():
        shown.insert(shown.columns.get_loc("accuracy") + 1, "Paper", cells["paper"].map(rounded))
    return shown


def _table(board: Board) -> None:
    number = partial(st.column_config.NumberColumn, format="%.1f%%")
    title, about = METRICS[board.metric]
    config = {name: number(title, help=about) for name, (title, about) in METRICS.items()} | {
        board.metric: st.column_config.ProgressColumn(title, help=about, format="%.1f%%", min_value=0, max_value=100),
        "Paper": number("Paper's accuracy", help="As printed, on the paper's own data."),
        "Internal": number("On its own dataset", help="The same recipe's score in the study's own folds."),
        "95% interval": st.column_config.TextColumn(
            help="It covers the choice of test lesions, for the models as fitted."
        ),
        "Against the top": st.column_config.TextColumn(help="A paired test, corrected for the number of comparisons."),
    }
    keys = board.listed["key"].tolist()
    ticked = [row for row, key in enumerate(keys) if key == st.query_params.get("cell")]
    st.session_state.leaderboard = {"selection": {"rows": ticked}}  # left alone, a tick stays at its row's number

    def select() -> None:
        st.query_params.pop("cell", None)
        for row in st.session_state.leaderboard.selection.rows:
            st.query_params["cell"] = keys[row]

    st.dataframe(
        _columns(board),
        hide_index=True,
        column_config=config,
        height=min(38 + 35 * len(keys), 390),
        key="leaderboard",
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
        if st.button("Open", icon=":material/open_in_full:", key=f"open {cell['key']}"):
            shell.go(None, cell=cell["key"], tab="Cell")
        what_if.shortcuts(board, cell)
        if st.button(
            "Make a model",
            icon=":material/smart_toy:",
            key=f"make {cell['key']}",
            help="Fit this recipe on the training images, for the Predict page.",
        ):
            actions.make_model(board.subject_of(cell), cell["recipe"], cell["label"])


def _verdict(board: Board) -> str:
    if board.subject.external:
        return results.NO_WINNER
    scored = board.done[board.metric].count()
    tied = (board.ranking.cells["verdict"] == "Cannot be told apart").sum()
    standing = "The top cell is better than every other."
    if tied:
        standing = f"{tied} of the other {scored - 1} cells cannot be told apart from the top one."
    flattery = points(board.ranking.flattery)
    return f"{standing} As the best of {scored}, its score flatters it by about **{flattery} points**."


def _summary(board: Board, dataset: Dataset) -> None:
    outline = board.outline
    facts = [
        dataset.title,
        outline.title,
        f"{outline.tested:,} test images in {outline.groups:,} groups",
        f"positive class {outline.positive}",
        f"always naming the largest class: {percent(outline.baseline)} accuracy, {percent(outline.chance)} balanced",
    ]
    lines = [" · ".join(facts) + ".", *board.subject.notes]
    st.caption("  \n".join(map(plain, lines)))
    if board.miscomputed:
        text = (
            f"An earlier release computed {board.miscomputed} of these cells without a corrected mask, or with a "
            "missing age, sex or site taken for a value. “Run again”, under Studies, replaces them."
        )
        st.warning(text, icon=":material/history:")
    elif any(content != dataset.content for content in board.contents):
        text = f"{dataset.title} has changed since these cells ran. “Run again”, under Studies, takes it as it is now."
        st.info(plain(text), icon=":material/history:")
    if board.done[board.metric].count() > 1:
        st.markdown(_verdict(board))


def _search_log(row: StudyRow) -> None:
    if trials := studies.trials_of(lab(), row):
        with st.expander(f"The search's {len(trials)} trials, scored by CV inside the training part"):
            log = [
                (
                    msgspec.convert(trial["recipe"], Recipe).title,
                    percent(trial["score"]) if trial["score"] >= 0 else "Failed",
                )
                for trial in trials
            ]
            st.dataframe(pd.DataFrame(log, columns=["Recipe", "Balanced accuracy"]), hide_index=True)


def _body(view: Scope, live: bool) -> None:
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
    _summary(board, datasets.get(lab(), view.dataset))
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
        st.caption(f"The best cell of each color space and descriptor{board.judged_by}.")
    if len(active) == 1:
        _search_log(active[0])


def show(view: Scope) -> None:
    live = any(row.state == "running" for row in view.active)
    st.fragment(_body, run_every=jobs.POLL if live else None)(view, live)
