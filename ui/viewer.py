"""One image up close: its mask, its channels, what descriptors see in it, and corrections to it."""

import cv2
import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.vocabulary import spelled_as, tidy
from lesionlab.core.descriptors import DESCRIPTORS
from lesionlab.core.features.blocks import Block, blocks_for
from lesionlab.core.features.pictures import Picture, files_of
from lesionlab.core.imaging import color
from lesionlab.core.imaging.decode import encode, fit
from lesionlab.core.imaging.prepare import Preparation, Prepared
from lesionlab.core.imaging.segment import doubt, outlined
from lesionlab.service import datasets, versions
from lesionlab.service.figures import data as figures
from lesionlab.ui import shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain


def picture(pixels: np.ndarray, caption: str, exact: bool = False) -> None:
    """Show an array. `exact` keeps every pixel, as masks and code maps need; photographs go as JPEG."""
    if (longer := max(pixels.shape[:2])) > 800:
        pixels = pixels[:: -(-longer // 800), :: -(-longer // 800)] if exact else fit(pixels, 800)
    elif longer < 160:
        pixels = pixels.repeat(320 // longer, 0).repeat(320 // longer, 1)
    kind = "PNG" if exact else "JPEG"
    st.image(encode(pixels, f".{kind.lower()}"), plain(caption), width="stretch", output_format=kind, alt=caption)  # type: ignore[arg-type]


def channel(image: Prepared, name: str) -> None:
    stretched = cv2.normalize(image.channel(name), None, 0, 255, cv2.NORM_MINMAX)
    picture(stretched, f"{color.channel_title(name)}, contrast stretched")


def code_map(image: Prepared, block: Block) -> None:
    """Color each pixel by the histogram bin that it counts towards."""
    bins, title = block.bins(image)[0], block.descriptor.title
    shades = cv2.applyColorMap((255 * bins / max(bins.max(), 1)).clip(0).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[
        ..., ::-1
    ]
    picture(
        shades * (bins >= 0)[..., None],
        f"{title} codes of {color.channel_title(block.channel)}" if block.channel else title,
        True,
    )


def stages(image: Prepared) -> None:
    """Show each stage of a preparation."""
    shown = dict(image.stages)
    flag = doubt(image.cleaned, image.found_mask)
    shown["Mask" + f" (doubtful: {flag.lower()})" * bool(flag)] = outlined(image.cleaned, image.found_mask)
    if image.preparation.blank or image.preparation.crop:
        shown["What descriptors see"] = image.rgb
    grid = st.grid(4)
    for title, pixels in shown.items():
        with grid.container():
            picture(pixels, title)


def _facts(dataset: Dataset, row: int, loaded: Picture, image: Prepared) -> None:
    left, right = st.columns([3, 2])
    caption = "Automatic mask" if loaded.mask is None else "The dataset's mask"
    with left:
        picture(outlined(image.cleaned, image.found_mask), "The corrected mask" if loaded.mask_corrected else caption)
    entry = dataset.images.iloc[row]
    facts = {
        "File": entry["name"],
        "Label": entry["label"],
        "Size": f"{entry['width']} × {entry['height']}",
        "Split": entry["split"],
    }
    facts |= dataset.metadata.iloc[row].to_dict()
    right.dataframe(
        pd.DataFrame([item for item in facts.items() if item[1]], columns=["Field", "Value"]), hide_index=True
    )


def _channels(image: Prepared) -> None:
    with st.container(horizontal=True):
        space = st.segmented_control(
            "Color space", list(color.COLOR_SPACES), default="ycbcr", required=True, format_func=color.title
        )
        names = [name for name, descriptor in DESCRIPTORS.items() if descriptor.per_channel or descriptor.bins]
        name = st.segmented_control(
            "Descriptor", names, default="lbp", required=True, format_func=lambda name: DESCRIPTORS[name].title
        )
    st.caption(DESCRIPTORS[name].about)
    for block in blocks_for(name, space, image.preparation):
        left, middle, right = st.columns([1, 1, 1.4], vertical_alignment="center")
        with left:
            if block.channel:
                channel(image, block.channel)
            else:
                picture(image.rgb, "The image")
        if block.descriptor.bins:
            with middle:
                code_map(image, block)
        chart = figures.histogram(block.compute(image), [feature.name for feature in block.features])
        right.plotly_chart(chart, key=f"histogram {block.channel}", alt="The descriptor's values")


def _owner(shown: Dataset, row: int) -> tuple[Dataset, pd.Series] | None:
    """Find the image in today's version of the dataset that it was imported with."""
    if not datasets.exists(lab(), shown.record.name):
        return None
    dataset = versions.origin(lab(), shown.record.name)
    entry = shown.images.iloc[row]
    same = dataset.images[(dataset.images["name"] == entry["name"]) & (dataset.images["digest"] == entry["digest"])]
    return None if same.empty else (dataset, same.iloc[0])


def _correct(dataset: Dataset, entry: pd.Series) -> None:
    with st.form(f"correct {dataset.record.id} {entry['name']} {entry['digest']}", border=False):
        label = st.selectbox("Label", dataset.classes, dataset.classes.index(entry["label"]), accept_new_options=True)
        mask = st.file_uploader("Replace the mask")
        excluded = st.checkbox("Exclude this image")
        st.caption(
            plain(
                f"This corrects {entry['name']} in {dataset.record.name}, and its views follow. The source files stay "
                "as they are. Earlier results stay tied to the version that they ran on."
            )
        )
        if st.form_submit_button("Save", type="primary"):
            with shell.errors():
                changes: dict[str, object] = {}
                if tidy(label) not in ("", entry["label"]):
                    changes["label"] = spelled_as(label, dataset.classes)
                if mask:
                    changes["mask"] = datasets.keep_mask(lab(), mask.getvalue())
                if excluded:
                    changes["excluded"] = True
                if changes:
                    datasets.correct(lab(), dataset, entry["name"], **changes)
                st.rerun()


def open_image(dataset: Dataset, row: int) -> None:
    """Open an image in a dialog. Its corrections go to the dataset as it is now, and to no later namesake."""
    _dialog(dataset, row, _owner(dataset, row))


@st.dialog("Image", width="large")
def _dialog(dataset: Dataset, row: int, owner: tuple[Dataset, pd.Series] | None) -> None:
    parts = ["Image and mask", "Channels and codes", "Correct"]
    part = st.segmented_control("View", parts, default=parts[0], required=True, label_visibility="collapsed")
    if dataset.record.synthetic:
        st.badge("Synthetic image", color="orange")
    if part == "Correct":
        if owner:
            _correct(*owner)
        else:
            st.info(
                plain(f"This image is not in today's {dataset.record.name}. Correct it in the dataset that has it.")
            )
        return
    with shell.errors():
        loaded = files_of(dataset.images.iloc[[row]])[0].load()
        image = loaded.prepared(Preparation(size=dataset.working_size, masks="dataset"))
        if part == "Image and mask":
            _facts(dataset, row, loaded, image)
        else:
            _channels(image)
