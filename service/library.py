"""The studies that a workspace has recorded: listing, naming and the trash."""

from lesionlab.service.lab import Lab
from lesionlab.store.studies import StudyRow

__all__ = ["StudyRow", "describe", "restore", "rows", "trash"]


def rows(lab: Lab, dataset: str | None = None) -> list[StudyRow]:
    """List the studies of one dataset or of all, the latest first, with those in the trash."""
    return lab.studies.list(dataset)


def describe(lab: Lab, row: StudyRow, name: str, note: str) -> None:
    """Give a study a name and a note. A blank name keeps the present one."""
    lab.studies.describe(row.id, name.strip() or row.name, note)


def trash(lab: Lab, row: StudyRow) -> None:
    """Stop a study if it runs here, and hide it. Its cells stay cached."""
    job = lab.running(row.id)
    if job:
        job.cancel()
    lab.studies.trash(row.id)


def restore(lab: Lab, row: StudyRow) -> None:
    """Take a study out of the trash."""
    lab.studies.trash(row.id, False)
