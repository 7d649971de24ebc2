"""A user's corrections to single files, and how they follow those files from one scan to the next."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Dataset, Edit, Record, build
from lesionlab.core.datasets.probe import probe_mask
from lesionlab.core.datasets.vocabulary import spelled_as
from lesionlab.core.errors import UserError


def digests_by_name(images: pd.DataFrame) -> dict[str, str]:
    """Return the digest of each file's content."""
    return dict(zip(images["name"].tolist(), images["digest"].tolist()))


def renames(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """Find the new name of each file whose content has left its name and turned up under another.

    Both mappings are `digests_by_name`. A copy that was there all along is not a renamed file.
    """
    arrivals: dict[str, list[str]] = defaultdict(list)
    for name, digest in sorted(after.items()):
        if before.get(name) != digest:
            arrivals[digest].append(name)
    new_names = {}
    for name, digest in sorted(before.items()):
        has_left = after.get(name) != digest
        if has_left and arrivals[digest]:
            new_names[name] = arrivals[digest].pop(0)
    return new_names


def followed(edits: Mapping[str, Edit], new_names: Mapping[str, str], after: Mapping[str, str]) -> dict[str, Edit]:
    """Carry corrections over to a new scan, given its `renames`. Those of a file that is gone wait for its return."""
    names_in_motion = {*new_names, *new_names.values()}
    staying = {name: edit for name, edit in edits.items() if name not in names_in_motion}
    moving = {new_names[name]: edit for name, edit in edits.items() if name in new_names}
    return {name: replace(edit, digest=after.get(name, edit.digest)) for name, edit in (staying | moving).items()}


def by_file(by_digest: Mapping[str, Edit], scanned: pd.DataFrame) -> dict[str, Edit]:
    """Give corrections that format 1 stored by digest to the files that have it."""
    edits = {}
    for digest, edit in by_digest.items():
        names = scanned["name"][scanned["digest"] == digest].tolist()
        if not names:
            names = [digest]  # the correction waits under this name until its file returns
        for name in names:
            edits[name] = replace(edit, digest=digest)
    return edits


def corrected(record: Record, scanned: pd.DataFrame) -> Dataset:
    """Apply a record's corrections to the images that its last scan found."""
    images = scanned.set_index("name", drop=False).rename_axis(None)
    edits = {name: edit for name, edit in record.edits.items() if name in images.index}
    classes = images["label"].unique().tolist()
    for name, edit in edits.items():
        if edit.label is not None:
            label = spelled_as(edit.label, classes)
            if label not in classes:
                classes.append(label)
            images.loc[name, "label"] = label
        if edit.mask:
            mask = probe_mask(edit.mask)._replace(mask_corrected=True)
            for column, value in mask._asdict().items():
                images.loc[name, column] = value
    excluded = [name for name, edit in edits.items() if edit.excluded]
    images = images.drop(index=excluded)
    if images.empty:
        raise UserError("That would exclude every image.")
    return build(record, images)
