"""Scratch folders that leave nothing half-written behind, even when their process is killed."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_SCRATCH_NAME = re.compile(r"\.partial-[0-9a-f]{32}")


@contextmanager
def _owning(scratch: Path, seconds: float) -> Iterator[None]:
    """Hold the lock that marks a scratch folder as in use, and then remove both."""
    lock_file = Path(f"{scratch}.lock")
    with FileLock(lock_file, timeout=seconds):
        try:
            yield
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # Windows refuses, but there filelock removes the file on release
                lock_file.unlink()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Give a private, hidden folder that is removed afterwards, or after a kill by `clear_scratch`."""
    clear_scratch(parent)
    scratch = parent / f".partial-{uuid.uuid4().hex}"
    with _owning(scratch, seconds=10):
        scratch.mkdir(mode=0o700)
        yield scratch


def clear_scratch(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose process has ended."""
    names = {path.name.removesuffix(".lock") for path in parent.glob(".partial-*")}
    for name in filter(_SCRATCH_NAME.fullmatch, names):
        with suppress(OSError), _owning(parent / name, seconds=0):  # the timeout is an OSError too
            pass  # letting go of it removes it


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Give a scratch folder that becomes `folder` only when it is complete. Of two at once, the first stays."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder.parent) as scratch:
        content = scratch / "content"
        content.mkdir()
        yield content
        try:
            content.rename(folder)
        except OSError:
            if not folder.exists():
                raise
