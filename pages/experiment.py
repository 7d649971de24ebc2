import streamlit as st
from msgspec.structs import replace

from lesionlab.core.errors import UserError
from lesionlab.core.study import studyfile
from lesionlab.ui import actions, external, notices, shell, study_form
from lesionlab.ui.text import plain

DEFAULT = "quick"
state = st.session_state


def load_preset() -> None:
    study_form.fill(studyfile.load(state.preset or DEFAULT))
    state["study name"] = ""


def load_file() -> None:
    if state.study_file:
        study_form.fill(studyfile.loads(state.study_file.getvalue()))
        state.preset = None


st.title("Experiment")
dataset = shell.dataset()
if "cloned" in state:
    study_form.fill(state.cloned.study)
    external.fill(dataset, state.pop("cloned").external)
    state.preset = None
elif "study paper" not in state:
    state.preset = DEFAULT
    load_preset()

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.selectbox(
        "Preset",
        list(studyfile.PRESETS),
        None,
        key="preset",
        on_change=load_preset,
        persist_state="session",
        width=240,
        help="A starting point for the form below.",
    )
    with st.popover("Study file", icon=":material/description:"):
        st.file_uploader(
            "Load a study file", "toml", key="study_file", on_change=notices.action(load_file), max_upload_size=1
        )
        save = st.container()
    name = st.text_input("Name", key="study name", placeholder="Optional", persist_state="session", width=220)
    launch = st.container(horizontal=True, vertical_alignment="bottom", width="content")
notice = st.container()
notice.caption(
    plain(
        f"{studyfile.about(state.preset) if state.preset else ''} Runs on {dataset.title}, {len(dataset.y):,} images."
    )
)

study = study_form.form(dataset)
with st.expander("External validation", bool(state.get(external.KEY)), icon=":material/travel_explore:"):
    second = external.choose(dataset)
if isinstance(study, UserError):
    notice.warning(plain(study), icon=":material/edit:")
    launch.button("Run", type="primary", icon=":material/play_arrow:", disabled=True)
    st.stop()

preset = studyfile.load(state.preset) if state.preset else None
untouched = preset and preset.resolved(0).recipes() == study.resolved(0).recipes()
chosen = replace(study, name=name or (state.preset if untouched else ""))
save.download_button(
    "Save this study", studyfile.dumps(chosen.resolved(dataset.working_size)), "study.toml", icon=":material/download:"
)
cells = len(chosen.recipes())
if launch.button(
    f"Run {cells} cell{'s' * (cells > 1)}",
    type="primary",
    icon=":material/play_arrow:",
    help="A cell is one color space, descriptor and classifier.",
):
    actions.submit(dataset.record.name, chosen, second)
with launch.popover("Find the best recipe", icon=":material/search:"):
    st.write(
        "Tries descriptors, hybrids, classifiers and color spaces, starting from the first ticked cell. The "
        "winner is scored on images that the search never saw."
    )
    trials = st.slider("Trials", 5, 40, 20)
    if st.button("Start the search", type="primary"):
        actions.search(dataset.record.name, chosen, trials)
with notice:
    actions.await_study()
