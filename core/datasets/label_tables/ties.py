"""Images that a source puts together without an id: in one row, in a list of duplicates, or by their names."""

import numpy as np
import pandas as pd

from lesionlab.core.datasets.groups import connected, pairs_sharing
from lesionlab.core.datasets.label_tables import image_types
from lesionlab.core.datasets.label_tables.evidence import Evidence
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.reading import titles

# A set of tied images is plausible up to the first size, and up to the second if it is a small share of all.
_SMALL_SET = 8
_LARGE_SET = 50
_SMALL_SHARE = 0.25


def _pairs_in_rows(table: Table) -> np.ndarray:
    rows = [images for images in table.ties if table.ambiguous.isdisjoint(images)]
    return np.array([(images[0], image) for images in rows for image in images[1:]], int).reshape(-1, 2)


def _is_plausible(pairs: np.ndarray, count: int) -> bool:
    """Pairs to train on, or images of one class, chain a whole dataset together. Copies do not."""
    largest = np.bincount(connected(count, pairs)).max()
    return largest <= _SMALL_SET or largest <= min(_LARGE_SET, _SMALL_SHARE * count)


def _pairs_by_source(evidence: Evidence) -> dict[str, np.ndarray]:
    found = {table.name: _pairs_in_rows(table) for table in evidence.tables + evidence.gathered.pairs if table.ties}
    for name, column in evidence.metadata.items():
        if titles.names_sets_of_copies(name):
            found[f"the column {name}"] = pairs_sharing(column.mask(column == "-1", ""))
    if evidence.kinds.counts and not evidence.kinds.column:
        names = pd.Series([image_types.without_kind(image.name) for image in evidence.images])
        has_twin = names.duplicated(keep=False) & (evidence.kinds.values != "")
        found["the names of the images"] = pairs_sharing(names.where(has_twin, ""))
    return {source: pairs[pairs[:, 0] != pairs[:, 1]] for source, pairs in found.items()}


def read_ties(evidence: Evidence, notes: list[str]) -> pd.Series:
    """Give the images that are tied, directly or in a chain, one text. Others get an empty one."""
    count = len(evidence.images)
    kept = []
    for source, pairs in _pairs_by_source(evidence).items():
        if not len(pairs):
            continue
        if _is_plausible(pairs, count):
            kept.append(pairs)
            notes.append(f"{len(np.unique(pairs)):,} images share a group with others, because of {source}.")
        else:
            notes.append(f"No groups come from {source}: too many images would be chained into one.")
    ties = [""] * count
    if kept:
        pairs = np.concatenate(kept)
        firsts = connected(count, pairs)
        for image in np.unique(pairs):
            ties[image] = evidence.images[firsts[image]].name
    return pd.Series(ties, dtype=str)
