"""Checking a source of masks over a whole dataset."""

import pandas as pd

from core.datasets.dataset import Dataset
from core.imaging import prepare
from core.imaging.decode import resize_mask
from core.imaging.prepare import Preparation
from core.imaging.segment import dice, doubt
from core.keys import digest
from core.study.blocks import Files, files_of
from core.study.jobs import Job
from core.study.workers import mapper
from service.lab import Lab


def _check(task: tuple[Files, Preparation]) -> tuple[str, float | None]:
    picture = task[0].load()
    image = picture.under(task[1])
    mask, truth = image.found_mask, picture.mask if task[1].masks != "dataset" else None
    return doubt(image.cleaned, mask), None if truth is None else float(dice(mask, resize_mask(truth, mask.shape)))


def key_of(dataset: Dataset, preparation: Preparation) -> str:
    return digest("masks", dataset.images[["digest", "mask_digest"]].to_numpy(), preparation, prepare.VERSION)


def stored(lab: Lab, key: str) -> pd.DataFrame | None:
    """Return each image's `doubt` and its `dice` against the dataset's own mask, if the check has run."""
    rows = lab.cells.report(key)
    return None if rows is None else pd.DataFrame(rows, columns=["doubt", "dice"]).astype({"dice": float})


def check(lab: Lab, job: Job, dataset: Dataset, preparation: Preparation) -> None:
    tasks = [(files, preparation) for files in files_of(dataset.images)]
    lab.cells.save_report(
        key_of(dataset, preparation), list(mapper(lab.workers, job, "Segmenting", 0.008)(_check, tasks))
    )
