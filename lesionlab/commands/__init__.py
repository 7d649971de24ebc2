"""What each command does. A command returns its result both as data and as text."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from lesionlab.core.errors import UserError
from lesionlab.core.runtime.jobs import Job


class Output(NamedTuple):
    data: object
    text: str
    error: str = ""  # printed after the result, with a failing status


def follow(job: Job) -> Any:
    """Wait for a job, showing its progress on standard error, and return its result."""
    terminal, shown = sys.stderr.isatty(), time.monotonic()
    while not job.wait(0.2):
        if terminal or time.monotonic() > shown + 5:
            print(
                f"\r\033[K{job.status}" if terminal else job.status,
                end="" if terminal else "\n",
                file=sys.stderr,
                flush=True,
            )
            shown = time.monotonic()
    if terminal:
        print("\r\033[K", end="", file=sys.stderr, flush=True)
    if job.state != "done":
        raise UserError(job.error or "Cancelled.")
    return job.result


def wait_for(work: Callable[[Job], Any]) -> Any:
    return follow(Job().start(work))


def for_each(function: Callable, tasks: Sequence, text: str) -> list:
    """Map over many images on all cores, and over a few here, where that is quicker than starting workers."""
    if len(tasks) < 300:
        return list(map(function, tasks))
    from lesionlab.core.runtime.local import LocalWorkers
    from lesionlab.core.runtime.workers import mapper

    with closing(LocalWorkers()) as workers:
        return wait_for(lambda job: list(mapper(workers, job, text)(function, tasks)))


def per_file(results: list[dict], line: Callable[[dict], str]) -> Output:
    """Report the files that worked, and fail with those that did not."""
    good = [result for result in results if "error" not in result]
    bad = [f"Skipped {result['file']} because {result['error']}." for result in results if "error" in result]
    return Output(good, "\n".join(map(line, good)), "\n".join(bad))
