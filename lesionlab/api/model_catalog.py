"""A workspace's models as a whole: listing them, finding one, and bringing new ones in."""

from collections.abc import Sequence

import msgspec
import pandas as pd

from lesionlab.api.connection import Connection
from lesionlab.api.models import Model, check_sensitivity, existing_file
from lesionlab.api.paths import AnyPath, as_written
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.errors import UserError
from lesionlab.core.study.spec import Recipe
from lesionlab.service import models, training


def train(
    connection: Connection,
    dataset: Dataset,
    recipes: Sequence[Recipe],
    name: str,
    sensitivity: float | None,
    test_title: str | None = None,
) -> Model:
    """Choose among recipes by cross-validation, and keep the model in the workspace."""
    check_sensitivity(sensitivity)
    backend = connection.ready()
    fitted = connection.perform(
        lambda job: training.train(backend, job, dataset, recipes, name, sensitivity, test_title)
    )
    return Model(fitted, connection, is_new=True)


def get(connection: Connection, name: AnyPath) -> Model:
    """Open a model of a workspace by its name, or else a model file."""
    backend = connection.ready()
    [written] = as_written(name)
    path = models.locate(backend, written)
    is_kept = path.parent == backend.models
    return Model(models.load_file(path), connection if is_kept else None, connection.shows_progress)


def add(connection: Connection, path: AnyPath, name: str) -> Model:
    """Import a model file into a workspace."""
    backend = connection.ready()
    found = existing_file(path)
    models.load_file(found)  # it refuses a file that is too large before reading it
    return Model(models.add(backend, found.read_bytes(), name), connection)


def delete(connection: Connection, name: str) -> None:
    """Delete a model of a workspace, whether it can be opened or not."""
    backend = connection.ready()
    try:
        fitted = models.load(backend, name)
    except UserError:
        if name not in models.names(backend):
            raise
        models.delete_unusable(backend, name)
    else:
        models.delete(backend, fitted)


def table(connection: Connection) -> pd.DataFrame:
    """Return a row for each model of a workspace, the latest first. One that cannot be opened has its `error`."""
    backend = connection.ready()
    rows = []
    for name in models.names(backend):
        try:
            manifest = models.load(backend, name).manifest
        except UserError as error:
            rows.append({"name": name, "error": str(error)})
        else:
            rows.append(msgspec.structs.asdict(manifest) | {"recipe": manifest.recipe.title})
    columns = ["name", "recipe", "dataset", "images", "classes", "positive", "sensitivity", "error"]
    return pd.DataFrame(rows, columns=columns).astype({"images": "Int64"})
