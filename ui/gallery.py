"""A paged grid of a dataset's images. From any number on any page, this is the way to the images behind it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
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

_SIDE = 256
_POOL = ThreadPoolExecutor(min(CORES, 4))


@lru_cache(2000)
def _thumbnail(files: Files, preparation: Preparation | None) -> bytes:
    """With a preparation, outline its mask in cyan and the dataset's own in yellow."""
    data = verified(files.path, files.digest)
    small = fit(decode_reduced(data, _SIDE * 3 // 4)[0], _SIDE)
    if preparation:
        if files.mask:
            small = outlined(small, decode_mask(verified(files.mask, files.mask_digest), data), (255, 220, 0))
        small = outlined(small, files.load().prepared(preparation).found_mask)
    return encode(small, ".jpg")


def show(
    dataset: Dataset,
    rows: Sequence[int] | np.ndarray,
    key: str,
    captions: Sequence[str] | None = None,
    per_page: int = 18,
    preparation: Preparation | None = None,
) -> None:
    if not len(rows):
        st.caption("No images match.")
        return
    pages, page = -(-len(rows) // per_page), 1
    if pages > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            page = st.pagination(pages, key=f"{key} page of {pages}")
            st.caption(f"{len(rows):,} images")
    window = slice((page - 1) * per_page, page * per_page)
    images = dataset.images.iloc[np.asarray(rows)[window]]
    thumbnails = [_POOL.submit(_thumbnail, files, preparation) for files in files_of(images)]
    texts = images["label"] if captions is None else captions[window]
    digests = images["digest"].tolist()  # in a button's key, so that no click reaches an image that took its place
    grid = st.grid(6, min_column_width=120)
    for place, (row, name, text, thumbnail) in enumerate(zip(images.index, images["name"], texts, thumbnails)):
        with grid.container(gap="xxsmall"):
            try:
                st.image(thumbnail.result(), width="stretch", output_format="JPEG", alt=f"Lesion {name}")
            except UserError:
                st.caption(":material/broken_image: The file has moved or changed.")
            if st.button(
                plain(text), key=f"{key} {place} {digests[place]} {name}", type="tertiary", icon=":material/zoom_in:"
            ):
                viewer.open_image(dataset, row)
