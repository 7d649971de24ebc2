"""A user's own table of features, such as PyRadiomics's or a network's, as a descriptor."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.naming.spelling import some_of
from lesionlab.core.datasets.own.joining import Joined, join
from lesionlab.core.datasets.own.numerals import Numbers
from lesionlab.core.datasets.own.own_tables import OwnTable
from lesionlab.core.datasets.reading.titles import UNTITLED
from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.errors import UserError
from lesionlab.core.features.bystanders import Giveaways, kind_of_bystander
from lesionlab.core.imaging.digests import file_part
from lesionlab.core.keys import digest

_LARGEST_VALUE = 1e16  # learning sums squares as float32, which ends at 3e38


class Summary(msgspec.Struct, frozen=True):
    """What a user is told of a feature table."""

    name: str
    features: int
    images: int
    notes: list[str]
    datasets: list[str] = []  # those that it was joined to
    revision: str = ""  # a digest of its content; empty if its file is damaged


class Values(NamedTuple):
    """The numbers of a feature table. Its rows go by the content of the images, so they follow a renamed file."""

    digests: np.ndarray
    matrix: np.ndarray  # float32 (images, features), with NaN for a missing value


class FeatureTable(NamedTuple):
    """A user's table, checked and joined to its images."""

    summary: Summary
    columns: list[str]
    values: Values


def _refuse_images_without_row(joined: Joined, images: pd.DataFrame, datasets: Sequence[Dataset]) -> None:
    covered = images["digest"].iloc[joined.image]
    for dataset in datasets:
        labelled = dataset.labelled.images
        missing = labelled["name"][~labelled["digest"].isin(covered)]
        if len(missing):
            raise UserError(
                f"There is no row in {joined.title} for {len(missing):,} of the {len(labelled):,} images of "
                f"{dataset.record.name}: {some_of(sorted(missing))}. Add their rows, with blank cells if there are "
                "no values, or exclude these images from the dataset."
            )


def _giveaways(joined: Joined, images: pd.DataFrame, datasets: Sequence[Dataset]) -> Giveaways:
    rows = images.iloc[joined.image]
    labellings = []
    for dataset in datasets:
        class_of = dict(zip(dataset.images["digest"], dataset.y))
        labellings.append(rows["digest"].map(class_of).fillna(-1).to_numpy(int))
    last_numbers = [rows[column].str.extract(r"([0-9]+)[^0-9]*$")[0] for column in ("name", "lesion", "patient")]
    return Giveaways(labellings, [digits.astype(float).to_numpy() for digits in last_numbers])


def _checked(joined: Joined, column: str, numbers: Numbers) -> np.ndarray:
    if numbers.is_text.any():
        remedy = "Write a plain number such as -1234.5, leave the cell blank if it is missing, or remove the column."
        raise joined.cell_error(column, numbers.is_text, remedy)
    if np.isinf(numbers.values).any():
        remedy = "No classifier can use infinity. Leave the cell blank to have it count as missing."
        raise joined.cell_error(column, np.isinf(numbers.values), remedy)
    too_large = np.abs(numbers.values) > _LARGEST_VALUE
    if too_large.any():
        raise joined.cell_error(column, too_large, f"The limit is {_LARGEST_VALUE:.0e}. Scale the column down.")
    return numbers.values.astype(np.float32)


def _features(joined: Joined, giveaways: Giveaways) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return the columns that are features, and notes on those that are not."""
    features = {}
    bystanders = defaultdict(list)
    for column in joined.cells.columns.drop(joined.id_column):
        numbers = joined.numbers(column)
        kind = kind_of_bystander(column, numbers, giveaways)
        if kind:
            bystanders[kind].append(column)
        else:
            features[column] = _checked(joined, column, numbers)
    notes = [f"Left out as {kind}: {some_of(columns)}." for kind, columns in bystanders.items()]
    if not features:
        raise UserError(" ".join([f"No column of {joined.title} is a feature. It takes columns of numbers.", *notes]))
    return features, notes


def _unlike_first(matrix: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the rows that differ from the first row with the same key, and for each that first row."""
    _, firsts, key_of_row = np.unique(keys, return_index=True, return_inverse=True)
    first = firsts[key_of_row]
    later = np.flatnonzero(first != np.arange(len(keys)))
    alike = np.isclose(matrix[later], matrix[first[later]], rtol=1e-4, atol=0, equal_nan=True).all(axis=1)
    return later[~alike], first[later[~alike]]


def _refuse_disagreeing_rows(joined: Joined, matrix: np.ndarray) -> None:
    later, first = _unlike_first(matrix, joined.image)
    if len(later):
        raise UserError(
            f"In {joined.title}, {joined.place(first[0])} and {joined.place(later[0])} are about one image and "
            "have different values. Keep one row for each image."
        )


def _by_content(joined: Joined, images: pd.DataFrame, matrix: np.ndarray) -> tuple[Values, list[str]]:
    """Keep one row for each picture, in an order that does not depend on the table's."""
    order = np.argsort(joined.image, kind="stable")
    digests = images["digest"].to_numpy(str)[joined.image[order]]
    matrix = matrix[order]
    notes = []
    unlike, _ = _unlike_first(matrix, digests)
    if len(unlike):
        names = images["name"].iloc[joined.image[order[unlike]]].tolist()
        notes.append(f"Identical files have different rows. These take the row of their copy: {some_of(names)}.")
    distinct, firsts = np.unique(digests, return_index=True)
    return Values(distinct, matrix[firsts]), notes


def _notes_on_gaps(joined: Joined, matrix: np.ndarray) -> list[str]:
    notes = []
    if joined.without_image:
        notes.append(f"Rows about other images are left out: {joined.without_image:,}.")
    if all(map(UNTITLED.fullmatch, joined.cells)):
        notes.append("No header was found, so no column could be left out for its name.")
    blank = np.isnan(matrix)
    if blank.any():
        notes.append(f"Blank cells: {blank.sum():,}. Each fit fills them with the mean of its training rows.")
    if blank.all(axis=1).any():
        notes.append(f"Images with no value at all: {blank.all(axis=1).sum():,}.")
    return notes


def read_feature_table(
    name: str, table: OwnTable, datasets: Sequence[Dataset], others: pd.DataFrame, id_column: str | None = None
) -> FeatureTable:
    """Read a table that has a row for every image of some datasets. `others` is as in `join`."""
    images = pd.concat([dataset.images for dataset in datasets]).drop_duplicates("path", ignore_index=True)
    joined = join(table, images, others, id_column)
    _refuse_images_without_row(joined, images, datasets)
    features, notes_on_columns = _features(joined, _giveaways(joined, images, datasets))
    matrix = np.array(list(features.values())).T
    _refuse_disagreeing_rows(joined, matrix)
    values, notes_on_copies = _by_content(joined, images, matrix)

    columns = list(features)
    notes = [f"The ids are in the column {joined.id_column}.", *notes_on_columns, *notes_on_copies]
    summary = Summary(
        name=name,
        features=len(columns),
        images=len(values.digests),
        notes=notes + _notes_on_gaps(joined, values.matrix),
        datasets=[dataset.record.name for dataset in datasets],
        revision=digest(columns, values.digests, values.matrix),
    )
    return FeatureTable(summary, columns, values)


class _LookUp:
    """Gives a table's rows for a dataset. It is pickled without its way to the store, which no worker needs."""

    def __init__(self, name: str, load: Callable[[], Values] | None = None) -> None:
        self._name = name
        self._load = load

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return _LookUp, (self._name,)

    def __call__(self, dataset: Dataset) -> np.ndarray:
        assert self._load, "only the process that holds the store looks values up"
        values = self._load()
        row_of_file = {file_part(each): row for row, each in enumerate(values.digests.tolist())}
        rows = np.array([row_of_file.get(file_part(each), -1) for each in dataset.images["digest"].tolist()], int)
        missing = sorted(dataset.images["name"][rows < 0])
        if missing:
            raise UserError(
                f"The feature table '{self._name}' has no row for {len(missing):,} images: {some_of(missing)}. "
                "They are new, have changed or belong to another dataset. Add the table again with their rows, and "
                "name every dataset that it is for."
            )
        return values.matrix[rows]


def descriptor_of(summary: Summary, columns: Sequence[str], load: Callable[[], Values]) -> Descriptor:
    """Make a stored table a descriptor. `load` is called only when values are needed."""
    return Descriptor(
        title=summary.name,
        about=f"Your own table of {summary.features:,} features, for {', '.join(summary.datasets)}.",
        features=[Feature(column, "A column of your own table") for column in columns],
        describe=None,
        look_up=_LookUp(summary.name, load),
        per_channel=False,
        cost=0,
        revision=summary.revision,
    )
