"""The controls above the tabs: the study, the folds, the metric and the filters. All of it lives in the URL."""

import pandas as pd
import streamlit as st

from lesionlab.core.learning.metrics import METRICS
from lesionlab.service import library
from lesionlab.service.library import StudyRow
from lesionlab.ui import notices, shell
from lesionlab.ui.results.fields import field_title, varying
from lesionlab.ui.results.scope import ALL, Filter, Scope
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_FILTER_PREFIX = "where."  # of a filter's URL parameter
_SHORT_KEY = 4  # digits, which tell apart plans of one title


def _check_linked_study(studies: dict[str, StudyRow]) -> None:
    """Say so if a link's study cannot be shown. If it is in the trash, offer to restore it and end the page."""
    wanted = st.query_params.get("study", ALL)
    if wanted == ALL:
        return
    if wanted not in studies:
        text = "The study of this link is not among this dataset's. All of them are shown."
        st.warning(text, icon=":material/link_off:")
    elif studies[wanted].trashed:
        st.warning(plain(f"The study '{studies[wanted].name}' is in the trash."), icon=":material/delete:")
        with st.container(horizontal=True):
            restore = notices.action(library.restore, lab(), studies[wanted])
            st.button("Restore it", type="primary", key=f"restore linked {wanted}", on_click=restore)
            st.button("Show all studies", on_click=shell.forget_results)
        st.stop()


def warn_of_lost_cell(cells: pd.DataFrame) -> None:
    """Say so if the cell that a link names is in no study outside the trash."""
    wanted = st.query_params.get("cell")
    if wanted and not (cells["key"] == wanted).any():
        text = "The cell of this link is in the trash or in another dataset, so another is shown."
        st.warning(text, icon=":material/link_off:")


def _study(rows: list[StudyRow]) -> str:
    titles = {ALL: "All studies"}
    for row in rows:
        titles[row.id] = f"{row.name} · {row.started:%b %d %H:%M}"
    return shell.url_choice("Study", titles, "study", width=240)


def _plan(scope: Scope, cells: pd.DataFrame) -> str:
    titles = {}
    for key, cells_of_plan in cells.groupby("plan", sort=False):
        outline = scope.outline_of(cells_of_plan)
        titles[key] = f"{outline.title} · {outline.tested:,} test images · {key[:_SHORT_KEY]}"
    about = "Only cells on the same images, labels and folds are ranked together."
    return shell.url_choice("Folds", titles, "folds", help=about, width=230)


def _metric() -> str:
    titles = {name: title for name, (title, _) in METRICS.items()}
    about = "\n".join(f"- **{title}**: {text}" for title, text in METRICS.values())
    return shell.url_choice("Metric", titles, "metric", help=about, width=175)


def _order(fields: dict[str, list[str]]) -> str:
    titles = {"": "Score", "seconds": "Time"} | {field: field_title(field) for field in fields}
    return shell.url_choice("Sort by", titles, "sort", width=135)


def _filters(fields: dict[str, list[str]]) -> tuple[Filter, ...]:
    in_use = [field for field in fields if st.query_params.get_all(_FILTER_PREFIX + field)]
    label = f"Filters ({len(in_use)})" if in_use else "Filters"
    filters = []
    with st.popover(label, icon=":material/filter_list:", disabled=not fields, key="filters"):
        for field, values in fields.items():
            chosen = st.multiselect(
                field_title(field),
                values,
                key=_FILTER_PREFIX + field,
                bind="query-params",
                placeholder="All",
                format_func=lambda value: value or "none",
            )
            if chosen:
                filters.append(Filter(field, tuple(chosen)))
    return tuple(filters)


def choose() -> Scope:
    """Draw the controls, and return what they select."""
    everything = Scope(st.session_state.dataset)
    _check_linked_study(everything.studies)
    warn_of_lost_cell(everything.cells())
    rows = everything.active
    if not rows:
        return everything

    with st.container(horizontal=True, vertical_alignment="bottom"):
        study = _study(rows)
        cells = Scope(everything.dataset, study).cells()
        plan = ""
        if cells["plan"].nunique() > 1:
            plan = _plan(everything, cells)
            cells = cells[cells["plan"] == plan]
        metric = _metric()
        fields = varying(cells)
        order = _order(fields)
        filters = _filters(fields)
    return Scope(everything.dataset, study, plan, metric, filters, order)
