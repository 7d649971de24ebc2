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
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import psutil
from threadpoolctl import ThreadpoolController

from core.errors import UserError, explain


@lru_cache(1)
def _pools(modules: int) -> ThreadpoolController:
    """Find the libraries' thread pools. That is slow, so it is done again only when more modules are loaded."""
    return ThreadpoolController()


_threads = threading.local()


def limit_threads() -> int:
    """Hold every loaded library to the running task's share of the cores, and return that share."""
    threads = getattr(_threads, "count", 1)
    _pools(len(sys.modules)).limit(limits=threads)
    cv2.setNumThreads(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
    return threads


def run(function: Callable, args: tuple, threads: int) -> tuple[bool, Any]:
    """Return whether the task failed, and its result or an error fit to show."""
    _threads.count = threads
    try:
        limit_threads()
        return False, function(*args)
    except Exception as error:
        return True, UserError(explain(error))


def _follow(parent: psutil.Process) -> None:
    with suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def main(niceness: int, place: int, warm: bool) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not reach the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="%(asctime)s worker %(message)s")
    warnings.simplefilter("ignore")
    threading.Thread(target=_follow, args=(psutil.Process(os.getppid()),), daemon=True).start()
    with suppress(OSError, AttributeError):
        os.nice(niceness)
        Path("/proc/self/oom_score_adj").write_text("900")  # when memory runs out, the system ends a worker first
    from core.study.warmup import Turns

    turns = Turns()
    if warm:
        threading.Thread(target=turns.warm_up, args=(place,), daemon=True).start()
    while True:
        try:
            call = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        with turns.busy:
            outcome = run(*call)
            turns.last_task = time.monotonic()
        del call
        pickle.dump(outcome, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
