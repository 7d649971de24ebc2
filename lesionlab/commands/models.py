"""`train` and `predict`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from msgspec.structs import asdict

from lesionlab.commands import Output, for_each, per_file, wait_for
from lesionlab.core.datasets import patients
from lesionlab.core.errors import UserError
from lesionlab.core.learning.statistics import ENDS
from lesionlab.core.models import evidence, file
from lesionlab.core.models.model import Model
from lesionlab.core.percent import percent, points
from lesionlab.core.study import studyfile
from lesionlab.service import datasets, models, training
from lesionlab.service.lab import Lab
from lesionlab.service.results import with_interval


def train(args: Namespace) -> Output:
    study = studyfile.load(args.study)
    if args.sensitivity is not None and not 0 < args.sensitivity <= 1:
        raise UserError("--sensitivity is a share above 0 and up to 1, such as 0.95.")
    with closing(Lab(scheduler=args.scheduler)) as lab:
        dataset = wait_for(lambda job: datasets.fresh(lab, job, args.dataset))
        recipes = study.resolved(dataset.working_size).recipes()
        model = wait_for(lambda job: training.train(lab, job, dataset, recipes, args.name, args.sensitivity))
    if args.out:
        Path(args.out).write_bytes(file.dumps(model))
    manifest = model.manifest
    measured = evidence.scores(model)
    lines = [
        f"Saved {manifest.name}: {manifest.recipe.title}, trained on {manifest.images:,} images of {dataset.title}.",
        model.rule,
    ]
    for how, scores in measured.items():
        balanced = with_interval(*(scores["balanced_accuracy" + end] for end in ENDS))
        lines.append(
            f"{how}, in percent: balanced accuracy {balanced}, calibration error {points(scores['calibration_error'])}"
        )
    if manifest.validation not in measured:
        lines.append(training.TOO_FEW)
    return Output(asdict(manifest) | {"scores": measured}, "\n".join(lines))


def _line(result: dict, model: Model) -> str:
    if result["unfamiliar"]:
        return f"{result['file']}: unfamiliar. It is unlike the training images, so there is no verdict."
    probabilities = result["probabilities"]
    lines = [f"{result['file']}: {result['label']} ({percent(probabilities[result['label']], 0)})"]
    if probabilities[result["label"]] < max(probabilities.values()):
        lines.append(f"  That is not the likeliest class. {model.rule}")
    if result["trained_on"]:
        lines.append("  The model trained on this image.")
    return "\n".join(lines)


def predict(args: Namespace) -> Output:
    patient = {fact: getattr(args, fact) for fact in patients.FACTS if getattr(args, fact)}
    patients.check_typed(patient)
    with closing(Lab()) as lab:
        path = models.locate(lab, args.model)
    model = models.load_file(path)
    results = for_each(
        models.classify,
        [models.Question(path, model.manifest.recipe.plugins, image, None, patient) for image in args.images],
        "Classifying",
    )
    return per_file(results, lambda result: _line(result, model))
