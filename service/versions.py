"""Making a new version of a dataset from its record, and reading an earlier one."""

from collections.abc import Mapping
from functools import lru_cache

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets.corrections import corrected
from lesionlab.core.datasets.dataset import Dataset, Record, build
from lesionlab.core.datasets.views import viewed
from lesionlab.core.errors import UserError
from lesionlab.service.lab import Lab


def current(lab: Lab, shown: Record) -> Record:
    """Return the latest record of the dataset that a user was looking at, never that of a namesake."""
    if shown.name in lab.datasets.names():
        record = lab.datasets.get(shown.name).record
        if record.id == shown.id:
            return record
    raise UserError(f"The dataset '{shown.name}' has been removed or replaced meanwhile, so nothing was changed.")


def origin(lab: Lab, name: str) -> Dataset:
    """Return the imported dataset behind a view, or the dataset itself."""
    dataset = lab.datasets.get(name)
    return origin(lab, dataset.record.view.parent) if dataset.record.view else dataset


def save(lab: Lab, record: Record, moved: Mapping[str, str] | None = None) -> Dataset:
    """Derive a dataset from its record and save it with its views. `moved` gives the new names of renamed files.

    Call it inside the transaction that read the record.
    """
    if record.view:
        drawn = [(moved or {}).get(name, name) for name in record.view.drawn]
        view = replace(record.view, drawn=drawn)
        dataset = viewed(replace(record, view=view), lab.datasets.get(view.parent))
    else:
        dataset = corrected(record, lab.datasets.images(record.scanned))
    lab.datasets.save(dataset)
    for child in lab.datasets.views_of(record.name):
        try:
            save(lab, replace(child, notes=[], stale=False), moved)
        except UserError as error:
            note = f"This view shows an earlier version of {record.name}. {error}"
            lab.datasets.save(build(replace(child, notes=[note], stale=True), lab.datasets.get(child.name).images))
    return dataset


@lru_cache(8)
def _relocated(earlier: Dataset, *latest: Dataset) -> Dataset:
    files = pd.concat([dataset.images[["digest", "path", "mask_digest", "mask"]] for dataset in latest])
    images = earlier.images.copy()
    for content, path in (("digest", "path"), ("mask_digest", "mask")):
        places = files.drop_duplicates(content).set_index(content)[path]
        images[path] = images[content].map(places).fillna(images[path])
    return Dataset(earlier.record, images, earlier.version)


def as_of(lab: Lab, name: str, version: str, other: str | None = None) -> Dataset:
    """Return an earlier version, with each file's path as it is today. It may hold images of an `other` dataset."""
    dataset = lab.datasets.get(name, version)
    if version == lab.datasets.get(name).version:
        return dataset
    present = [each for each in (name, other) if each and each in lab.datasets.names()]
    return _relocated(dataset, *(origin(lab, each) for each in present))
