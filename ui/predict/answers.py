"""Classifying one image, with its explanation, or many."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets import patients
from lesionlab.core.errors import UserError
from lesionlab.core.features.blocks import Block, features_of
from lesionlab.core.features.pictures import Picture, files_of, verified
from lesionlab.core.imaging.decode import EXTENSIONS, BadImage, decode
from lesionlab.core.imaging.prepare import Prepared
from lesionlab.core.imaging.segment import outlined
from lesionlab.core.keys import digest
from lesionlab.core.models import explain
from lesionlab.core.models.model import Answer, Model
from lesionlab.core.percent import percent
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.runtime.workers import mapper
from lesionlab.core.study.parts import blocks_of
from lesionlab.service import datasets, models, palette
from lesionlab.service.export import tables
from lesionlab.service.figures import cell as figures
from lesionlab.ui import gallery, jobs, shell, viewer
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_TOWARDS, _AGAINST = (np.array(list(bytes.fromhex(shade[1:]))) for shade in (palette.ORANGE, palette.BLUE))


def _patient(chosen: Sequence[Model]) -> dict[str, str]:
    if not any("clinical" in model.manifest.recipe.descriptor for model in chosen):
        return {}
    with st.container(horizontal=True):
        age = st.number_input("Age", 1, 120, None, help="What is left blank is filled in from the training images.")
        return {
            "age": str(age or ""),
            "sex": st.selectbox("Sex", ["", *patients.SEXES]),
            "site": st.selectbox("Site", ["", *patients.SITES]),
        }


def _image(chosen: Sequence[Model]) -> tuple[bytes, dict[str, str]] | None:
    """Let the user bring an image. Return its bytes and the patient's data."""
    left, right = st.columns([2, 3], vertical_alignment="center")
    source = left.segmented_control(
        "Image from",
        ["Upload", "Camera", "Dataset"],
        default="Upload",
        required=True,
        key="source",
        bind="query-params",
    )
    if source != "Dataset":
        file = (
            right.file_uploader("Image", list(EXTENSIONS), label_visibility="collapsed")
            if source == "Upload"
            else right.camera_input("Photo")
        )
        patient = _patient(chosen)
        return (file.getvalue(), patient) if file else None
    dataset = shell.dataset()
    images = dataset.images
    number = right.number_input(plain(f"Image of {dataset.title}, 1 to {len(images):,}"), 1, len(images), width=320)
    row = int(np.argsort(~dataset.test_rows, kind="stable")[number - 1])  # test images first
    st.caption(plain(f"{images.at[row, 'name']} is labelled {images.at[row, 'label']}."))
    files = files_of(images.iloc[[row]])[0]
    patient = patients.all_three(dataset.patients).iloc[row]
    return verified(files.path, files.digest), patient.to_dict()


def _verdict(model: Model, answer: Answer, seen: bool) -> None:
    manifest = model.manifest
    st.caption(plain(manifest.name + " · trained on synthetic lesions" * manifest.synthetic))
    if answer.label is None:
        st.warning(
            "This image is unlike the ones that the model learned from, so it gives no verdict.",
            title="Unfamiliar",
            icon=":material/help:",
        )
        return
    st.subheader(
        plain(f"{answer.label}: {percent(answer.probabilities[answer.label], 0)}"),
        anchor=False,
        help="A calibrated probability, for images like the training set's and with its share of each class.",
    )
    colors = palette.of_classes(manifest.classes, manifest.positive)
    st.plotly_chart(
        figures.probabilities(answer.probabilities, colors),
        key=f"p {manifest.name}",
        config={"displayModeBar": False},
        alt="Probability of each class",
    )
    if answer.probabilities[answer.label] < max(answer.probabilities.values()):
        st.info(plain(model.rule), title="Why not the likeliest class?", icon=":material/balance:")
    elif manifest.threshold is not None:
        st.caption(plain(model.rule))
    if seen:
        st.info("The model trained on this image, so this is no test of it.", icon=":material/school:")


def _nearest(model: Model, blocks: list[np.ndarray]) -> None:
    st.markdown("**The nearest training lesions**")
    near, manifest = explain.nearest(model, blocks), model.manifest
    labels = [manifest.classes[label] for label in model.arrays["labels"][near]]
    if datasets.exists(lab(), manifest.dataset):
        dataset = datasets.get(lab(), manifest.dataset)
        digests = dataset.images["digest"].drop_duplicates()
        places = pd.Index(digests).get_indexer(model.arrays["digests"][near].astype(str))
        if (places >= 0).all():
            gallery.show(dataset, digests.index[places], f"near {manifest.name}", labels)
            return
    st.caption(plain(f"{', '.join(labels)}. Their images are not in this workspace."))


def _explanation(model: Model, picture: Picture, blocks: list[np.ndarray], label: str) -> None:
    recipe = model.manifest.recipe
    pushes, image = (
        explain.contributions(model, blocks, model.manifest.classes.index(label)),
        model.prepared(picture),
    )
    left, right = st.columns([3, 2])
    if recipe.descriptor != "pixels":
        top, features = np.argsort(-abs(pushes), kind="stable")[:10], features_of(blocks_of(recipe))
        rows = pd.DataFrame([features[i] for i in top]).assign(push=pushes[top])
        left.markdown(
            "**What pushed the answer**",
            help="How the score changes when one feature is set to its training mean. Hover for a feature's meaning.",
        )
        left.plotly_chart(figures.pushes(rows, label), alt="The features that pushed most")
        for row in rows.head(3).itertuples():
            left.caption(plain(f"{'Towards' if row.push > 0 else 'Against'} {label}: {row.meaning} ({row.name})."))
    with right:
        st.markdown("**Where the evidence lies**")
        if (evidence := explain.evidence_map(model, picture, pushes)) is None:
            st.caption("This model's features sum up whole regions, so they do not point at pixels.")
        else:
            gray, weight = cv2.cvtColor(image.rgb, cv2.COLOR_RGB2GRAY)[..., None], 0.85 * abs(evidence)[..., None]
            tinted = gray * (1 - weight) + weight * np.where(evidence[..., None] > 0, _TOWARDS, _AGAINST)
            viewer.picture(tinted.astype(np.uint8), f"Orange speaks for {label}, and blue against it")
    _nearest(model, blocks)
    _inputs(image, blocks_of(recipe))


def _inputs(image: Prepared, blocks: Sequence[Block]) -> None:
    """Show the channels, the color image, the outline and the codes that the model's blocks read, and no others."""
    blocks = [block for block in blocks if block.descriptor.describe]
    if not blocks:
        return
    st.markdown("**What the model looks at**")
    grid = st.grid(6, min_column_width=120)
    for name in dict.fromkeys(block.channel for block in blocks):
        with grid.container():
            if name:
                viewer.channel(image, name)
            else:
                readers = dict.fromkeys(block.descriptor.title for block in blocks if not block.channel)
                viewer.picture(image.rgb, f"The image, for {', '.join(readers)}")
    if any(block.masked for block in blocks):
        with grid.container():
            viewer.picture(255 * image.mask, "The lesion's mask", exact=True)
    for block in [block for block in blocks if block.descriptor.bins][:9]:
        with grid.container():
            viewer.code_map(image, block)


def one(chosen: Sequence[Model]) -> None:
    if not (given := _image(chosen)):
        st.caption("Bring a dermoscopy image, or take one from the dataset.")
        return
    try:
        picture = Picture(decode(given[0]))
    except BadImage as error:
        raise UserError(f"This image cannot be used: {error}.") from None
    photo, *places = st.columns([1] + [1 if len(chosen) > 1 else 1.6] * len(chosen), border=True)
    explained = {}
    for model, place in zip(chosen, places):
        blocks = model.blocks(picture, given[1])
        answer = model.answer(picture, blocks)
        with place:
            _verdict(model, answer, model.trained_on(given[0]))
        if answer.label is not None:
            explained[model.manifest.name] = model, picture, blocks, answer.label
    with photo:
        image = chosen[0].prepared(picture)
        viewer.picture(
            outlined(image.cleaned, image.found_mask) if explained else image.cleaned,
            "The lesion's outline" if explained else "Your image",
        )
    if explained:
        name = (
            st.segmented_control(
                "Explain", list(explained), default=next(iter(explained)), required=True, format_func=plain
            )
            if len(explained) > 1
            else next(iter(explained))
        )
        _explanation(*explained[name])


def many(chosen: Sequence[Model]) -> None:
    files, patient = st.file_uploader("Images", accept_multiple_files=True), _patient(chosen)
    if not files:
        st.caption("Drop any number of images to get a table.")
        return
    key = digest(
        "many", [file.file_id for file in files], [(model.manifest, model.identity) for model in chosen], patient
    )
    tasks = [
        models.Question(
            models.locate(lab(), model.manifest.name),
            model.manifest.recipe.plugins,
            file.name,
            file.getvalue(),
            patient,
        )
        for model in chosen
        for file in files
    ]

    def work(job: Job) -> list[dict]:
        return list(mapper(lab().workers, job, "Classifying", 0.02)(models.classify, tasks))

    if job := jobs.result(key, f"Classify {len(files)} images", work):
        table = tables.answers(job.result, [model.manifest.name for model in chosen for _ in files])
        st.dataframe(
            table,
            hide_index=True,
            placeholder="",
            column_config={name: st.column_config.NumberColumn(format="%.3f") for name in table.select_dtypes(float)},
        )
        st.download_button(
            "Download the table", tables.to_csv(table), "predictions.csv", icon=":material/download:", on_click="ignore"
        )
