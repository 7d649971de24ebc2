"""What an import has to say: its notes and the files that it leaves out. They look the same before and after it."""

import re
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.ui.text import counted, plain

_COMMAND_OPTION = re.compile(r" \(--[a-z-]+\)")  # a page has a control in its place


def show(notes: Sequence[str], skipped: Sequence[Skipped]) -> None:
    """List the notes, and each skipped file with its reason."""
    if notes:
        lines = [plain(_COMMAND_OPTION.sub("", note)) for note in notes]
        st.info("  \n".join(lines), icon=":material/info:")
    if skipped:
        with st.expander(counted(len(skipped), "skipped file"), icon=":material/report:"):
            rows = [(each.file, each.reason) for each in skipped]
            st.dataframe(pd.DataFrame(rows, columns=["File", "Skipped because"]), hide_index=True)
