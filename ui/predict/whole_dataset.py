"""The A dataset tab: what the chosen models say of every image of a dataset, as pictures and as a table."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.keys import digest
from lesionlab.core.models.model import Model
from lesionlab.core.percent import percent
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import datasets, labelling
from lesionlab.service.export import tables
from lesionlab.ui import gallery, jobs, shell
from lesionlab.ui.predict import batch
from lesionlab.ui.server import lab
from lesionlab.ui.text import class_with_count, plain

_NO_VERDICT = "No verdict"
_SUREST_FIRST = "Surest first"
_LEAST_SURE_FIRST = "Least sure first"


class _Classified(NamedTuple):
    """The answers of some models."""

    table: pd.DataFrame  # as `tables.answers` lays it out
    inputs: str  # the `_inputs` of the dataset that they were given


def _inputs(dataset: Dataset) -> str:
    """Digest all that a model reads of a dataset, which its labels are not part of."""
    images = dataset.images.sort_values("name")
    facts = dataset.patients.loc[images.index]
    return digest(images["name"].to_numpy(), images["digest"].to_numpy(), facts.to_numpy(object))


def _classify(job: Job, chosen: Sequence[Model], name: str) -> _Classified:
    dataset = datasets.fresh(lab(), job, name)
    answers = []
    model_names = []  # one for each answer
    for model in chosen:
        answers += labelling.predict(lab(), job, model, dataset)
        model_names += [model.manifest.name] * len(dataset.images)
    return _Classified(tables.answers(answers, model_names), _inputs(dataset))


def show(chosen: Sequence[Model]) -> None:
    """Offer to classify the dataset that is chosen in the sidebar, and show the answers."""
    dataset = shell.dataset()
    record = dataset.record
    model_states = [(model.manifest, model.identity) for model in chosen]
    key = digest("whole dataset", record.name, record.id, model_states)
    done = jobs.watch(key)
    if done and done.result.inputs == _inputs(dataset):
        _show_answers(dataset, chosen, done.result.table, key)
        return
    if lab().running(key):
        return
    if done:
        st.info(plain(f"The images of {dataset.title} have changed since they were classified."))
    label = plain(f"Classify the {len(dataset.images):,} images of {dataset.title}")
    if st.button(label, type="primary", icon=":material/play_arrow:", key=f"start {key}"):
        jobs.start(key, f"Classify {dataset.title}", lambda job: _classify(job, chosen, record.name))
        st.rerun()
    st.caption("Choose another dataset in the sidebar. Predictions do not change its labels.")


def _show_answers(dataset: Dataset, chosen: Sequence[Model], table: pd.DataFrame, key: str) -> None:
    st.caption(plain(f"{len(dataset.images):,} images of {dataset.title}. Predictions do not change its labels."))
    names = [model.manifest.name for model in chosen]
    name = names[0]
    if len(names) > 1:
        name = st.segmented_control("Pictures for", names, default=name, required=True, format_func=plain)
    _show_pictures(dataset, table[table["model"] == name], key)
    if rule := chosen[names.index(name)].rule:
        st.caption(plain(rule))

    if dataset.classes:
        table = table.copy()
        own_labels = table["file"].map(labelling.labels_by_name(dataset.images))
        table.insert(table.columns.get_loc("label") + 1, "label in the dataset", own_labels)
    batch.show_table(table)


def _show_pictures(dataset: Dataset, answers: pd.DataFrame, key: str) -> None:
    """Show the images that one model has put into a class of the user's choice."""
    counts = answers["label"].value_counts().to_dict()
    titles = {label: class_with_count(label or _NO_VERDICT, count) for label, count in counts.items()}
    with st.container(horizontal=True):
        predicted = st.pills(
            "Predicted as",
            list(titles),
            default=next(iter(titles)),
            required=True,
            format_func=lambda label: plain(titles[label]),
        )
        order = st.segmented_control("Order", [_SUREST_FIRST, _LEAST_SURE_FIRST], default=_SUREST_FIRST, required=True)

    shown = answers[answers["label"] == predicted]
    captions = shown["note"].tolist()
    if predicted:
        shown = shown.sort_values(f"p {predicted}", ascending=order == _LEAST_SURE_FIRST)
        captions = [f"{predicted}: {percent(probability, 0)}" for probability in shown[f"p {predicted}"]]
    rows = pd.Index(dataset.images["name"]).get_indexer(shown["file"])
    gallery.show(dataset, rows, f"{key} {predicted} {order}", captions, per_page=2 * gallery.IMAGES_IN_A_ROW)
