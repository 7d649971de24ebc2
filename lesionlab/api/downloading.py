"""The ISIC Archive. Its HTTP client is slow to import, so this module is loaded only when it is used."""

from pathlib import Path

import pandas as pd

from lesionlab.api import dataset_catalog
from lesionlab.api.connection import Connection
from lesionlab.api.datasets import Dataset
from lesionlab.core.datasets.download import isic
from lesionlab.core.datasets.naming.spelling import tidy
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import datasets, downloads
from lesionlab.service.lab import Lab as Backend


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
    connection: Connection,
    name: str,
    query: str,
    collection: int | None,
    count: int,
    image_type: str | None,
    label_column: str | None,
) -> Dataset:
    """Fetch the matching images of the ISIC Archive, and import them.

    A taken `name` is refused first, unless its dataset is a download of the very same images, which is then rescanned.
    """
    name = tidy(name)
    backend = connection.ready()
    earlier_folder = _folder_of_download(backend, name)
    if earlier_folder is None:
        datasets.require_free_name(backend, name)

    def fetch(job: Job) -> Path:
        selection = isic.select(query, collection, count, image_type, job)
        if downloads.folder_of(backend, selection) != earlier_folder:
            datasets.require_free_name(backend, name)
        return downloads.download(backend, job, selection)

    folder = connection.perform(fetch)
    if folder != earlier_folder:
        return dataset_catalog.add(connection, name, downloads.source(folder, label_column))
    dataset = dataset_catalog.get(connection, name)
    dataset.rescan(label_column=label_column)
    return dataset
