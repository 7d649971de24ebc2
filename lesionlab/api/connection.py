"""The link to a workspace that a `Lab` shares with the datasets, results and models that it hands out."""

import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from lesionlab.api import plugins, progress
from lesionlab.core.runtime.jobs import Job
from lesionlab.service.lab import Lab as Backend

T = TypeVar("T")


class Connection:
    """Owns the service's `Lab`, and closes it when asked, when nothing refers to it any more, or at exit.

    It opens the workspace again on demand, so a result stays readable after the `with` block that made it.
    """

    def __init__(self, home: Path, scheduler: str | None, shows_progress: bool, who: str) -> None:
        self.home = home
        self.shows_progress = shows_progress
        self.who = who
        self._opening = threading.Lock()
        self._open(scheduler)
        plugins.report_broken()

    def _open(self, scheduler: str | None) -> None:
        self._backend = Backend(self.home, scheduler)
        self._closer = weakref.finalize(self, self._backend.close)

    @property
    def backend(self) -> Backend:
        """The open workspace, for a later step of an operation or for reading what is stored."""
        with self._opening:
            if not self._closer.alive:
                self._open(scheduler=None)  # the cluster may have ended with the `with` block
            return self._backend

    def ready(self) -> Backend:
        """Begin an operation: return the open workspace, with its plugins as they are now."""
        backend = self.backend
        backend.refresh_plugins()
        plugins.report_broken()
        return backend

    def perform(self, work: Callable[[Job], T]) -> T:
        """Run `work(job)` to its end, with its progress on show."""
        return progress.perform(work, self.shows_progress, self.who)

    def follow(self, job: Job) -> Any:
        """Wait for a job that the service has started, and return its result."""
        return progress.follow(job, self.shows_progress)

    def close(self) -> None:
        """Stop the workers and let go of the workspace's files."""
        self._closer()
