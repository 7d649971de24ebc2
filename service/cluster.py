"""The same tasks on a Dask cluster. Results come back to this process, which stays the store's one writer."""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from core.errors import Cancelled, UserError
from core.study.jobs import Job
from lesionlab.remote import call


class ClusterWorkers:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UserError(
                'This needs the cluster extra. In Lesion Lab\'s source folder, run: pip install ".[cluster]"'
            ) from None
        warnings.filterwarnings("ignore", "Sending large graph")
        logging.getLogger("distributed").setLevel(logging.ERROR)
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=30)
        except (OSError, ValueError):
            raise UserError(f"No Dask scheduler with a worker answers at {address}.") from None
        self._pending: dict[Future, tuple[Job, Any]] = {}
        self._lock = threading.Lock()

    @property
    def width(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, job: Job, function: Callable, *args: Any, threads: int = 1) -> Future:
        future: Future = Future()
        payload = pickle.dumps((function, args, 1), pickle.HIGHEST_PROTOCOL)
        with self._lock:
            job.on_cancel.add(self._cancel)
            job.check()
            remote = self._client.submit(call, payload, pure=False, priority=job.done - job.total)
            self._pending[future] = job, remote
        remote.add_done_callback(lambda _: self._finish(future, remote))
        return future

    def _finish(self, future: Future, remote: Any) -> None:
        try:
            failed, outcome = pickle.loads(remote.result())
        except BaseException as error:  # Dask's own cancellation is no Exception
            failed, outcome = True, UserError(f"The cluster could not run this ({type(error).__name__}: {error}).")
        with self._lock:
            if self._pending.pop(future, None):
                (future.set_exception if failed else future.set_result)(outcome)

    def _cancel(self, job: Job) -> None:
        with self._lock:
            stopped = {
                future: self._pending.pop(future)[1]
                for future, (owner, _) in list(self._pending.items())
                if owner is job
            }
        for future, remote in stopped.items():
            future.set_exception(Cancelled())
            remote.cancel()

    def close(self) -> None:
        self._client.close()
