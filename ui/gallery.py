"""A paged grid of a dataset's images. From any number on any page, this is the way to the images behind it."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import Files, files_of, verified
from lesionlab.core.imaging.decode import decode_mask, decode_reduced, encode, fit
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.imaging.segment import outlined
from lesionlab.core.runtime.machine import CORES
from lesionlab.ui import viewer
from lesionlab.ui.text import label_title, plain

IMAGES_IN_A_ROW = 6

_LONGER_SIDE = 256
_SHORTER_SIDE = 192  # of a 4:3 photograph
_YELLOW = (255, 220, 0)
_POOL = ThreadPoolExecutor(max_workers=min(CORES, 4))


def thumbnail_of(data: bytes) -> bytes:
    """Turn the content of an image file into a small JPEG."""
    reduced = decode_reduced(data, _SHORTER_SIDE).rgb
    return encode(fit(reduced, _LONGER_SIDE), ".jpg")


@lru_cache(maxsize=2000)
def _thumbnail(files: Files, preparation: Preparation | None) -> bytes:
    """Return a small JPEG. With a preparation, outline its mask in cyan and the dataset's own in yellow."""
    data = verified(files.path, files.digest)
    reduced = decode_reduced(data, _SHORTER_SIDE, imported_as=files.digest).rgb
    small = fit(reduced, _LONGER_SIDE)
    if preparation:
        if files.mask:
            own_mask = decode_mask(verified(files.mask, files.mask_digest), data)
            small = outlined(small, own_mask, _YELLOW)
        small = outlined(small, files.load().prepared(preparation).found_mask)
    return encode(small, ".jpg")


def _show_thumbnail(thumbnail: Future[bytes], name: str) -> None:
    try:
        st.image(thumbnail.result(), width="stretch", output_format="JPEG", alt=f"Lesion {name}")
    except UserError:
        st.caption(":material/broken_image: The file has moved or changed.")


def choose_page(count: int, per_page: int, key: str, first: int = 1, noun: str = "images") -> slice:
    """Let the user leaf through so many things from the page `first` on, and return the positions on the open page."""
    pages = math.ceil(count / per_page)
    page = 1
    if pages > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            page = st.pagination(pages, default=min(first, pages), key=f"{key} page of {pages}")
            st.caption(f"{count:,} {noun}")
    return slice((page - 1) * per_page, page * per_page)


def tiles(images: pd.DataFrame, preparation: Preparation | None = None) -> Iterator[DeltaGenerator]:
    """Draw a grid of thumbnails, and yield the container of each for what stands below it."""
    thumbnails = [_POOL.submit(_thumbnail, files, preparation) for files in files_of(images)]
    grid = st.grid(IMAGES_IN_A_ROW, min_column_width=120)
    for thumbnail, name in zip(thumbnails, images["name"]):
        tile = grid.container(gap="xxsmall")
        with tile:
            _show_thumbnail(thumbnail, name)
        yield tile


def show(
    dataset: Dataset,
    rows: Sequence[int] | np.ndarray,
    key: str,
    captions: Sequence[str] | None = None,
    per_page: int = 18,
    preparation: Preparation | None = None,
) -> None:
    """Show some rows of a dataset, each with a button that opens it. The captions are the labels, unless given."""
    if len(rows) == 0:
        st.caption("No images match.")
        return
    on_page = choose_page(len(rows), per_page, key)
    images = dataset.images.iloc[np.asarray(rows)[on_page]]
    texts = images["label"].map(label_title).tolist() if captions is None else list(captions[on_page])

    for place, tile in enumerate(tiles(images, preparation)):
        row = images.index[place]
        identity = f"{images.at[row, 'digest']} {images.at[row, 'name']}"
        button_key = f"{key} {place} {identity}"  # so that no click reaches an image that took this one's place
        if tile.button(plain(texts[place]), key=button_key, type="tertiary", icon=":material/zoom_in:"):
            viewer.open_image(dataset, row)
