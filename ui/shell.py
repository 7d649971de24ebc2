"""What every page has: the chosen dataset, the queue, and choices that live in the URL."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn

import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.labelled import to_learn_from
from lesionlab.core.errors import UserError
from lesionlab.core.percent import percent
from lesionlab.service import datasets
from lesionlab.ui import account, jobs, notices
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_PARAMS_BOUND_TO_WIDGETS = ("tab", "source")
_PARAMS_OF_ONE_DATASET = ("study", "folds", "cell", "other", "against")


def sidebar() -> None:
    """Draw what stands beside every page, and the messages above it."""
    lab().refresh_plugins()
    names = datasets.names(lab())
    state = st.session_state
    state.update(state.pop("upcoming", {}))  # what `go` has left for this run
    _settle_dataset(names)
    notices.show()
    with st.sidebar:
        st.selectbox(
            "Dataset",
            names,
            key="dataset",
            on_change=forget_results,
            persist_state="session",
            format_func=_dataset_title,
        )
        account.show()
        jobs.queue()
    pin(dataset=state.dataset)


def _dataset_title(name: str) -> str:
    if name == datasets.DEMO:
        return f"{name} (synthetic)"
    return name


def _settle_dataset(names: list[str]) -> None:
    """Choose the dataset to show. If the wanted one is gone, say so, and drop any click that was meant for it."""
    state = st.session_state
    wanted = state.get("dataset") or st.query_params.get("dataset") or names[0]
    if wanted in names:
        state.dataset = wanted
        return
    state.dataset = names[0]
    notices.leave(f"The dataset '{wanted}' is not in this workspace any more, so this page shows {names[0]}.")
    forget_results()
    st.rerun()


def dataset() -> Dataset:
    """Return the chosen dataset. While the demo set is being drawn, show that and end the page."""
    name = st.session_state.dataset
    if not datasets.ready(lab(), name):
        jobs.require("demo", "Draw the demo set", lambda job: datasets.get(lab(), name, job))
    return datasets.get(lab(), name)


def forget_results() -> None:
    """Take the study and its cells out of the URL."""
    for param in _PARAMS_OF_ONE_DATASET:
        st.query_params.pop(param, None)


def go(page: str | None, dataset: str | None = None, **params: str) -> NoReturn:
    """Open a page with these URL parameters, or with None change them on this page."""
    # A widget that is bound to the URL can be set only before it is drawn, which is in the next run.
    upcoming = {}
    for param in _PARAMS_BOUND_TO_WIDGETS:
        if param in params:
            upcoming[param] = params.pop(param)
    if dataset:
        upcoming["dataset"] = dataset
    st.session_state.upcoming = upcoming

    if dataset:
        forget_results()
    if page:
        st.switch_page(f"pages/{page}.py", query_params=params)
    st.query_params.update(params)
    st.rerun()


def pin(**params: str) -> None:
    """Write defaults into the URL, so that a link shows the same thing after new results have changed them."""
    changed = {name: value for name, value in params.items() if st.query_params.get(name) != value}
    if changed:
        st.query_params.update(changed)


def distinct_titles(options: Mapping[str, str]) -> dict[str, str]:
    """Number equal titles. The browser names its choice by the title, which would lead to the last of them."""
    titles = {}
    taken = set()
    for option, title in options.items():
        free_title = title
        number = 1
        while free_title in taken:
            number += 1
            free_title = f"{title} ({number})"
        titles[option] = free_title
        taken.add(free_title)
    return titles


def url_choice(label: str, options: Mapping[str, str], param: str, help: str | None = None, width: int = 380) -> str:
    """Show a select box of titles by id, and return the chosen id.

    The id lives in the URL. Unlike the link of a bound widget, which holds the title, this one survives a renaming.
    """
    key = f"url {param}"
    titles = distinct_titles(options)
    ids = list(options)

    def remember() -> None:
        st.query_params[param] = st.session_state[key]

    wanted = st.query_params.get(param)
    st.session_state[key] = wanted if wanted in options else ids[0]
    return st.selectbox(
        label, ids, format_func=lambda option: titles[option], key=key, on_change=remember, help=help, width=width
    )


def tabs(labels: list[str]) -> str:
    """Show tabs whose choice lives in the URL, and return the open one. Only its body then runs."""
    containers = st.tabs(labels, key="tab", on_change="rerun", bind="query-params")
    for label, container in zip(labels, containers):
        if container.open:
            return label
    return labels[0]


def part(labels: list[str]) -> str:
    """Choose one part of a tab, in the URL. Drawing one at a time keeps each click quick."""
    return st.segmented_control(
        "Part",
        labels,
        default=labels[0],
        required=True,
        key="part",
        bind="query-params",
        label_visibility="collapsed",
    )


@contextmanager
def errors() -> Iterator[None]:
    """Show a user's mistake here and carry on with the page."""
    try:
        yield
    except UserError as error:
        st.error(plain(error), icon=":material/error:")


def score(title: str, about: str, value: float, low: float, high: float) -> None:
    """Show a share in percent, with its interval below it unless that is undefined."""
    interval = None
    if low <= high:  # false for NaN
        interval = f"{percent(low)} – {percent(high)}"
    st.metric(
        title,
        percent(value),
        delta=interval,
        delta_color="off",
        delta_arrow="off",
        help=f"{about} Below it is the 95% interval.",
    )


def next_step(text: str, page: str, label: str) -> NoReturn:
    """End a page that has nothing to show yet, with a link to the page that changes that."""
    st.info(text, icon=":material/lightbulb:")
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")
    st.stop()


def require_labels(chosen: Dataset) -> None:
    """End the page with the way to the Label tab, if nothing can be learned from a dataset until it has more labels."""
    try:
        to_learn_from(chosen)
    except UserError as error:
        st.info(plain(error), icon=":material/lightbulb:")
        if st.button("Label images", icon=":material/label:"):
            go("datasets", tab="Label")
        st.stop()
