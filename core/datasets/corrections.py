"""A user's corrections to single files, and how they follow those files from one scan to the next."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Dataset, Edit, Record, build
from lesionlab.core.datasets.naming.spelling import spelled_as_classes
from lesionlab.core.datasets.probe import probe_mask
from lesionlab.core.datasets.regrouping import regrouped
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.digests import file_part


def digests_by_name(images: pd.DataFrame) -> dict[str, str]:
    """Return the digest of each file's content."""
    return dict(zip(images["name"].tolist(), images["digest"].tolist()))


def renames(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """Find the new name of each file whose content has left its name and turned up under another.

    Both mappings are `digests_by_name`. A copy that was there all along is not a renamed file.
    """
    before = {name: file_part(digest) for name, digest in before.items()}
    after = {name: file_part(digest) for name, digest in after.items()}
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


def _relabelled(images: pd.DataFrame, edits: Mapping[str, Edit]) -> pd.DataFrame:
    """Give files their corrected labels, each spelled as the class that it names."""
    typed = {name: edit.label for name, edit in edits.items() if edit.label is not None}
    if not typed:
        return images
    spelling = spelled_as_classes(typed.values(), images["label"].unique())
    new_labels = images["name"].map(typed).map(spelling)
    return images.assign(label=images["label"].mask(new_labels.notna(), new_labels))


def _with_masks(images: pd.DataFrame, edits: Mapping[str, Edit]) -> pd.DataFrame:
    masks = {name: probe_mask(edit.mask)._replace(mask_corrected=True) for name, edit in edits.items() if edit.mask}
    if not masks:
        return images
    names = images["name"][images["name"].isin(masks)]
    new_columns = pd.DataFrame([masks[name] for name in names], names.index)
    images = images.copy()
    for column, values in new_columns.items():
        images.loc[names.index, column] = values
    return images


def corrected(record: Record, scanned: pd.DataFrame) -> Dataset:
    """Apply a record's corrections to the images that its last scan found."""
    present = set(scanned["name"].tolist())
    edits = {name: edit for name, edit in record.edits.items() if name in present}
    images = regrouped(scanned, edits)
    images = _relabelled(images, edits)
    images = _with_masks(images, edits)
    excluded = [name for name, edit in edits.items() if edit.excluded]
    images = images[~images["name"].isin(excluded)]
    if images.empty:
        raise UserError("That would exclude every image.")
    return build(record, images)
