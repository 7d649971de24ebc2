"""A paged grid of a dataset's images. From any number on any page, this is the way to the images behind it."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import Files, files_of, verified
from lesionlab.core.imaging.decode import decode_mask, decode_reduced, encode, fit
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.imaging.segment import outlined
from lesionlab.core.runtime.machine import CORES
from lesionlab.ui import viewer
from lesionlab.ui.text import plain

IMAGES_IN_A_ROW = 6

_LONGER_SIDE = 256
_SHORTER_SIDE = 192  # of a 4:3 photograph
_YELLOW = (255, 220, 0)
_POOL = ThreadPoolExecutor(max_workers=min(CORES, 4))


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


def _choose_page(count: int, per_page: int, key: str) -> slice:
    """Let the user leaf through so many images, and return the positions of those on the open page."""
    pages = math.ceil(count / per_page)
    page = 1
    if pages > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            page = st.pagination(pages, key=f"{key} page of {pages}")
            st.caption(f"{count:,} images")
    return slice((page - 1) * per_page, page * per_page)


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
    on_page = _choose_page(len(rows), per_page, key)
    images = dataset.images.iloc[np.asarray(rows)[on_page]]
    thumbnails = [_POOL.submit(_thumbnail, files, preparation) for files in files_of(images)]
    texts = images["label"].tolist() if captions is None else list(captions[on_page])

    grid = st.grid(IMAGES_IN_A_ROW, min_column_width=120)
    for place, (row, name, digest) in enumerate(zip(images.index, images["name"], images["digest"])):
        button_key = f"{key} {place} {digest} {name}"  # so that no click reaches an image that took this one's place
        with grid.container(gap="xxsmall"):
            _show_thumbnail(thumbnails[place], name)
            if st.button(plain(texts[place]), key=button_key, type="tertiary", icon=":material/zoom_in:"):
                viewer.open_image(dataset, row)
