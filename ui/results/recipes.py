"""Saying why a stored cell's recipe cannot be computed: its plugin is missing or edited, or it has none."""

import streamlit as st

from lesionlab.core.study.parts import why_unavailable
from lesionlab.core.study.spec import Recipe
from lesionlab.ui.text import plain


def require(recipe: Recipe, consequence: str) -> bool:
    """Tell whether a recipe can be computed. If not, say what follows from that, and why."""
    reason = why_unavailable(recipe)
    if reason:
        st.info(plain(f"{consequence} {reason}"), icon=":material/extension_off:")
    return not reason


def note(recipe: Recipe) -> None:
    """Remark under a cell that its recipe cannot be computed, if so."""
    if reason := why_unavailable(recipe):
        st.caption(f":material/extension_off: {plain(reason)}")
