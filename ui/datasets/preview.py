"""A look at what a new dataset's files hold, in which the user can correct its columns before importing it."""

import math
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, NoReturn

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Columns, Source
from lesionlab.core.datasets.label_tables.image_types import ALL
from lesionlab.core.datasets.questions import Sample
from lesionlab.core.datasets.scan import Found
from lesionlab.core.keys import digest
from lesionlab.service import datasets, scanning
from lesionlab.ui import gallery, jobs, shell
from lesionlab.ui.datasets import question, remarks
from lesionlab.ui.server import lab
from lesionlab.ui.text import class_with_count, counted, plain

_MOST_CLASSES_NAMED = 20
_MOST_ROWS_SHOWN = 200


class _Role(NamedTuple):
    """What a column of the label table can be for."""

    field: str  # of `Columns`
    label: str
    about: str
    optional: bool = False


_ROLES = (
    _Role("id", "Id column", "It names the image of each row."),
    _Role("label", "Label column", "It holds the class."),
    _Role(
        "group",
        "Group column",
        "Images with one value here, such as a lesion id, stay on one side of every split.",
        optional=True,
    ),
    _Role(
        "split", "Split column", "It says train, val or test. Without one, studies use cross-validation.", optional=True
    ),
)


@dataclass
class _Incoming:
    """The dataset that this browser tab is about to import."""

    source: Source
    name: str
    allowed: list[Path] | None
    attempt: str  # part of the keys, so that a second look reads the files again

    def use_column(self, field: str, column: str | None) -> None:
        columns = replace(self.source.columns, **{field: column})
        self.source = replace(self.source, columns=columns)

    def widget_key(self, name: str) -> str:
        """Each state of the source has widgets of its own, which start from what was found for it."""
        return f"{name} {digest(self.source, self.attempt)}"


def open_for(source: Source, name: str, allowed: list[Path] | None) -> NoReturn:
    """Move on to the preview of a source, which may read only the `allowed` folders. None allows all."""
    free_name = datasets.suggested_name(lab(), name)
    st.session_state.incoming = _Incoming(source, free_name, allowed, attempt=secrets.token_hex(4))
    st.rerun()


def is_open() -> bool:
    """Tell whether this browser tab has a source to preview."""
    return "incoming" in st.session_state


def show() -> None:
    """Read the source in the background, and show what was found."""
    incoming: _Incoming = st.session_state.incoming
    if st.button("Back", icon=":material/arrow_back:"):
        del st.session_state.incoming
        st.rerun()

    source = incoming.source
    key = digest("preview", source, incoming.attempt)
    done = jobs.result(key, "Look at a new dataset", lambda job: scanning.preview(lab(), job, source, incoming.allowed))
    if not done:
        _offer_to_infer_again(incoming)
        return

    found: Found = done.result
    if found.question:
        question.ask(found.question, incoming.attempt, answer=incoming.use_column)
        st.caption("Or choose any column:")
    for role, column in zip(_ROLES, st.columns(len(_ROLES))):
        with column:
            _choose_column(incoming, found, role)
    if found.question:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _choose_image_type(incoming, found)
        _offer_no_labels(incoming, found)
    _show_summary(found.images)
    _offer_import(incoming, key)
    remarks.show(found.notes, found.skipped)
    _show_images(found.images, incoming.attempt)


def _offer_to_infer_again(incoming: _Incoming) -> None:
    """Give a way on from a look that has failed because of the user's choices."""
    without_choices = replace(incoming.source, columns=Columns(), image_type=None)
    if incoming.source != without_choices and st.button("Infer the columns again"):
        incoming.source = without_choices
        st.rerun()


def _choose_column(incoming: _Incoming, found: Found, role: _Role) -> None:
    """Offer a column for correction. Another choice changes the source, which is then read again."""
    chosen = getattr(found.chosen, role.field)
    others = found.id_choices if role.field == "id" else found.available
    options = [chosen, *others]
    if role.optional:
        options.insert(0, "")
    options = list(dict.fromkeys(options))

    is_asked = found.question is not None and found.question.role == role.field
    key = incoming.widget_key(f"column {role.field}")
    st.selectbox(
        role.label,
        options,
        index=None if is_asked else options.index(chosen),
        format_func=lambda name: name or "(no column)",
        key=key,
        help=role.about,
        on_change=lambda: incoming.use_column(role.field, st.session_state[key]),
    )


def _choose_image_type(incoming: _Incoming, found: Found) -> None:
    """Offer to keep one kind of image, where a source has several."""
    if not found.image_types:
        return
    titles = {ALL: "All"} | {kind: f"{kind} ({count:,})" for kind, count in found.image_types.items()}
    key = incoming.widget_key("kind")

    def keep_kind() -> None:
        incoming.source = replace(incoming.source, image_type=st.session_state[key])

    st.segmented_control(
        "Kind of image",
        list(titles),
        default=found.image_type or ALL,
        required=True,
        format_func=lambda kind: plain(titles[kind]),
        key=key,
        help="Different kinds of image look very unlike each other, so a study usually takes one.",
        on_change=keep_kind,
    )


def _offer_no_labels(incoming: _Incoming, found: Found) -> None:
    is_chosen = incoming.source.columns.label == ""
    if not is_chosen and not found.chosen.label:  # there are none to do without
        return
    st.toggle(
        "Import without labels",
        value=is_chosen,
        key=incoming.widget_key("no labels"),
        on_change=incoming.use_column,
        args=["label", None if is_chosen else ""],
    )


def _show_summary(images: pd.DataFrame) -> None:
    labels = images["label"]
    class_counts = labels[labels != ""].value_counts()
    named = [class_with_count(label, count) for label, count in class_counts.head(_MOST_CLASSES_NAMED).items()]
    if len(class_counts) > len(named):
        named.append(f"and {len(class_counts) - len(named):,} more")
    classes = f"Classes: {', '.join(named)}."
    if not named:
        classes = "No labels. After the import you can label them, or let a model classify them."
    with_mask = (images["mask"] != "").sum()
    st.success(plain(f"{counted(len(images), 'image')}, {with_mask:,} with a mask. {classes}"))


def _show_images(images: pd.DataFrame, attempt: str) -> None:
    if images.empty:
        return
    per_label = math.ceil(gallery.IMAGES_IN_A_ROW / images["label"].nunique())
    few = images.groupby("label").head(per_label).head(gallery.IMAGES_IN_A_ROW)
    samples = [Sample(path, label) for path, label in zip(few["path"], few["label"])]
    question.show_samples(samples, attempt, gallery.IMAGES_IN_A_ROW)
    filled_columns = [name for name in ("name", "label", "lesion", "split") if (images[name] != "").any()]
    st.dataframe(images[filled_columns].head(_MOST_ROWS_SHOWN), hide_index=True, height=210)


def _offer_import(incoming: _Incoming, preview_key: str) -> None:
    source = incoming.source  # as it is now, whatever is chosen while the job runs
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", incoming.name, width=300)
        if st.button("Import", type="primary"):
            jobs.ask(
                "import",
                f"import {preview_key} {name}",
                f"Import {name}",
                lambda job: datasets.add(lab(), job, name, source, incoming.allowed),
            )
    if imported := jobs.answer("import"):
        del st.session_state.incoming
        shell.go(None, imported.result.record.name, tab="Overview")
