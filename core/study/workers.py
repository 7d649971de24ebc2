"""Warm worker processes that can be killed, so that Cancel is immediate and a crash takes down no page."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Protocol

import psutil

from core.errors import Cancelled, UserError
from core.study.jobs import Job

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(Protocol):
    """An executor whose tasks belong to jobs. Cancelling a job fails its futures with `Cancelled`."""

    @property
    def width(self) -> int: ...

    def submit(self, job: Job, function: Callable, *args: Any, threads: int = 1) -> Future: ...

    def close(self) -> None: ...


def stream(workers: Workers, job: Job, function: Callable, calls: Iterable[tuple]) -> Iterator[Any]:
    """Yield results in order, with only a few tasks in flight, so that memory stays bounded."""
    pending: deque[Future] = deque()
    for args in calls:
        pending.append(workers.submit(job, function, *args))
        if len(pending) > 3 * workers.width:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _each(function: Callable, items: Sequence) -> list:
    return [function(item) for item in items]


def mapper(
    workers: Workers, job: Job, text: str, seconds_each: float = 0.003
) -> Callable[[Callable, Sequence], Iterator]:
    """Return a `map` that works in batches on the workers and reports to the job."""

    def run(function: Callable, items: Sequence) -> Iterator:
        report, size = job.stage(text, seconds_each), min(32, len(items) // (4 * workers.width) + 1)
        report(0, len(items))
        batches = ((function, items[at : at + size]) for at in range(0, len(items), size))
        for number, results in enumerate(stream(workers, job, _each, batches), 1):
            report(min(number * size, len(items)), len(items))
            yield from results

    return run


@dataclass(eq=False)
class _Task:
    job: Job
    call: tuple
    future: Future = field(default_factory=Future)


@dataclass(eq=False)
class _Slot:
    place: int
    reserved: bool  # for quick jobs, while long ones hold the other slots
    process: subprocess.Popen | None = None
    task: _Task | None = None

    def started(self, log: IO | None, warm: bool = False) -> subprocess.Popen:
        if self.process is None or self.process.poll() is not None:
            root = str(Path(__file__).resolve().parents[2])
            niceness = "0" if self.reserved else "10"
            start = (
                f"import sys; sys.path.insert(0, {root!r}); from core.study.worker import main; main({niceness}, "
                f"{self.place}, {warm})"
            )
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", start],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Idle threads must not spin, and image-sized arrays must not go back to the system after each use.
                env={
                    "OMP_WAIT_POLICY": "passive",
                    "OPENBLAS_THREAD_TIMEOUT": "10",
                    "MALLOC_TRIM_THRESHOLD_": str(2**26),
                    "MALLOC_MMAP_THRESHOLD_": str(2**25),
                }
                | dict(os.environ),
            )
        return self.process

    def kill(self) -> None:
        if process := self.process:
            self.process = None
            process.kill()
            process.wait()


class LocalWorkers:
    """One process per core, and one in reserve. The job with the least work left goes first."""

    def __init__(self, log: IO | None = None) -> None:
        # A worker holds about 300 MB of libraries before it does anything.
        self.width = max(1, min(CORES, 16, psutil.virtual_memory().total >> 30))
        self._log, self._closed, self._warm = log, False, False
        self._queue: list[_Task] = []
        self._changed = threading.Condition()
        self._slots = [_Slot(i, reserved=i == self.width) for i in range(self.width + 1)]
        for slot in self._slots:
            threading.Thread(target=self._serve, args=(slot,), daemon=True, name="worker slot").start()

    def warm(self) -> None:
        """Start every process now, and have each load its libraries and kernels while it is idle."""
        with self._changed:
            self._warm = True
            for slot in self._slots:
                slot.started(self._log, True)

    def submit(self, job: Job, function: Callable, *args: Any, threads: int = 1) -> Future:
        task = _Task(job, (function, args, threads))
        with self._changed:
            job.on_cancel.add(self._cancel)
            job.check()
            self._queue.append(task)
            self._changed.notify_all()
        return task.future

    def _cancel(self, job: Job) -> None:
        with self._changed:
            for task in [task for task in self._queue if task.job is job]:
                self._queue.remove(task)
                task.future.set_exception(Cancelled())
            for slot in self._slots:
                if slot.task and slot.task.job is job:
                    slot.kill()

    def _next(self, slot: _Slot) -> _Task | None:
        tasks = self._queue
        if slot.reserved:
            crowded = any(other.task and not other.task.job.quick for other in self._slots)
            tasks = [task for task in tasks if crowded and task.job.quick]
        return min(tasks, key=lambda task: task.job.total - task.job.done, default=None)

    def _serve(self, slot: _Slot) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._next(slot))
                if self._closed:
                    return
                if not (task := self._next(slot)):
                    continue
                self._queue.remove(task)
                slot.task = task
                self._changed.notify_all()
            self._run(slot, task)
            del task

    def _run(self, slot: _Slot, task: _Task) -> None:
        try:
            with self._changed:
                task.job.check()
                process = slot.started(self._log, self._warm)
            assert process.stdin and process.stdout
            pickle.dump(task.call, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            failed, outcome = pickle.load(process.stdout)
        except Exception as error:
            died = isinstance(error, EOFError | OSError | pickle.UnpicklingError)
            failed, outcome = True, error
            if task.job.cancelled:
                outcome = Cancelled()
            elif died:
                outcome = UserError(
                    "The worker process died, most likely for lack of memory. Use fewer images or features."
                )
            with self._changed:
                slot.kill()
        with self._changed:
            slot.task = None
            if self._warm and not self._closed:
                with suppress(OSError):
                    slot.started(self._log, True)
        (task.future.set_exception if failed else task.future.set_result)(outcome)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            for slot in self._slots:
                slot.kill()
