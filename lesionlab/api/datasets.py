"""A dataset of a workspace: what it holds, its checks, and the changes that can be made to it."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import pandas as pd

from lesionlab.api import choices, classes, display, sources
from lesionlab.api.classes import ClassMapping
from lesionlab.api.connection import Connection
from lesionlab.api.paths import AnyPath, absolute
from lesionlab.core.datasets.dataset import Dataset as Version
from lesionlab.core.datasets.dataset import Record, View
from lesionlab.core.datasets.vocabulary import spelled_as, tidy
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.imaging.segment import METHODS
from lesionlab.core.study.checks import check_dataset
from lesionlab.service import datasets, masks, palette, versions

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_IMAGE_COLUMNS = ["name", "path", "label", "group", "split", "mask", "height", "width", "digest"]


class Dataset:
    """A dataset of a workspace, from `Lab.dataset`, `Lab.add_dataset` or `Lab.download`.

    It always shows the latest state, whoever made it, and never that of a later dataset of the same name. No change
    touches the source files, and earlier results stay tied to the version that they ran on.

    Examples
    --------
    >>> demo = lab.dataset("demo")
    >>> demo.classes
    {'melanoma': 120, 'nevus': 180}
    >>> small = demo.view("small", per_class=40)
    """

    def __init__(self, connection: Connection, record: Record) -> None:
        self._connection = connection
        self._record = record

    def _latest(self) -> Version:
        backend = self._connection.ready()
        return datasets.get(backend, versions.current(backend, self._record).name)

    def _origin(self) -> Version:
        """Corrections belong to the imported dataset, and its views follow."""
        return versions.origin(self._connection.ready(), self._latest().record.name)

    @property
    def name(self) -> str:
        """Its name in the workspace."""
        return self._record.name

    @property
    def classes(self) -> dict[str, int]:
        """The number of images in each class."""
        return dict(self._latest().counts)

    @property
    def positive(self) -> str:
        """The class that sensitivity, precision and AUC refer to."""
        return self._latest().positive

    @property
    def images(self) -> pd.DataFrame:
        """A row for each image: its `name`, `path`, `label`, `group`, `split`, `mask`, size, `digest` and metadata."""
        latest = self._latest()
        metadata = latest.metadata.rename(columns={column: f"{column} as given" for column in _IMAGE_COLUMNS})
        return latest.images[_IMAGE_COLUMNS].join(metadata)

    @property
    def corrections(self) -> pd.DataFrame:
        """A row for each corrected `file`, with its new `label`, its new `mask`, and whether it is `excluded`."""
        edits = self._origin().record.edits
        rows = [(file, edit.label, edit.mask, edit.excluded) for file, edit in edits.items()]
        return pd.DataFrame(rows, columns=["file", "label", "mask", "excluded"])

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON of `lesionlab import`: its counts, the files that were skipped, and notes."""
        return msgspec.to_builtins(self._latest().summary())

    def checks(self) -> pd.DataFrame:
        """Look for what could make scores misleading, such as duplicates and conflicting labels.

        Each `check` has a row that says whether it is `fine`, its `finding`, and the `files` concerned.
        """
        latest = self._latest()
        names = latest.images["name"]
        rows = [
            (finding.title, bool(finding.fine), finding.text, names.iloc[finding.rows].tolist())
            for finding in check_dataset(latest)
        ]
        return pd.DataFrame(rows, columns=["check", "fine", "finding", "files"])

    def check_masks(self, method: Literal["auto", "kmeans", "dataset"] = "auto") -> pd.DataFrame:
        """Segment every image, and return each `file` with any `doubt`, and the `dice` against its own mask."""
        choices.require("method", method, METHODS)
        backend = self._connection.ready()
        latest = fresh(self._connection, self)
        preparation = Preparation(size=latest.working_size, square=False, masks=method)
        key = masks.key_of(latest, preparation)
        if masks.stored(backend, key) is None:
            self._connection.perform(lambda job: masks.check(backend, job, latest, preparation))
        return latest.images["name"].to_frame("file").join(masks.stored(backend, key))

    def plot_classes(self) -> "Figure":
        """Draw the number of images in each class."""
        from lesionlab.service.figures import data as figures

        latest = self._latest()
        return figures.class_counts(latest.counts, palette.of_classes(latest.classes, latest.positive))

    def view(
        self,
        name: str,
        *,
        mapping: ClassMapping | None = None,
        keep: str | Sequence[str] | None = None,
        per_class: int = 0,
        seed: int = 0,
        positive: str | None = None,
    ) -> "Dataset":
        """Make a dataset that merges or drops classes, or is a balanced sample. It shares this one's cached features.

        Parameters
        ----------
        name
            The view's name.
        mapping
            New names for classes, such as `{"mel": "malignant", "bcc": "malignant"}`. None drops a class.
        keep
            The only classes to keep, by their new or their old names.
        per_class, seed
            Draw so many images of each class. 0 keeps all, and the same seed draws the same sample.
        positive
            The view's positive class. By default it is the malignant or else the rarest one.
        """
        if per_class < 0 or seed < 0:
            raise UserError("The number of images per class and the seed cannot be negative.")
        if isinstance(keep, str):
            keep = [keep]
        names = classes.of_view(self._latest().classes, mapping or {}, keep)
        if positive is not None:
            positive = classes.named(positive, names.values())
        view = View(self.name, names, int(per_class), int(seed))
        return Dataset(self._connection, datasets.add_view(self._connection.ready(), name, view, positive).record)

    def correct(
        self, file: AnyPath, *, label: str | None = None, mask: AnyPath | None = None, exclude: bool = False
    ) -> None:
        """Correct one image. Through a view, this corrects the dataset that the view is made from.

        Parameters
        ----------
        file
            The image's `name` or `path`, as in `images`.
        label
            Its right class, which may be a new one.
        mask
            An image file that replaces its mask. The workspace keeps a copy.
        exclude
            Leave the image out of new studies.
        """
        backend = self._connection.ready()
        origin = self._origin()
        name = _name_of(file, origin)
        changes: dict[str, object] = {}
        if label is not None and tidy(str(label)):
            changes["label"] = spelled_as(str(label), origin.classes)
        if mask is not None:
            changes["mask"] = datasets.keep_mask(backend, absolute(mask).read_bytes())
        if exclude:
            changes["excluded"] = True
        if not changes:
            raise UserError(f"Give {name} a label or a mask, or exclude it.")
        datasets.correct(backend, origin, name, **changes)

    def undo(self, file: AnyPath) -> None:
        """Take back all corrections of one `file`, named as in `corrections`."""
        origin = self._origin()
        name = os.fspath(file)
        choices.require("corrected file", name, origin.record.edits)
        datasets.undo(self._connection.ready(), origin.record, name)

    def set_positive(self, name: str) -> None:
        """Name the class that sensitivity, precision and AUC refer to in new studies."""
        positive = classes.named(name, self._latest().classes)
        datasets.set_positive(self._connection.ready(), self._record, positive)

    def rescan(
        self,
        path: AnyPath | None = None,
        *,
        labels: AnyPath | None = None,
        masks: AnyPath | None = None,
        label_column: str | None = None,
        id_column: str | None = None,
        group_column: str | None = None,
        split_column: str | None = None,
    ) -> None:
        """Read every file again, and accept that missing ones are gone. Corrections, views and results stay.

        `path` is where the folder or archive is now. The other parameters are those of `Lab.add_dataset`, and what
        is not given stays as it was.
        """
        backend = self._connection.ready()
        own_source = self._origin().record.source
        assert own_source
        if path:
            own_source = own_source.moved_to(str(absolute(path)))
        source = sources.changed(
            own_source, labels, masks, label=label_column, id=id_column, group=group_column, split=split_column
        )
        self._connection.perform(lambda job: datasets.rescan(backend, job, self._record, source))

    def remove(self) -> None:
        """Forget this dataset and its corrections. Importing it again under its name brings its results back."""
        datasets.remove(self._connection.ready(), self._latest().record)

    def __repr__(self) -> str:
        try:
            return _described(self._latest())
        except UserError:
            return f"{self.name} (removed)"

    def _repr_html_(self) -> str:
        heading, *lines = repr(self).splitlines()
        return display.card(heading, lines)


AnyDataset = Dataset | str


def _name_of(file: AnyPath, dataset: Version) -> str:
    """Find an image by its name in a dataset, or by its path."""
    images = dataset.images
    given = os.fspath(file)
    matches = images["name"][images["name"] == given]
    if matches.empty:
        matches = images["name"][images["path"] == str(absolute(file))]
    if not matches.empty:
        return matches.iloc[0]
    edit = dataset.record.edits.get(given)
    if edit and edit.excluded:
        raise UserError(f"{given} is excluded. Undo that first.")
    raise UserError(f"{dataset.record.name} has no image '{given}'. Its images have names like {images['name'][0]}.")


def _described(dataset: Version) -> str:
    summary = dataset.summary()
    lines = [
        f"{dataset.title}: {summary['images']:,} images in {summary['groups']:,} groups, {summary['masks']:,} masks"
    ]
    for name, count in dataset.counts.items():
        mark = " (positive)" if name == dataset.positive else ""
        lines.append(f"  {name}: {count:,}{mark}")
    lines += dataset.notes
    lines += [f"Skipped {skipped.file} because {skipped.reason}." for skipped in dataset.record.skipped]
    return "\n".join(lines)


def name_in(connection: Connection, dataset: AnyDataset) -> str:
    """Return the name of a dataset. A `Dataset` must still exist, and belong to this workspace."""
    if not isinstance(dataset, Dataset):
        return os.fspath(dataset)
    if dataset._connection.home != connection.home:
        raise UserError(f"{dataset.name} is a dataset of another workspace, {dataset._connection.home}.")
    return dataset._latest().record.name


def names_in(connection: Connection, given: AnyDataset | Sequence[AnyDataset]) -> list[str]:
    """Return the names of one dataset or of several, each once."""
    if isinstance(given, str | Dataset):
        given = [given]
    return list(dict.fromkeys(name_in(connection, dataset) for dataset in given))


def fresh(connection: Connection, dataset: AnyDataset) -> Version:
    """Return a dataset as its files are now, to compute on."""
    name = name_in(connection, dataset)
    backend = connection.ready()
    return connection.perform(lambda job: datasets.fresh(backend, job, name))
