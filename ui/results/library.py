"""A dataset's studies: naming, notes, cloning and the trash."""

import streamlit as st

from lesionlab.service import library
from lesionlab.service.library import StudyRow
from lesionlab.ui import actions, shell
from lesionlab.ui.results.scope import Scope
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain


def _card(row: StudyRow) -> None:
    with st.form(f"study {row.id}"):
        left, right = st.columns([2, 3])
        name, note = left.text_input("Name", row.name), right.text_input("Note", row.note)
        st.caption(
            plain(
                f"{row.state.capitalize()} · {row.ended} of {row.cells} cells · by {row.who} · "
                f"{row.started:%Y-%m-%d %H:%M} · data version {row.request.version[:8]}"
            )
        )
        with st.container(horizontal=True):
            if st.form_submit_button("Save", icon=":material/check:"):
                library.describe(lab(), row, name, note)
                st.rerun()
            if st.form_submit_button("Clone", icon=":material/content_copy:", help="Open it on the Experiment page."):
                st.session_state.cloned = row.request
                shell.go("experiment")
            about = "On the dataset as it is now. Only missing and failed cells are computed."
            if st.form_submit_button("Run again", icon=":material/replay:", help=about):
                actions.submit(row.request.dataset, row.request.study, row.request.external, row.request.variant)
            if st.form_submit_button("Move to trash", icon=":material/delete:"):
                library.trash(lab(), row)
                st.rerun()


def show(view: Scope) -> None:
    active, trashed = view.active, [row for row in view.studies.values() if row.trashed]
    waiting = st.container()
    page = st.pagination(-(-len(active) // 8)) if len(active) > 8 else 1
    for row in active[8 * page - 8 : 8 * page]:
        _card(row)
    with waiting:
        actions.await_study()
    if not active:
        st.page_link("pages/experiment.py", label="Set up an experiment", icon=":material/arrow_forward:")
    if trashed:
        with st.expander(f"Trash ({len(trashed)})", icon=":material/delete:"):
            for row in trashed:
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.button("Restore", key=f"restore {row.id}", on_click=library.restore, args=(lab(), row))
                    st.text(row.name)
