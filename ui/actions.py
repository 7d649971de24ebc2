"""Things that several pages can set going."""

from typing import NoReturn

import streamlit as st

from core.datasets.dataset import Dataset
from core.datasets.derive import External
from core.study import studyfile
from core.study.jobs import Job
from core.study.spec import Recipe, Study
from service import datasets, models, studies
from ui import jobs, shell
from ui.server import lab


def submit(name: str, study: Study, external: External | None = None) -> None:
    """Check the dataset's files and start the study, in the background. `await_study` takes it from there."""
    who = jobs.who()

    def work(job: Job) -> str:
        started = studies.start(lab(), datasets.fresh(lab(), job, name), study, who, external)
        started.wait(0.1)
        return started.key

    st.session_state.submitted = key = f"submit {name} {studyfile.dumps(study)!r} {external}"
    jobs.start(key, f"Check {name}", work).wait(0.5)


def await_study(page: str = "results", dataset: str | None = None) -> None:
    if job := jobs.finished(st.session_state.get("submitted", "")):
        shell.go(page, dataset, study=job.result, **({"tab": "Leaderboard"} if page == "results" else {}))


def make_model(dataset: Dataset, recipe: Recipe, title: str) -> NoReturn:
    """Train a model in the background, under a name not yet taken, and open the Predict page, which waits for it."""
    taken, stem = models.names(lab()), f"{title} on {dataset.record.name}"
    name = next(name for name in (stem, *(f"{stem} ({i + 2})" for i in range(len(taken)))) if name not in taken)
    job = jobs.start(
        f"train {name}", f"Train {name}", lambda job: [models.train(lab(), job, dataset, [recipe], name).manifest.name]
    )
    st.session_state.training = job.key
    shell.go("predict", tab="One image")
