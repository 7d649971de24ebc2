"""A workspace's datasets as a whole: listing them, finding one, and bringing new ones in."""

from pathlib import Path

import pandas as pd

from lesionlab.api.connection import Connection
from lesionlab.api.datasets import Dataset
from lesionlab.core.datasets import isic
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.vocabulary import tidy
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


def _earlier_download(backend: Backend, name: str) -> Path | None:
    """Return the folder of the download that has this name, if one has."""
    if not datasets.exists(backend, name):
        return None
    source = datasets.get(backend, name).record.source
    if source and downloads.is_download(backend, source):
        return Path(source.path)
    return None


def download(
    connection: Connection, name: str, query: str, collection: int | None, count: int, image_type: str | None
) -> Path:
    """Fetch images of the ISIC Archive into the workspace, and return their folder.

    A taken `name` is refused first, unless its dataset is a download of the very same images.
    """
    backend = connection.ready()
    earlier = _earlier_download(backend, tidy(name))
    if earlier is None:
        datasets.require_free_name(backend, name)

    def work(job: Job) -> Path:
        selection = isic.select(query, collection, count, image_type=image_type, job=job)
        if downloads.folder_of(backend, selection) != earlier:
            datasets.require_free_name(backend, name)
        return downloads.download(backend, job, selection)

    return connection.perform(work)
