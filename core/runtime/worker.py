"""The inside of a worker process: read a task, run it, write its outcome."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from lesionlab.core.errors import UserError, explain
from lesionlab.core.runtime.idle import Steps, Turns
from lesionlab.core.runtime.threads import grant_threads


class SetUp(NamedTuple):
    """The first message that a worker gets."""

    niceness: int
    place: int  # among its siblings
    warm_up: Steps | None


class Task(NamedTuple):
    """A call to make on a worker, with the number of cores that it may use."""

    function: Callable
    args: tuple
    threads: int


class Outcome(NamedTuple):
    """A task's result, or its error in words that are fit to show."""

    result: Any = None
    error: Exception | None = None

    def settle(self, future: Future) -> None:
        """Hand it to whoever waits for the task."""
        if self.error:
            future.set_exception(self.error)
        else:
            future.set_result(self.result)


def run(task: Task) -> Outcome:
    """Run a task in this process."""
    try:
        grant_threads(task.threads)
        return Outcome(task.function(*task.args))
    except Exception as error:
        return Outcome(error=UserError(explain(error)))


def _end_with(parent: psutil.Process) -> None:
    with suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _give_way(niceness: int) -> None:
    """Let pages have the processor first, and have the system end a worker first when memory runs out."""
    with suppress(OSError, AttributeError):  # Windows has neither, and macOS only the first
        os.nice(niceness)
        Path("/proc/self/oom_score_adj").write_text("900")


def main() -> None:
    """Answer the tasks on standard input until it closes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries and plugins print must not reach the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="%(asctime)s worker %(message)s")
    warnings.simplefilter("ignore")
    threading.Thread(target=_end_with, args=(psutil.Process(os.getppid()),), daemon=True).start()

    set_up: SetUp = pickle.load(sys.stdin.buffer)
    _give_way(set_up.niceness)
    turns = Turns()
    if set_up.warm_up:
        threading.Thread(target=turns.warm_up, args=(set_up.warm_up, set_up.place), daemon=True).start()

    while True:
        try:
            task = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        with turns.task():
            outcome = run(task)
        del task  # its arrays can be large
        pickle.dump(outcome, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
