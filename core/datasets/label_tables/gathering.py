"""Reading every table of a source, and joining each to the images in the surest way that it allows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.datasets.dataset import Skipped, Source
from lesionlab.core.datasets.label_tables import flags, linking, splits, templates
from lesionlab.core.datasets.label_tables.columns import named
from lesionlab.core.datasets.label_tables.id_doubts import BOTH
from lesionlab.core.datasets.label_tables.linking import Link
from lesionlab.core.datasets.label_tables.lookups import Keys
from lesionlab.core.datasets.label_tables.matching import Matcher
from lesionlab.core.datasets.label_tables.stacking import stack
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.listing.files import File, Listing
from lesionlab.core.datasets.questions import Undecided
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.sheets import Sheet, read_sheets, with_records_merged
from lesionlab.core.errors import UserError


class Trouble(NamedTuple):
    """A table that could not be read or joined. Whether the import can do without it depends on the others."""

    file: File
    error: UserError
    columns: list[str]  # their names, as far as they are known


@dataclass
class Gathered:
    """The tables of a source, by what has become of them."""

    tables: list[Table] = field(default_factory=list)
    pairs: list[Table] = field(default_factory=list)  # they only say which images belong together
    row_lists: list[Sheet] = field(default_factory=list)  # row numbers of one split
    unrelated: list[Sheet] = field(default_factory=list)
    troubles: list[Trouble] = field(default_factory=list)
    set_aside: list[Skipped] = field(default_factory=list)


class _Joiner:
    """Takes the sheets one way of joining after another, and starts again from the surest after each success."""

    def __init__(self, sheets: list[Sheet], images: list[File], wanted: str | None, gathered: Gathered) -> None:
        self._matcher = Matcher(images)
        self._wanted = wanted
        self._gathered = gathered
        # The sheets that are not dealt with yet, each with its link to the images if it has one.
        self._left = {sheet: linking.by_whole_names(sheet, self._matcher.near(sheet.file)) for sheet in sheets}
        if wanted:
            self._use_wanted(wanted)

    def _use_wanted(self, wanted: str) -> None:
        """Where the user's id column settles a doubt, it leaves alone the sheets that gave no cause for one."""
        told = {sheet: linking.as_told(sheet, self._matcher.near(sheet.file), wanted) for sheet in self._left}
        told = {sheet: link for sheet, link in told.items() if link}
        in_doubt = {sheet: link for sheet, link in told.items() if not self._is_sure(self._left[sheet])}
        self._left |= in_doubt or told

    @staticmethod
    def _is_sure(link: Link | None) -> bool:
        return link is not None and not link.doubt

    def _by_names(self) -> None:
        self._take_links(lambda link: link.is_plain and not link.is_by_group and not link.doubt)

    def _by_numbers(self) -> None:
        self._take_links(lambda link: not link.is_by_group and not link.doubt)

    def _by_group_ids(self) -> None:
        self._take_links(lambda link: not link.doubt)

    def _by_parts_of_names(self) -> None:
        for sheet, link in self._left.items():
            self._left[sheet] = link or linking.by_parts_of_names(sheet, self._matcher)
        self._take_links(lambda link: not link.doubt)

    def _in_doubt(self) -> None:
        self._take_links(lambda link: not splits.row_numbers(link.sheet))

    def _by_keys(self) -> None:
        tables = self._gathered.tables
        id_columns = {table.id_column for table in tables if not table.is_lookup}
        keys = Keys(stack(tables, len(self._matcher.images)), id_columns)
        for sheet in list(self._left):
            try:
                table = keys.join(sheet)
            except UserError as error:
                self._fail(sheet, error, sheet.rows[0].cells)
                continue
            if table:
                tables.append(table)
                del self._left[sheet]

    def _take_links(self, is_ready: Callable[[Link], bool]) -> None:
        for sheet, link in list(self._left.items()):
            if not link or not is_ready(link):
                continue
            try:
                table = link.table()
            except UserError as error:
                self._fail(sheet, error, link.body.names)
                continue
            if len(table.rows):
                (self._gathered.pairs if link.lists_pairs else self._gathered.tables).append(table)
                del self._left[sheet]

    def _fail(self, sheet: Sheet, error: UserError, columns: list[str]) -> None:
        del self._left[sheet]
        if isinstance(error, Undecided) and self._wanted == "":
            self._gathered.set_aside.append(Skipped(sheet.file.name, "no column of it was chosen as the id"))
        else:
            self._gathered.troubles.append(Trouble(sheet.file, error, columns))

    def run(self) -> list[Sheet]:
        """Join all that can be joined, and return the other sheets."""
        ways = [
            self._by_names,
            self._by_keys,
            self._by_numbers,
            self._by_group_ids,
            self._by_parts_of_names,
            self._in_doubt,
        ]
        step = 0
        while self._left and step < len(ways):
            before = len(self._left)
            ways[step]()
            step = 0 if len(self._left) < before else step + 1
        return list(self._left)


def _read(files: list[File], source: Source, gathered: Gathered) -> list[Sheet]:
    sheets = []
    if source.labels:
        sheets += read_sheets(File(source.labels, (), Path(source.labels).name), given=True)
    for file in files:
        try:
            of_file = read_sheets(file)
        except UserError as error:
            gathered.troubles.append(Trouble(file, error, columns=[]))
            continue
        sheets += of_file
        if not of_file:
            gathered.unrelated.append(Sheet(file, [], given=False))
    return with_records_merged(sheets)


def _says_something(table: Table) -> bool:
    has_content = table.other_columns or table.ties or table.export
    return bool(has_content or titles.names_groups(table.id_column) or splits.split_of_file(table.file))


def _set_templates_aside(gathered: Gathered) -> None:
    judge = templates.Judge(gathered.tables)
    verdicts = {table: judge.verdict(table) for table in gathered.tables}
    for table in gathered.tables:
        table.may_be_template = judge.is_in_doubt(table)
    kept = []
    for table, verdict in verdicts.items():
        if verdict:
            table.rows = table.rows.drop(columns=verdict.columns)
            gathered.set_aside.append(Skipped(table.name, verdict.reason))
        has_ids_of_use = any(map(titles.names_groups, table.rows))
        if not verdict or has_ids_of_use:
            kept.append(table)
    gathered.tables = kept


def _add_classes(gathered: Gathered) -> None:
    """Give the tables their classes, and put the user's own first and the lookups last."""
    kept = []
    for table in gathered.tables:
        try:
            flags.add_class(table)
        except UserError as error:
            gathered.troubles.append(Trouble(table.file, error, columns=["label"]))
            continue
        if _says_something(table):
            kept.append(table)
        else:
            gathered.set_aside.append(Skipped(table.name, "it only lists images"))
    gathered.tables = sorted(kept, key=lambda table: (not table.given, table.is_lookup))


def _refuse_unused_choices(gathered: Gathered, listing: Listing, source: Source) -> None:
    """Stop if the table or the id column that the user has named is of no use."""
    for trouble in gathered.troubles:
        if trouble.file.path == source.labels and not any(table.given for table in gathered.tables):
            raise trouble.error
    is_joined = any(table.given for table in gathered.tables + gathered.pairs)
    if source.labels and not is_joined and source.columns.id != "":
        name = Path(source.labels).name
        example = listing.images[0].filename
        raise UserError(f"{name} needs a column that names the images, such as {example}, and a label.")
    if source.columns.id and gathered.tables:
        names = [name for table in gathered.tables for name in (table.id_column, *table.rows)]
        if source.columns.id not in names:
            for wanted in source.columns.id.split(BOTH):
                named(wanted, dict.fromkeys(names), "id")


def gather(listing: Listing, source: Source, exported: list[Table], used: set[str]) -> Gathered:
    """Join the table that the user gave and those in the folder, beside the `exported` ones of annotation tools."""
    gathered = Gathered(tables=list(exported))
    files = [file for file in listing.tables if file.path != source.labels and file.path not in used]
    sheets = _read(files, Source(source.path) if source.labels in used else source, gathered)
    gathered.row_lists = [sheet for sheet in sheets if splits.row_numbers(sheet) and splits.is_called_indexes(sheet)]
    sheets = [sheet for sheet in sheets if sheet not in gathered.row_lists]
    if sheets:
        for sheet in _Joiner(sheets, listing.images, source.columns.id, gathered).run():
            is_row_list = splits.row_numbers(sheet) and not titles.is_known(sheet.columns[-1][0])
            (gathered.row_lists if is_row_list else gathered.unrelated).append(sheet)
    _set_templates_aside(gathered)
    _add_classes(gathered)
    _refuse_unused_choices(gathered, listing, source)
    return gathered
