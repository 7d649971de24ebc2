"""Reading a dataset's source into the workspace. Source files are only ever read."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from lesionlab.core.datasets import corrections, regrouping
from lesionlab.core.datasets.dataset import Dataset, Record, Source, build
from lesionlab.core.datasets.earlier_tables import Stored
from lesionlab.core.datasets.group_notes import grouping_notes
from lesionlab.core.datasets.likeness import sketch
from lesionlab.core.datasets.likeness.linking import Linker, detail_for
from lesionlab.core.datasets.listing.files import confine
from lesionlab.core.datasets.probe import check_files
from lesionlab.core.datasets.scan import Found, scan
from lesionlab.core.datasets.survey import Survey, survey
from lesionlab.core.datasets.unpacking.unpack import as_folder
from lesionlab.core.errors import UserError
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.runtime.workers import mapper
from lesionlab.service import versions
from lesionlab.service.lab import Lab
from lesionlab.store.layout import OUTLINES

Allowed = Sequence[Path] | None  # the folders that may be read; None allows all


class Reading(NamedTuple):
    """A source as it was read at one moment."""

    source: Source
    state: Survey
    found: Found  # its images are complete, and its lists include what checking the files gave


def paths_of(source: Source) -> list[Path]:
    """List the folders and files that a source names."""
    return [Path(path) for path in (source.path, source.labels, source.masks) if path]


def _unpacked_before(lab: Lab, record: Record) -> Path | None:
    """Return the workspace folder that holds a dataset's images, if one does."""
    folder = Stored(record, lab.datasets.images(record.scanned)).root
    return folder if folder.is_relative_to(lab.imports) else None


def _refuse_missing(path: Path, record: Record | None) -> None:
    if path.exists():
        return
    message = f"{path} does not exist."
    if record:
        message += f" If it has moved, point {record.name} to it (Manage, or `lesionlab rescan`)."
    raise UserError(message)


def folder_of(lab: Lab, job: Job, source: Source, record: Record | None = None) -> Path:
    """Return the folder to scan. A dataset outlives the archive that it was unpacked from."""
    path = Path(source.path)
    table_and_masks = paths_of(source)[1:]
    may_have_changed = path.exists() and not path.is_relative_to(lab.imports)
    unpacked = None
    if record and record.source and record.source.path == source.path and not may_have_changed:
        unpacked = _unpacked_before(lab, record)
    for needed in [unpacked or path, *table_and_masks]:
        _refuse_missing(needed, record)
    return unpacked or as_folder(path, lab.imports, job.stage("Unpacking"))


def _confined_folder(lab: Lab, job: Job, source: Source, allowed: Allowed, record: Record | None) -> Path:
    for path in paths_of(source):
        confine(path, allowed)
    return folder_of(lab, job, source, record)


def _scan(lab: Lab, job: Job, root: Path, source: Source, allowed: Allowed) -> Found:
    job.text = "Reading folders and tables"
    if allowed is not None:
        allowed = [*allowed, root.resolve()]  # an archive unpacks into the workspace
    return scan(root, source, allowed, lab.imports / OUTLINES, job.stage("Drawing outlines"))


def preview(lab: Lab, job: Job, source: Source, allowed: Allowed = None) -> Found:
    """Look at a source without saving anything but what must be unpacked."""
    root = _confined_folder(lab, job, source, allowed, record=None)
    return _scan(lab, job, root, source, allowed)


def read(
    lab: Lab, job: Job, source: Source, allowed: Allowed, record: Record | None = None, thorough: bool = True
) -> Reading:
    """Scan a source and check its files. Given the `record` of an earlier scan, decode and search only new content.

    Unless `thorough`, files that nothing has touched since that scan are not even read.
    """
    root = _confined_folder(lab, job, source, allowed, record)
    for _ in range(lab.workers.width):
        lab.workers.submit(job, sketch.get_ready)  # they start while this process reads the tables
    state = survey(root, source)  # taken first, so that a change during the scan is noticed next time
    found = _scan(lab, job, root, source, allowed)
    if found.problem:
        raise UserError(found.problem)
    known = lab.datasets.images(record.scanned) if record and record.searched else None
    untouched = set()
    if record and not thorough:
        untouched = {path for path, time in state.change_times.items() if time < record.latest_change}
    detail = detail_for(found.images)
    checked = check_files(found.images, detail, mapper(lab.workers, job, "Checking images"), known, untouched)
    found.images = Linker(lab.sketches, lab.workers, job).grouped(checked.images, detail, checked.sketches, known)
    found.skipped += checked.skipped
    found.notes += checked.notes + grouping_notes(found.images)
    job.check()
    return Reading(source, state, found)


def save(lab: Lab, record: Record, reading: Reading) -> Dataset:
    """Make a reading the latest scan of a dataset. Call it inside the transaction that read the record."""
    scanned = build(record, reading.found.images)
    lab.datasets.save_version(scanned)
    before = {name: edit.digest for name, edit in record.edits.items()}  # also of files that were away
    split_files = []
    if record.scanned:
        earlier = lab.datasets.images(record.scanned)
        before |= corrections.digests_by_name(earlier)
        split_files = regrouping.files_of_splits(record.edits, earlier)
    after = corrections.digests_by_name(scanned.images)
    moved = corrections.renames(before, after)
    edits = corrections.followed(record.edits, moved, after)
    split_files = [moved.get(name, name) for name in split_files]
    record = replace(
        record,
        source=reading.source,
        edits=regrouping.with_new_copies(edits, scanned.images, split_files),
        credit=reading.found.credit,
        skipped=reading.found.skipped,
        notes=reading.found.notes,
        columns=reading.found.chosen,
        scanned=scanned.version,
        fingerprint=reading.state.fingerprint,
        latest_change=reading.state.latest_change,
        searched=True,
    )
    return versions.save(lab, record, moved)
