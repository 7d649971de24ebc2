"""The Many images tab: a table with a row for each uploaded image and model."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from lesionlab.core.keys import digest
from lesionlab.core.models.model import Model
from lesionlab.service import models
from lesionlab.service.export import tables
from lesionlab.ui import jobs
from lesionlab.ui.predict import inputs
from lesionlab.ui.server import lab


def show(chosen: Sequence[Model]) -> None:
    """Ask for images, and classify them on the workers."""
    files = st.file_uploader("Images", accept_multiple_files=True)
    patient = inputs.ask_for_patient(chosen)
    if not files:
        st.caption("Drop any number of images to get a table.")
        return

    questions = []
    model_names = []  # one for each question
    for model in chosen:
        manifest = model.manifest
        model_file = models.locate(lab(), manifest.name)
        for file in files:
            questions.append(models.Question(model_file, manifest.recipe.plugins, file.name, file.getvalue(), patient))
            model_names.append(manifest.name)

    file_ids = [file.file_id for file in files]
    model_states = [(model.manifest, model.identity) for model in chosen]
    key = digest("many", file_ids, model_states, patient)
    if done := jobs.result(
        key, f"Classify {len(files)} images", lambda job: models.classify_all(lab(), job, questions)
    ):
        show_table(tables.answers(done.result, model_names))


def show_table(table: pd.DataFrame) -> None:
    """Show a table of answers, and offer it as a file."""
    three_decimals = {name: st.column_config.NumberColumn(format="%.3f") for name in table.select_dtypes(float)}
    st.dataframe(table, hide_index=True, placeholder="", column_config=three_decimals)
    st.download_button(
        "Download the table",
        lambda: tables.to_csv(table),
        file_name="predictions.csv",
        icon=":material/download:",
        on_click="ignore",
    )
