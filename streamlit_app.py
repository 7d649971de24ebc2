"""The dashboard's entry point: navigation and app-wide set-up."""

import streamlit as st
from starlette.middleware import Middleware

from lesionlab import APP
from lesionlab.ui import gate, server

_SIDEBAR_PIXELS = 230


def main() -> None:
    """Draw the page that the browser asks for. Streamlit calls this again after every click."""
    from lesionlab.ui import shell

    st.set_page_config(page_icon=":material/dermatology:", layout="wide", initial_sidebar_state=_SIDEBAR_PIXELS)
    folder = APP / "pages"
    pages = [
        st.Page(folder / "home.py", title="Start", icon=":material/home:", default=True),
        st.Page(folder / "datasets.py", title="Datasets", icon=":material/photo_library:"),
        st.Page(folder / "experiment.py", title="Experiment", icon=":material/science:"),
        st.Page(folder / "results.py", title="Results", icon=":material/leaderboard:"),
        st.Page(folder / "features.py", title="Features", icon=":material/bar_chart:"),
        st.Page(folder / "predict.py", title="Predict", icon=":material/image_search:"),
        st.Page(folder / "workspace.py", title="Workspace", icon=":material/database:"),
    ]
    page = st.navigation(pages)
    shell.sidebar()
    page.run()
    server.first_page.set()


app = st.App(main, lifespan=server.lifespan, middleware=[Middleware(gate.guard)], on_script_error=server.show_error)
