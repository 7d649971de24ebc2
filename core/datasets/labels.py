"""Reading all the label tables of a source, and giving each image one label from its rows."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets import columns
from lesionlab.core.datasets.columns import CLASS
from lesionlab.core.datasets.dataset import Skipped, Source
from lesionlab.core.datasets.files import Listing
from lesionlab.core.datasets.tables import Matcher, Table, read_tables
from lesionlab.core.datasets.vocabulary import one_spelling, tidy, words
from lesionlab.core.errors import UserError


class LabelTables(NamedTuple):
    """The tables that name any image, and what there is to say of them and of the others."""

    tables: list[Table]
    given: int  # how many of the first are of the file that the user gave
    skipped: list[Skipped]
    notes: list[str]


class Labels(NamedTuple):
    """Each image's label. Images go by their position in the listing."""

    values: pd.Series
    problems: dict[int, str]  # why an image has to be left out
    ambiguous: set[int]  # images whose id fits files in several folders, and whose folder has not settled it


def _given_tables(source: Source, matcher: Matcher) -> list[Table]:
    if not source.labels:
        return []
    path = Path(source.labels)
    tables = read_tables(path, matcher, source.columns.id)
    if not tables:
        example = matcher.images[0].filename
        raise UserError(f"{path.name} needs a column that names the images, such as {example}, and a label.")
    return tables


def _found_tables(listing: Listing, source: Source, matcher: Matcher) -> tuple[list[Table], list[Skipped]]:
    """Read the tables that lie among the images. Also list the files that turned out to be none."""
    tables = []
    unrelated = []
    unreadable = []
    for file in listing.tables:
        if file.path == source.labels:
            continue
        try:
            sheets = read_tables(Path(file.path), matcher, source.columns.id)
        except UserError as error:
            if not source.labels and not file.filename.casefold().endswith(".txt"):
                raise  # it may hold labels or lesion ids, which must not be lost in silence
            unreadable.append(Skipped(file.name, str(error)))
            continue
        tables += sheets
        if not sheets:
            unrelated.append(Skipped(file.name, "it is not a table with a column that names the images"))
    return tables, unrelated + unreadable


def read_label_tables(listing: Listing, source: Source) -> LabelTables:
    """Read the table that the user gave, and then those in the folder. One of a known layout gains CLASS."""
    matcher = Matcher(listing.images)
    of_given_file = _given_tables(source, matcher)
    found, skipped = _found_tables(listing, source, matcher)
    tables = of_given_file + found
    notes = []
    for table in tables:
        table.rows, layout = columns.with_class(table.rows, table.id_column)
        notes.append(f"Read {table.name} ({layout} layout)." if layout else f"Read {table.name}.")
        if table.without_image:
            notes.append(f"{table.without_image:,} rows of {table.name} have no image.")
    if source.columns.id and tables:
        columns.named(source.columns.id, list(tables[0].rows), "id")  # refuses a column that does not exist
    given = 0
    if source.labels:
        given = sum(table.name == Path(source.labels).name for table in tables)
    return LabelTables(tables, given, skipped, notes)


def stack(tables: list[Table], given: int = 0) -> pd.DataFrame:
    """Stack all rows under one spelling of each column. If some tables were `given`, the rest only add columns."""
    if not tables:
        return pd.DataFrame()
    spelling: dict[str, str] = {}
    frames = []
    for place, table in enumerate(tables):
        rows = table.rows.drop(columns=table.id_column)
        if given and place >= given:
            rows = rows[[name for name in rows if words(name) not in spelling and name != CLASS]]
        frames.append(rows.rename(columns={name: spelling.get(words(name), name) for name in rows}))
        spelling = {words(name): name for name in rows} | spelling
    return pd.concat(frames).fillna("")


def one_row_each(rows: pd.DataFrame, images: int) -> pd.DataFrame:
    """Merge each image's stacked rows, taking the first filled cell of every column."""
    merged = rows.mask(rows == "").groupby(level=0).first()
    return merged.reindex(pd.RangeIndex(images)).fillna("").astype(str)


def settle_labels(column: pd.Series, folders: pd.Series, ambiguous: set[int]) -> Labels:
    """Give each image the label of its stacked rows. Where they disagree, its class folder may decide."""
    filled = column[column != ""]
    filled = filled.map(one_spelling(filled))
    first_of_each = filled[~filled.index.duplicated()]
    values = first_of_each.reindex(folders.index, fill_value="")

    problems = {}
    for image in values.index[values == ""]:
        problems[image] = "its row has no label" if image in column.index else "no table has a row for it"

    disputed = set(filled.index[filled != values[filled.index]])
    settled = set()
    for image in disputed | ambiguous.intersection(filled.index):
        options = sorted(set(filled.loc[[image]]))
        folder = tidy(folders[image]).casefold()
        like_folder = [option for option in options if option.casefold() == folder]
        if like_folder:
            values[image] = like_folder[0]
            settled.add(image)
        elif len(options) > 1:
            problems[image] = f"its rows disagree on the label: {', '.join(options)}"
    return Labels(values, problems, ambiguous - settled)
