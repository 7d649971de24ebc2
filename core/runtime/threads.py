"""Holding the numerical libraries to a task's share of the cores."""

import sys
import threading
from functools import lru_cache

import cv2
from threadpoolctl import ThreadpoolController

_task = threading.local()


@lru_cache(1)
def _thread_pools(loaded_modules: int) -> ThreadpoolController:
    """Find the libraries' thread pools. That is slow, so it is done again only when more modules are loaded."""
    return ThreadpoolController()


def grant_threads(count: int) -> None:
    """Give the task that this thread runs so many cores."""
    _task.threads = count
    limit_threads()


def limit_threads() -> int:
    """Hold every loaded library to the running task's share of the cores, and return that share."""
    threads = getattr(_task, "threads", 1)
    _thread_pools(len(sys.modules)).limit(limits=threads)
    cv2.setNumThreads(1)
    torch = sys.modules.get("torch")
    if torch:
        torch.set_num_threads(threads)
    return threads
