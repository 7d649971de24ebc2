"""Claims on pieces of work, so that two threads or processes never compute the same thing."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def claim(folder: Path, key: str) -> Iterator[bool]:
    """Try briefly to become the only holder of `key`, and tell whether that worked."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / key, timeout=0.2))
        except Timeout:
            yield False
        else:
            yield True
