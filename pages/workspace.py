"""The Workspace page: what takes up space, what is running, the plugins, and backups."""

import streamlit as st

from lesionlab.ui import gate, workspace
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain, size

st.title("Workspace")
if not gate.shared():
    st.caption(plain(lab().home))

sizes = lab().sizes()
with st.container(horizontal=True):
    for part, byte_count in sizes.items():
        st.metric(part, size(byte_count), border=True)

workspace.queue()
workspace.plugin_list()
workspace.cached_features()
workspace.backup(sizes)
