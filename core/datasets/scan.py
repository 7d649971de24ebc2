"""Looking at a folder without decoding it: the one table-and-files importer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets import patients
from lesionlab.core.datasets.annotations import Annotations, read_annotations
from lesionlab.core.datasets.dataset import META, Columns, Skipped, Source
from lesionlab.core.datasets.download.receipt import read_receipt
from lesionlab.core.datasets.label_tables import group_ids, image_types, splits
from lesionlab.core.datasets.label_tables.columns import CLASS
from lesionlab.core.datasets.label_tables.evidence import Evidence
from lesionlab.core.datasets.label_tables.gathering import gather
from lesionlab.core.datasets.label_tables.label_choice import choose_label
from lesionlab.core.datasets.label_tables.labels import Labels, read_labels
from lesionlab.core.datasets.label_tables.tables import Table
from lesionlab.core.datasets.label_tables.ties import read_ties
from lesionlab.core.datasets.label_tables.troubles import leads_to_labels, stop_at_needed_table
from lesionlab.core.datasets.listing.files import File, Listing, list_files, match_masks
from lesionlab.core.datasets.naming.spelling import tidy, words
from lesionlab.core.datasets.questions import Question, Undecided
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.unpacking.zips import Progress
from lesionlab.core.errors import UserError

_LONGEST_CREDIT = 300


@dataclass
class Found:
    """What a folder holds. While `question` is set, the user has a choice to make and `images` has no labels."""

    images: pd.DataFrame
    available: list[str] = field(default_factory=list)  # the columns to choose from
    id_choices: list[str] = field(default_factory=list)
    chosen: Columns = Columns(id="", label="", group="", split="")
    question: Question | None = None
    image_types: dict[str, int] = field(default_factory=dict)  # images of each kind, where a source has several
    image_type: str = ""  # the only kind that is kept, if not all are
    credit: str = ""
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def problem(self) -> str:
        """The question as a message, or an empty text."""
        return self.question.message if self.question else ""


def _credit(listing: Listing, metadata: pd.DataFrame) -> str:
    """Gather the licences and attributions in the tables, and the first line of each such file."""
    lines: list[str] = []
    for name, column in metadata.items():
        if words(name) in titles.CREDITS:
            lines.extend(column.unique())
    for file in listing.credits:
        with Path(file.path).open(encoding="utf-8-sig", errors="replace") as text:
            first_line = tidy(text.readline(_LONGEST_CREDIT))
        lines.append(f"{file.filename}: {first_line}")
    return "; ".join(line for line in dict.fromkeys(lines) if line)


def _exported_tables(annotations: Annotations) -> list[Table]:
    return [
        Table(File("", (), each.name), "", each.rows, each.without_image, each.given, export=each.format)
        for each in annotations.tables
    ]


def _describe(found: Found, listing: Listing, evidence: Evidence) -> None:
    """Fill in what does not depend on any choice."""
    id_choices = [name for table in evidence.tables if not table.export for name in table.rows if name != CLASS]
    id_columns = [table.id_column for table in evidence.tables if not table.is_lookup]
    found.available = list(evidence.offered)
    found.id_choices = list(dict.fromkeys(id_choices))
    found.chosen = replace(found.chosen, id=next(filter(None, id_columns), ""))
    found.image_types = evidence.kinds.counts
    found.credit = _credit(listing, evidence.metadata)
    found.skipped += evidence.skipped
    found.notes += evidence.notes


def _labels(evidence: Evidence, source: Source) -> Labels:
    """Read the labels. A table in trouble may be the reason why there are none, and then speaks first."""
    troubles = evidence.gathered.troubles
    wanted = source.columns.label
    try:
        column = choose_label(evidence) if wanted is None else evidence.named(wanted, "label")
    except UserError:
        stop_at_needed_table(list(filter(leads_to_labels, troubles)), source, labels=None)
        raise
    labels = read_labels(evidence, column)
    stop_at_needed_table(troubles, source, labels if column else None)
    return labels


def _of_other_kinds(found: Found, evidence: Evidence, source: Source, lesions: pd.Series) -> dict[int, str]:
    """Choose the kind of image, and say of each image of another kind why it is left out."""
    kinds = evidence.kinds
    usual = next((table.usual_kind for table in evidence.tables if table.usual_kind), "")
    wanted = source.image_type or usual
    kept = image_types.kinds_named(wanted, kinds) if words(wanted) not in ("", image_types.ALL) else []
    if kinds.counts:
        found.notes.append(image_types.note_on(kinds, lesions, kept))
    if not kept:
        return {}
    found.image_type = kept[0] if len(kept) == 1 else wanted
    others = kinds.values[~kinds.values.isin(kept)]
    return {image: f"it is of another kind: {kind or 'not stated'}" for image, kind in others.items()}


def _masks(found: Found, listing: Listing, annotations: Annotations) -> list[str]:
    """Give each image its mask file, or else the mask that was drawn from its outline."""
    files = match_masks(listing)
    used = set(files)
    if unused := sum(mask.path not in used for mask in listing.masks):
        found.notes.append(f"{unused:,} masks have no image, or repeat another mask.")
    return [file or annotations.masks.get(image, "") for image, file in enumerate(files)]


def _split(found: Found, evidence: Evidence, source: Source, kept: pd.Index) -> pd.Series | str:
    offered = evidence.offered.loc[kept]
    if source.columns.split is None:
        column = splits.choose_column(offered, evidence.images)
    else:
        column = evidence.named(source.columns.split, "split")
    found.chosen = replace(found.chosen, split=column)
    return splits.read_splits(offered[column], found.notes) if column else ""


def _complete(found: Found, listing: Listing, evidence: Evidence, source: Source, annotations: Annotations) -> None:
    """Give the found images their labels, ids, splits, masks and metadata, and leave out those without a label."""
    labels = _labels(evidence, source)
    found.chosen = replace(found.chosen, label=labels.column)
    group_columns = group_ids.choose_columns(evidence, labels.column, source.columns.group, found.notes)
    found.chosen = replace(found.chosen, group=group_columns.lesion or group_columns.patient)
    ids = group_ids.read_ids(evidence, group_columns, found.notes)
    ties = read_ties(evidence, found.notes)
    left_out = labels.problems | _of_other_kinds(found, evidence, source, ids.lesion.mask(ids.lesion == "", ties))
    kept = found.images.index.drop(list(left_out))

    images = found.images.assign(
        label=labels.values,
        lesion=ids.lesion,
        patient=ids.patient,
        split=_split(found, evidence, source, kept),
        tie=ties,
        mask=_masks(found, listing, annotations),
        namesake=[file.key if image in labels.ambiguous else "" for image, file in enumerate(listing.images)],
    )
    metadata = patients.with_body_site(evidence.metadata.drop(columns=CLASS, errors="ignore"))
    found.images = images.join(metadata.add_prefix(META)).loc[kept]
    found.skipped += [Skipped(listing.images[image].name, reason) for image, reason in sorted(left_out.items())]


def scan(
    root: Path,
    source: Source,
    allowed: Sequence[Path] | None = None,
    drawn_masks: Path | None = None,
    progress: Progress = lambda done, total: None,
) -> Found:
    """Find the images under `root`, with their labels, groups, splits and masks.

    Outlines in an annotation tool's export are drawn as mask files in the folder `drawn_masks`, if one is given.
    That can take long, and reports to `progress`.
    """
    listing = list_files(root, Path(source.masks) if source.masks else None, allowed)
    if not listing.images:
        raise UserError(listing.why_no_images(source.path))
    receipt = read_receipt(root)
    annotations = read_annotations(listing, drawn_masks, source.labels, progress)

    names = [file.name for file in listing.images]
    paths = [file.path for file in listing.images]
    found = Found(
        images=pd.DataFrame({"name": names, "path": paths}),
        skipped=receipt.skipped + listing.skipped + annotations.skipped,
        notes=receipt.notes + listing.notes + annotations.notes,
    )
    try:
        gathered = gather(listing, source, _exported_tables(annotations), annotations.used)
        evidence = Evidence(listing.images, gathered)
        _describe(found, listing, evidence)
        _complete(found, listing, evidence, source, annotations)
    except Undecided as undecided:
        found.question = undecided.question
    return found
