"""What a user gives the models: an image and, where a model reads them, the patient's data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lesionlab.core import descriptors
from lesionlab.core.datasets import patients
from lesionlab.core.features.pictures import files_of, verified
from lesionlab.core.models.model import Model
from lesionlab.ui import shell
from lesionlab.ui.text import plain


class Case(NamedTuple):
    """One image to classify."""

    data: bytes  # of its file
    patient: dict[str, str]


def _reads_patient(model: Model) -> bool:
    return "clinical" in descriptors.parts_of(model.manifest.recipe.descriptor)


def ask_for_patient(chosen: Sequence[Model]) -> dict[str, str]:
    """Ask for age, sex and site, if any of the models reads them. A blank stands for unknown."""
    if not any(_reads_patient(model) for model in chosen):
        return {}
    with st.container(horizontal=True):
        about = "What is left blank is filled in from the training images."
        age = st.number_input("Age", min_value=1, max_value=120, value=None, help=about)
        sex = st.selectbox("Sex", ["", *patients.SEXES])
        site = st.selectbox("Site", ["", *patients.SITES])
    return {"age": str(age or ""), "sex": sex, "site": site}


def ask_for_case(chosen: Sequence[Model]) -> Case | None:
    """Let the user upload an image, take a photo, or pick an image of the dataset."""
    left, right = st.columns([2, 3], vertical_alignment="center")
    source = left.segmented_control(
        "Image from",
        ["Upload", "Camera", "Dataset"],
        default="Upload",
        required=True,
        key="source",
        bind="query-params",
    )
    if source == "Dataset":
        return _case_from_dataset(right)
    if source == "Upload":
        file = right.file_uploader("Image", label_visibility="collapsed")  # of any name: DICOM often has no extension
    else:
        file = right.camera_input("Photo")
    patient = ask_for_patient(chosen)
    if file is None:
        return None
    return Case(file.getvalue(), patient)


def _case_from_dataset(place: DeltaGenerator) -> Case:
    dataset = shell.dataset()
    images = dataset.images
    label = plain(f"Image of {dataset.title}, 1 to {len(images):,}")
    number = place.number_input(label, min_value=1, max_value=len(images), width=320)
    test_images_first = np.argsort(~dataset.test_rows, kind="stable")
    row = int(test_images_first[number - 1])
    image = images.iloc[row]
    state = f"is labelled {image['label']}" if image["label"] else "has no label"
    st.caption(plain(f"{image['name']} {state}."))

    [files] = files_of(images.iloc[[row]])
    patient = patients.all_three(dataset.patients).iloc[row]
    return Case(verified(files.path, files.digest), patient.to_dict())
