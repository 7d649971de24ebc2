"""Grouped bars, score against time, and a pivot by any two recipe fields."""

import pandas as pd
import streamlit as st

from service import results
from ui import shell
from ui.figures import results as figures
from ui.results.scope import Board, field_title

_POINTS = 300  # a browser takes a quarter of a second to draw a thousand


def _pivot(cells: pd.DataFrame, metric: str) -> None:
    fields = {field: field_title(field) for field in results.FIELDS}
    with st.container(horizontal=True):
        rows = shell.url_choice("Rows", {"classifier": ""} | fields, "rows", width=220)
        columns = shell.url_choice("Columns", fields, "columns", width=220)
        how = shell.url_choice("Show", {"max": "The best", "mean": "The mean"}, "show", width=160)
    keys = [cells[field].astype(str).replace("", "none").rename(side) for side, field in enumerate((rows, columns))]
    st.plotly_chart(figures.heatmap(cells[metric].groupby(keys).agg(how).unstack()), alt="The pivot table")


def _against_time(cells: pd.DataFrame, metric: str) -> None:
    best = results.frontier(cells, metric)
    drawn = pd.concat([best, results.spread(cells, _POINTS)]).drop_duplicates("key")
    st.plotly_chart(figures.score_against_time(drawn, best, metric), alt="Each cell's score against its time")
    st.caption(
        "The line joins the cells that score higher than every quicker one."
        + f" With them, {len(drawn)} of {len(cells):,} cells are drawn; a filter shows the rest."
        * (len(drawn) < len(cells))
    )


def show(board: Board) -> None:
    cells, metric = board.done.dropna(subset=board.metric), board.metric
    part = shell.part(["Gray against color", "Score against time", "Pivot"])
    if part == "Pivot":
        _pivot(cells, metric)
    elif part == "Score against time":
        _against_time(cells, metric)
    else:
        st.plotly_chart(figures.space_bars(cells, metric, board.baseline), alt="Scores by descriptor and color space")
        st.caption(
            "The best cell of each pair, with its 95% interval. Filter to one classifier for paper A's Figures 6 and 7."
        )
