"""Deciding whether an import can do without a table that could not be read or joined."""

from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.label_tables.columns import FOLDER
from lesionlab.core.datasets.label_tables.gathering import Trouble
from lesionlab.core.datasets.label_tables.labels import Labels
from lesionlab.core.datasets.listing.file_kinds import extension_of
from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.questions import NO_LABELS, Question, Undecided
from lesionlab.core.datasets.reading import titles

_OFTEN_NO_TABLE = ("txt", "")


def _has_label_column(trouble: Trouble) -> bool:
    return any(titles.may_name_label(name) or diagnosis_of(name) for name in trouble.columns)


def _has_id_column(trouble: Trouble) -> bool:
    return any(map(titles.names_groups, trouble.columns))


def leads_to_labels(trouble: Trouble) -> bool:
    """Tell whether a table is known to have labels, or ids through which another table's could be joined."""
    return _has_label_column(trouble) or _has_id_column(trouble)


def _could_hold_labels(trouble: Trouble) -> bool:
    filename = trouble.file.filename
    return bool(trouble.columns) or titles.mentions_label(filename) or extension_of(filename) not in _OFTEN_NO_TABLE


def _is_needed(trouble: Trouble, source: Source, labels: Labels | None) -> bool:
    if source.columns.group is None and _has_id_column(trouble):
        return True
    if source.columns.label == "":
        return False
    if labels is None:
        return _could_hold_labels(trouble)
    goes_by_folders = labels.column == FOLDER and source.columns.label is None
    is_about_the_images = not isinstance(trouble.error, Undecided)  # else its numbers may fit them by chance
    return _has_label_column(trouble) and (goes_by_folders or (is_about_the_images and bool(labels.problems)))


def stop_at_needed_table(troubles: list[Trouble], source: Source, labels: Labels | None) -> None:
    """Raise the error or the question of a table that holds ids, or labels that the other `labels` do not replace."""
    if source.labels:  # the user has said where the truth is
        return
    for trouble in troubles:
        if not _is_needed(trouble, source, labels):
            continue
        if trouble.columns:
            raise trouble.error
        raise Undecided(
            Question("label", f"{str(trouble.error).removesuffix('.')}. It may hold the labels.", [NO_LABELS])
        )
