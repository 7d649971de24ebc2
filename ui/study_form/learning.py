"""The form's choices about learning, and about the splitting that scores it."""

from typing import Any

import streamlit as st

from lesionlab.core.learning.settings import LARGEST_SEED
from lesionlab.ui.study_form.settings import Option
from lesionlab.ui.study_form.widgets import number, setting, ticks

_SELECTIONS = {
    "none": Option("All features", "No selection."),
    "rfe": Option(
        "RFE",
        "Recursive feature elimination drops a linear SVM's weakest feature again and again, inside the training part.",
    ),
}


def draw() -> dict[str, Any]:
    """Draw the choices about learning, apart from the classifiers' parameters, and return their keys."""
    keys: dict[str, Any] = {}
    with st.container(horizontal=True):
        for key in ("balance", "scaling", "fusion", "threshold"):
            keys[key] = setting(key)
    with st.container(horizontal=True):
        keys["selections"] = ticks("Feature selection", "selections", _SELECTIONS) or ["none"]
        about = "For RFE. 0 lets the inner cross-validation choose."
        keys["keep"] = number("keep", "Features to keep", 0, 10**6, about)
        about = "Parameter sets to try by inner cross-validation. 0 takes those below."
        keys["trials"] = number("trials", "Parameter trials", 0, 1000, about)
        about = "Folds of the cross-validation inside each training part."
        keys["inner_folds"] = number("inner_folds", "Inner folds", 2, 20, about)
    return keys


def draw_splitting() -> dict[str, Any]:
    """Draw the splitting and the seed, and return their keys."""
    about_repeats = "Fresh shuffles of k-fold or hold-out. Scores are averaged over them."
    with st.container(horizontal=True):
        return {
            "split": setting("split"),
            "folds": number("folds", "Folds", 2, 100, "For k-fold."),
            "test_fraction": number("test_fraction", "Test fraction", 0.01, 0.99, "For hold-out."),
            "repeats": number("repeats", "Repeats", 1, 1000, about_repeats),
            "seed": number("seed", "Seed", 0, LARGEST_SEED, "The same seed gives the same folds and fits."),
        }
