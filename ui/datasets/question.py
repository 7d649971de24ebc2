"""An import's question, with sample images beside each answer."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import streamlit as st

from lesionlab.core.datasets.questions import Candidate, Question, Sample
from lesionlab.core.imaging.decode import BadImage, read
from lesionlab.ui import gallery
from lesionlab.ui.text import class_title, plain

_SAMPLES_IN_A_ROW = 4
_WITHOUT_A_COLUMN = {"id": "Leave the table out", "label": "No labels", "group": "No group column", "split": "No split"}


@lru_cache(maxsize=200)
def _thumbnail(path: str, attempt: str) -> bytes:
    """`attempt` only keys the cache, so that another look reads the file again."""
    return gallery.thumbnail_of(read(path))


def show_samples(samples: Sequence[Sample], attempt: str, in_a_row: int = _SAMPLES_IN_A_ROW) -> None:
    """Show images that have not been imported yet, and so may be unreadable."""
    grid = st.grid(in_a_row, min_column_width=90)
    for sample in samples:
        with grid.container(gap="xxsmall"):
            try:
                st.image(_thumbnail(sample.path, attempt), width="stretch", output_format="JPEG", alt="A sample")
            except BadImage as error:
                st.caption(f":material/broken_image: {plain(f'No picture, as {error}.')}")
            st.caption(plain(class_title(sample.caption)))


def ask(question: Question, attempt: str, answer: Callable[[str, str], None]) -> None:
    """Show each candidate with a button, which calls `answer(role, value)`."""
    st.warning(plain(question.text), icon=":material/help:")
    for candidate in question.candidates:
        with st.container(border=True):
            left, right = st.columns([2, 3])
            with left:
                _offer(question, candidate, answer)
            with right:
                show_samples(candidate.samples, attempt)


def _offer(question: Question, candidate: Candidate, answer: Callable[[str, str], None]) -> None:
    label = f"Use {candidate.value}" if candidate.value else _WITHOUT_A_COLUMN[question.role]
    st.button(
        plain(label),
        type="primary" if candidate.value else "secondary",
        key=f"answer {question.role} {candidate.value}",
        on_click=answer,
        args=[question.role, candidate.value],
    )
    st.markdown(plain(candidate.about))
