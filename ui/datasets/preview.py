"""A look at what a new dataset's files hold, in which the user can correct its columns before importing it."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, NoReturn

import pandas as pd
import streamlit as st
from msgspec.structs import asdict, replace

from lesionlab.core.datasets.dataset import Columns, Source
from lesionlab.core.datasets.scan import Found
from lesionlab.core.keys import digest
from lesionlab.service import datasets, scanning
from lesionlab.ui import jobs, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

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

    def use_column(self, field: str, column: str) -> None:
        columns = replace(self.source.columns, **{field: column})
        self.source = replace(self.source, columns=columns)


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
        _offer_other_columns(incoming, lab().jobs[key].error)
        return

    found: Found = done.result
    for role, column in zip(_ROLES, st.columns(len(_ROLES))):
        with column:
            _choose_column(incoming, found, role)
    if found.problem:
        st.warning(plain(found.problem.replace(" (--label-column)", " above")), icon=":material/help:")
        return
    _show_contents(found)
    _offer_import(incoming, key)


def _offer_other_columns(incoming: _Incoming, error: str) -> None:
    """Give a way on from a look that has failed because of a column."""
    if "--id-column" in error:
        id_column = st.text_input("Id column", placeholder="Its heading")
        if id_column:
            incoming.use_column("id", id_column)
            st.rerun()
    if incoming.source.columns != Columns() and st.button("Infer the columns again"):
        incoming.source = replace(incoming.source, columns=Columns())
        st.rerun()


def _choose_column(incoming: _Incoming, found: Found, role: _Role) -> None:
    """Offer a column for correction. Another choice changes the source, which is then read again."""
    chosen = getattr(found.chosen, role.field)
    others = found.id_choices if role.field == "id" else found.available
    options = [chosen, *others]
    if role.optional:
        options.insert(0, "")
    options = list(dict.fromkeys(options))

    key = f"column {role.field} {digest(incoming.source, incoming.attempt)}"
    st.selectbox(
        role.label,
        options,
        index=options.index(chosen),
        format_func=lambda name: name or "(no column)",
        key=key,
        help=role.about,
        on_change=lambda: incoming.use_column(role.field, st.session_state[key]),
    )


def _show_contents(found: Found) -> None:
    images = found.images
    class_counts = images["label"].value_counts().head(_MOST_CLASSES_NAMED)
    classes = ", ".join(f"{label} ({count:,})" for label, count in class_counts.items())
    with_mask = (images["mask"] != "").sum()
    st.success(plain(f"{len(images):,} images, {with_mask:,} with a mask. Classes: {classes}."))
    st.dataframe(images[["name", "label", "lesion", "split"]].head(_MOST_ROWS_SHOWN), hide_index=True, height=210)
    for note in found.notes:
        st.caption(plain(note))
    if found.skipped:
        with st.expander(f"{len(found.skipped):,} files will be skipped"):
            st.dataframe(pd.DataFrame([asdict(skipped) for skipped in found.skipped]), hide_index=True)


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
