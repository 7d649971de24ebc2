"""Starting background jobs from a page, and showing their progress."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from lesionlab.core.runtime.jobs import Job
from lesionlab.service import library
from lesionlab.ui import gate, notices
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

POLL = 0.3
_AT_ONCE = 0.15  # seconds to wait, so that what is cached shows with no flash of a progress bar


def who() -> str:
    return st.session_state.get("who") or ("someone" if gate.shared() else "you")


def start(key: str, title: str, work: Callable[[Job], Any]) -> Job:
    job = lab().start(key, title, who(), work)
    job.wait(_AT_ONCE)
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


def _follow(job: Job | None, so_far: Callable[[], None] = lambda: None) -> Job | None:
    if job and job.state == "running":
        _poll(job, so_far)
        return None
    if job and job.error:
        st.error(plain(job.error), icon=":material/error:")
    so_far()
    return job if job and job.state == "done" else None


def watch(key: str, so_far: Callable[[], None] = lambda: None) -> Job | None:
    """Show a job's progress or its error, and below it what `so_far` draws, kept up to date. Return a done job."""
    return _follow(lab().jobs.get(key), so_far)


def ask(slot: str, key: str, title: str, work: Callable[[Job], Any]) -> Job:
    """Start or join a job whose end this browser tab acts on. `key` must hold all that shapes the result."""
    job = st.session_state[f"job {slot}"] = lab().start(key, title, who(), work)
    job.wait(_AT_ONCE)
    return job


def awaited(slot: str) -> bool:
    """Tell whether the job that this tab has asked for still runs."""
    job = st.session_state.get(f"job {slot}")
    return bool(job and job.state == "running")


def answer(slot: str) -> Job | None:
    """Like `watch`, for the job that this tab has asked for. It shows a job's end once."""
    if awaited(slot):
        _poll(st.session_state[f"job {slot}"], lambda: None)
        return None
    return _follow(st.session_state.pop(f"job {slot}", None))


def result(key: str, title: str, work: Callable[[Job], Any]) -> Job | None:
    """Run a job unasked, and `watch` it. One that has failed or was cancelled can be tried again."""
    job = lab().jobs.get(key) or start(key, title, work)
    done = _follow(job)
    if job.state in ("failed", "cancelled"):
        again = notices.action(start, key, title, work)
        st.button("Try again", icon=":material/refresh:", key=f"again {key}", on_click=again)
    return done


def supply(key: str, title: str, work: Callable[[Job], Any]) -> bool:
    """Like `result`, for a job that stores something which is missing. Tell whether it is there now."""
    if (earlier := lab().jobs.get(key)) and earlier.state == "done":
        lab().jobs.pop(key, None)  # what it stored has been dropped since
    return result(key, title, work) is not None


def require(key: str, title: str, work: Callable[[Job], Any]) -> None:
    """`supply` what the rest of the page needs, and end the page until it is there."""
    if not supply(key, title, work):
        st.stop()


@st.fragment(run_every=2)
def queue() -> None:
    """List who runs what, in this server and from the command line."""
    running = [job for job in list(lab().jobs.values()) if job.state == "running"]
    rows = [(job.title, job.who, job.fraction) for job in running] + [
        (f"{row.name} on {row.request.dataset}", row.who, row.ended / row.cells)
        for row in library.rows(lab())
        if row.state == "running" and row.id not in lab().jobs
    ]
    if rows:
        st.caption("Running now")
    for title, owner, fraction in rows:
        st.progress(fraction, plain(f"{title} · {owner}"))
