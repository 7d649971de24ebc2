"""Bringing images of the ISIC Archive into the workspace."""

from pathlib import Path

from lesionlab.core.datasets.dataset import Columns, Source
from lesionlab.core.datasets.download import isic_download
from lesionlab.core.datasets.download.isic import Selection
from lesionlab.core.keys import digest
from lesionlab.core.runtime.jobs import Job
from lesionlab.service.lab import Lab

_FOLDER_PREFIX = "isic-"
_DIGEST_LENGTH = 12


def folder_of(lab: Lab, selection: Selection) -> Path:
    """Return where a selection is kept. The same images go to the same folder, and so resume."""
    ids = [image.isic_id for image in selection.images]
    return lab.imports / f"{_FOLDER_PREFIX}{digest(ids)[:_DIGEST_LENGTH]}"


def is_download(lab: Lab, source: Source | None) -> bool:
    """Tell whether a source is a folder that `download` has filled."""
    if source is None:
        return False
    folder = Path(source.path)
    return folder.parent == lab.imports and folder.name.startswith(_FOLDER_PREFIX)


def download(lab: Lab, job: Job, selection: Selection) -> Path:
    """Fetch images of the ISIC Archive into the workspace, and return their folder."""
    folder = folder_of(lab, selection)
    with lab.runner.exclusive(job, folder.name):
        isic_download.download(selection, folder, job)
    return folder


def source(folder: Path, label_column: str | None = None) -> Source:
    """Return the source that imports a download. The label is by default its usual level of diagnosis."""
    if label_column is None:
        label_column = isic_download.usual_level(folder)
    return Source(str(folder), columns=Columns(label=label_column))
