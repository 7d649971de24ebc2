"""The signed-in person's part of the sidebar."""

import streamlit as st

from lesionlab.ui import gate


def sign_out_button() -> None:
    """On a shared server, show who is signed in and a button that signs this browser out."""
    if not gate.shared():
        return
    if email := st.user.get("email"):
        st.text(email)
    # `st.logout` sends the browser to an address at which the gate also ends a password's sign-in.
    st.button("Sign out", icon=":material/logout:", on_click=st.logout)
