"""Downloads. Each file is made when its button is pressed."""

from collections.abc import Callable

import streamlit as st

from core.study import studyfile
from service.export import figures, report, tables
from ui import values
from ui.results.scope import Board
from ui.server import lab


def _offer(title: str, files: dict[str, tuple[str, Callable[[], bytes]]]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{title}**", width=150)
        for label, (name, make) in files.items():
            st.download_button(label, make, name, key=name, icon=":material/download:", on_click="ignore")


def show(board: Board) -> None:
    cells, metric, outline = board.ranking.cells.assign(paper=board.paper), board.metric, board.outline
    top = board.done.iloc[0]
    source, workspace = board.source(top), lab()
    _offer(
        "Table",
        {
            "CSV": ("results.csv", lambda: tables.to_csv(tables.scores(cells, source))),
            "Excel": ("results.xlsx", lambda: tables.to_excel(tables.scores(cells, source))),
            "LaTeX": ("results.tex", lambda: tables.to_latex(cells, metric, outline, source)),
        },
    )
    for title, draw in {"Leaderboard figure": figures.leaderboard, "Color space figure": figures.color_spaces}.items():
        name = draw.__name__
        _offer(
            title,
            {
                kind.upper(): (
                    f"{name}.{kind}",
                    lambda draw=draw, kind=kind: figures.render(draw(cells, metric), source.title, kind),
                )
                for kind in ("svg", "pdf")
            },
        )  # type: ignore[misc]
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
    contents = {
        "predictions": lambda: tables.predictions(workspace.cells.predictions(cell["key"]), dataset),
        "features": lambda: tables.features(workspace, dataset, cell["recipe"]),
    }
    for name, make in contents.items():
        if name == "features":
            values.ensure(dataset, cell["recipe"])
        _offer(
            f"Its {name}",
            {
                "CSV": (f"{name}.csv", lambda make=make: tables.to_csv(make())),
                "Parquet": (f"{name}.parquet", lambda make=make: make().to_parquet()),
            },
        )  # type: ignore[misc]
