"""Grouped bars, score against time, and a pivot by any two recipe fields."""

import pandas as pd
import streamlit as st

from lesionlab.service import results
from lesionlab.service.figures import results as figures
from lesionlab.ui import shell
from lesionlab.ui.results.scope import Board, field_title

_POINTS = 300  # a browser takes a quarter of a second to draw a thousand


def _pivot(cells: pd.DataFrame, metric: str, judged_by: str) -> None:
    fields = {field: field_title(field) for field in results.FIELDS}
    with st.container(horizontal=True):
        rows = shell.url_choice("Rows", {"classifier": ""} | fields, "rows", width=220)
        columns = shell.url_choice("Columns", fields, "columns", width=220)
        how = shell.url_choice("Show", {"max": "The best", "mean": "The mean"}, "show", width=160)
    keys = [cells[field].astype(str).replace("", "none").rename(side) for side, field in enumerate((rows, columns))]
    scores = cells[metric].groupby(keys)
    table = scores.first() if how == "max" else scores.mean()  # the cells come best first
    st.plotly_chart(figures.heatmap(table.unstack(), cells["external"].any()), alt="The pivot table")
    if how == "max":
        st.caption(f"The best cell of each pair{judged_by}.")


def _against_time(cells: pd.DataFrame, metric: str, is_external: bool) -> None:
    best = cells[:0] if is_external else results.frontier(cells, metric)
    drawn = pd.concat([best, results.spread(cells, _POINTS)]).drop_duplicates("key")
    st.plotly_chart(figures.score_against_time(drawn, best, metric), alt="Each cell's score against its time")
    if len(best):
        st.caption("The line joins the cells that score higher than every quicker one.")
    if len(drawn) < len(cells):
        st.caption(f"{len(drawn)} of {len(cells):,} cells are drawn; a filter shows the rest.")


def show(board: Board) -> None:
    cells, metric = board.done.dropna(subset=board.metric), board.metric
    part = shell.part(["Gray against color", "Score against time", "Pivot"])
    if part == "Pivot":
        _pivot(cells, metric, board.judged_by)
    elif part == "Score against time":
        _against_time(cells, metric, bool(board.subject.external))
    else:
        st.plotly_chart(figures.space_bars(cells, metric, board.baseline), alt="Scores by descriptor and color space")
        st.caption(
            f"The best cell of each pair{board.judged_by}, with its 95% interval. Filter to one classifier for paper "
            "A's Figures 6 and 7."
        )
