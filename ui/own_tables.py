"""The tab for a user's own tables: features that become a descriptor, and another tool's predictions."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.listing.file_kinds import TABLE_EXTENSIONS
from lesionlab.core.datasets.naming.spelling import tidy, words
from lesionlab.core.keys import digest, digest_bytes
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.spec import Study
from lesionlab.service import datasets, feature_tables, library, outside, studies
from lesionlab.service.export.tables import to_csv
from lesionlab.service.feature_tables import Summary
from lesionlab.ui import jobs, notices, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_DEFAULT_FOLDS = "default"
_LONGEST_STEM = 50  # characters of an uploaded file's name


class _Upload(NamedTuple):
    """An uploaded table, with what the user has typed beside it."""

    filename: str
    content: bytes
    name: str
    id_column: str | None

    @property
    def key(self) -> str:
        return digest(self.filename, digest_bytes(self.content), self.name, self.id_column)

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """Give it as a passing file under its own name, which messages quote."""
        sent = Path(self.filename.replace("\\", "/"))
        stem = "".join(letter for letter in sent.stem[:_LONGEST_STEM] if letter.isalnum() or letter in " _-.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, (stem.strip(".") or "table") + sent.suffix)
            path.write_bytes(self.content)
            yield path


def _upload(kind: str, label: str) -> _Upload | None:
    """Draw an uploader and, once it holds a file, the fields for its name and its id column."""
    file = st.file_uploader(label, list(TABLE_EXTENSIONS), key=f"{kind} file")
    if not file:
        return None
    suggestion = "-".join(words(Path(file.name).stem).split())[:_LONGEST_STEM]
    left, right = st.columns(2)
    name = left.text_input(f"Name of the {kind}", suggestion, key=f"{kind} name {file.name}")
    id_column = right.text_input(
        "Id column", key=f"{kind} id", placeholder="Found by itself", help="It names the image of each row."
    )
    return _Upload(file.name, file.getvalue(), name, tidy(id_column) or None)


def _add_features(upload: _Upload, described: list[str]) -> None:
    def work(job: Job) -> Summary:
        with upload.as_file() as path:
            return feature_tables.add(lab(), job, upload.name, path, described, upload.id_column)

    jobs.ask("feature table", digest("features", upload.key, described), f"Read {upload.filename}", work)


def _feature_form(dataset: Dataset) -> None:
    upload = _upload("features", "A row for each image, with its id and a column for each feature")
    if not upload:
        return
    described = st.multiselect(
        "Datasets that it covers",
        datasets.names(lab()),
        [dataset.record.name],
        key=f"features of {dataset.record.name}",
        help="Add any dataset that you will use as an external test. Views need not be named.",
    )
    taken = upload.name.strip().lower() in [table.name for table in feature_tables.listed(lab())]
    label = "Replace the features" if taken else "Add the features"
    if st.button(label, type="primary", disabled=jobs.awaited("feature table")):
        _add_features(upload, described)


def _show_table(table: Summary) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(table.name)}**", width="stretch")
            with st.popover("Remove", icon=":material/delete:", key=f"removal of {table.name} {table.revision}"):
                st.write("The cells that used it keep their scores, and cannot be run again without it.")
                remove = notices.action(feature_tables.remove, lab(), table.name, table.revision)
                st.button(
                    "Remove this table", type="primary", key=f"remove {table.name} {table.revision}", on_click=remove
                )
        if table.revision:
            st.text(f"{table.features:,} features of {table.images:,} images of {', '.join(table.datasets)}")
        st.caption("  \n".join(map(plain, table.notes)))


def _features(dataset: Dataset) -> None:
    st.markdown("#### Features")
    st.caption(
        "A table from PyRadiomics or of a network's embeddings becomes a descriptor. A network that was fine-tuned on "
        "these images has seen their labels, so its features would flatter every score."
    )
    _feature_form(dataset)
    added = jobs.answer("feature table")
    if added:
        st.success(plain(f"'{added.result.name}' is now among the descriptors."), icon=":material/check:")
        st.page_link("pages/experiment.py", label="Use it in a study", icon=":material/arrow_forward:")
    for table in feature_tables.listed(lab()):
        _show_table(table)


def _choose_folds(dataset: Dataset) -> tuple[Dataset, Study]:
    """Return a study, and the dataset as that study saw it."""
    rows = {row.id: row for row in library.rows(lab(), dataset.record.name) if not row.trashed}
    titles = {_DEFAULT_FOLDS: "A study with the default splitting"}
    titles |= {row.id: f"{row.name} · {row.started:%b %d %H:%M}" for row in rows.values()}
    about = "Predictions are ranked with every cell that has the same folds."
    chosen = shell.url_choice("Use the folds of", titles, "study", about)
    if chosen == _DEFAULT_FOLDS:
        return dataset, outside.DEFAULT_FOLDS
    request = rows[chosen].request
    return studies.dataset_of(lab(), request), request.study


def _add_predictions(upload: _Upload, dataset: Dataset, study: Study, plan_key: str) -> None:
    who = jobs.who()

    def work(job: Job) -> str:
        job.text = "Scoring the predictions"
        with upload.as_file() as path:
            return outside.add_predictions(lab(), upload.name, path, dataset, study, who, upload.id_column)

    key = digest("predictions", upload.key, dataset.record.name, plan_key)
    jobs.ask("predictions", key, f"Score {upload.filename}", work)


def _show_added(study_id: str) -> None:
    [row] = [row for row in library.rows(lab()) if row.id == study_id]
    [outline] = row.request.outlines
    st.success(plain(outline.notes[-1]), icon=":material/check:")
    where = {"dataset": row.request.dataset, "folds": outline.key}
    st.page_link("pages/results.py", label="Compare them in Results", icon=":material/leaderboard:", query_params=where)


def _predictions(shown: Dataset) -> None:
    st.markdown("#### Another tool's predictions")
    st.caption("Let the tool train and test on the same folds. Its predictions are then ranked with your cells.")
    dataset, study = _choose_folds(shown)
    outline = outside.plan_of(dataset, study).outline
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(
            "Download the folds",
            lambda: to_csv(outside.folds(lab(), dataset, study)),
            "folds.csv",
            icon=":material/download:",
            on_click="ignore",
        )
        st.caption(plain(f"{outline.title} · {outline.tested:,} test images · {outline.key[:4]}"))
    example = f"A row for each test image, with its id and 'predicted' or 'score {outline.positive}' and so on"
    upload = _upload("predictions", plain(example))
    if upload and st.button("Add the predictions", type="primary", key=f"add predictions {outline.key}"):
        _add_predictions(upload, dataset, study, outline.key)
    added = jobs.answer("predictions")
    if added:
        _show_added(added.result)


def own_tables(dataset: Dataset) -> None:
    """The tab Your own tables."""
    left, right = st.columns(2, gap="large")
    with left:
        _features(dataset)
    with right, shell.errors():
        _predictions(dataset)
