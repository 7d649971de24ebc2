"""What every page has: the chosen dataset, the queue, and choices that live in the URL."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn

import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.errors import UserError
from lesionlab.core.percent import percent
from lesionlab.service import datasets
from lesionlab.ui import account, jobs, notices
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_BOUND = ("tab", "source")
_OF_ONE_DATASET = ("study", "folds", "cell", "other", "against")  # URL parameters


def _settle_dataset(names: list[str]) -> None:
    """Choose the dataset to show. If the wanted one is gone, say so, and drop any click that was meant for it."""
    state = st.session_state
    wanted = state.get("dataset") or st.query_params.get("dataset") or names[0]
    state.dataset = wanted if wanted in names else names[0]
    if wanted not in names:
        notices.leave(f"The dataset '{wanted}' is not in this workspace any more, so this page shows {names[0]}.")
        forget_results()
        st.rerun()


def forget_results() -> None:
    """Take the study and its cells out of the URL."""
    for param in _OF_ONE_DATASET:
        st.query_params.pop(param, None)


def sidebar() -> None:
    """Draw what stands beside every page, and the messages above it."""
    lab().refresh_plugins()
    names = datasets.names(lab())
    state = st.session_state
    state.update(state.pop("upcoming", {}))
    _settle_dataset(names)
    notices.show()
    with st.sidebar:
        st.selectbox(
            "Dataset",
            names,
            key="dataset",
            on_change=forget_results,
            persist_state="session",
            format_func=lambda name: name + " (synthetic)" * (name == datasets.DEMO),
        )
        account.show()
        jobs.queue()
    pin(dataset=state.dataset)


def dataset() -> Dataset:
    """Return the chosen dataset. While the demo set is being drawn, show that and end the page."""
    name = st.session_state.dataset
    if not datasets.ready(lab(), name):
        jobs.require("demo", "Draw the demo set", lambda job: datasets.get(lab(), name, job))
    return datasets.get(lab(), name)


def go(page: str | None, dataset: str | None = None, **params: str) -> NoReturn:
    """Open a page with these URL parameters, or with None change them on this page."""
    # A widget that is bound to the URL can be set only before it is drawn, which is in the next run.
    st.session_state.upcoming = {key: params.pop(key) for key in _BOUND if key in params} | (
        {"dataset": dataset} if dataset else {}
    )
    if dataset:
        forget_results()
    if page:
        st.switch_page(f"pages/{page}.py", query_params=params)
    st.query_params.update(params)
    st.rerun()


def _distinct(options: Mapping[str, str]) -> dict[str, str]:
    """Number equal titles. The browser names its choice by the title, which would lead to the last of them."""
    titles = {}
    seen: Counter[str] = Counter()
    for option, title in options.items():
        seen[title] += 1
        titles[option] = title if seen[title] == 1 else f"{title} ({seen[title]})"
    return titles


def url_choice(label: str, options: Mapping[str, str], param: str, help: str | None = None, width: int = 380) -> str:
    """A select box whose id lives in the URL. Unlike a bound widget's link, this one survives a renaming."""
    key = f"url {param}"

    def remember() -> None:
        st.query_params[param] = st.session_state[key]

    wanted = st.query_params.get(param)
    st.session_state[key] = wanted if wanted in options else next(iter(options))
    return st.selectbox(
        label,
        list(options),
        format_func=_distinct(options).__getitem__,
        key=key,
        on_change=remember,
        help=help,
        width=width,
    )


def pin(**params: str) -> None:
    """Write defaults into the URL, so that a link shows the same thing after new results have changed them."""
    if changed := {name: value for name, value in params.items() if st.query_params.get(name) != value}:
        st.query_params.update(changed)


def tabs(labels: list[str]) -> str:
    """Show tabs whose choice lives in the URL, and return the open one. Only its body then runs."""
    containers = st.tabs(labels, key="tab", on_change="rerun", bind="query-params")
    return next((label for label, container in zip(labels, containers) if container.open), labels[0])


@contextmanager
def errors() -> Iterator[None]:
    """Show a user's mistake here and carry on with the page."""
    try:
        yield
    except UserError as error:
        st.error(plain(error), icon=":material/error:")


def score(title: str, about: str, value: float, low: float, high: float) -> None:
    interval = f"{percent(low)} – {percent(high)}" if low <= high else None
    st.metric(title, percent(value), interval, "off", help=f"{about} Below it is the 95% interval.", delta_arrow="off")


def next_step(text: str, page: str, label: str) -> NoReturn:
    st.info(text, icon=":material/lightbulb:")
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")
    st.stop()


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
