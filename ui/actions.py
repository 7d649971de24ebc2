"""Things that several pages can set going."""

from typing import NoReturn

from lesionlab.core.datasets.external import External
from lesionlab.core.keys import digest
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.spec import Recipe, Study
from lesionlab.service import datasets, models, studies, training
from lesionlab.service.subjects import Subject
from lesionlab.ui import jobs, shell
from lesionlab.ui.server import lab


def submit(name: str, study: Study, external: External | None = None, variant: str | None = None) -> None:
    """Check the dataset's files and start the study, in the background. `await_study` takes it from there."""
    who = jobs.who()

    def work(job: Job) -> tuple[str, str]:
        started = studies.start(lab(), datasets.fresh(lab(), job, name), study, who, external, variant)
        started.wait(0.1)
        return name, started.key

    jobs.ask("study", digest("submit", name, study, external, variant), f"Check {name}", work).wait(0.35)


def search(name: str, study: Study, trials: int) -> None:
    """Search for the best recipe in the background. `await_study` takes it from there."""

    def work(job: Job) -> tuple[str, str]:
        return name, studies.find_best(lab(), job, datasets.fresh(lab(), job, name), study, trials)

    jobs.ask("study", digest("search", name, study, trials), f"Search on {name}", work)


def await_study(page: str = "results") -> None:
    """Show how this tab's submission is going, and open its study once that has begun."""
    if job := jobs.answer("study"):
        dataset, study = job.result
        shell.go(page, dataset, study=study, **({"tab": "Leaderboard"} if page == "results" else {}))


def make_model(subject: Subject, recipe: Recipe, title: str) -> NoReturn:
    """Train a model of a cell in the background, and open the Predict page, which waits for it."""
    dataset = subject.dataset
    stem = f"{title} on {dataset.record.name}"
    test_title = subject.outline.title if subject.external else None

    def work(job: Job) -> list[str]:
        name = models.suggested_name(lab(), stem)
        return [training.train(lab(), job, dataset, [recipe], name, test_title=test_title).manifest.name]

    jobs.ask("training", digest("train", stem, dataset.version, dataset.positive, recipe), f"Train {stem}", work)
    shell.go("predict", tab="One image")
