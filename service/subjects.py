"""What a stored cell was trained and tested on, as its own study saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.external import External
from lesionlab.core.study.cellkey import keyed
from lesionlab.core.study.plan import Outline, Plan
from lesionlab.service import versions
from lesionlab.service.lab import Lab
from lesionlab.store.studies import StudyRow


@dataclass(frozen=True, eq=False)
class Subject:
    """The rows that a cell's predictions refer to. In an external test they are both sets, with mapped classes."""

    dataset: Dataset
    outline: Outline
    external: External | None = None
    external_credit: str = ""

    @property
    def title(self) -> str:
        """Name the data, and in an external test both sets."""
        if self.external:
            return f"{self.dataset.title}, {self.outline.title[0].lower()}{self.outline.title[1:]}"
        return self.dataset.title

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores must know, beginning with how an external set's classes were mapped."""
        return [self.external.in_words(), *self.outline.notes] if self.external else self.outline.notes

    @cached_property
    def scored(self) -> Dataset:
        """The images of the set that is scored: in an external test, none of the training set's."""
        if self.external:
            return self.dataset.with_images(self.dataset.images[self.dataset.test_rows])
        return self.dataset

    @cached_property
    def learned_from(self) -> Dataset:
        """The images of the set that is learned from, with the classes that the cell learned."""
        if self.external:
            return self.dataset.subset((~self.dataset.test_rows).nonzero()[0])
        return self.dataset

    def miscomputed(self, cells: pd.DataFrame) -> int:
        """Count the cells whose key is not today's, as they ignored a corrected mask or took a blank for a value."""
        if not self.dataset.images["mask_corrected"].any():
            cells = cells[cells["descriptor"].str.contains("clinical")]
        plan = Plan(self.dataset, [], self.outline)
        return len(set(cells["key"]) - set(keyed(cells["recipe"], plan)))


def outline_of(lab: Lab, rows: Sequence[StudyRow], plan: str, is_external: bool) -> Outline:
    """Describe a plan as the first of these studies saw it, with the notes of the others on the same data.

    Equal rows and folds share one plan whatever their datasets are called, so names must come from a study.
    """
    first = rows[0].request
    requests = [row.request for row in rows]
    alike = [each for each in requests if each.version == first.version and each.external == first.external]
    outlines = [outline for request in alike for outline in request.outlines if outline.key == plan]
    if outlines:
        notes = dict.fromkeys(note for outline in outlines for note in outline.notes)
        return replace(outlines[0], notes=list(notes))
    stored = lab.cells.outlines([plan])[plan]  # a study of format 1 has none of its own
    if is_external and first.external:
        return replace(stored, title=f"External test on {first.external.dataset}")
    return stored


def subject_of(lab: Lab, row: StudyRow, cell: pd.Series, outline: Outline) -> Subject:
    """Find the data behind a row of `results.table`."""
    external = row.request.external if cell["external"] else None
    other = external.dataset if external else None
    dataset = versions.as_of(lab, row.request.dataset, cell["version"], other).with_positive(outline.positive)
    credit = lab.datasets.get(other).record.credit if other and other in lab.datasets.names() else ""
    return Subject(dataset, outline, external, credit)
