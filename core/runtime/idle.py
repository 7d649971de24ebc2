"""Work that a process does only while it has no task, such as compiling kernels before the first click."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import psutil

from lesionlab.core.runtime.machine import CORES

Steps = Callable[[], Iterable[Callable[[], object]]]  # gives small pieces of work, the most needed first

_PAUSE_AFTER_TASK = 2  # seconds
_LONGEST_WAIT_FOR_A_CORE = 60  # seconds


def _wait_for_idle_core() -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_FOR_A_CORE
    while time.monotonic() < deadline:
        idle_cores = (1 - psutil.cpu_percent(interval=0.5) / 100) * CORES
        if idle_cores >= 0.7:
            return


class Turns:
    """Lets warming run only when real tasks have paused, so that it never slows a study down."""

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self._last_task_ended = 0.0

    @contextmanager
    def task(self) -> Iterator[None]:
        """Keep warming out of the way of a real task."""
        with self._busy:
            yield
            self._last_task_ended = time.monotonic()

    def _tasks_have_paused(self) -> bool:
        return not self._busy.locked() and time.monotonic() >= self._last_task_ended + _PAUSE_AFTER_TASK

    def warm_up(self, steps: Steps, place: int) -> None:
        """Run the steps. On a first start each kernel must be compiled, and it is best compiled once.

        So the first two processes work from opposite ends, and those at a later `place` wait for an idle core.
        """
        if place > 1:
            _wait_for_idle_core()
        ordered = list(steps())
        if place == 1:
            ordered.reverse()
        for step in ordered:
            time.sleep(0.02)  # a waiting task takes the lock now
            while not self._tasks_have_paused():
                time.sleep(0.2)
            with self._busy:
                step()
