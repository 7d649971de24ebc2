"""A user's corrections to single files, and how they follow those files from one scan to the next."""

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
    arrivals: dict[str, list[str]] = {}
    for name, content in sorted(after.items()):
        if before.get(name) != content:
            arrivals.setdefault(content, []).append(name)
    moved = {}
    for name, content in sorted(before.items()):
        if after.get(name) != content and arrivals.get(content):
            moved[name] = arrivals[content].pop(0)
    return moved


def followed(edits: Mapping[str, Edit], moved: Mapping[str, str], after: Mapping[str, str]) -> dict[str, Edit]:
    """Carry corrections over to a new scan. Those of a file that is gone wait for its return."""
    taken = set(moved.values())
    carried = {name: edit for name, edit in edits.items() if name not in moved and name not in taken}
    carried |= {moved[name]: edit for name, edit in edits.items() if name in moved}
    return {name: replace(edit, digest=after.get(name, edit.digest)) for name, edit in carried.items()}


def by_file(by_digest: Mapping[str, Edit], scanned: pd.DataFrame) -> dict[str, Edit]:
    """Give corrections that format 1 stored by digest to the files that have it."""
    edits: dict[str, Edit] = {}
    for content, edit in by_digest.items():
        names = scanned["name"][scanned["digest"] == content].tolist()
        edits |= dict.fromkeys(names or [content], replace(edit, digest=content))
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
            for column, value in (probe_mask(edit.mask) | {"mask_corrected": True}).items():
                images.loc[name, column] = value
    images = images.drop(index=[name for name, edit in edits.items() if edit.excluded])
    if images.empty:
        raise UserError("That would exclude every image.")
    return build(record, images)
