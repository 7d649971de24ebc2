"""Checking a source of masks over a whole dataset."""

import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.features.pictures import Files, files_of
from lesionlab.core.imaging import prepare
from lesionlab.core.imaging.decode import resize_mask
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.imaging.segment import dice, doubt
from lesionlab.core.keys import digest, keyed_fields
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.runtime.workers import mapper
from lesionlab.service.lab import Lab


def _check(task: tuple[Files, Preparation]) -> tuple[str, float | None]:
    files, preparation = task
    picture = files.load()
    image = picture.prepared(preparation)
    mask = image.found_mask
    if picture.mask is None or preparation.masks == "dataset" or files.mask_corrected:
        return doubt(image.cleaned, mask), None  # there is no second mask to compare it with
    return doubt(image.cleaned, mask), float(dice(mask, resize_mask(picture.mask, mask.shape)))


def key_of(dataset: Dataset, preparation: Preparation) -> str:
    """The key under which a check is stored."""
    images = dataset.images
    masks = images["mask_digest"].mask(images["mask_corrected"], "corrected " + images["mask_digest"])
    return digest("masks", np.c_[images["digest"], masks], keyed_fields(preparation), prepare.VERSION)


def stored(lab: Lab, key: str) -> pd.DataFrame | None:
    """Return each image's `doubt` and its `dice` against the dataset's own mask, if the check has run."""
    rows = lab.cells.report(key)
    return None if rows is None else pd.DataFrame(rows, columns=["doubt", "dice"]).astype({"dice": float})


def check(lab: Lab, job: Job, dataset: Dataset, preparation: Preparation) -> None:
    tasks = [(files, preparation) for files in files_of(dataset.images)]
    lab.cells.save_report(
        key_of(dataset, preparation), list(mapper(lab.workers, job, "Segmenting", 0.008)(_check, tasks))
    )
