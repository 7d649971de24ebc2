"""What lives as long as the server: the lab, its warm-up, and the handling of errors in pages.

The engine is imported late, so that the server listens before it is loaded.
"""

import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

import streamlit as st

from lesionlab.core.errors import explain
from lesionlab.ui import gate
from lesionlab.ui.text import plain

if TYPE_CHECKING:
    from lesionlab.service.lab import Lab

_SECONDS_FOR_FIRST_PAGE = 3
_SLOW_TO_IMPORT = (
    "ui.study_form",
    "ui.results.leaderboard",
    "ui.results.detail",
    "ui.predict.answers",
    "ui.predict.batch",
)

_labs: list["Lab"] = []  # empty until the lab is opened
_opening = threading.Lock()
first_page = threading.Event()  # set once a page has been drawn


def lab() -> "Lab":
    """Return the one lab that all browser tabs share. The first call opens it."""
    with _opening:
        if not _labs:
            from lesionlab.service.lab import Lab

            _labs.append(Lab(scheduler=os.environ.get("LESIONLAB_SCHEDULER"), allowed=gate.allowed_folders()))
        return _labs[0]


def close() -> None:
    """Stop the lab's jobs and workers, if it has been opened."""
    if _labs:
        _labs.pop().close()


def _warm_up() -> None:
    """Load what the first page needs, then what the first click needs, then what Predict needs in this process."""
    try:
        from lesionlab.core.runtime.idle import Turns
        from lesionlab.core.study import warmup
        from lesionlab.service import studies

        studies.resume_interrupted(lab())
        first_page.wait(_SECONDS_FOR_FIRST_PAGE)  # starting the workers sooner would take the cores from it
        lab().workers.warm(warmup.steps)
        for module in _SLOW_TO_IMPORT:
            import_module(f"lesionlab.{module}")
        Turns().warm_up(warmup.steps, place=2)
    except Exception as error:
        logging.getLogger("lesionlab").error(explain(error))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    """Warm up in the background when the server starts, and close the lab when it stops."""
    threading.Thread(target=_warm_up, daemon=True, name="warm-up").start()
    yield
    close()


def show_error(error: Exception) -> bool:
    """Show an error that no page has caught. True tells Streamlit to show no traceback of its own."""
    st.error(plain(explain(error)), icon=":material/error:")
    return True
