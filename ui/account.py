"""The signed-in person's part of the sidebar."""

import json

import streamlit as st

from lesionlab.ui import gate
from lesionlab.ui.signin import web

_LONGEST_NAME = 40


def show() -> None:
    """On a shared server, ask for a name for the queue, and offer to sign this browser out."""
    if not gate.shared():
        return
    person = gate.person()
    st.text_input(
        "Your name",
        person.name,
        key="who",
        persist_state="session",
        max_chars=_LONGEST_NAME,
        help="Others see it in the queue.",
    )
    if person.email:
        st.text(person.email)
    if st.button("Sign out", icon=":material/logout:"):
        # Streamlit's own links open a new tab, which would leave the dashboard on show in this one.
        address = json.dumps(web.url_path(web.SIGN_OUT))
        st.html(f"<script>location.assign({address})</script>", unsafe_allow_javascript=True)
        st.stop()
