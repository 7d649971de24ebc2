"""One process's handle on a workspace: its store, its workers and its jobs."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lesionlab.core import plugins
from lesionlab.core.runtime.cluster import ClusterWorkers
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.runtime.local import LocalWorkers
from lesionlab.core.runtime.workers import Workers
from lesionlab.core.study.runner import Runner
from lesionlab.store.layout import PLUGINS
from lesionlab.store.workspace import Workspace, default_home

_JOBS_KEPT = 200


class Lab(Workspace):
    def __init__(
        self, home: Path | None = None, scheduler: str | None = None, allowed: Sequence[Path] | None = None
    ) -> None:
        super().__init__(home or default_home())
        self.allowed = allowed  # the folders that links inside a dataset may lead to; None allows all
        self._log = logging.FileHandler(self.home / "lesionlab.log", encoding="utf-8")
        self._log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.getLogger("lesionlab").addHandler(self._log)
        self.workers = LocalWorkers(self._log.stream)
        study_workers: Workers = self.workers
        if scheduler:
            study_workers = ClusterWorkers(scheduler)
        self.runner = Runner(self.features, self.cells, study_workers)
        self.jobs: dict[str, Job] = {}
        self.starting = threading.RLock()
        self.refresh_plugins()

    def refresh_plugins(self) -> None:
        """Bring the registries up to date with this workspace's plugins. It is quick when nothing has changed."""
        plugins.refresh(self.home / PLUGINS)

    def revision(self) -> int:
        """Return a number that changes whenever any process has written a result or a dataset."""
        return self.database.revision()

    def running(self, key: str) -> Job | None:
        job = self.jobs.get(key)
        return job if job and job.state == "running" else None

    def start(self, key: str, title: str, who: str, work: Callable[[Job], Any]) -> Job:
        """Start a job, or join the running one with this key."""
        with self.starting:
            if not self.running(key):
                ended = [old for old, job in self.jobs.items() if job.state != "running"]
                for old in {key, *ended[:-_JOBS_KEPT]}:
                    self.jobs.pop(old, None)
                self.jobs[key] = Job(key, title, who).start(work)
            return self.jobs[key]

    def close(self) -> None:
        running = list(self.jobs.values())
        for job in running:
            job.interrupted = True
            job.cancel()
        for job in running:
            job.wait(5)
        self.runner.workers.close()
        self.workers.close()
        super().close()
        logging.getLogger("lesionlab").removeHandler(self._log)
        self._log.close()
