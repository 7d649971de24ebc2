"""What this machine's workers and a cluster both offer, and ways to hand them many tasks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from lesionlab.core.runtime.jobs import Job

_LARGEST_BATCH = 32


class Workers(Protocol):
    """An executor whose tasks belong to jobs. Cancelling a job fails its futures with `Cancelled`."""

    @property
    def width(self) -> int:
        """The number of tasks that run at once."""

    def submit(self, job: Job, function: Callable, *args: Any, threads: int = 1) -> Future:
        """Call `function(*args)` on a worker, with so many cores."""

    def close(self) -> None:
        """Stop for good."""


def stream(workers: Workers, job: Job, function: Callable, calls: Iterable[tuple]) -> Iterator[Any]:
    """Yield results in order, with only a few tasks in flight, so that memory stays bounded."""
    pending: deque[Future] = deque()
    for args in calls:
        pending.append(workers.submit(job, function, *args))
        if len(pending) > 3 * workers.width:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _apply_to_each(function: Callable, items: Sequence) -> list:
    return [function(item) for item in items]


def mapper(
    workers: Workers, job: Job, text: str, seconds_each: float = 0.003
) -> Callable[[Callable, Sequence], Iterator]:
    """Return a `map` that works in batches on the workers and reports to the job."""

    def map_in_batches(function: Callable, items: Sequence) -> Iterator:
        report = job.stage(text, seconds_each)
        size = min(_LARGEST_BATCH, len(items) // (4 * workers.width) + 1)
        batches = ((function, items[start : start + size]) for start in range(0, len(items), size))
        done = 0
        report(done, len(items))
        for results in stream(workers, job, _apply_to_each, batches):
            done += len(results)
            report(done, len(items))
            yield from results

    return map_in_batches
