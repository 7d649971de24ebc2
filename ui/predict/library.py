"""Models: their measured scores, their threshold, and moving them in and out."""

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd
import streamlit as st

from lesionlab.core.errors import UserError
from lesionlab.core.imaging import color
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.learning.statistics import ENDS
from lesionlab.core.models import evidence, file
from lesionlab.core.models.model import Model
from lesionlab.core.percent import percent, points
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.spec import Study
from lesionlab.service import datasets, models, training
from lesionlab.service.figures import cell as figures
from lesionlab.service.results import with_interval
from lesionlab.ui import jobs, notices, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

DEMO_JOB = "demo models"
_DEMO = Study(color_spaces=("gray", "hsv", "lab"), descriptors=("lbp",), classifiers=("svm-rbf",))
_scores = lru_cache(8)(evidence.scores)


def _train_demo(job: Job) -> list[str]:
    dataset = datasets.fresh(lab(), job, datasets.DEMO)
    names = []
    for recipe in _DEMO.resolved(dataset.working_size).recipes():
        name = models.suggested_name(lab(), f"Demo {color.title(recipe.color_space)} LBP")
        names.append(training.train(lab(), job, dataset, [recipe], name).manifest.name)
    return names


def opened(names: Sequence[str]) -> list[Model]:
    """Open the models that can be opened. Name each of the others with its reason, and offer to delete it."""
    found = []
    for name in names:
        try:
            found.append(models.load(lab(), name))
        except UserError as error:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.warning(plain(f"{name} cannot be used. {error}"), icon=":material/broken_image:")
                with st.popover("Delete", icon=":material/delete:", key=f"unusable {name}"):
                    delete = notices.action(models.delete_unusable, lab(), name)
                    st.button("Delete this model for good", type="primary", key=f"discard {name}", on_click=delete)
    return found


def _importer() -> None:
    if strays := models.stray_files(lab()):
        listed = ", ".join(path.name for path in strays)
        st.caption(plain(f"Not listed, as they are damaged or were copied into the models folder by hand: {listed}."))
    with st.form("import model", clear_on_submit=True):
        upload = st.file_uploader("Import a model file", help="A model file holds numbers only. It cannot run code.")
        name = st.text_input("Under another name", placeholder="Optional", width=300)
        if st.form_submit_button("Import") and upload:
            with shell.errors():
                models.add(lab(), upload.getvalue(), name)
                st.rerun()


def first_models() -> None:
    """What the page shows while the workspace has no model."""
    if jobs.awaited("training"):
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
        jobs.ask("training", DEMO_JOB, "Train the demo models", _train_demo)
        st.rerun()
    _importer()


def _key(part: str, model: Model) -> str:
    return f"{part} {model.manifest.name} {model.identity}"


def _operating_point(model: Model) -> str:
    """Word the sensitivity and the specificity in the nested cross-validation, if the model has one."""
    measured = evidence.evidence(model).get(model.manifest.validation)
    if not measured:
        return ""
    found = measured.of_positive()
    return (
        f"In cross-validation, in percent: sensitivity {with_interval(*found['recall'])}, specificity "
        f"{with_interval(*found['specificity'])}."
    )


def _threshold(model: Model) -> None:
    manifest = model.manifest
    st.markdown("**The rule in use**")
    st.write(plain(f"{model.rule} {_operating_point(model)}"))
    if manifest.threshold is not None:
        drop = notices.action(models.set_sensitivity, lab(), model, None)
        st.button("Drop this threshold", key=_key("drop", model), on_click=drop)
    with st.expander("Set another threshold", key=_key("tuning", model), icon=":material/tune:"):
        target = st.slider(
            plain(f"Share of {manifest.positive} to find"),
            min_value=50,
            max_value=100,
            value=90,
            format="%d%%",
            key=_key("target", model),
            help="The threshold is chosen on out-of-fold scores of the training images, never on a test set.",
        )
        tuned = model.with_sensitivity(target / 100)
        would = f"It would say {manifest.positive} from a probability of {percent(tuned.manifest.threshold)}."
        st.write(plain(f"{would} {_operating_point(tuned)}"))
        use = notices.action(models.set_sensitivity, lab(), model, target / 100)
        st.button("Use this threshold", key=_key("use", model), on_click=use)


def _rename(model: Model) -> None:
    state = st.session_state
    renamed = models.rename(lab(), model, state[_key("name", model)])
    state.models = [renamed.manifest.name if name == model.manifest.name else name for name in state.models]


def _upkeep(model: Model) -> None:
    with st.container(horizontal=True):
        st.download_button(
            "Export",
            lambda: file.dumps(model),
            f"model.{file.EXTENSION}",
            key=_key("export", model),
            icon=":material/download:",
            on_click="ignore",
        )
        with st.popover("Rename", icon=":material/edit:", key=_key("rename", model)):
            st.text_input(
                "Name", model.manifest.name, key=_key("name", model), on_change=notices.action(_rename, model)
            )
        with st.popover("Delete", icon=":material/delete:", key=_key("delete", model)):
            delete = notices.action(models.delete, lab(), model)
            st.button("Delete this model for good", type="primary", key=_key("really", model), on_click=delete)


def _score_table(model: Model) -> None:
    columns = {
        how: {title: with_interval(*(scores[name + end] for end in ENDS)) for name, (title, _) in METRICS.items()}
        | {"Calibration error": points(scores["calibration_error"])}
        for how, scores in _scores(model).items()
    }
    st.table(pd.DataFrame(columns).rename(columns=plain))
    st.caption(
        "In percent, with 95% intervals, under the rule in use and with automatic masks. Each image is scored by a "
        "model that was chosen, fitted and calibrated without it."
    )


def _offer_measuring(model: Model) -> None:
    st.info(
        "This model has no scores that hold. Either an earlier release measured it under another rule, or a class had "
        "fewer than three lesions.",
        icon=":material/straighten:",
    )
    key = _key("measure", model)
    if st.button("Measure it", key=key, help="From the dataset that it was trained on. The model stays as it is."):
        jobs.ask(key, key, f"Measure {model.manifest.name}", lambda job: training.measure(lab(), job, model))
    if jobs.answer(key):
        st.rerun()


def _reliability(model: Model) -> None:
    if not (measured := evidence.evidence(model)):
        return
    how, first = next(iter(measured.items()))
    about = "Of the images given about 70%, about 70% should be so. Points on the diagonal are well calibrated."
    st.markdown(f"**Reliability** · {plain(how)}", help=about)
    chart = figures.reliability(first.reliability())
    st.plotly_chart(chart, key=_key("reliability", model), alt="Observed against claimed probability")


def _card(model: Model) -> None:
    manifest = model.manifest
    st.subheader(plain(manifest.name), anchor=False)
    origin = f"{manifest.dataset} (synthetic)" if manifest.synthetic else manifest.dataset
    st.caption(
        plain(
            f"{manifest.recipe.title} · size {manifest.recipe.preparation.size} · {manifest.images:,} images of "
            f"{origin} · {', '.join(manifest.classes)}"
        )
    )
    left, right = st.columns(2)
    with left:
        if _scores(model):
            _score_table(model)
        else:
            _offer_measuring(model)
        _upkeep(model)
    with right:
        _threshold(model)
        _reliability(model)


def show(chosen: Sequence[Model]) -> None:
    """The Models tab."""
    for model in chosen:
        with st.container(border=True):
            _card(model)
    _importer()
