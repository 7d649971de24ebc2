"""Which cells the page shows: the study, the folds, the metric and the filters. All of it lives in the URL."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import pandas as pd
import streamlit as st

from core import descriptors
from core.datasets.dataset import Dataset
from core.imaging import color
from core.learning.classifiers import CLASSIFIERS
from core.learning.metrics import METRICS
from core.study.plan import Outline
from service import results, studies
from service.results import Ranking
from store.studies import StudyRow
from ui import shell
from ui.server import lab
from ui.text import percent

ALL = "all"
_FILTER = "where."


def field_title(field: str) -> str:
    return field.replace("_", " ").capitalize()


def value_title(field: str, value: str) -> str:
    titles: dict[str, Callable[[str], str]] = {
        "color_space": lambda name: color.title(name or None),
        "descriptor": descriptors.title,
        "classifier": lambda name: CLASSIFIERS[name].title,
    }
    return titles[field](value) if field in titles else f"{field_title(field)} {value}"


@dataclass(frozen=True, eq=False)
class Board:
    """Ranked cells that share their rows and folds."""

    ranking: Ranking
    outline: Outline
    metric: str
    studies: dict[str, StudyRow]
    order: str = ""

    @cached_property
    def done(self) -> pd.DataFrame:
        cells = self.ranking.cells
        return cells[cells["error"] == ""].set_index("key", drop=False)

    @cached_property
    def listed(self) -> pd.DataFrame:
        """The cells in the order that tables show them."""
        return results.ordered(self.ranking.cells, self.order) if self.order else self.ranking.cells

    @property
    def baseline(self) -> float | None:
        return {"accuracy": self.outline.baseline, "balanced_accuracy": self.outline.chance, "auc": 0.5}.get(
            self.metric
        )

    @cached_property
    def titles(self) -> dict[str, str]:
        return dict(zip(self.done["key"], self.done["label"] + " · " + self.done[self.metric].map(percent)))

    def pick(self, label: str = "Cell", param: str = "cell", without: str = "") -> pd.Series:
        options = {key: title for key, title in self.titles.items() if key != without}
        key = shell.url_choice(label, options, param, width=460)
        shell.pin(folds=self.outline.key, **{param: key})
        return self.done.loc[key]

    def images(self, cell: pd.Series) -> Dataset:
        """The rows that a cell's predictions refer to."""
        return lab().datasets.get(self.studies[cell["study"]].request.dataset, cell["version"])

    def source(self, cell: pd.Series) -> Dataset:
        """The dataset that a cell's study was asked on."""
        return studies.dataset_of(lab(), self.studies[cell["study"]].request)


@dataclass(frozen=True)
class View:
    dataset: str
    study: str
    plan: str
    metric: str
    filters: tuple[tuple[str, tuple[str, ...]], ...] = ()
    order: str = ""  # a recipe field, or nothing for the best first

    @property
    def studies(self) -> dict[str, StudyRow]:
        return {row.id: row for row in lab().studies.list(self.dataset)}

    @property
    def active(self) -> list[StudyRow]:
        return [row for row in self.studies.values() if not row.trashed and self.study in (ALL, row.id)]

    def cells(self) -> pd.DataFrame:
        cells = results.table(lab(), self.dataset)
        return cells if self.study == ALL else cells[cells["study"] == self.study]

    def board(self) -> Board | None:
        return _board(self, lab().database.revision())


@lru_cache(32)
def _board(view: View, revision: int) -> Board | None:
    if view.order:  # another order needs no new ranking
        ranked = _board(replace(view, order=""), revision)
        return ranked and replace(ranked, order=view.order)
    cells = view.cells()
    if cells.empty:
        return None
    plan = view.plan or cells["plan"].iloc[0]
    cells = cells[cells["plan"] == plan]
    for field, values in view.filters:
        cells = cells[cells[field].astype(str).isin(values)]
    if cells.empty:
        return None
    outline = lab().cells.outlines([plan])[plan]
    return Board(results.rank(lab(), cells, outline, view.metric), outline, view.metric, view.studies)


def varying(cells: pd.DataFrame) -> dict[str, list[str]]:
    """List the values of each recipe field in which the cells differ."""
    fields = {field: sorted(map(str, cells[field].unique())) for field in results.FIELDS}
    return {field: values for field, values in fields.items() if len(values) > 1}


def _filters(fields: dict[str, list[str]]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    chosen = {}
    count = sum(bool(st.query_params.get_all(_FILTER + field)) for field in fields)
    with st.popover(
        f"Filters ({count})" if count else "Filters", icon=":material/filter_list:", disabled=not fields, key="filters"
    ):
        for field, values in fields.items():
            shown = st.multiselect(
                field_title(field),
                values,
                key=_FILTER + field,
                bind="query-params",
                placeholder="All",
                format_func=lambda value: value or "none",
            )
            chosen[field] = tuple(shown)
    return tuple((field, values) for field, values in chosen.items() if values)


def choose() -> View:
    name = st.session_state.dataset
    rows = [row for row in lab().studies.list(name) if not row.trashed]
    if not rows:
        return View(name, ALL, "", "balanced_accuracy")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        study = shell.url_choice(
            "Study",
            {ALL: "All studies"} | {row.id: f"{row.name} · {row.started:%b %d %H:%M}" for row in rows},
            "study",
            width=240,
        )
        cells, plan = View(name, study, "", "").cells(), ""
        if cells["plan"].nunique() > 1:
            outlines = lab().cells.outlines(cells["plan"].unique().tolist())
            titles = {
                key: f"{outlines[key].title} · {outlines[key].images:,} images · {key[:4]}"
                for key in cells["plan"].unique()
            }
            plan = shell.url_choice(
                "Folds", titles, "folds", "Only cells on the same images, labels and folds are ranked together.", 230
            )
            cells = cells[cells["plan"] == plan]
        about = "\n".join(f"- **{title}**: {text}" for title, text in METRICS.values())
        metric = shell.url_choice("Metric", {key: title for key, (title, _) in METRICS.items()}, "metric", about, 175)
        fields = varying(cells)
        orders = {"": "Score", "seconds": "Time"} | {field: field_title(field) for field in fields}
        order = shell.url_choice("Sort by", orders, "sort", width=135)
        return View(name, study, plan, metric, _filters(fields), order)
