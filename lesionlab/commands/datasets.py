"""`import`, `rescan` and `datasets`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from core.datasets.dataset import Columns, Dataset, Source
from lesionlab.commands import Output, wait_for
from service import datasets
from service.lab import Lab


def _described(dataset: Dataset) -> Output:
    summary = dataset.summary()
    lines = [
        f"{dataset.title}: {summary['images']:,} images in {summary['groups']:,} groups, {summary['masks']:,} masks",
        *(
            f"  {name}: {count:,}" + " (positive)" * (name == dataset.positive)
            for name, count in dataset.counts.items()
        ),
        *dataset.record.notes,
        *(f"Skipped {skipped.file} because {skipped.reason}." for skipped in dataset.record.skipped),
    ]
    return Output(summary, "\n".join(lines))


def add(args: Namespace) -> Output:
    path, labels, masks = (
        text and str(Path(text).expanduser().resolve()) for text in (args.path, args.labels, args.masks)
    )
    source = Source(
        path, labels, masks, Columns(args.id_column, args.label_column, args.group_column, args.split_column)
    )
    with closing(Lab()) as lab:
        return _described(wait_for(lambda job: datasets.add(lab, job, args.name or Path(path).stem, source)))


def rescan(args: Namespace) -> Output:
    with closing(Lab()) as lab:
        return _described(wait_for(lambda job: datasets.rescan(lab, job, args.name)))


def show(args: Namespace) -> Output:
    with closing(Lab()) as lab:
        names = datasets.names(lab)
    return Output(names, "\n".join(names))
