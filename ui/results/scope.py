"""Which cells the page shows: the study, the folds, the metric and the filters. All of it lives in the URL."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import pandas as pd
import streamlit as st

from lesionlab.core import descriptors
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging import color
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.percent import percent
from lesionlab.core.study.plan import Outline
from lesionlab.service import library, results, studies, subjects
from lesionlab.service.library import StudyRow
from lesionlab.service.results import Ranking
from lesionlab.service.subjects import Subject
from lesionlab.ui import notices, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

ALL = "all"
_FILTER = "where."


def field_title(field: str) -> str:
    return field.replace("_", " ").capitalize()


def value_title(field: str, value: str) -> str:
    titles: dict[str, Callable[[str], str]] = {
        "color_space": lambda name: color.title(name or None),
        "descriptor": descriptors.title,
        "classifier": CLASSIFIERS.title,
    }
    return titles[field](value) if field in titles else f"{field_title(field)} {value}"


@dataclass(frozen=True, eq=False)
class Board:
    """Ranked cells that share their rows and folds."""

    ranking: Ranking
    subject: Subject  # of the latest study that has these folds
    metric: str
    studies: dict[str, StudyRow]
    order: str = ""

    @property
    def outline(self) -> Outline:
        """The rows and folds that the cells share."""
        return self.subject.outline

    @cached_property
    def done(self) -> pd.DataFrame:
        cells = self.ranking.cells
        return cells[cells["error"] == ""].set_index("key", drop=False)

    @cached_property
    def listed(self) -> pd.DataFrame:
        """The cells in the order that tables show them."""
        return results.ordered(self.ranking.cells, self.order) if self.order else self.ranking.cells

    @cached_property
    def contents(self) -> set[str]:
        """The `content` of each state of the dataset that these cells ran on."""
        return {self.source(cell).content for _, cell in self.done.drop_duplicates("version").iterrows()}

    @cached_property
    def miscomputed(self) -> int:
        """Count the cells of an earlier release that today's would compute otherwise."""
        earlier = self.done[self.done["software"] == ""]
        return sum(self.subject_of(cells.iloc[0]).miscomputed(cells) for _, cells in earlier.groupby("version"))

    @property
    def judged_by(self) -> str:
        """What follows "the best cell" in a caption."""
        return ", by its score on its own dataset" if self.subject.external else ""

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

    def subject_of(self, cell: pd.Series) -> Subject:
        """What one cell was trained and tested on."""
        return subjects.subject_of(lab(), self.studies[cell["study"]], cell, self.outline)

    def source(self, cell: pd.Series) -> Dataset:
        """The dataset that a cell's study was asked on."""
        return studies.dataset_of(lab(), self.studies[cell["study"]].request)


@dataclass(frozen=True)
class Scope:
    dataset: str
    study: str
    plan: str
    metric: str
    filters: tuple[tuple[str, tuple[str, ...]], ...] = ()
    order: str = ""  # a recipe field, or nothing for the best first

    @property
    def studies(self) -> dict[str, StudyRow]:
        return {row.id: row for row in library.rows(lab(), self.dataset)}

    @property
    def active(self) -> list[StudyRow]:
        return [row for row in self.studies.values() if not row.trashed and self.study in (ALL, row.id)]

    def cells(self) -> pd.DataFrame:
        cells = results.table(lab(), self.dataset)
        return cells if self.study == ALL else cells[cells["study"] == self.study]

    def board(self) -> Board | None:
        return _board(self, lab().revision())


@lru_cache(32)
def _board(view: Scope, revision: int) -> Board | None:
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
    rows = view.studies
    outline = _outline(cells, rows)
    subject = subjects.subject_of(lab(), rows[cells["study"].iloc[0]], cells.iloc[0], outline)
    latest = cells.drop_duplicates("recipe")  # after a mask or an age is corrected, a recipe has two cells here
    return Board(results.rank(lab(), latest, outline, view.metric), subject, view.metric, rows)


def _outline(cells: pd.DataFrame, rows: dict[str, StudyRow]) -> Outline:
    """Describe the plan that some cells share."""
    first = cells.iloc[0]
    return subjects.outline_of(
        lab(), [rows[study] for study in cells["study"].unique()], first["plan"], first["external"]
    )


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


def _stop_at_trashed_study(rows: dict[str, StudyRow]) -> None:
    """A link never shows another study than its own without a word."""
    wanted = st.query_params.get("study", ALL)
    if wanted == ALL:
        return
    if wanted not in rows:
        st.warning(
            "The study of this link is not among this dataset's. All of them are shown.", icon=":material/link_off:"
        )
    elif rows[wanted].trashed:
        st.warning(plain(f"The study '{rows[wanted].name}' is in the trash."), icon=":material/delete:")
        with st.container(horizontal=True):
            restore = notices.action(library.restore, lab(), rows[wanted])
            st.button("Restore it", type="primary", key=f"restore linked {wanted}", on_click=restore)
            st.button("Show all studies", on_click=shell.forget_results)
        st.stop()


def warn_of_lost_cell(cells: pd.DataFrame) -> None:
    """Say so if the cell that a link names is in no study outside the trash."""
    wanted = st.query_params.get("cell")
    if wanted and not (cells["key"] == wanted).any():
        st.warning(
            "The cell of this link is in the trash or in another dataset, so another is shown.",
            icon=":material/link_off:",
        )


def _choose_plan(cells: pd.DataFrame, rows: dict[str, StudyRow]) -> str:
    titles = {}
    for key, own in cells.groupby("plan", sort=False):
        outline = _outline(own, rows)
        titles[key] = f"{outline.title} · {outline.tested:,} test images · {key[:4]}"
    about = "Only cells on the same images, labels and folds are ranked together."
    return shell.url_choice("Folds", titles, "folds", about, 230)


def choose() -> Scope:
    """Draw the controls above the tabs, and return what they select."""
    name = st.session_state.dataset
    every = {row.id: row for row in library.rows(lab(), name)}
    _stop_at_trashed_study(every)
    warn_of_lost_cell(results.table(lab(), name))
    rows = [row for row in every.values() if not row.trashed]
    if not rows:
        return Scope(name, ALL, "", "balanced_accuracy")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        study = shell.url_choice(
            "Study",
            {ALL: "All studies"} | {row.id: f"{row.name} · {row.started:%b %d %H:%M}" for row in rows},
            "study",
            width=240,
        )
        cells = Scope(name, study, "", "").cells()
        plan = ""
        if cells["plan"].nunique() > 1:
            plan = _choose_plan(cells, {row.id: row for row in library.rows(lab(), name)})
            cells = cells[cells["plan"] == plan]
        about = "\n".join(f"- **{title}**: {text}" for title, text in METRICS.values())
        metric = shell.url_choice("Metric", {key: title for key, (title, _) in METRICS.items()}, "metric", about, 175)
        fields = varying(cells)
        orders = {"": "Score", "seconds": "Time"} | {field: field_title(field) for field in fields}
        order = shell.url_choice("Sort by", orders, "sort", width=135)
        return Scope(name, study, plan, metric, _filters(fields), order)
