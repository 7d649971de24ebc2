"""Putting the rows of all tables under one set of columns. Tables that contradict each other are kept apart."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from lesionlab.core.datasets.label_tables import columns
from lesionlab.core.datasets.label_tables.columns import CLASS
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.naming.spelling import unused_name, words
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.layouts import MALIGNANCY_CODES

_MOST_SLIPS = 0.1  # share of their common images on which two tables may differ, and still be about one thing
_NAMED_TABLES = 3
_MOST_SPLITS = 3


@dataclass(eq=False)
class Origin:
    """What a stacked column is called in its tables, and which those are."""

    title: str
    tables: list[Table] = field(default_factory=list)
    cells: list[pd.Series] = field(default_factory=list)  # one for each table

    def add(self, table: Table, cells: pd.Series) -> None:
        """Take in one more table's column."""
        self.tables.append(table)
        self.cells.append(cells)


@dataclass
class Stack:
    """All that the tables say of each image, which goes by its position in the listing."""

    origins: dict[str, Origin]
    count: int  # of the images

    def rows(self, name: str) -> pd.Series:
        """Return one column, with any number of rows for an image."""
        return pd.concat(self.origins[name].cells).rename(name)

    @cached_property
    def metadata(self) -> pd.DataFrame:
        """One row for each image, with the first filled cell of every column."""
        merged = {}
        for name in self.origins:
            cells = columns.filled(self.rows(name))
            merged[name] = cells[~cells.index.duplicated()].reindex(range(self.count), fill_value="")
        return pd.DataFrame(merged, index=pd.RangeIndex(self.count), dtype=str)


def _without_contradictions(origin: Origin) -> list[Origin]:
    """Divide the tables of a column of labels into sets that agree."""
    parts: list[Origin] = []
    said: list[dict[int, str]] = []
    for table, cells in zip(origin.tables, origin.cells):
        labels = columns.respelled(columns.filled(cells)).str.casefold().to_dict()
        place = next((place for place, earlier in enumerate(said) if _agree(labels, earlier)), len(parts))
        if place == len(parts):
            parts.append(Origin(origin.title))
            said.append({})
        parts[place].add(table, cells)
        said[place].update(labels)
    return parts


def _agree(labels: dict[int, str], others: dict[int, str]) -> bool:
    common = [image for image in labels if image in others]
    differing = sum(labels[image] != others[image] for image in common)
    return differing <= _MOST_SLIPS * len(common)


def _values(cells: pd.Series) -> set[str]:
    return set(columns.respelled(columns.filled(cells.drop_duplicates())).str.casefold())


def _decode_malignancy(origin: Origin) -> None:
    """ISIC 2016 says benign and malignant in its training table, and 0 and 1 in its test table."""
    if any(_values(cells) == set(MALIGNANCY_CODES.values()) for cells in origin.cells):
        origin.cells = [
            columns.respelled(cells).replace(MALIGNANCY_CODES) if _values(cells) <= set(MALIGNANCY_CODES) else cells
            for cells in origin.cells
        ]


def _continues(origin: Origin, earlier: Origin) -> bool:
    """Tell whether a column gives other images the same classes, as `dx` in test.csv may for `label` in train.csv."""
    cells = pd.concat(origin.cells)
    earlier_cells = pd.concat(earlier.cells)
    is_same_side = origin.tables[0].given == earlier.tables[0].given
    return is_same_side and not cells.index.isin(earlier_cells.index).any() and _values(cells) <= _values(earlier_cells)


def _with_labels_joined(origins: list[Origin]) -> list[Origin]:
    labels = [origin for origin in origins if origin.title == CLASS or titles.names_label(origin.title)]
    labels.sort(key=lambda origin: -sum(map(len, origin.cells)))
    kept: list[Origin] = []
    for origin in labels:
        earlier = next((each for each in kept if _continues(origin, each)), None)
        if earlier:
            earlier.tables += origin.tables
            earlier.cells += origin.cells
        else:
            kept.append(origin)
    return [origin for origin in origins if origin in kept or origin not in labels]


def _stacked_columns(table: Table) -> list[str]:
    """List a table's columns. Its id only names the images, unless it is also that of their lesion or patient."""
    return [name for name in table.rows if name != table.id_column or titles.names_groups(name)]


def _by_title(tables: list[Table]) -> list[Origin]:
    """Gather the columns of one title. If the user gave a table, the others only add columns to its own."""
    given = {words(name) for table in tables if table.given for name in _stacked_columns(table)}
    origins: dict[tuple[str, int], Origin] = {}
    for table in tables:
        seen: dict[str, int] = defaultdict(int)  # `Label` and `label` in one table stay two columns
        for name in _stacked_columns(table):
            spelled = words(name)
            seen[spelled] += 1
            if table.given or spelled not in given:
                origins.setdefault((spelled, seen[spelled]), Origin(name)).add(table, table.rows[name])
    return list(origins.values())


def _without_templates(origin: Origin) -> Origin:
    sure = Origin(origin.title)
    for table, cells in zip(origin.tables, origin.cells):
        if not table.may_be_template:
            sure.add(table, cells)
    return sure


def _readings(origin: Origin) -> list[Origin]:
    """List the ways to read a column of several tables. Only one of labels can have more than one."""
    if len(origin.tables) < 2:
        return [origin]
    if len(origin.tables) <= _MOST_SPLITS and not titles.is_numbering(origin.title):
        _decode_malignancy(origin)
    if origin.title != CLASS and not titles.mentions_label(origin.title):
        return [origin]
    sure = _without_templates(origin)
    if 0 < len(sure.tables) < len(origin.tables):
        return _without_contradictions(sure) + [origin]
    return _without_contradictions(origin)


def _name_with_files(origin: Origin) -> str:
    files = list(dict.fromkeys(table.name for table in origin.tables))
    listed = ", ".join(files[:_NAMED_TABLES]) + (", …" if len(files) > _NAMED_TABLES else "")
    return f"{'class' if origin.title == CLASS else origin.title} ({listed})"


def stack(tables: list[Table], count: int) -> Stack:
    """Stack the rows of tables about `count` images."""
    origins: dict[str, Origin] = {}
    for origin in _with_labels_joined(_by_title(tables)):
        readings = _readings(origin)
        for reading in readings:
            name = _name_with_files(reading) if len(readings) > 1 else reading.title
            origins[unused_name(name, is_taken=origins.__contains__)] = reading
    return Stack(origins, count)
