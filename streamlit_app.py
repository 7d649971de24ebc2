"""The dashboard's entry point: navigation and app-wide set-up."""

import streamlit as st
from starlette.middleware import Middleware

from lesionlab import APP
from lesionlab.ui import gate, server

PAGES = {
    "home": ("Start", "home"),
    "datasets": ("Datasets", "photo_library"),
    "experiment": ("Experiment", "science"),
    "results": ("Results", "leaderboard"),
    "features": ("Features", "bar_chart"),
    "predict": ("Predict", "image_search"),
    "workspace": ("Workspace", "database"),
}


def main() -> None:
    from lesionlab.ui import shell

    st.set_page_config(page_icon=":material/dermatology:", layout="wide", initial_sidebar_state=230)
    page = st.navigation(
        [
            st.Page(APP / "pages" / f"{name}.py", title=title, icon=f":material/{icon}:", default=name == "home")
            for name, (title, icon) in PAGES.items()
        ]
    )
    shell.sidebar()
    page.run()
    server.first_page.set()


app = st.App(main, lifespan=server.lifespan, middleware=[Middleware(gate.guard)], on_script_error=server.show_error)
