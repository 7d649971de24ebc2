"""`train` and `predict`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from msgspec.structs import asdict

from core.errors import UserError
from core.models import file
from core.study import studyfile
from lesionlab.commands import Output, for_each, per_file, wait_for
from service import datasets, models
from service.lab import Lab


def train(args: Namespace) -> Output:
    study = studyfile.load(args.study)
    if args.sensitivity is not None and not 0 < args.sensitivity <= 1:
        raise UserError("--sensitivity is a share above 0 and up to 1, such as 0.95.")
    with closing(Lab(scheduler=args.scheduler)) as lab:
        dataset = wait_for(lambda job: datasets.fresh(lab, job, args.dataset))
        recipes = study.resolved(dataset.working_size).recipes()
        model = wait_for(lambda job: models.train(lab, job, dataset, recipes, args.name, args.sensitivity))
    if args.out:
        Path(args.out).write_bytes(file.dumps(model))
    lines = [
        (
            f"Saved {model.manifest.name}: {model.manifest.recipe.title}, trained on {model.manifest.images:,} "
            f"images of {dataset.title}."
        )
    ]
    for how, scores in model.scores().items():
        lines.append(
            f"{how}: balanced accuracy {scores['balanced_accuracy']:.1%}, calibration error "
            f"{scores['calibration_error']:.3f}"
        )
    return Output(asdict(model.manifest) | {"scores": model.scores()}, "\n".join(lines))


def _line(result: dict) -> str:
    if result["unfamiliar"]:
        return f"{result['file']}: unfamiliar. It is unlike the training images, so there is no verdict."
    return f"{result['file']}: {result['label']} ({result['probabilities'][result['label']]:.0%})"


def predict(args: Namespace) -> Output:
    with closing(Lab()) as lab:
        path = models.locate(lab, args.model)
    models.load_file(path)
    patient = {fact: getattr(args, fact) for fact in ("age", "sex", "site") if getattr(args, fact)}
    return per_file(
        for_each(models.classify, [(path, image, None, patient) for image in args.images], "Classifying"), _line
    )
