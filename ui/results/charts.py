"""The Charts tab: grouped bars, score against time, and a pivot by any two recipe fields."""

import pandas as pd
import streamlit as st

from lesionlab.service import results
from lesionlab.service.figures import results as figures
from lesionlab.ui import shell
from lesionlab.ui.results.board import Board
from lesionlab.ui.results.fields import field_title, own_cells

_MOST_POINTS = 300  # a browser takes a quarter of a second to draw a thousand


def _gray_against_color(board: Board, cells: pd.DataFrame) -> None:
    chart = figures.space_bars(cells, board.metric, board.baseline)
    st.plotly_chart(chart, alt="Scores by descriptor and color space")
    st.caption(
        f"The best cell of each pair{board.judged_by}, with its 95% interval. Filter to one classifier for paper "
        "A's Figures 6 and 7."
    )


def _against_time(board: Board, cells: pd.DataFrame) -> None:
    frontier = cells.head(0)  # an external test picks no winners
    if not board.subject.external:
        frontier = results.frontier(cells, board.metric)
    drawn = pd.concat([frontier, results.spread(cells, _MOST_POINTS)]).drop_duplicates("key")
    chart = figures.score_against_time(drawn, frontier, board.metric)
    st.plotly_chart(chart, alt="Each cell's score against its time")
    if not frontier.empty:
        st.caption("The line joins the cells that score higher than every quicker one.")
    if len(drawn) < len(cells):
        st.caption(f"{len(drawn)} of {len(cells):,} cells are drawn; a filter shows the rest.")


def _headings(cells: pd.DataFrame, field: str) -> pd.Series:
    return cells[field].astype(str).replace("", "none")


def _pivot(board: Board, cells: pd.DataFrame) -> None:
    fields = {field: field_title(field) for field in results.FIELDS if field != "imported"}
    classifier_first = {"classifier": fields["classifier"]} | fields
    with st.container(horizontal=True):
        row_field = shell.url_choice("Rows", classifier_first, "rows", width=220)
        column_field = shell.url_choice("Columns", fields, "columns", width=220)
        summary = shell.url_choice("Show", {"max": "The best", "mean": "The mean"}, "show", width=160)
    rows = _headings(cells, row_field).rename("row")
    columns = _headings(cells, column_field).rename("column")
    scores = cells[board.metric].groupby([rows, columns])
    table = scores.first() if summary == "max" else scores.mean()  # the cells come best first
    st.plotly_chart(figures.heatmap(table.unstack(), cells["external"].any()), alt="The pivot table")
    if summary == "max":
        st.caption(f"The best cell of each pair{board.judged_by}.")


_PARTS = {"Gray against color": _gray_against_color, "Score against time": _against_time, "Pivot": _pivot}


def show(board: Board) -> None:
    """Draw the tab."""
    draw = _PARTS[shell.part(list(_PARTS))]
    cells = own_cells(board.scored)
    has_imported = len(cells) < len(board.scored)
    if not (has_imported and cells.empty):
        draw(board, cells)
    if has_imported:
        st.caption("Other tools' predictions have no recipe and no time, so these charts leave them out.")
