"""`import`, `rescan` and `datasets`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from lesionlab.commands import Output, wait_for
from lesionlab.core.datasets.dataset import Columns, Dataset, Source
from lesionlab.service import datasets, versions
from lesionlab.service.lab import Lab


def _described(dataset: Dataset) -> Output:
    summary = dataset.summary()
    lines = [
        f"{dataset.title}: {summary['images']:,} images in {summary['groups']:,} groups, {summary['masks']:,} masks",
        *(
            f"  {name}: {count:,}" + " (positive)" * (name == dataset.positive)
            for name, count in dataset.counts.items()
        ),
        *dataset.notes,
        *(f"Skipped {skipped.file} because {skipped.reason}." for skipped in dataset.record.skipped),
    ]
    return Output(summary, "\n".join(lines))


def _given(source: Source, args: Namespace) -> Source:
    """Change a source by the options that were given."""
    paths = {name: getattr(args, name) for name in ("path", "labels", "masks")}
    paths = {name: text and str(Path(text).expanduser().resolve()) for name, text in paths.items() if text is not None}
    columns = {role: getattr(args, f"{role}_column") for role in Columns.__struct_fields__}
    columns = {role: name for role, name in columns.items() if name is not None}
    return replace(source, **paths, columns=replace(source.columns, **columns))


def add(args: Namespace) -> Output:
    source = _given(Source(""), args)
    with closing(Lab()) as lab:
        return _described(wait_for(lambda job: datasets.add(lab, job, args.name or Path(source.path).stem, source)))


def rescan(args: Namespace) -> Output:
    with closing(Lab()) as lab:
        record = datasets.get(lab, args.name).record
        source = versions.origin(lab, args.name).record.source
        assert source
        if args.path:
            source = source.moved_to(str(Path(args.path).expanduser().resolve()))
        return _described(wait_for(lambda job: datasets.rescan(lab, job, record, _given(source, args))))


def show(args: Namespace) -> Output:
    with closing(Lab()) as lab:
        names = datasets.names(lab)
    return Output(names, "\n".join(names))
