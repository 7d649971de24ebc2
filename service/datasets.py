"""Importing, rescanning, correcting and removing datasets.

Each change reads the latest record and writes the next in one transaction, and is refused if the dataset that the
user saw is no longer there.
"""

import secrets
from pathlib import Path
from typing import Any

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets import demo, isic
from lesionlab.core.datasets.corrections import digests_by_name
from lesionlab.core.datasets.dataset import Dataset, Edit, Record, Source, View
from lesionlab.core.datasets.survey import survey
from lesionlab.core.datasets.unpack import filling, save_upload
from lesionlab.core.datasets.vocabulary import one_spelling, tidy, unused_name
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import BadImage, decode_mask
from lesionlab.core.keys import digest
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.runtime.workers import mapper
from lesionlab.service import scanning, versions
from lesionlab.service.lab import Lab
from lesionlab.service.scanning import Allowed, Reading
from lesionlab.store.layout import DEMO


def names(lab: Lab) -> list[str]:
    """List the datasets, the latest saved first and the demo set last."""
    return [*(name for name in lab.datasets.names() if name != DEMO), DEMO]


def ready(lab: Lab, name: str) -> bool:
    """Tell whether `get` will answer at once. The demo set is drawn on first use."""
    return name != DEMO or DEMO in lab.datasets.names()


def get(lab: Lab, name: str, job: Job | None = None) -> Dataset:
    """Return a dataset as it was last scanned."""
    if not ready(lab, name):
        job = job or Job()
        with lab.runner.exclusive(job, DEMO):
            if not ready(lab, name):
                _draw_demo(lab, job)
    return lab.datasets.get(name)


def _draw_demo(lab: Lab, job: Job) -> None:
    folder = lab.imports / DEMO
    if not folder.exists():
        with filling(folder) as scratch:
            demo.write(scratch, mapper=mapper(lab.workers, job, "Drawing synthetic lesions", 0.012))
    reading = scanning.read(lab, job, Source(str(folder)), None)
    with lab.database.write():
        scanning.save(lab, Record(DEMO, synthetic=True), reading)


def suggested_name(lab: Lab, stem: str) -> str:
    """Return a name like `stem` that no dataset has."""
    return unused_name(tidy(stem), names(lab).__contains__)


def _new_record(lab: Lab, name: str) -> Record:
    name = tidy(name)
    if not name:
        raise UserError("The dataset needs a name.")
    if name in names(lab):
        raise UserError(
            f"A dataset called '{name}' exists already. Choose another name. To change that dataset's folder, table "
            "or masks and keep its corrections, rescan it (Manage, or `lesionlab rescan`)."
        )
    return Record(name, id=secrets.token_hex(8))


def add(lab: Lab, job: Job, name: str, source: Source, allowed: Allowed = None) -> Dataset:
    """Import a source. Importing the very same source under the same name again rescans it."""
    name = tidy(name)
    if name in lab.datasets.names() and lab.datasets.get(name).record.source == source:
        return rescan(lab, job, lab.datasets.get(name).record, allowed=allowed)
    _new_record(lab, name)  # refuse a taken name before the long part
    reading = scanning.read(lab, job, source, allowed)
    with lab.database.write():
        return scanning.save(lab, _new_record(lab, name), reading)


def _readable(record: Record, allowed: Allowed) -> Allowed:
    """A dataset's own source stays readable, whoever imported it."""
    assert record.source
    return None if allowed is None else [*allowed, *map(Path.resolve, scanning.paths_of(record.source))]


def _save_rescan(lab: Lab, scanned: Record, reading: Reading) -> None:
    with lab.database.write():
        record = versions.current(lab, scanned)
        if record.source != scanned.source:
            raise UserError(f"{record.name} was pointed to another source during this scan. Try again.")
        scanning.save(lab, record, reading)


def rescan(lab: Lab, job: Job, shown: Record, source: Source | None = None, allowed: Allowed = None) -> Dataset:
    """Read every file of a dataset again, from its own source or from another. Corrections and samples stay."""
    record = versions.origin(lab, versions.current(lab, shown).name).record
    assert record.source
    reading = scanning.read(lab, job, source or record.source, _readable(record, allowed), record)
    if source and source.path != record.source.path:
        known = lab.datasets.images(record.scanned)
        if not reading.found.images["digest"].isin(known["digest"]).any():
            raise UserError(f"{source.path} holds no image of {record.name}. Import it as a new dataset instead.")
    _save_rescan(lab, record, reading)
    return lab.datasets.get(shown.name)


def _refuse_missing_files(dataset: Dataset, present: dict[str, int]) -> None:
    paths = [*dataset.images["path"].tolist(), *dataset.images["mask"].tolist()]
    gone = [path for path in paths if path and path not in present and not Path(path).exists()]
    if gone:
        raise UserError(
            f"{len(gone):,} files of {dataset.record.name} have moved or are gone, such as {gone[0]}. Put them back, "
            "or rescan the dataset on the Datasets page or with `lesionlab rescan`. Its results are unharmed."
        )


def _refuse_other_columns(record: Record, reading: Reading) -> None:
    if record.columns is None:  # format 1 did not record them
        return
    for role in ("label", "group", "split"):
        before = getattr(record.columns, role)
        now = getattr(reading.found.chosen, role)
        if before and now != before:
            raise UserError(
                f"The tables of {record.name} have changed: the {role} column was '{before}', and would now be "
                f"'{now or 'none'}'. Undo that change, or rescan the dataset to accept it."
            )


def _refuse_new_folders_as_classes(known: pd.DataFrame, record: Record, reading: Reading) -> None:
    """Files that a program has written beside the images, such as thumbnails, must not become a class unasked."""
    images = reading.found.images
    left_out = {skipped.file for skipped in record.skipped}
    new = images[~images["label"].isin(known["label"]) & ~images["name"].isin({*known["name"], *left_out})]
    if len(new):
        raise UserError(
            f"{record.name} has gained files of a new class '{new['label'].iloc[0]}', such as {new['name'].iloc[0]}. "
            "Move them away, or rescan the dataset to accept them."
        )


def fresh(lab: Lab, job: Job, name: str) -> Dataset:
    """Return a dataset as its images, masks and tables are now. A change that may be a mishap is an error."""
    get(lab, name, job)
    imported = versions.origin(lab, name)
    record = imported.record
    assert record.source
    state = survey(scanning.folder_of(lab, job, record.source, record), record.source)
    if state.fingerprint != record.fingerprint:
        _refuse_missing_files(imported, state.change_times)
        reading = scanning.read(lab, job, record.source, _readable(record, lab.allowed), record, thorough=False)
        _refuse_other_columns(record, reading)
        _refuse_new_folders_as_classes(lab.datasets.images(record.scanned), record, reading)
        _save_rescan(lab, record, reading)
    dataset = lab.datasets.get(name)
    link = dataset.record
    while link.view:
        if link.stale:
            raise UserError(f"{link.name} cannot be used. {' '.join(link.notes)} Make a new view.")
        link = lab.datasets.get(link.view.parent).record
    return dataset


def correct(lab: Lab, shown: Dataset, file: str, **changes: Any) -> Dataset:
    """Change a file's `label`, `mask` or `excluded`. Its other corrections stay."""
    with lab.database.write():
        record = versions.current(lab, shown.record)
        content = digests_by_name(shown.images)[file]
        if digests_by_name(lab.datasets.images(record.scanned)).get(file) != content:
            raise UserError(f"{file} has been changed, renamed or removed meanwhile, so nothing was corrected.")
        edit = replace(record.edits.get(file, Edit(digest=content)), **changes)
        return versions.save(lab, replace(record, edits=record.edits | {file: edit}))


def undo(lab: Lab, shown: Record, file: str) -> Dataset:
    """Take back the corrections of one file, if they are still those that the user saw."""
    with lab.database.write():
        record = versions.current(lab, shown)
        if record.edits.get(file) != shown.edits[file]:
            raise UserError(f"The corrections of {file} have changed meanwhile, so nothing was undone.")
        edits = {name: edit for name, edit in record.edits.items() if name != file}
        return versions.save(lab, replace(record, edits=edits))


def keep_mask(lab: Lab, data: bytes) -> str:
    """Check an uploaded mask and keep it in the workspace. Return its path."""
    try:
        decode_mask(data)
    except BadImage as error:
        raise UserError(f"That mask cannot be used: {error}.") from None
    return str(save_upload([("mask", data)], lab.imports))


def set_positive(lab: Lab, shown: Record, positive: str) -> Dataset:
    """Name the class that sensitivity, precision and AUC refer to in new studies."""
    with lab.database.write():
        return versions.save(lab, replace(versions.current(lab, shown), positive=positive))


def add_view(lab: Lab, name: str, view: View, positive: str | None = None) -> Dataset:
    """Save a view. New class names that differ only in case or spacing are one class."""
    spelling = one_spelling(view.classes.values())
    view = replace(view, classes={old: spelling[new] for old, new in view.classes.items()})
    with lab.database.write():
        record = replace(_new_record(lab, name), view=view, positive=positive and spelling.get(positive, positive))
        return versions.save(lab, record)


def remove(lab: Lab, shown: Record) -> None:
    """Forget a dataset. Its files and cells stay, so importing it again under this name brings its results back."""
    with lab.database.write():
        record = versions.current(lab, shown)
        if record.edits != shown.edits:
            raise UserError(f"Someone has corrected {record.name} meanwhile, so it was not removed.")
        if views := lab.datasets.views_of(record.name):
            raise UserError(f"Remove its views first: {', '.join(view.name for view in views)}.")
        lab.datasets.remove(record.name)


def download(lab: Lab, job: Job, selection: isic.Selection) -> Path:
    """Fetch images of the ISIC Archive into the workspace, and return their folder."""
    folder = lab.imports / f"isic-{digest([image['isic_id'] for image in selection.images])[:12]}"
    isic.download(selection, folder, job.stage("Downloading", 0.1))
    return folder


def exists(lab: Lab, name: str) -> bool:
    """Tell whether a dataset is stored. The demo set is not, until it has been drawn."""
    return name in lab.datasets.names()


def scanned_files(lab: Lab, record: Record) -> set[str]:
    """Name the files that the last scan of an imported dataset found, the excluded ones too."""
    return set(lab.datasets.images(record.scanned)["name"])


def keep_upload(lab: Lab, files: list[tuple[str, bytes]]) -> Path:
    """Keep uploaded files, each a name and its content, in the workspace. Return the path to import."""
    return save_upload(files, lab.imports)
