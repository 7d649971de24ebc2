"""Importing, correcting and deriving datasets. Source files are only ever read."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from core.datasets import demo, derive, isic
from core.datasets.dataset import Dataset, Edit, Record, Source, View, build
from core.datasets.files import confine
from core.datasets.probe import check_files, unchanged
from core.datasets.scan import Found, scan
from core.datasets.unpack import as_folder, filling, save_upload
from core.datasets.vocabulary import tidy
from core.errors import UserError
from core.imaging.decode import BadImage, decode_mask
from core.keys import digest
from core.study.jobs import Job
from core.study.workers import mapper
from service.lab import Lab

DEMO = "demo"
Allowed = Sequence[Path] | None


def names(lab: Lab) -> list[str]:
    return [*(name for name in lab.datasets.names() if name != DEMO), DEMO]


def ready(lab: Lab, name: str) -> bool:
    """Tell whether `get` will answer at once. The demo set is drawn on first use."""
    return name != DEMO or DEMO in lab.datasets.names()


def get(lab: Lab, name: str, job: Job | None = None) -> Dataset:
    if not ready(lab, name):
        job = job or Job()
        with lab.runner.exclusive(job, DEMO):
            if not ready(lab, name):
                _draw_demo(lab, job)
    return lab.datasets.get(name)


def _draw_demo(lab: Lab, job: Job) -> None:
    folder = lab.imports / DEMO
    if not folder.exists():
        with filling(folder) as scratch:
            demo.write(scratch, mapper=mapper(lab.workers, job, "Drawing synthetic lesions", 0.012))
    _register(lab, job, Record(DEMO, Source(str(folder)), synthetic=True))


def new_name(lab: Lab, name: str) -> str:
    if not (name := tidy(name)):
        raise UserError("The dataset needs a name.")
    if name in names(lab):
        raise UserError(f"A dataset called '{name}' exists already. Choose another name.")
    return name


def preview(lab: Lab, job: Job, source: Source, allowed: Allowed = None) -> Found:
    """Look at a source without saving anything but what must be unpacked."""
    for path in filter(None, (source.path, source.labels, source.masks)):
        confine(path, allowed)
        if not Path(path).exists():
            raise UserError(f"{path} does not exist.")
    root = as_folder(Path(source.path), lab.imports, job.stage("Unpacking"))
    job.text = "Reading folders and tables"
    return scan(root, source, None if allowed is None else [*allowed, root.resolve()])


def _register(lab: Lab, job: Job, record: Record, allowed: Allowed = None) -> Dataset:
    assert record.source
    found = preview(lab, job, record.source, allowed)
    if found.problem:
        raise UserError(found.problem)
    known = lab.datasets.images(record.scanned) if record.scanned else None
    images, skipped, notes = check_files(found.images, mapper(lab.workers, job, "Checking images"), known)
    scanned = build(record, images)
    lab.datasets.save_version(scanned)
    record = replace(
        record, credit=found.credit, skipped=found.skipped + skipped, notes=found.notes + notes, scanned=scanned.version
    )
    return _save(lab, record)


def _save(lab: Lab, record: Record) -> Dataset:
    """Derive a dataset from its record and save it, and then its views."""
    if record.view:
        dataset = derive.viewed(record, lab.datasets.get(record.view.parent))
    else:
        dataset = derive.edited(record, lab.datasets.images(record.scanned))
    lab.datasets.save(dataset)
    for view in lab.datasets.views_of(record.name):
        try:
            _save(lab, replace(view, notes=[]))
        except UserError as error:
            stale = replace(view, notes=[f"This view shows an earlier version of {record.name}. {error}"])
            lab.datasets.save(build(stale, lab.datasets.get(view.name).images))
    return dataset


def add(lab: Lab, job: Job, name: str, source: Source, allowed: Allowed = None) -> Dataset:
    """Import a source. Importing the same path under the same name again rescans it."""
    if (
        name in lab.datasets.names()
        and (old := lab.datasets.get(name).record).source
        and old.source.path == source.path
    ):
        return _register(lab, job, replace(old, source=source), allowed)
    return _register(lab, job, Record(new_name(lab, name), source), allowed)


def rescan(lab: Lab, job: Job, name: str, allowed: Allowed = None) -> Dataset:
    record = lab.datasets.get(name).record
    if record.view:
        rescan(lab, job, record.view.parent, allowed)
    else:
        _register(lab, job, record, allowed)
    return lab.datasets.get(name)


def fresh(lab: Lab, job: Job, name: str) -> Dataset:
    """Return a dataset whose digests match its files. Changed files are read again; missing ones are an error."""
    dataset = get(lab, name, job)
    touched = dataset.images[[not same for same in unchanged(dataset.images)]]
    if touched.empty:
        return dataset
    if gone := [path for path in (*touched["path"], *touched["mask"]) if path and not Path(path).exists()]:
        raise UserError(
            f"{len(gone):,} files of {name} have moved or are gone, such as {gone[0]}. Put them back, or rescan "
            "the dataset "
            "on the Datasets page or with `lesionlab rescan`. Its results are unharmed."
        )
    record = dataset.record
    while record.view:
        record = lab.datasets.get(record.view.parent).record
    known = lab.datasets.images(record.scanned)
    images, skipped, _ = check_files(known, mapper(lab.workers, job, "Checking changed images"), known)
    lab.datasets.save_version(scanned := build(record, images))
    _save(lab, replace(record, scanned=scanned.version, skipped=record.skipped + skipped))
    return lab.datasets.get(name)


def edit(lab: Lab, name: str, image: str, change: Edit | None) -> Dataset:
    """Correct the image with this digest, or with None take its corrections back."""
    with lab.starting:
        record = lab.datasets.get(name).record
        edits = {key: old for key, old in record.edits.items() if key != image} | ({image: change} if change else {})
        return _save(lab, replace(record, edits=edits))


def keep_mask(lab: Lab, data: bytes) -> str:
    """Check an uploaded mask and keep it in the workspace. Return its path."""
    try:
        decode_mask(data)
    except BadImage as error:
        raise UserError(f"That mask cannot be used: {error}.") from None
    return str(save_upload([("mask", data)], lab.imports))


def set_positive(lab: Lab, name: str, positive: str) -> Dataset:
    return _save(lab, replace(lab.datasets.get(name).record, positive=positive))


def add_view(lab: Lab, name: str, view: View, positive: str | None = None) -> Dataset:
    return _save(lab, Record(new_name(lab, name), view=view, positive=positive))


def remove(lab: Lab, name: str) -> None:
    """Forget a dataset. Its files and cells stay, so importing it again under this name brings its results back."""
    if views := lab.datasets.views_of(name):
        raise UserError(f"Remove its views first: {', '.join(view.name for view in views)}.")
    lab.datasets.remove(name)


def download(lab: Lab, job: Job, selection: isic.Selection) -> Path:
    folder = lab.imports / f"isic-{digest([image['isic_id'] for image in selection.images])[:12]}"
    isic.download(selection, folder, job.stage("Downloading", 0.1))
    return folder
