"""Models: their measured scores, their threshold, and moving them in and out."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from core.imaging import color
from core.learning import calibration
from core.learning.metrics import METRICS
from core.models import file
from core.models.model import Model
from core.study.jobs import Job
from core.study.spec import Study
from service import datasets, models
from ui import jobs, shell
from ui.figures import cell as figures
from ui.server import lab
from ui.text import percent, plain

_DEMO = Study(color_spaces=("gray", "hsv", "lab"), descriptors=("lbp",), classifiers=("svm-rbf",))


def _train_demo(job: Job) -> list[str]:
    dataset = datasets.get(lab(), datasets.DEMO, job)
    recipes = {
        f"Demo {color.title(recipe.color_space)} LBP": recipe
        for recipe in _DEMO.resolved(dataset.working_size).recipes()
    }
    return [models.train(lab(), job, dataset, [recipe], name).manifest.name for name, recipe in recipes.items()]


def _importer() -> None:
    with st.form("import model", clear_on_submit=True):
        upload = st.file_uploader("Import a model file", help="A model file holds numbers only. It cannot run code.")
        name = st.text_input("Under another name", placeholder="Optional", width=300)
        if st.form_submit_button("Import") and upload:
            with shell.errors():
                models.add(lab(), upload.getvalue(), name)
                st.rerun()


def first_models() -> None:
    state = st.session_state
    if lab().running(state.get("training", "")):
        return
    st.info(
        "There is no model yet. “Make a model” on the Results page turns any cell into one.",
        icon=":material/lightbulb:",
    )
    if st.button(
        "Train the demo models",
        type="primary",
        icon=":material/play_arrow:",
        help="Gray, HSV and Lab LBP on the synthetic set.",
    ):
        state.training = jobs.start("demo models", "Train the demo models", _train_demo).key
        shell.go(None, datasets.DEMO, source="Dataset")
    _importer()


def _threshold(model: Model) -> None:
    manifest, held_out, labels = model.manifest, model.arrays["held_out"], model.arrays["labels"]
    st.markdown("**Threshold**", help="It is chosen on out-of-fold scores of the training images, never on a test set.")
    target = st.slider(
        plain(f"Share of {manifest.positive} to find"), 50, 100, 90, format="%d%%", key=f"target {manifest.name}"
    )
    tuned = model.with_sensitivity(target / 100)
    called, positive = tuned.decide(held_out) == model.positive, labels == model.positive
    st.write(
        f"From a probability of {tuned.manifest.threshold:.1%}: sensitivity {called[positive].mean():.1%}, "
        f"specificity {1 - called[~positive].mean():.1%}."
    )
    with st.container(horizontal=True):
        st.button("Use this threshold", key=f"use {manifest.name}", on_click=models.save, args=(lab(), tuned))
        if manifest.threshold is not None:
            st.button(
                f"Drop the threshold of {manifest.threshold:.1%}",
                key=f"drop {manifest.name}",
                on_click=models.save,
                args=(lab(), model.with_sensitivity(None)),
            )


def _card(model: Model) -> None:
    manifest = model.manifest
    st.subheader(plain(manifest.name), anchor=False)
    origin = manifest.dataset + " (synthetic)" * manifest.synthetic
    st.caption(
        plain(
            f"{manifest.recipe.title} · size {manifest.recipe.preparation.size} · {manifest.images:,} images of "
            f"{origin} · {', '.join(manifest.classes)}"
        )
    )
    titles = {name: title for name, (title, _) in METRICS.items()} | {"calibration_error": "Calibration error"}
    st.dataframe(pd.DataFrame(model.scores()).T.map(percent).rename(columns=titles))
    left, right = st.columns(2)
    with left:
        _threshold(model)
        with st.container(horizontal=True):
            st.download_button(
                "Export",
                lambda: file.dumps(model),
                f"model.{file.EXTENSION}",
                key=f"export {manifest.name}",
                icon=":material/download:",
                on_click="ignore",
            )
            with st.popover("Rename", icon=":material/edit:", key=f"rename {manifest.name}"), shell.errors():
                if (name := st.text_input("Name", manifest.name)) != manifest.name:
                    models.rename(lab(), model, name)
                    st.rerun()
            with st.popover("Delete", icon=":material/delete:", key=f"delete {manifest.name}"):
                st.button(
                    "Delete this model for good",
                    type="primary",
                    key=f"really {manifest.name}",
                    on_click=models.delete,
                    args=(lab(), manifest.name),
                )
    right.markdown(
        "**Reliability**",
        help=(
            "Of the out-of-fold images given about 70%, about 70% should be so. Points on the diagonal are well "
            "calibrated."
        ),
    )
    bins = calibration.reliability(model.arrays["held_out"], model.arrays["labels"], model.positive)
    right.plotly_chart(
        figures.reliability(bins), key=f"reliability {manifest.name}", alt="Observed against claimed probability"
    )


def show(chosen: Sequence[Model]) -> None:
    for model in chosen:
        with st.container(border=True):
            _card(model)
    _importer()
