"""Starting background jobs from a page, and showing their progress."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.study.jobs import Job
from ui import gate
from ui.server import lab
from ui.text import plain

POLL = 0.3


def who() -> str:
    return st.session_state.get("who") or ("someone" if gate.shared() else "you")


def start(key: str, title: str, work: Callable[[Job], Any]) -> Job:
    job = lab().start(key, title, who(), work)
    job.wait(0.15)  # what is cached then shows at once, with no flash of a progress bar
    return job


def bar(job: Job) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(job.fraction, plain(job.status))
        st.button("Cancel", icon=":material/stop:", key=f"cancel {job.key}", on_click=job.cancel)


@st.fragment(run_every=POLL)
def _poll(job: Job, so_far: Callable[[], None]) -> None:
    if job.state != "running":
        st.rerun()
    bar(job)
    so_far()


def watch(key: str, so_far: Callable[[], None] = lambda: None) -> Job | None:
    """Show a job's progress or its error, and below it what `so_far` draws, kept up to date. Return a done job."""
    job = lab().jobs.get(key)
    if job and job.state == "running":
        _poll(job, so_far)
        return None
    if job and job.error:
        st.error(plain(job.error), icon=":material/error:")
    so_far()
    return job if job and job.state == "done" else None


def finished(key: str) -> Job | None:
    """Like `watch`, for a job whose end the page acts on once."""
    if job := watch(key):
        lab().jobs.pop(key, None)
    return job


def require(key: str, title: str, work: Callable[[Job], Any]) -> None:
    """Run a job that the rest of the page needs, and end the page until it is done."""
    job = lab().jobs.get(key)
    if job is None or (job.state in ("failed", "cancelled") and st.button("Try again", icon=":material/refresh:")):
        start(key, title, work)
    if not finished(key):
        st.stop()


@st.fragment(run_every=2)
def queue() -> None:
    """List who runs what, in this server and from the command line."""
    running = [job for job in list(lab().jobs.values()) if job.state == "running"]
    rows = [(job.title, job.who, job.fraction) for job in running] + [
        (f"{row.name} on {row.request.dataset}", row.who, row.ended / row.cells)
        for row in lab().studies.list()
        if row.state == "running" and row.id not in lab().jobs
    ]
    if rows:
        st.caption("Running now")
    for title, owner, fraction in rows:
        st.progress(fraction, plain(f"{title} · {owner}"))
