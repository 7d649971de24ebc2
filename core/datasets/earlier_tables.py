"""The labels and metadata that an earlier release stored, beside what the same tables give today."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets import patients
from lesionlab.core.datasets.dataset import META, Record, Source
from lesionlab.core.datasets.listing.files import File, key_of
from lesionlab.core.datasets.naming.spelling import one_spelling
from lesionlab.core.datasets.reading.sheets import HEADER_DEPTH, column_names, read_sheets
from lesionlab.core.datasets.scan import Found
from lesionlab.core.errors import UserError

# How earlier releases began the reason for skipping an image without a label. Never add to the list.
_WITHOUT_LABEL = ("its row has no label", "no table has a row for it", "its rows disagree")


class Stored(NamedTuple):
    """A dataset's record, and all images of its last scan, without corrections."""

    record: Record
    images: pd.DataFrame

    @property
    def root(self) -> Path:
        """The folder that was scanned."""
        first = self.images.iloc[0]
        return Path(first["path"]).parents[first["name"].count("/")]

    @property
    def had_tables(self) -> bool:
        """Whether any table named these images."""
        return any(name.startswith(META) for name in self.images)

    def skipped_for(self, reasons: tuple[str, ...]) -> set[str]:
        """Name the files that were skipped for a reason that begins as one of these."""
        return {each.file for each in self.record.skipped if each.reason.startswith(reasons)}


def _metadata(images: pd.DataFrame) -> pd.DataFrame:
    """Return the tables' columns by file name, in the one form that every release's can be brought to."""
    columns = {name: name.removeprefix(META) for name in images if name.startswith(META)}
    return patients.canonical(images.set_index("name")[list(columns)].rename(columns=columns))


def _differing(first: pd.Series, second: pd.Series) -> pd.Series:
    """Mark where two columns with one index hold different labels, whatever their case or spacing."""
    spelling = one_spelling([*first.unique(), *second.unique()])
    return first.map(spelling) != second.map(spelling)


def _label_columns(stored: Stored) -> list[str]:
    """List the columns that the labels may come from, as format 1 did not record which. Folders give none."""
    labels = stored.images.set_index("name")["label"]
    holding = [name for name, values in _metadata(stored.images).items() if not _differing(values, labels).any()]
    recorded = stored.record.columns
    if recorded and recorded.label:
        return [name for name in holding if name == recorded.label]
    return holding


def _relabelled(stored: Stored, images: pd.DataFrame) -> pd.Series:
    """Tell for each file that was stored and is among these images whether its label differs."""
    both = stored.images[["name", "label"]].merge(images[["name", "label"]], on="name", suffixes=(" before", ""))
    return _differing(both["label before"], both["label"])


def read_as_stored(stored: Stored, scan: Callable[[Source], Found], were_written: bool) -> bool:
    """Tell whether a scan still gives the stored labels and metadata.

    This release may find more in the same tables, so more counts as a change only if they `were_written`.
    """
    source = stored.record.source
    assert source
    for label_column in _label_columns(stored)[:1]:
        source = replace(source, columns=replace(source.columns, label=label_column))
    try:
        found = scan(source)
    except UserError:
        return False
    if found.problem or _relabelled(stored, found.images).any():
        return False
    before = _metadata(stored.images)
    now = _metadata(found.images)
    if not before.index.isin(now.index).all() or not before.columns.isin(now.columns).all():
        return False
    gained_labels = now.index.isin(stored.skipped_for(_WITHOUT_LABEL)).any()
    if were_written and (gained_labels or len(now.columns) > len(before.columns)):
        return False
    return bool((now.loc[before.index, before.columns] == before).all(axis=None))


def _plain_tables(files: Sequence[File], names: set[str]) -> Iterator[pd.DataFrame]:
    """Read each sheet as it stands, below the row that holds most of these column names."""
    for file in files:
        try:
            sheets = read_sheets(file)
        except UserError:  # it vouches for nothing
            continue
        for sheet in sheets:
            rows = [row.cells for row in sheet.rows]
            header = max(rows[:HEADER_DEPTH], key=lambda cells: len(names.intersection(cells)))
            body = rows[rows.index(header) + 1 :]
            yield patients.canonical(pd.DataFrame(body, columns=column_names(header), dtype=str))


def _as_id(text: str) -> str:
    """Reduce a file name or an id as earlier releases did to join them."""
    return key_of(text.rpartition("/")[2]).lstrip("0")


def _mirrors(values: pd.Series, labels: pd.Series) -> bool:
    """Tell whether a column has one value for each label, as a `target` of 0 and 1 has."""
    pairs = set(zip(values, labels))
    return len(pairs) == values.nunique() == labels.nunique()


def hold_stored_rows(stored: Stored, files: Sequence[File]) -> bool:
    """Tell whether every stored value still stands beside its image's id, even if a scan would join them otherwise."""
    before = _metadata(stored.images)
    if not any(_mirrors(values, stored.images["label"]) for _, values in before.items()):
        return False  # the metadata says nothing of the labels
    stored_ids = before.index.map(_as_id)
    is_found = before == ""
    for table in _plain_tables(files, set(before)):
        shared = before.columns.intersection(table.columns)
        stored_rows = pd.MultiIndex.from_arrays([stored_ids, *(before[name] for name in shared)])
        for _, cells in table.items():
            ids = cells.map(_as_id)
            if not ids.isin(stored_ids).any():
                continue
            rows = pd.MultiIndex.from_arrays([ids, *(table[name] for name in shared)])
            is_found.loc[stored_rows.isin(rows), shared] = True
    return bool(is_found.all(axis=None))


def _other_label_column(stored: Stored, found: Found) -> str:
    """Say where the labels would come from, if that is not where they came from."""
    relabelled = _relabelled(stored, found.images)
    columns = _label_columns(stored)
    now = found.chosen.label
    if not relabelled.any() or now in columns:
        return ""
    if columns:
        return f"take the labels from '{now or 'nowhere'}' instead of '{columns[0]}'"
    is_majority = 2 * relabelled.sum() > len(relabelled)
    if now in _metadata(stored.images) or is_majority:
        return f"give {relabelled.sum():,} images another label, from '{now or 'nowhere'}'"
    return ""


def _lost_column(stored: Stored, found: Found) -> str:
    for column, title in {"lesion": "lesion ids", "patient": "patient ids", "split": "given split"}.items():
        if (stored.images[column] != "").any() and (found.images[column] == "").all():
            return f"lose the {title}"
    return ""


def refuse_other_reading(stored: Stored, found: Found) -> None:
    """Stop where reading the changed files would change the label column, or lose the ids or the split."""
    if outcome := _other_label_column(stored, found) or _lost_column(stored, found):
        raise UserError(
            f"Files of {stored.record.name} have changed since an earlier release read them, and reading them anew "
            f"would {outcome}. Undo that change, or rescan the dataset to accept it."
        )


def note_on_new_reading(stored: Stored, found: Found) -> str:
    """Say that a change of files has brought the new search with it."""
    note = (
        "Files had changed since an earlier release read this dataset, so it was read anew, and its groups were "
        "searched anew for changed copies and second photographs."
    )
    if count := _relabelled(stored, found.images).sum():
        note += f" Images whose label has changed: {count:,}."
    return note
