import streamlit as st

from lesionlab.service import datasets, models
from lesionlab.ui import jobs, shell
from lesionlab.ui.predict import answers, library
from lesionlab.ui.server import lab

state = st.session_state
st.title("Predict")
st.caption("This is a research tool. It does not give a diagnosis.")

if trained := jobs.answer("training"):
    state.models = trained.result
    if trained.key == library.DEMO_JOB:
        shell.go(None, datasets.DEMO, source="Dataset")
if not (names := models.names(lab())):
    library.first_models()
    st.stop()
if not state.get("models") or not set(state.models) <= set(names):
    state.models = [name for name in state.get("models", []) if name in names] or names[:1]
chosen = st.multiselect(
    "Models",
    names,
    key="models",
    max_selections=4,
    persist_state="session",
    help="Choose several to see them side by side.",
)
loaded = library.opened(chosen)

parts = {"One image": answers.one, "Many images": answers.many, "Models": library.show}
tab = shell.tabs(list(parts))
if loaded or tab == "Models":
    parts[tab](loaded)
else:
    st.caption("Choose a model above.")
