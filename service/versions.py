"""Making a new version of a dataset from its record, and reading an earlier one."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets.corrections import corrected, digests_by_name
from lesionlab.core.datasets.dataset import Dataset, Edit, Record, build
from lesionlab.core.datasets.regrouping import tidied
from lesionlab.core.datasets.views import viewed
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.digests import FILE_DIGITS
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
    while dataset.record.view:
        dataset = lab.datasets.get(dataset.record.view.parent)
    return dataset


def origin_as_shown(lab: Lab, shown: Dataset, files: Collection[str]) -> Record:
    """Return the latest record of the imported dataset behind `shown`, if these files are still those on screen."""
    current(lab, shown.record)
    record = origin(lab, shown.record.name).record
    digests_as_shown = digests_by_name(shown.images)
    digests_now = digests_by_name(lab.datasets.images(record.scanned))
    for file in files:
        if file not in digests_as_shown:
            raise UserError(f"{shown.record.name} has no image called '{file}', so nothing was corrected.")
        if digests_now.get(file) != digests_as_shown[file]:
            raise UserError(f"{file} has been changed, renamed or removed meanwhile, so nothing was corrected.")
    return record


def _derived(lab: Lab, record: Record, new_names: Mapping[str, str]) -> Dataset:
    if not record.view:
        return corrected(record, lab.datasets.images(record.scanned))
    drawn = [new_names.get(name, name) for name in record.view.drawn]
    view = replace(record.view, drawn=drawn)
    parent = lab.datasets.get(view.parent)
    return viewed(replace(record, view=view, searched=parent.record.searched), parent)


def _mark_stale(lab: Lab, record: Record, note: str) -> None:
    images = lab.datasets.get(record.name).images
    lab.datasets.save(build(replace(record, notes=[note], stale=True), images))


def save(lab: Lab, record: Record, moved: Mapping[str, str] | None = None) -> Dataset:
    """Derive a dataset from its record and save it with its views. `moved` gives the new names of renamed files.

    Call it inside the transaction that read the record.
    """
    dataset = _derived(lab, record, moved or {})
    lab.datasets.save(dataset)
    for child in lab.datasets.views_of(record.name):
        try:
            save(lab, replace(child, notes=[], stale=False), moved)
        except UserError as error:
            _mark_stale(lab, child, f"This view shows an earlier version of {record.name}. {error}")
    return dataset


def edit(lab: Lab, shown: Dataset, changes: Mapping[str, Mapping[str, Any]]) -> Dataset:
    """Change some fields of each named file's `Edit`, in one new version. From a view, this corrects its origin."""
    with lab.database.write():
        record = origin_as_shown(lab, shown, changes)
        digests = digests_by_name(shown.images)
        edits = dict(record.edits)
        for file, fields in changes.items():
            edits[file] = replace(edits.get(file, Edit(digest=digests[file])), **fields)
        save(lab, replace(record, edits=tidied(edits)))
        lab.datasets.forget_unused_versions()
        return lab.datasets.get(shown.record.name)


@lru_cache(8)
def _relocated(earlier: Dataset, *latest: Dataset) -> Dataset:
    """Point each image and mask of an earlier version to where the same content lies in the latest ones."""
    files = pd.concat([dataset.images[["digest", "path", "mask_digest", "mask"]] for dataset in latest])
    images = earlier.images.copy()
    for digest_column, path_column in (("digest", "path"), ("mask_digest", "mask")):
        path_by_content = files[path_column].groupby(files[digest_column].str[:FILE_DIGITS]).first()
        new_paths = images[digest_column].str[:FILE_DIGITS].map(path_by_content)
        images[path_column] = new_paths.fillna(images[path_column])
    return Dataset(earlier.record, images, earlier.version)


def as_of(lab: Lab, name: str, version: str, other: str | None = None) -> Dataset:
    """Return an earlier version, with each file's path as it is today. It may hold images of an `other` dataset."""
    dataset = lab.datasets.get(name, version)
    if version == lab.datasets.get(name).version:
        return dataset
    stored_names = lab.datasets.names()
    latest = [origin(lab, each) for each in (name, other) if each and each in stored_names]
    return _relocated(dataset, *latest)
