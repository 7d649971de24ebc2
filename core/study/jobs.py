"""Background jobs: they outlive pages, report progress and can be cancelled."""

import threading
import time
from collections.abc import Callable
from typing import Any, Literal

from core.errors import Cancelled, explain

QUICK_SECONDS = 45


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"


class Job:
    """Work is counted in estimated seconds of one core, which also ranks the job against others."""

    def __init__(self, key: str = "", title: str = "", who: str = "") -> None:
        self.key, self.title, self.who = key, title, who
        self.state: Literal["running", "done", "failed", "cancelled"] = "running"
        self.text, self.error = "Starting", ""
        self.result: Any = None
        self.total = self.done = 0.0
        self.started = time.monotonic()
        self.cancelled = False
        self.interrupted = False  # cancelled because the process is ending, not by a user
        self.on_cancel: set[Callable[[Job], None]] = set()
        self._ended = threading.Event()

    def start(self, work: Callable[["Job"], Any]) -> "Job":
        def run() -> None:
            try:
                self.result, self.state = work(self), "done"
            except Cancelled:
                self.state = "cancelled"
            except Exception as error:
                self.error, self.state = explain(error), "failed"
            finally:
                self.cancel()  # stops any task that the job left behind
                self._ended.set()

        threading.Thread(target=run, daemon=True, name=f"job {self.key}").start()
        return self

    def wait(self, seconds: float | None = None) -> bool:
        return self._ended.wait(seconds)

    def cancel(self) -> None:
        self.cancelled = True
        for stop in list(self.on_cancel):
            stop(self)

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def stage(self, text: str, seconds_each: float = 0.002) -> Callable[[int, int], None]:
        """Return a reporter for a stage that counts its own steps."""

        def report(done: int, total: int) -> None:
            self.check()
            self.text, self.done, self.total = (
                f"{text}: {done:,} of {total:,}",
                done * seconds_each,
                total * seconds_each,
            )

        return report

    @property
    def quick(self) -> bool:
        return self.total < QUICK_SECONDS

    @property
    def fraction(self) -> float:
        return min(self.done / self.total, 1.0) if self.total else 0.0

    @property
    def status(self) -> str:
        elapsed = time.monotonic() - self.started
        if not 0.02 < self.fraction < 1 or elapsed < 2:  # any sooner, the estimate is wild
            return self.text
        return f"{self.text} · about {duration(elapsed * (1 / self.fraction - 1))} left"
