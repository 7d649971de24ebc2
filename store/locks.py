"""Locks between processes, and claims on pieces of work, so that nothing is computed twice.

The system frees the lock of a process that ends, but not of one that is suspended. So a holder leaves its process id
in a note beside the lock, and whoever waits can tell whether waiting is of any use.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

_POLL_SECONDS = 0.005
_CLAIM_SECONDS = 0.2  # how long a claim waits for a holder
_SIGNING_SECONDS = 5  # a running holder has written its note by then
_NOTE_SUFFIX = ".holder"


def take(lock: FileLock, seconds: float) -> bool:
    """Wait this long for a lock, and tell whether that got it."""
    try:
        lock.acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
    except Timeout:
        return False
    return True


class SignedLock:
    """A file lock that names the process that holds it. Any thread may release it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._note = Path(f"{path}{_NOTE_SUFFIX}")
        self._lock = FileLock(path, thread_local=False)

    def acquire(self, seconds: float) -> bool:
        """Wait this long for the lock, and tell whether that got it."""
        if not take(self._lock, seconds):
            return False
        with suppress(OSError):  # a full disk must not keep anyone from reading, or from making room
            self._note.write_text(str(os.getpid()))
        return True

    def release(self) -> None:
        """Let go, and keep the lock's file for the next holder."""
        with suppress(OSError):
            self._note.unlink()
        self._lock.release()

    def remove(self) -> None:
        """Let go, and leave no file. A waiter that has opened the removed file notices, and makes a new one."""
        with suppress(OSError):
            self._note.unlink()
        with suppress(OSError):  # Windows refuses, but there filelock removes the file on release
            self._path.unlink()
        self._lock.release()

    def suspended_holder(self) -> int | None:
        """Return the holder's process id if it is suspended, as by Ctrl-Z or a debugger."""
        with suppress(OSError, ValueError, psutil.Error):
            holder = psutil.Process(int(self._note.read_text()))
            if holder.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
                return holder.pid
        return None

    def is_unsigned(self) -> bool:
        """Tell whether a lock that was made a while ago lacks its note, as when its holder was suspended in between."""
        try:
            age = time.time() - self._path.stat().st_mtime
        except FileNotFoundError:
            return False
        return age > _SIGNING_SECONDS and not self._note.exists()


@contextmanager
def claim(folder: Path, key: str) -> Iterator[bool]:
    """Try briefly to become the only running holder of `key`, and tell whether that worked.

    A suspended holder is passed by. If it wakes, it finishes work that is stored already, which does no harm.
    """
    lock = SignedLock(folder / key)
    if lock.acquire(_CLAIM_SECONDS):
        try:
            yield True
        finally:
            lock.remove()
    elif lock.suspended_holder() or lock.is_unsigned():
        with claim(folder, f"{key}+") as claimed:  # those who pass by still take turns among themselves
            yield claimed
    else:
        yield False


def clear_abandoned(folder: Path) -> None:
    """Remove the claims that nobody holds, such as those of a killed process."""
    names = {path.name.removesuffix(_NOTE_SUFFIX) for path in folder.iterdir()}
    for name in names:
        lock = SignedLock(folder / name)
        with suppress(OSError):
            if lock.acquire(seconds=0):
                lock.remove()
