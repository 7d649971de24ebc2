"""One model's card: its measured scores, its threshold, and exporting, renaming and deleting it."""

from collections.abc import Mapping
from functools import lru_cache

import pandas as pd
import streamlit as st

from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.learning.statistics import ENDS
from lesionlab.core.models import evidence, file
from lesionlab.core.models.model import Model
from lesionlab.core.percent import percent, points
from lesionlab.service import models, training
from lesionlab.service.figures import cell as figures
from lesionlab.service.results import with_interval
from lesionlab.ui import jobs, notices
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_scores_by_test = lru_cache(maxsize=8)(evidence.scores)


def show(model: Model) -> None:
    """Draw a model's card. Its buttons act on this very model, and on no later one of the same name."""
    st.subheader(plain(model.manifest.name), anchor=False)
    st.caption(plain(_summary(model)))
    left, right = st.columns(2)
    with left:
        if _scores_by_test(model):
            _score_table(model)
        else:
            _offer_measuring(model)
        _upkeep(model)
    with right:
        _rule_in_use(model)
        _offer_threshold(model)
        _reliability(model)


def _key(widget: str, model: Model) -> str:
    return f"{widget} {model.manifest.name} {model.identity}"


def _summary(model: Model) -> str:
    manifest = model.manifest
    trained_on = f"{manifest.images:,} images of {manifest.dataset}"
    if manifest.synthetic:
        trained_on += " (synthetic)"
    size = f"size {manifest.recipe.preparation.size}"
    return " · ".join([manifest.recipe.title, size, trained_on, ", ".join(manifest.classes)])


def _score_table(model: Model) -> None:
    columns = {plain(test): _score_column(scores) for test, scores in _scores_by_test(model).items()}
    st.table(pd.DataFrame(columns))
    st.caption(
        "In percent, with 95% intervals, under the rule in use and with automatic masks. Each image is scored by a "
        "model that was chosen, fitted and calibrated without it."
    )


def _score_column(scores: Mapping[str, float]) -> dict[str, str]:
    column = {}
    for metric, (title, _) in METRICS.items():
        value, low, high = (scores[metric + end] for end in ENDS)
        column[title] = with_interval(value, low, high)
    column["Calibration error"] = points(scores["calibration_error"])
    return column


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


def _upkeep(model: Model) -> None:
    with st.container(horizontal=True):
        st.download_button(
            "Export",
            lambda: file.dumps(model),
            file_name=f"model.{file.EXTENSION}",
            key=_key("export", model),
            icon=":material/download:",
            on_click="ignore",
        )
        with st.popover("Rename", icon=":material/edit:", key=_key("rename", model)):
            rename = notices.action(_rename, model)
            st.text_input("Name", model.manifest.name, key=_key("name", model), on_change=rename)
        with st.popover("Delete", icon=":material/delete:", key=_key("delete", model)):
            delete = notices.action(models.delete, lab(), model)
            st.button("Delete this model for good", type="primary", key=_key("really", model), on_click=delete)


def _rename(model: Model) -> None:
    """Give a model the name that was typed, and keep it among the chosen ones."""
    state = st.session_state
    renamed = models.rename(lab(), model, state[_key("name", model)])
    old_name = model.manifest.name
    new_name = renamed.manifest.name
    state.models = [new_name if name == old_name else name for name in state.models]


def _operating_point(model: Model) -> str:
    """Word the sensitivity and the specificity in the nested cross-validation, if the model has one."""
    validation = evidence.evidence(model).get(model.manifest.validation)
    if not validation:
        return ""
    scores = validation.of_positive()
    sensitivity = with_interval(*scores["recall"])
    specificity = with_interval(*scores["specificity"])
    return f"In cross-validation, in percent: sensitivity {sensitivity}, specificity {specificity}."


def _rule_in_use(model: Model) -> None:
    st.markdown("**The rule in use**")
    st.write(plain(f"{model.rule} {_operating_point(model)}"))
    if model.manifest.threshold is not None:
        drop = notices.action(models.set_sensitivity, lab(), model, None)
        st.button("Drop this threshold", key=_key("drop", model), on_click=drop)


def _offer_threshold(model: Model) -> None:
    positive = model.manifest.positive
    with st.expander("Set another threshold", key=_key("tuning", model), icon=":material/tune:"):
        target_percent = st.slider(
            plain(f"Share of {positive} to find"),
            min_value=50,
            max_value=100,
            value=90,
            format="%d%%",
            key=_key("target", model),
            help="The threshold is chosen on out-of-fold scores of the training images, never on a test set.",
        )
        sensitivity = target_percent / 100
        tuned = model.with_sensitivity(sensitivity)
        rule = f"It would say {positive} from a probability of {percent(tuned.manifest.threshold)}."
        st.write(plain(f"{rule} {_operating_point(tuned)}"))
        use = notices.action(models.set_sensitivity, lab(), model, sensitivity)
        st.button("Use this threshold", key=_key("use", model), on_click=use)


def _reliability(model: Model) -> None:
    evidence_by_test = evidence.evidence(model)
    if not evidence_by_test:
        return
    first_test = next(iter(evidence_by_test))
    about = "Of the images given about 70%, about 70% should be so. Points on the diagonal are well calibrated."
    st.markdown(f"**Reliability** · {plain(first_test)}", help=about)
    chart = figures.reliability(evidence_by_test[first_test].reliability())
    st.plotly_chart(chart, key=_key("reliability", model), alt="Observed against claimed probability")
