"""Looking at a folder without decoding it: the one table-and-files importer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from lesionlab.core.datasets import columns, layouts
from lesionlab.core.datasets.columns import CLASS, FOLDER, FOLDER_SPLIT
from lesionlab.core.datasets.dataset import META, Columns, Skipped, Source
from lesionlab.core.datasets.files import Listing, folder_meanings, list_files, match_masks
from lesionlab.core.datasets.tables import Matcher, Table, read_tables
from lesionlab.core.datasets.vocabulary import NO_VALUE, one_spelling, split_of, tidy, words
from lesionlab.core.errors import UserError


@dataclass
class Found:
    """What a folder holds. While `problem` is set, the user has a choice to make and `images` has no labels."""

    images: pd.DataFrame
    available: list[str]  # the columns to choose from
    id_choices: list[str]
    chosen: Columns
    problem: str = ""
    credit: str = ""
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _read(listing: Listing, source: Source, notes: list[str]) -> list[Table]:
    """Read the tables that name any image. A table that the user gave comes first."""
    matcher, tables, unreadable = Matcher(listing.images), [], []
    if source.labels:
        tables = read_tables(Path(source.labels), matcher, source.columns.id)
        if not tables:
            example = listing.images[0].filename
            raise UserError(
                f"{Path(source.labels).name} needs a column that names the images, such as {example}, and a label."
            )
    for file in listing.tables:
        if file.path != source.labels:
            try:
                found = read_tables(Path(file.path), matcher, source.columns.id)
            except UserError as error:
                unreadable.append((file, error))
                continue
            tables += found
            if not found:
                listing.skipped.append(Skipped(file.name, "it is not a table with a column that names the images"))
    for file, problem in unreadable:
        if not source.labels and not file.filename.casefold().endswith(".txt"):
            raise problem  # it may hold labels or lesion ids, which must not be lost in silence
        listing.skipped.append(Skipped(file.name, str(problem)))
    for table in tables:
        table.rows, layout = columns.with_class(table.rows, table.id_column)
        notes.append(f"Read {table.name}" + (f" ({layout} layout)." if layout else "."))
        if table.without_image:
            notes.append(f"{table.without_image:,} rows of {table.name} have no image.")
    if source.columns.id and tables:
        columns.named(source.columns.id, list(tables[0].rows), "id")
    return tables


def _stacked(tables: list[Table], primary: int) -> pd.DataFrame:
    """Stack all rows under one spelling of each column. Tables after the first `primary` only add columns."""
    spelling: dict[str, str] = {}
    frames = []
    for i, table in enumerate(tables):
        rows = table.rows.drop(columns=table.id_column)
        if primary and i >= primary:
            rows = rows[[name for name in rows if words(name) not in spelling and name != CLASS]]
        known = dict(spelling)
        spelling = {words(name): name for name in rows} | known
        frames.append(rows.rename(columns=lambda name, known=known: known.get(words(name), name)))
    return pd.concat(frames).fillna("") if frames else pd.DataFrame()


def _labels(stacked: pd.Series, folders: pd.Series, ambiguous: set[int]) -> tuple[pd.Series, dict[int, str]]:
    """Give each image its label from its rows, and say why others have none."""
    filled = stacked[stacked != ""]
    filled = filled.map(one_spelling(filled))
    labels = filled[~filled.index.duplicated()].reindex(folders.index, fill_value="")
    reasons = {
        i: "its row has no label" if i in stacked.index else "no table has a row for it"
        for i in labels.index[labels == ""]
    }
    for i in set(filled.index[filled != labels[filled.index]]) | (ambiguous & set(filled.index)):
        values = sorted(set(filled.loc[[i]]))
        by_folder = [value for value in values if value.casefold() == tidy(folders[i]).casefold()]
        if by_folder:
            labels[i] = by_folder[0]
            ambiguous.discard(i)
        elif len(values) > 1:
            reasons[i] = f"its rows disagree on the label: {', '.join(values)}"
    return labels, reasons


def _ids(table: pd.DataFrame, column: str) -> pd.Series | str:
    if not column:
        return ""
    plain = {
        value: "" if words(value) in NO_VALUE else spelled.casefold()
        for value, spelled in one_spelling(table[column]).items()
    }
    return table[column].map(plain)


def _splits(values: pd.Series, notes: list[str]) -> pd.Series | str:
    meaning = {value: split_of(value) for value in values.unique()}
    if unknown := [value for value, split in meaning.items() if value and not split]:
        raise UserError(f"The split column {values.name} holds '{unknown[0]}'. Use train, val or test.")
    splits = values.map(meaning)
    if splits.nunique() < 2 or set(splits) == {"train", ""}:
        return ""
    if unassigned := (splits == "").sum():
        notes.append(f"{unassigned:,} images belong to no split and count as training images.")
    return splits.replace("", "train")


def _credit(listing: Listing, table: pd.DataFrame) -> str:
    lines = [
        value for name in table if words(name) in ("attribution", "copyright license") for value in table[name].unique()
    ]
    for file in listing.credits:
        with Path(file.path).open(encoding="utf-8-sig", errors="replace") as text:
            lines.append(f"{file.filename}: {tidy(text.readline(300))}")
    return "; ".join(filter(None, dict.fromkeys(lines)))


def _no_label(candidates: list[str], table: pd.DataFrame) -> str:
    if candidates:
        return f"Several columns could be the label: {', '.join(candidates)}. Choose one (--label-column)."
    if len(table.columns):
        return f"No column is clearly the label. Choose one of {', '.join(table)} (--label-column)."
    return "Nothing gives the images a class. Put them in one folder per class, or add a table of ids and labels."


def _group_columns(offered: pd.DataFrame, label: str, wanted: str | None) -> tuple[str, str]:
    """Name the lesion and the patient column. A column of the user's own choosing replaces both."""
    others = offered.drop(columns=label, errors="ignore")
    lesion, patient = (columns.first_named(others, names) for names in (layouts.LESION_NAMES, layouts.PATIENT_NAMES))
    chosen = None if wanted is None else columns.named(wanted, list(offered), "group")
    return (lesion, patient) if chosen is None or chosen == (lesion or patient) else (chosen, "")


def scan(root: Path, source: Source, allowed: Sequence[Path] | None = None) -> Found:
    """Find the images under `root`, with their labels, groups, splits and masks."""
    listing = list_files(root, Path(source.masks) if source.masks else None, allowed)
    if not listing.images:
        raise UserError(f"There are no images in {source.path}.")
    notes: list[str] = []
    tables = _read(listing, source, notes)
    primary = sum(table.name == Path(source.labels).name for table in tables) if source.labels else 0
    stacked, index = _stacked(tables, primary), pd.RangeIndex(len(listing.images))
    table = stacked.mask(stacked == "").groupby(level=0).first().reindex(index).fillna("").astype(str)
    folders, folder_splits = (pd.Series(values, dtype=str) for values in folder_meanings(listing.images))
    offered = table.assign(**{FOLDER: folders, FOLDER_SPLIT: folder_splits})

    wanted = source.columns
    if wanted.label is None:
        eligible = table[list(_stacked(tables[:primary], 0))] if primary else table
        candidates = columns.label_candidates(eligible.loc[stacked.index.unique()], folders[: 0 if primary else None])
    else:
        candidates = [columns.named(wanted.label, list(offered), "label")]
    label = candidates[0] if len(candidates) == 1 else ""
    lesion, patient = _group_columns(offered, label, wanted.group)
    split = columns.split_column(table) or (FOLDER_SPLIT if folder_splits.nunique() > 1 else "")
    if wanted.split is not None:
        split = columns.named(wanted.split, list(offered), "split")

    images = pd.DataFrame(
        {"name": [file.name for file in listing.images], "path": [file.path for file in listing.images]}
    )
    chosen = Columns(tables[0].id_column if tables else "", label, lesion or patient, split)
    found = Found(
        images,
        list(offered),
        [name for each in tables for name in each.rows if name != CLASS],
        chosen,
        credit=_credit(listing, table),
        skipped=listing.skipped,
        notes=notes,
    )
    if not label:
        found.problem = _no_label(candidates, table)
        return found

    ambiguous = set() if label == FOLDER else set().union(*(table.ambiguous for table in tables))
    labels, reasons = _labels(stacked[label] if label in stacked else offered[label], folders, ambiguous)
    if label == FOLDER:
        reasons = dict.fromkeys(reasons, "it lies in no class folder")
    images = images.assign(
        label=labels,
        lesion=_ids(offered, lesion),
        patient=_ids(offered, patient),
        split=_splits(offered[split], notes) if split else "",
        mask=match_masks(listing),
        namesake=[file.key if i in ambiguous else "" for i, file in enumerate(listing.images)],
    ).join(table.drop(columns=CLASS, errors="ignore").add_prefix(META))
    found.skipped += [Skipped(listing.images[i].name, reason) for i, reason in sorted(reasons.items())]
    used = set(images["mask"])
    if orphans := sum(mask.path not in used for mask in listing.masks):
        notes.append(f"{orphans:,} masks have no image, or repeat another mask.")
    found.images = images.drop(index=list(reasons))
    return found
