"""A workspace's datasets as a whole: listing them, finding one, and bringing new ones in."""

from pathlib import Path

import pandas as pd

from lesionlab.api.connection import Connection
from lesionlab.api.datasets import Dataset
from lesionlab.core.datasets import isic
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.errors import UserError
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import datasets, downloads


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
    listed = pd.DataFrame(rows, columns=["name", "images", "groups", "masks", "classes", "positive", "view_of"])
    return listed.astype({"images": "Int64", "groups": "Int64", "masks": "Int64"})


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
    found = connection.perform(lambda job: isic.collections())
    return pd.DataFrame(found.items(), columns=["id", "name"])


def download(connection: Connection, query: str, collection: int | None, count: int) -> Path:
    """Fetch images of the ISIC Archive into the workspace, and return their folder."""
    if count < 1:
        raise UserError("Ask for at least one image.")
    backend = connection.ready()

    def work(job: Job) -> Path:
        job.text = "Searching the ISIC Archive"
        return downloads.download(backend, job, isic.select(query, collection, count))

    return connection.perform(work)
