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


def make_models(dataset: Dataset, recipes: dict[str, Recipe]) -> NoReturn:
    """Train a model for each name in the background, and open the Predict page, which waits for them."""
    st.session_state.training = key = f"train {list(recipes)}"
    names = [models.free_name(lab(), name) for name in recipes]
    jobs.start(
        key,
        f"Train {', '.join(names)}",
        lambda job: [
            models.train(lab(), job, dataset, [recipe], name).manifest.name for name, recipe in recipes.items()
        ],
    )
    shell.go("predict", tab="One image")
