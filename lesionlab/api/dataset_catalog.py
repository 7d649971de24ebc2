"""A workspace's datasets as a whole: listing them, finding one, and bringing new ones in."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from lesionlab.api.connection import Connection
from lesionlab.api.datasets import Dataset
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.download import isic
from lesionlab.core.datasets.naming.spelling import tidy
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import datasets, downloads
from lesionlab.service.lab import Lab as Backend

_COLUMNS = ["name", "images", "groups", "masks", "classes", "positive", "view_of", "unlabelled"]
_COUNTS = ["images", "groups", "masks", "unlabelled"]


def names(connection: Connection) -> list[str]:
    """List the datasets' names, the latest first."""
    return datasets.names(connection.ready())


def table(connection: Connection) -> pd.DataFrame:
    """Return a row for each dataset. The demo set is drawn on first use, and has no counts until then."""
    backend = connection.ready()
    rows = []
    for name in datasets.names(backend):
        row: dict[str, object] = {"name": name}
        if datasets.ready(backend, name):
            dataset = datasets.get(backend, name)
            view = dataset.record.view
            row |= dataset.summary() | {"view_of": view.parent if view else None}
        rows.append(row)
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COUNTS, "Int64"))


def get(connection: Connection, name: str) -> Dataset:
    """Return a dataset by its name."""
    backend = connection.ready()
    return Dataset(connection, connection.perform(lambda job: datasets.get(backend, name, job)).record)


def add(connection: Connection, name: str, source: Source) -> Dataset:
    """Import a source."""
    backend = connection.ready()
    return Dataset(connection, connection.perform(lambda job: datasets.add(backend, job, name, source)).record)


def collections(connection: Connection) -> pd.DataFrame:
    """Ask the ISIC Archive for its collections."""
    found = connection.perform(isic.collections)
    return pd.DataFrame(found.items(), columns=["id", "name"])


def _folder_of_download(backend: Backend, name: str) -> Path | None:
    """Return the folder of the dataset that has this name, if it is a download."""
    if not datasets.exists(backend, name):
        return None
    source = datasets.get(backend, name).record.source
    if source and downloads.is_download(backend, source):
        return Path(source.path)
    return None


def download(
    connection: Connection, name: str, select: Callable[[Job], isic.Selection], label_column: str | None
) -> Dataset:
    """Fetch the images of the ISIC Archive that `select` lists, and import them.

    A taken `name` is refused first, unless its dataset is a download of the very same images, which is then rescanned.
    """
    name = tidy(name)
    backend = connection.ready()
    earlier_folder = _folder_of_download(backend, name)
    if earlier_folder is None:
        datasets.require_free_name(backend, name)

    def fetch(job: Job) -> Path:
        selection = select(job)
        if downloads.folder_of(backend, selection) != earlier_folder:
            datasets.require_free_name(backend, name)
        return downloads.download(backend, job, selection)

    folder = connection.perform(fetch)
    if folder != earlier_folder:
        return add(connection, name, downloads.source(folder, label_column))
    dataset = get(connection, name)
    dataset.rescan(label_column=label_column)
    return dataset
