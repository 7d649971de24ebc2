"""Downloads. Each file is made when its button is pressed."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from lesionlab.service import results
from lesionlab.service.export import figures, latex, report, tables
from lesionlab.ui.results.scope import Board
from lesionlab.ui.server import lab


def _offer(title: str, files: dict[str, tuple[str, Callable[[], bytes]]]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{title}**", width=150)
        for label, (name, make) in files.items():
            st.download_button(label, make, name, key=name, icon=":material/download:", on_click="ignore")


def _figure(draw: Callable, cells: pd.DataFrame, metric: str, title: str, kind: str) -> bytes:
    return figures.render(draw(cells, metric), title, kind)


def _offer_table(name: str, make: Callable[[], pd.DataFrame]) -> None:
    files = {
        "CSV": (f"{name}.csv", lambda: tables.to_csv(make())),
        "Parquet": (f"{name}.parquet", lambda: make().to_parquet()),
    }
    _offer(f"Its {name}", files)


def show(board: Board) -> None:
    """The Export tab."""
    cells = board.listed
    metric = board.metric
    subject = board.subject
    workspace = lab()
    _offer(
        "Table",
        {
            "CSV": ("results.csv", lambda: tables.to_csv(tables.scores(cells, subject))),
            "Excel": ("results.xlsx", lambda: tables.to_excel(tables.scores(cells, subject))),
            "LaTeX": ("results.tex", lambda: latex.tables(cells, metric, subject)),
        },
    )
    for title, draw in {"Leaderboard figure": figures.leaderboard, "Color space figure": figures.color_spaces}.items():
        drawn = partial(_figure, draw, board.ranking.cells, metric, subject.title)
        _offer(title, {kind.upper(): (f"{draw.__name__}.{kind}", partial(drawn, kind)) for kind in ("svg", "pdf")})
    used = [board.studies[study].request for study in cells["study"].unique()]
    flattery = board.ranking.flattery
    _offer("Report", {"HTML": ("report.html", lambda: report.html(cells, metric, subject, used, flattery))})

    st.divider()
    cell = board.pick()
    dataset = board.subject_of(cell).dataset
    _offer("Its study", {"Study file": ("study.toml", lambda: report.study_file(board.studies[cell["study"]].request))})
    _offer_table("predictions", lambda: tables.predictions(results.predictions(workspace, cell["key"]), dataset))
    _offer_table("features", lambda: tables.features(workspace, dataset, cell["recipe"]))
