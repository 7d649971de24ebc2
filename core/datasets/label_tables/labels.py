"""Giving each image one label from its rows."""

import re
import unicodedata
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets.label_tables import columns
from lesionlab.core.datasets.label_tables.columns import FOLDER
from lesionlab.core.datasets.label_tables.evidence import Evidence
from lesionlab.core.datasets.naming.spelling import tidy

_DIGIT_WITH_EXPONENT = re.compile(r"(\d)(?:\.0+)?[eE]\+00")  # as NumPy saves a class
_BLANKS = {"", "?", "-", "–", "#N/A", "#NV", "#REF!", "#VALUE!", "#NAME?"}  # but `NA` and `None` are labels


class Labels(NamedTuple):
    """Each image's label. Images go by their position in the listing."""

    column: str  # an empty text if the images are unlabelled
    values: pd.Series
    problems: dict[int, str]  # why an image has to be left out
    ambiguous: set[int]  # images whose id fits files in several folders, and whose folder has not settled it


def _without_blanks(column: pd.Series) -> pd.Series:
    """Keep the cells that hold a label. A dash is one only beside a plus."""
    is_signed = (column == "+").any()
    return column[~column.isin(_BLANKS - {"-"} if is_signed else _BLANKS)]


def _as_meant(labels: pd.Series) -> pd.Series:
    """Read `1.0e+00` as 1, and a label with a stray period or in full-width letters as the one that others have."""
    present = {label.casefold() for label in labels.unique()}
    meant = {}
    for label in labels.unique():
        plain = unicodedata.normalize("NFKC", label).removesuffix(".")
        if digit := _DIGIT_WITH_EXPONENT.fullmatch(plain):
            meant[label] = digit[1]
        else:
            meant[label] = plain if plain.casefold() in present else label
    return labels.map(meant)


def _settle(name: str, column: pd.Series, folders: pd.Series, ambiguous: set[int], with_row: set[int]) -> Labels:
    """Give each image the label of its stacked rows. Where they disagree, its class folder may decide."""
    filled = columns.respelled(_as_meant(_without_blanks(column)))
    first_of_each = filled[~filled.index.duplicated()]
    values = first_of_each.reindex(folders.index, fill_value="").astype(str)

    problems = {}
    for image in values.index[values == ""]:
        problems[image] = "its row has no label" if image in with_row else "no table has a row for it"

    disputed = set(filled.index[filled.to_numpy() != values[filled.index].to_numpy()])
    unsure = filled[filled.index.isin(disputed | ambiguous)]
    settled = {}
    for image, options in unsure.groupby(level=0).unique().items():
        folder = tidy(folders[image]).casefold()
        like_folder = [option for option in options if option.casefold() == folder]
        if like_folder:
            settled[image] = like_folder[0]
        elif len(options) > 1:
            problems[image] = f"its rows disagree on the label: {', '.join(sorted(options))}"
    values.update(pd.Series(settled, dtype=str))
    return Labels(name, values, problems, ambiguous - set(settled))


def read_labels(evidence: Evidence, name: str) -> Labels:
    """Read each image's label from a column. Without one, all images are unlabelled."""
    if not name:
        return Labels(name, pd.Series("", index=evidence.offered.index, dtype=str), problems={}, ambiguous=set())
    if name == FOLDER:
        labels = _settle(name, evidence.folder_classes, evidence.folder_classes, ambiguous=set(), with_row=set())
        return labels._replace(problems=dict.fromkeys(labels.problems, "it lies in no class folder"))
    column = evidence.stack.rows(name) if name in evidence.stack.origins else evidence.offered[name]
    ambiguous = {image for table in evidence.tables for image in table.ambiguous}
    with_row = {image for table in evidence.tables for image in table.rows.index.tolist()}
    return _settle(name, column, evidence.folder_classes, ambiguous, with_row)
