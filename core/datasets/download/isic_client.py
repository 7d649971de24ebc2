"""Talking to the ISIC Archive: retries, the pauses that it asks for, and its errors in the user's words."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import TypeVar

import httpx
import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception

from lesionlab.core.errors import Cancelled, UserError
from lesionlab.core.imaging.decode import BadImage
from lesionlab.core.runtime.jobs import Job, duration

API = "https://api.isic-archive.com/api/v2/"
POLL_SECONDS = 0.1  # between two looks at whether the job was cancelled

_TIMEOUT_SECONDS = 20
_ATTEMPTS = 7
_ATTEMPTS_WHEN_THROTTLED = 15
_ATTEMPTS_AT_A_BAD_IMAGE = 3
_ATTEMPTS_WHEN_OFFLINE = 3
_FIRST_WAIT_SECONDS = 0.25  # each further wait is twice as long
_LONGEST_WAIT_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 600  # that the archive may ask for
_BAD_QUERY_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
_RESUMES = "Try again later; the download resumes."

Result = TypeVar("Result")


def is_throttling(error: BaseException | None) -> bool:
    """Tell whether the archive has answered that it gets too many requests."""
    return isinstance(error, httpx.HTTPStatusError) and error.response.status_code == HTTPStatus.TOO_MANY_REQUESTS


def may_pass(error: BaseException) -> bool:
    """Tell whether the same request could succeed later. A bad image may be a cut transfer or a proxy's page."""
    if isinstance(error, httpx.HTTPStatusError):
        answer = error.response
        return is_throttling(error) or answer.is_server_error or answer.status_code in _PASSING_STATUSES
    return isinstance(error, httpx.TransportError | BadImage)


def _timestamp(date: str) -> float | None:
    parts = parsedate_tz(date)
    return mktime_tz(parts) if parts else None


def _asked_pause(error: BaseException | None) -> float:
    """Read Retry-After as seconds. A date counts from the answer's own, since this computer's clock may be wrong."""
    if not isinstance(error, httpx.HTTPStatusError):
        return 0
    headers = error.response.headers
    asked = headers.get("Retry-After", "")
    try:
        return float(asked)
    except ValueError:
        until = _timestamp(asked)
    now = _timestamp(headers.get("Date", "")) or time.time()
    return until - now if until else 0


def _error_of(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


class Client:
    """A connection that the threads of one job share, together with any pause that the archive has asked for."""

    def __init__(self, http: httpx.Client, job: Job) -> None:
        self.http = http
        self.job = job
        self.closed = False
        self._has_answered = False
        self._paused_until = 0.0
        self._pause_lock = threading.Lock()
        http.event_hooks["response"].append(self._note_answer)

    def _note_answer(self, _: httpx.Response) -> None:
        self._has_answered = True

    def check(self) -> None:
        """Raise `Cancelled` in a thread that should stop."""
        self.job.check()
        if self.closed:
            raise Cancelled

    def _sleep(self, seconds: float) -> None:
        """Wait so long, and for the end of any pause."""
        end = time.monotonic() + seconds
        while (left := max(end, self._paused_until) - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, POLL_SECONDS))

    def _pause(self, seconds: float) -> None:
        if seconds > _LONGEST_PAUSE_SECONDS:
            raise UserError(f"The ISIC Archive asks for a pause of {duration(seconds)}. {_RESUMES}")
        self.job.text = f"The ISIC Archive asks for a pause of {duration(seconds)}"
        with self._pause_lock:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _wait(self, state: RetryCallState) -> float:
        """Return the seconds before the next attempt. If the archive is busy, every thread waits."""
        error = _error_of(state)
        backoff = min(_FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1), _LONGEST_WAIT_SECONDS)
        asked = _asked_pause(error)
        if asked > 0:
            self._pause(asked)
            return 0
        if is_throttling(error):
            self._pause(backoff)
        return backoff

    def _attempts_allowed(self, error: BaseException | None) -> int:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) and not self._has_answered:
            return _ATTEMPTS_WHEN_OFFLINE
        if is_throttling(error):
            return _ATTEMPTS_WHEN_THROTTLED
        if isinstance(error, BadImage):
            return _ATTEMPTS_AT_A_BAD_IMAGE
        return _ATTEMPTS

    def retried(self, request: Callable[[], Result]) -> Result:
        """Make a request until it succeeds, or fails in a way that will not pass, or too often in one way."""
        failures: Counter[tuple[type, bool]] = Counter()

        def gives_up(state: RetryCallState) -> bool:
            error = _error_of(state)
            way = (type(error), is_throttling(error))
            failures[way] += 1
            return failures[way] >= self._attempts_allowed(error)

        self.check()
        self._sleep(0)
        retrying = Retrying(
            retry=retry_if_exception(may_pass), stop=gives_up, wait=self._wait, sleep=self._sleep, reraise=True
        )
        return retrying(request)


def _status_in_words(status: int) -> str:
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return f"The ISIC Archive keeps answering that it gets too many requests (error {status}). {_RESUMES}"
    if status in _BAD_QUERY_STATUSES:
        return (
            f"The ISIC Archive answered with error {status}. Check the query. "
            'An example is diagnosis_3:"Nevus" AND age_approx:[30 TO 60].'
        )
    return f"The ISIC Archive answered with error {status}. {_RESUMES}"


@contextmanager
def connect(job: Job) -> Iterator[Client]:
    """Connect to the archive. Whatever goes wrong with it inside the block is worded for the user."""
    address = os.environ.get("LESIONLAB_ISIC_API", API)
    try:
        with httpx.Client(base_url=address, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as http:
            client = Client(http, job)
            try:
                yield client
            finally:
                client.closed = True
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise UserError("The ISIC Archive cannot be reached. This computer seems to be offline.") from None
    except httpx.HTTPStatusError as error:
        raise UserError(_status_in_words(error.response.status_code)) from None
    except httpx.HTTPError:
        raise UserError(f"The connection to the ISIC Archive keeps breaking. {_RESUMES}") from None
    except (msgspec.DecodeError, httpx.InvalidURL):
        raise UserError("The answer is not the ISIC Archive's. A proxy or a sign-in page may be in the way.") from None
