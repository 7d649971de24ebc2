"""Actions that are bound to what was on screen, and the messages that they leave for the next run."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from lesionlab.core.errors import explain
from lesionlab.ui.text import plain


def leave(text: str) -> None:
    """Keep a message for the top of the page."""
    st.session_state.setdefault("notices", []).append(text)


def show() -> None:
    """Show the messages that were left, once."""
    left = st.session_state.pop("notices", [])
    with st.container():  # also when it is empty, so that the elements below it keep their places
        for text in dict.fromkeys(left):
            st.warning(plain(text), icon=":material/info:")


def action(function: Callable[..., object], *args: Any) -> Callable[[], None]:
    """Make a widget's callback. It acts on the objects given now, whatever the page would show by the next run.

    Also give the widget a key that names its object, or a second click could reach the next object in its place.
    """

    def run() -> None:
        try:
            function(*args)
        except Exception as error:  # an error that leaves a callback would blank the page
            leave(explain(error))

    return run
