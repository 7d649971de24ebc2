"""Why a model gave its verdict: the features, the places in the image, and the training lesions behind it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import streamlit as st
from PIL import ImageColor

from lesionlab.core.features.blocks import Block, features_of
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.digests import FILE_DIGITS, file_part
from lesionlab.core.imaging.prepare import Prepared
from lesionlab.core.models import explain
from lesionlab.core.models.model import Model
from lesionlab.core.study.parts import blocks_of
from lesionlab.service import datasets, palette
from lesionlab.service.figures import cell as figures
from lesionlab.ui import gallery, viewer
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_FEATURES_IN_CHART = 10
_FEATURES_IN_WORDS = 3
_MOST_CODE_MAPS = 9
_STRONGEST_TINT = 0.85
_TOWARDS = np.array(ImageColor.getrgb(palette.ORANGE))
_AGAINST = np.array(ImageColor.getrgb(palette.BLUE))


class Verdict(NamedTuple):
    """The class that a model has given a picture."""

    model: Model
    picture: Picture
    values: list[np.ndarray]  # of each of the model's blocks
    label: str


def show(verdict: Verdict) -> None:
    """Explain a verdict. A feature's push is how far it has moved the score towards the label."""
    model = verdict.model
    recipe = model.manifest.recipe
    blocks = blocks_of(recipe)
    image = model.prepared(verdict.picture)
    pushes = explain.contributions(model, verdict.values, model.manifest.classes.index(verdict.label))

    left, right = st.columns([3, 2])
    if recipe.descriptor != "pixels":  # a single pixel's name would explain nothing
        with left:
            _strongest_pushes(blocks, pushes, verdict.label)
    with right:
        _evidence(verdict, image, pushes)
    _nearest_lesions(verdict)
    _what_is_read(image, blocks)


def _strongest_pushes(blocks: Sequence[Block], pushes: np.ndarray, label: str) -> None:
    features = features_of(blocks)
    strongest = np.argsort(-np.abs(pushes), kind="stable")[:_FEATURES_IN_CHART]
    table = pd.DataFrame([features[column] for column in strongest])
    table["push"] = pushes[strongest]

    st.markdown(
        "**What pushed the answer**",
        help="How the score changes when one feature is set to its training mean. Hover for a feature's meaning.",
    )
    st.plotly_chart(figures.pushes(table, label), alt="The features that pushed most")
    for feature in table.head(_FEATURES_IN_WORDS).itertuples():
        direction = "Towards" if feature.push > 0 else "Against"
        st.caption(plain(f"{direction} {label}: {feature.meaning} ({feature.name})."))


def _evidence(verdict: Verdict, image: Prepared, pushes: np.ndarray) -> None:
    st.markdown("**Where the evidence lies**")
    evidence = explain.evidence_map(verdict.model, verdict.picture, pushes)
    if evidence is None:
        st.caption("This model's features sum up whole regions, so they do not point at pixels.")
    else:
        viewer.picture(_tinted(image.rgb, evidence), f"Orange speaks for {verdict.label}, and blue against it")


def _tinted(rgb: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Lay evidence from -1 to 1, (rows, columns), over the gray image as blue to orange."""
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., np.newaxis]
    evidence = evidence[..., np.newaxis]
    tint = np.where(evidence > 0, _TOWARDS, _AGAINST)
    opacity = _STRONGEST_TINT * np.abs(evidence)
    blended = gray * (1 - opacity) + opacity * tint
    return blended.astype(np.uint8)


def _nearest_lesions(verdict: Verdict) -> None:
    st.markdown("**The nearest training lesions**")
    model = verdict.model
    manifest = model.manifest
    nearest = explain.nearest(model, verdict.values)
    labels = [manifest.classes[label] for label in model.arrays["labels"][nearest]]
    wanted_digests = [file_part(digest) for digest in model.arrays["digests"][nearest].astype(str)]

    if datasets.exists(lab(), manifest.dataset):
        dataset = datasets.get(lab(), manifest.dataset)
        digests = dataset.images["digest"].str[:FILE_DIGITS].drop_duplicates()
        places = pd.Index(digests).get_indexer(wanted_digests)  # -1 for an image that is gone
        if (places >= 0).all():
            gallery.show(dataset, digests.index[places], f"near {manifest.name}", captions=labels)
            return
    st.caption(plain(f"{', '.join(labels)}. Their images are not in this workspace."))


def _what_is_read(image: Prepared, blocks: Sequence[Block]) -> None:
    """Show the channels, the color image, the outline and the codes that the model's blocks read, and no others."""
    blocks = [block for block in blocks if block.descriptor.describe]  # the others read a table
    if not blocks:
        return
    st.markdown("**What the model looks at**")
    grid = st.grid(gallery.IMAGES_IN_A_ROW, min_column_width=120)

    readers_by_channel: dict[str | None, list[Block]] = {}
    for block in blocks:
        readers_by_channel.setdefault(block.channel, []).append(block)
    for channel, readers in readers_by_channel.items():
        with grid.container():
            if channel:
                viewer.channel(image, channel, readers[0].plugins)
            else:
                titles = dict.fromkeys(block.descriptor.title for block in readers)
                viewer.picture(image.rgb, f"The image, for {', '.join(titles)}")

    if any(block.masked for block in blocks):
        with grid.container():
            viewer.picture(255 * image.mask, "The lesion's mask", exact=True)

    blocks_with_codes = [block for block in blocks if block.descriptor.bins]
    for block in blocks_with_codes[:_MOST_CODE_MAPS]:
        with grid.container():
            viewer.code_map(image, block)
