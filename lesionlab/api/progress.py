"""Waiting for a job: its progress on show, an interrupt passed on to it, and its error raised."""

import sys
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, TypeVar

from lesionlab.api import threads
from lesionlab.core.errors import UserError
from lesionlab.core.runtime.jobs import Job

T = TypeVar("T")

MANY_IMAGES = 300  # fewer are done sooner in this process than workers take to start
_QUIET_SECONDS = 0.4  # a job that ends sooner shows nothing
_BAR_SECONDS = 0.2
_LOG_SECONDS = 5
_STOP_SECONDS = 5


def _someone_watches() -> bool:
    """Tell a terminal or a notebook from a log file, where a bar would leave a line for each of its steps."""
    return "ipykernel" in sys.modules or sys.stderr.isatty()


def _draw_bar(job: Job) -> None:
    with warnings.catch_warnings(action="ignore"):  # it warns in a notebook without ipywidgets, and draws with text
        from tqdm.auto import tqdm

    layout = "{percentage:3.0f}%|{bar}| {desc}"
    with tqdm(desc=job.status, total=1, initial=job.fraction, bar_format=layout, leave=False) as bar:
        while not job.wait(_BAR_SECONDS):
            bar.n = job.fraction
            bar.set_description_str(job.status)
        bar.n = bar.total  # a notebook keeps a bar that is not full, and paints it red


def _wait(job: Job, progress: bool) -> None:
    if job.wait(_QUIET_SECONDS):
        return
    if progress and _someone_watches():
        _draw_bar(job)
        return
    next_line = time.monotonic() + _LOG_SECONDS
    while not job.wait(_BAR_SECONDS):  # in short steps, as Windows delivers no Ctrl-C during a wait
        if progress and time.monotonic() > next_line:
            print(job.status, file=sys.stderr, flush=True)
            next_line += _LOG_SECONDS


def follow(job: Job, progress: bool) -> Any:
    """Wait for a job and return its result. An interrupt stops it, and what it has stored by then stays."""
    try:
        _wait(job, progress)
    except BaseException:
        job.interrupted = True
        job.cancel()
        job.wait(_STOP_SECONDS)
        raise
    if job.state != "done":
        raise UserError(job.error or "Cancelled.")
    return job.result


def perform(work: Callable[[Job], T], progress: bool, who: str = "") -> T:
    """Run `work(job)` in the background and `follow` it. An unexpected error stays in the traceback, as the cause."""
    causes: list[Exception] = []

    def noting_the_cause(job: Job) -> T:
        try:
            return work(job)
        except Exception as error:
            if not isinstance(error, UserError):
                causes.append(error)
            raise

    try:
        return follow(Job(who=who).start(noting_the_cause), progress)
    except UserError as error:
        if causes:
            raise error from causes[0]
        raise


def for_each(function: Callable[[Any], T], tasks: Sequence, text: str, progress: bool) -> list[T]:
    """Map a function over many images on all cores, or over a few in this process. It needs no workspace."""
    if len(tasks) < MANY_IMAGES:
        return perform(lambda job: _in_turn(job, function, tasks, text), progress)

    from lesionlab.core.runtime.local import LocalWorkers
    from lesionlab.core.runtime.workers import mapper

    with closing(LocalWorkers()) as workers:
        return perform(lambda job: list(mapper(workers, job, text)(function, tasks)), progress)


def _in_turn(job: Job, function: Callable[[Any], T], tasks: Sequence, text: str) -> list[T]:
    report = job.stage(text)
    answers: list[T] = []
    with threads.given_back():
        for task in tasks:
            report(len(answers), len(tasks))
            answers.append(function(task))
    return answers
