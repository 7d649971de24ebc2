"""A dataset in words, as `print` and the command line show it."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from lesionlab.core.datasets.dataset import Dataset, Skipped
from lesionlab.core.datasets.naming.diagnoses import with_full_name
from lesionlab.core.datasets.naming.spelling import some_of

_FILES_FOR_A_REASON = 5
_MOST_REASONS = 12


def _class_lines(dataset: Dataset) -> list[str]:
    lines = []
    for name, count in dataset.counts.items():
        mark = " (positive)" if name == dataset.positive else ""
        lines.append(f"  {with_full_name(name)}: {count:,}{mark}")
    if dataset.unlabelled:
        lines.append(f"  without a label: {dataset.unlabelled:,}")
    return lines


def _skipped_for(reason: str, files: Sequence[str]) -> str:
    if len(files) == 1:
        return f"Skipped {files[0]} because {reason}."
    return f"Skipped {len(files):,} files ({some_of(files, _FILES_FOR_A_REASON)}), each because {reason}."


def _skipped_lines(dataset_name: str, skipped: Sequence[Skipped]) -> list[str]:
    """Give each reason a line, the commonest first, and say where the rest of a long list is."""
    files_by_reason = defaultdict(list)
    for entry in skipped:
        files_by_reason[entry.reason].append(entry.file)
    reasons = sorted(files_by_reason, key=lambda reason: len(files_by_reason[reason]), reverse=True)
    shown = {reason: files_by_reason[reason] for reason in reasons[:_MOST_REASONS]}
    lines = [_skipped_for(reason, files) for reason, files in shown.items()]

    named = sum(len(files[:_FILES_FOR_A_REASON]) for files in shown.values())
    if named < len(skipped):
        command = shlex.join(["lesionlab", "dataset", dataset_name, "--skipped"])
        lines.append(f"All {len(skipped):,} skipped files are listed by `{command}`, and in Python by `.skipped`.")
    return lines


def described(dataset: Dataset) -> str:
    """Write a dataset's size, its classes, the notes of its import, and the files that it skipped."""
    summary = dataset.summary()
    heading = (
        f"{dataset.title}: {summary['images']:,} images in {summary['groups']:,} groups, {summary['masks']:,} masks"
    )
    skipped = _skipped_lines(dataset.record.name, dataset.record.skipped)
    return "\n".join([heading, *_class_lines(dataset), *dataset.notes, *skipped])
