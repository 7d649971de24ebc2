"""All that a source's tables and folders say of its images, which go by their position in the listing."""

import pandas as pd

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.label_tables import columns, image_types, splits
from lesionlab.core.datasets.label_tables.columns import FOLDER, FOLDER_CASE, FOLDER_SPLIT
from lesionlab.core.datasets.label_tables.gathering import Gathered
from lesionlab.core.datasets.label_tables.stacking import stack
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.listing.files import File, folder_meanings

_MOST_TABLE_NOTES = 20


def _notes_on(table: Table) -> list[str]:
    note = f"Read {table.name}"
    if table.layout:
        note += f" ({table.layout} layout)"
    if table.export:
        note += f" ({table.export} export)"
    if table.is_lookup:
        note += f", joined through {table.id_column}"
    notes = [f"{note}."]
    if table.without_image:
        notes.append(f"{table.without_image:,} rows of {table.name} have no image.")
    return notes


class Evidence:
    """The columns that can be chosen from, and where they come from."""

    def __init__(self, images: list[File], gathered: Gathered) -> None:
        self.images = images
        self.gathered = gathered
        self.tables = gathered.tables
        self.stack = stack(self.tables, len(images))
        self.metadata = self.stack.metadata
        self.kinds = image_types.find_kinds(self.metadata, images)

        meanings = folder_meanings(images)
        self.folder_classes = pd.Series(meanings.classes, dtype=str)
        self.folders_are_doubtful = meanings.are_doubtful
        self._by_rows = splits.from_row_numbers(gathered.row_lists, self.tables, len(images))
        added = {FOLDER: self.folder_classes, FOLDER_SPLIT: pd.Series(meanings.splits, dtype=str)}
        cases = pd.Series(meanings.cases, dtype=str)
        if columns.filled(cases).duplicated().any():
            added[FOLDER_CASE] = cases
        added |= self._by_rows | splits.from_table_names(self.tables, len(images))
        self.offered = self.metadata.assign(**added)

    def named(self, wanted: str, role: str) -> str:
        """Find the column that the user has named for a role."""
        return columns.named(wanted, list(self.offered), role)

    @property
    def notes(self) -> list[str]:
        """What has become of each table that is about the images."""
        notes = [note for table in self.tables[:_MOST_TABLE_NOTES] for note in _notes_on(table)]
        if len(self.tables) > _MOST_TABLE_NOTES:
            notes.append(f"Read {len(self.tables) - _MOST_TABLE_NOTES:,} more tables.")
        notes += [f"Read {table.name} as a list of images that belong together." for table in self.gathered.pairs]
        if self.gathered.row_lists:
            names = ", ".join(sheet.file.name for sheet in self.gathered.row_lists)
            outcome = "give a split" if self._by_rows else "give no split: they overlap, or fit no single table"
            notes.append(f"The row numbers in {names} {outcome}.")
        left_out = [f"No labels come from {each.file}: {each.reason}." for each in self.gathered.set_aside]
        left_out += [f"Left out {trouble.file.name}. {trouble.error}" for trouble in self.gathered.troubles]
        return list(dict.fromkeys(notes + left_out[:_MOST_TABLE_NOTES]))

    @property
    def skipped(self) -> list[Skipped]:
        """The table files of which no sheet is used."""
        unrelated = [sheet.file.name for sheet in self.gathered.unrelated]
        reasons = dict.fromkeys(unrelated, "it is not a table with a column that names the images")
        reasons |= {trouble.file.name: str(trouble.error) for trouble in self.gathered.troubles}
        reasons |= {each.file: each.reason for each in self.gathered.set_aside}
        used = {table.name for table in self.tables + self.gathered.pairs}
        return [Skipped(name, reason) for name, reason in reasons.items() if name not in used]
