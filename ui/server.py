"""What lives as long as the server: the lab, its warm-up, and the handling of errors in pages."""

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

_labs: list["Lab"] = []
_opening = threading.Lock()
first_page = threading.Event()


def lab() -> "Lab":
    with _opening:
        if not _labs:
            from lesionlab.service.lab import Lab

            _labs.append(Lab(scheduler=os.environ.get("LESIONLAB_SCHEDULER"), allowed=gate.allowed_folders()))
        return _labs[0]


def close() -> None:
    while _labs:
        _labs.pop().close()


def _warm_up() -> None:
    """Load what the first page needs, then what the first click needs, then what Predict needs in this process."""
    try:
        from lesionlab.core.runtime.idle import Turns
        from lesionlab.core.study import warmup
        from lesionlab.service import studies

        studies.resume_interrupted(lab())
        first_page.wait(3)  # starting the workers sooner would take the cores from it
        lab().workers.warm(warmup.steps)
        for module in ("ui.study_form", "ui.results.leaderboard", "ui.results.detail", "ui.predict.answers"):
            import_module(f"lesionlab.{module}")
        Turns().warm_up(warmup.steps, place=2)
    except Exception as error:
        logging.getLogger("lesionlab").error(explain(error))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    threading.Thread(target=_warm_up, daemon=True, name="warm-up").start()
    yield
    close()


def show_error(error: Exception) -> bool:
    st.error(plain(explain(error)), icon=":material/error:")
    return True
