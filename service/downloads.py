"""Bringing images of the ISIC Archive into the workspace."""

from pathlib import Path

from lesionlab.core.datasets import isic
from lesionlab.core.datasets.dataset import Columns, Source
from lesionlab.core.keys import digest
from lesionlab.core.runtime.jobs import Job
from lesionlab.service.lab import Lab

_SECONDS_PER_DOWNLOAD = 0.1


def download(lab: Lab, job: Job, selection: isic.Selection) -> Path:
    """Fetch images of the ISIC Archive into the workspace, and return their folder."""
    ids = [image["isic_id"] for image in selection.images]
    folder = lab.imports / f"isic-{digest(ids)[:12]}"  # the same images go to the same folder, and so resume
    isic.download(selection, folder, job.stage("Downloading", _SECONDS_PER_DOWNLOAD))
    return folder


def source(folder: Path, label_column: str | None = None) -> Source:
    """Return the source that imports a download."""
    return Source(str(folder), columns=Columns(label=label_column))
