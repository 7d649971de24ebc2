"""The workspace's models: opening them, getting the first ones, and importing more."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from lesionlab.core.errors import UserError
from lesionlab.core.imaging import color
from lesionlab.core.models.file import LacksPlugin
from lesionlab.core.models.model import Model
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.spec import Study
from lesionlab.service import datasets, models, training
from lesionlab.ui import jobs, notices, shell
from lesionlab.ui.predict import card
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

DEMO_JOB = "demo models"
_DEMO_STUDY = Study(color_spaces=("gray", "hsv", "lab"), descriptors=("lbp",), classifiers=("svm-rbf",))


class Opened(NamedTuple):
    """What has come of opening some models."""

    usable: list[Model]
    lacking_plugins: list[str]  # the names of sound models whose plugin is missing or edited


def open_models(names: Sequence[str]) -> Opened:
    """Open the models that can be opened, and name each of the others with its reason."""
    opened = Opened(usable=[], lacking_plugins=[])
    for name in names:
        try:
            opened.usable.append(models.load(lab(), name))
        except LacksPlugin as error:
            remedy = "Put the plugin back as it was, or train the model again. Workspace lists the plugins."
            st.warning(plain(f"{error} {remedy}"), icon=":material/extension_off:")
            opened.lacking_plugins.append(name)
        except UserError as error:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.warning(plain(f"{name} cannot be used. {error}"), icon=":material/broken_image:")
                _offer_deletion(name)
    return opened


def _offer_deletion(name: str) -> None:
    with st.popover("Delete", icon=":material/delete:", key=f"unusable {name}"):
        delete = notices.action(models.delete_unusable, lab(), name)
        st.button("Delete this model for good", type="primary", key=f"discard {name}", on_click=delete)


def show(opened: Opened) -> None:
    """Draw the Models tab: a card for each chosen model, and the form that imports another."""
    for model in opened.usable:
        with st.container(border=True):
            card.show(model)
    for name in opened.lacking_plugins:
        with st.container(border=True):
            st.subheader(plain(name), anchor=False)
            st.caption("Its file is sound, and it works again once its plugin is back.")
            _offer_deletion(name)
    _offer_import()


def first_models() -> None:
    """Offer ways to get a model, for a workspace that has none."""
    if jobs.awaited("training"):
        return
    st.info(
        "There is no model yet. “Make a model” on the Results page turns any cell into one.",
        icon=":material/lightbulb:",
    )
    about = "Gray, HSV and Lab LBP on the synthetic set."
    if st.button("Train the demo models", type="primary", icon=":material/play_arrow:", help=about):
        jobs.ask("training", DEMO_JOB, "Train the demo models", _train_demo_models)
        st.rerun()
    _offer_import()


def _train_demo_models(job: Job) -> list[str]:
    dataset = datasets.fresh(lab(), job, datasets.DEMO)
    names = []
    for recipe in _DEMO_STUDY.resolved(dataset.working_size).recipes():
        name = models.suggested_name(lab(), f"Demo {color.title(recipe.color_space)} LBP")
        model = training.train(lab(), job, dataset, [recipe], name)
        names.append(model.manifest.name)
    return names


def _offer_import() -> None:
    if strays := models.stray_files(lab()):
        listed = ", ".join(path.name for path in strays)
        st.caption(plain(f"Not listed, as they are damaged or were copied into the models folder by hand: {listed}."))
    with st.form("import model", clear_on_submit=True):
        upload = st.file_uploader("Import a model file", help="A model file holds numbers only. It cannot run code.")
        name = st.text_input("Under another name", placeholder="Optional", width=300)
        submitted = st.form_submit_button("Import")
        if submitted and upload:
            with shell.errors():
                models.add(lab(), upload.getvalue(), name)
                st.rerun()
