"""Downloads. Each file is made when its button is pressed."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from core.study import studyfile
from service.export import figures, latex, report, tables
from ui.results.scope import Board
from ui.server import lab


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
    cells, metric, outline = board.listed, board.metric, board.outline
    top = board.done.iloc[0]
    source, workspace = board.source(top), lab()
    _offer(
        "Table",
        {
            "CSV": ("results.csv", lambda: tables.to_csv(tables.scores(cells, source))),
            "Excel": ("results.xlsx", lambda: tables.to_excel(tables.scores(cells, source))),
            "LaTeX": ("results.tex", lambda: latex.tables(cells, metric, outline, source)),
        },
    )
    for title, draw in {"Leaderboard figure": figures.leaderboard, "Color space figure": figures.color_spaces}.items():
        drawn = partial(_figure, draw, cells, metric, source.title)
        _offer(title, {kind.upper(): (f"{draw.__name__}.{kind}", partial(drawn, kind)) for kind in ("svg", "pdf")})
    used = [board.studies[study].request.study for study in cells["study"].unique()]
    _offer(
        "Report",
        {"HTML": ("report.html", lambda: report.html(cells, metric, outline, source, used, board.ranking.flattery))},
    )

    st.divider()
    cell = board.pick()
    dataset = board.images(cell)
    _offer(
        "Its study", {"Study file": ("study.toml", lambda: studyfile.dumps(board.studies[cell["study"]].request.study))}
    )
    _offer_table("predictions", lambda: tables.predictions(workspace.cells.predictions(cell["key"]), dataset))
    _offer_table("features", lambda: tables.features(workspace, dataset, cell["recipe"]))
