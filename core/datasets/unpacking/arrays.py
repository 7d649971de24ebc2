"""Turning a file of pixel arrays, as MedMNIST and HAM10000 publish them, into images and a label table."""

import math
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lesionlab.core.datasets.reading.grids import refuse_large_table
from lesionlab.core.datasets.unpacking.zips import Progress, unpacked_bytes
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import encode
from lesionlab.core.limits import MAX_ARRAY_BYTES, MAX_FILES

_SPLIT_OF_PREFIX = {"train_": "train", "val_": "val", "test_": "test", "": ""}
_FEWEST_PIXEL_COLUMNS = 8 * 8


class _Part(NamedTuple):
    split: str
    images: np.ndarray  # (images, rows, columns), or (images, rows, columns, 3)
    labels: np.ndarray


def _are_8_bit_pictures(images: np.ndarray) -> bool:
    is_gray = images.ndim == 3
    is_rgb = images.ndim == 4 and images.shape[3] == 3
    if not (is_gray or is_rgb) or images.dtype.kind not in "iuf":
        return False
    if images.min() < 0 or images.max() > 255:
        return False
    return images.dtype == np.uint8 or not (images % 1).any()


def _write(parts: Iterable[_Part], folder: Path, progress: Progress) -> None:
    rows: list[dict[str, str]] = []
    for split, images, labels in parts:
        if not _are_8_bit_pictures(images):
            raise UserError("The images must be gray or RGB, with whole numbers from 0 to 255.")
        if labels.size != len(images) or len(rows) + len(images) > MAX_FILES:
            raise UserError(f"Each image needs exactly one label, and the limit is {MAX_FILES:,} images.")
        for done, (image, label) in enumerate(zip(images, labels.ravel())):
            progress(done, len(images))
            name = f"image_{len(rows):06}.png"
            (folder / name).write_bytes(encode(image.astype(np.uint8)))
            rows.append({"image": name, "label": str(label), "split": split})
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)


def unpack_npz(path: Path, folder: Path, progress: Progress) -> None:
    """Unpack arrays that are named as in MedMNIST: `train_images`, `train_labels` and so on, or just `images`."""
    with zipfile.ZipFile(path) as archive:
        if unpacked_bytes(archive) > MAX_ARRAY_BYTES:
            raise UserError(f"{path.name} unpacks to more than the limit of {MAX_ARRAY_BYTES >> 20} MB for arrays.")
    with np.load(path) as arrays:
        prefixes = [prefix for prefix in _SPLIT_OF_PREFIX if f"{prefix}images" in arrays]
        if not prefixes:
            raise UserError(f"{path.name} needs arrays named as MedMNIST does: train_images, train_labels and so on.")
        one_at_a_time = (
            _Part(_SPLIT_OF_PREFIX[prefix], arrays[f"{prefix}images"], arrays[f"{prefix}labels"]) for prefix in prefixes
        )
        _write(one_at_a_time, folder, progress)


def _square_shape(values: int) -> tuple[int, ...] | None:
    """Return the shape of a square RGB or gray picture with so many values, if there is one."""
    rgb_side = math.isqrt(values // 3)
    if 3 * rgb_side**2 == values:
        return (rgb_side, rgb_side, 3)
    gray_side = math.isqrt(values)
    if gray_side**2 == values:
        return (gray_side, gray_side)
    return None


def unpack_pixel_table(path: Path, folder: Path, progress: Progress) -> None:
    """Unpack a table such as `hmnist_28_28_RGB.csv`, which has a row for each image: its pixels and its `label`."""
    refuse_large_table(path)
    with path.open(encoding="utf-8-sig") as text:
        header = text.readline()
    separator = max(",;\t", key=header.count)
    pixel_columns = header.count(separator)  # one fewer than all columns, as one is the label
    shape = _square_shape(pixel_columns)
    if "label" not in header or pixel_columns < _FEWEST_PIXEL_COLUMNS or shape is None:
        raise UserError(
            f"{path.name} is not a table of pixels with a label column. Import the folder of images instead."
        )
    table = pd.read_csv(path, sep=separator, converters={"label": str}, encoding="utf-8-sig")
    images = table.drop(columns="label").to_numpy().reshape(len(table), *shape)
    _write([_Part("", images, table["label"].to_numpy())], folder, progress)
