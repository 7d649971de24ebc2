"""Paired comparisons: of two cells, and of two values of a setting over all the cells that differ in it alone."""

import pandas as pd
import streamlit as st

from lesionlab.core.learning import statistics
from lesionlab.core.learning.statistics import Difference
from lesionlab.core.percent import percent
from lesionlab.service import comparisons, results
from lesionlab.service.figures import results as figures
from lesionlab.ui import shell
from lesionlab.ui.results.scope import Board, field_title, value_title, varying
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_PAIRED = (
    "The cells were scored on the same folds, and lesions are resampled for all at once, allowing for one more on "
    "which they disagree. With several folds, the variation between them counts too."
)
_PAIRS_DRAWN = 24


def _verdict(base: str, other: str, test: Difference) -> None:
    icon = "drag_handle" if not test.p < statistics.LEVEL else "trending_up" if test.value > 0 else "trending_down"
    st.markdown(f":material/{icon}: {plain(comparisons.in_words(base, other, test))}")


def _chart(board: Board, tests: list[Difference], labels: list[str], spaces: list[str]) -> None:
    rows = pd.DataFrame(tests).assign(label=labels, color_space=spaces)
    st.plotly_chart(figures.differences(rows, board.metric), alt="Paired differences with their intervals")


def against(board: Board, base: pd.Series, others: pd.DataFrame) -> None:
    # The base counts twice, so that the labels name what was changed from it.
    _, name, *labels = results.labelled(pd.concat([base.to_frame().T] * 2 + [others], ignore_index=True))
    tests = comparisons.differences(lab(), [base["key"]], others["key"].tolist(), board.outline, board.metric)
    scored = [f"{label} · {percent(score)}" for label, score in zip(labels, others[board.metric])]
    _chart(board, tests, scored, others["color_space"].tolist())
    name, *labels = comparisons.distinctive([name, *labels])
    for label, test in zip(labels, tests):
        _verdict(name, label, test)
    st.caption(f"{_PAIRED} p is corrected for the comparisons shown (Holm); each interval stands alone.")


def _cells(board: Board) -> None:
    with st.container(horizontal=True):
        first = board.pick()
        second = board.pick("Against", "other", without=first["key"])
    against(board, second, board.done.loc[[first["key"]]])
    if (box := st.expander("Paper A's Welch test", key="welch", on_change="rerun")).open:
        t, p = statistics.welch(*(results.predictions(lab(), cell["key"]).predicted for cell in (first, second)))
        box.markdown(
            f"**t = {t:.3f}, p = {p:.3f}.** Paper A's Table 7 runs this test on the two lists of predicted labels. It "
            "asks whether both name each class about equally often, and never looks at the true labels. A perfect "
            "classifier and a coin can pass it together, so rely on the paired test above."
        )


def _settings(board: Board, fields: dict[str, list[str]]) -> None:
    with st.container(horizontal=True):
        field = shell.url_choice("Setting", {name: field_title(name) for name in fields}, "setting", width=220)
        # The values come in the order of their best cells.
        titles = {str(value): value_title(field, str(value)) for value in board.done[field].unique()}
        first = shell.url_choice("Is", titles, "is", width=220)
        second = shell.url_choice("Better than", {k: v for k, v in titles.items() if k != first}, "than", width=220)
    shell.pin(folds=board.outline.key, setting=field, than=second, **{"is": first})
    pairs = comparisons.matched(board.done.dropna(subset=board.metric), field, second, first)
    if pairs.empty:
        st.info("No two cells differ in this alone. The What if tab makes such a pair.", icon=":material/lightbulb:")
        return
    values = len(titles) - ("" in titles)  # a descriptor with its own channels has no color space to compare
    mean = comparisons.on_average(lab(), pairs, values, board.outline, board.metric)
    _verdict(titles[second], titles[first], mean)
    ahead = (pairs[board.metric].to_numpy() > board.done.loc[pairs["twin"], board.metric].to_numpy()).sum()
    st.caption(
        f"That is the mean over the recipes that ran with both. {plain(titles[first])} is ahead in {ahead:,} of "
        f"{len(pairs):,}. {_PAIRED}" + f" p is corrected for all pairs of the {values} values." * (values > 2)
    )
    if len(pairs) > _PAIRS_DRAWN:
        pairs = results.spread(pairs, _PAIRS_DRAWN)
        st.caption(f"The chart shows {_PAIRS_DRAWN} of them, spread from the best to the worst.")
    tests = comparisons.differences(lab(), pairs["twin"], pairs["key"], board.outline, board.metric)
    _chart(board, [mean, *tests], ["Mean of all", *pairs["label"]], ["gray", *pairs["color_space"]])


def show(board: Board) -> None:
    if not (fields := varying(board.done)):
        st.info(
            "A comparison needs two cells on the same folds. The What if tab makes a second one.",
            icon=":material/lightbulb:",
        )
    elif shell.part(["Two cells", "Two settings"]) == "Two cells":
        _cells(board)
    else:
        _settings(board, fields)
