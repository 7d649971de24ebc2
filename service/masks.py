"""Checking a source of masks over a whole dataset."""

from typing import NamedTuple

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

_SECONDS_PER_IMAGE = 0.008


class _Task(NamedTuple):
    files: Files
    preparation: Preparation


class _Verdict(NamedTuple):
    doubt: str
    dice: float | None  # None if there is no second mask to compare with


def _check_image(task: _Task) -> _Verdict:
    picture = task.files.load()
    image = picture.prepared(task.preparation)
    mask = image.found_mask
    reason = doubt(image.cleaned, mask)
    uses_own_mask = task.preparation.masks == "dataset" or task.files.mask_corrected
    if picture.mask is None or uses_own_mask:
        return _Verdict(reason, dice=None)
    own_mask = resize_mask(picture.mask, mask.shape)
    return _Verdict(reason, float(dice(mask, own_mask)))


def key_of(dataset: Dataset, preparation: Preparation) -> str:
    """The key under which a check is stored."""
    images = dataset.images
    masks = images["mask_digest"].mask(images["mask_corrected"], "corrected " + images["mask_digest"])
    contents = np.column_stack([images["digest"], masks])
    return digest("masks", contents, keyed_fields(preparation), prepare.VERSION)


def stored(lab: Lab, key: str) -> pd.DataFrame | None:
    """Return each image's `doubt` and its `dice` against the dataset's own mask, if the check has run."""
    rows = lab.cells.report(key)
    if rows is None:
        return None
    return pd.DataFrame(rows, columns=list(_Verdict._fields)).astype({"dice": float})


def check(lab: Lab, job: Job, dataset: Dataset, preparation: Preparation) -> None:
    """Segment every image, and keep the verdicts for `stored`."""
    tasks = [_Task(files, preparation) for files in files_of(dataset.images)]
    map_on_workers = mapper(lab.workers, job, "Segmenting", _SECONDS_PER_IMAGE)
    verdicts = list(map_on_workers(_check_image, tasks))
    lab.cells.save_report(key_of(dataset, preparation), verdicts)
