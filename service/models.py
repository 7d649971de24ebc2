"""Training, keeping and using named models."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from core.datasets.dataset import Dataset
from core.datasets.probe import stamp
from core.datasets.vocabulary import tidy
from core.errors import UserError
from core.imaging.decode import BadImage, decode, read
from core.keys import digest
from core.limits import MAX_MODEL_BYTES
from core.models import familiarity, file
from core.models.model import Manifest, Model
from core.models.training import fit_model
from core.study.blocks import Picture, blocks_of
from core.study.jobs import Job
from core.study.plan import make_plan
from core.study.spec import Protocol, Recipe
from core.study.workers import CORES
from service import studies
from service.lab import Lab


def _path(lab: Lab, name: str) -> Path:
    return lab.models / f"{digest(tidy(name))}.{file.EXTENSION}"


def names(lab: Lab) -> list[str]:
    """List the models, the latest first. A damaged file must not hide the others."""
    found = []
    for path in sorted(lab.models.glob(f"*.{file.EXTENSION}"), key=lambda path: -path.stat().st_mtime_ns):
        with suppress(zipfile.BadZipFile, KeyError, msgspec.DecodeError, UserError), zipfile.ZipFile(path) as archive:
            found.append(file.read_manifest(archive).name)
    return found


@lru_cache(6)
def _loaded(path: Path, identity: object) -> Model:
    return file.loads(path.read_bytes())


def load(lab: Lab, name: str) -> Model:
    if not (path := _path(lab, name)).exists():
        raise UserError(f"There is no model '{name}'. There are: {', '.join(names(lab)) or 'none yet'}.")
    return load_file(path)


def load_file(path: Path) -> Model:
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise UserError(f"{path.name} is larger than the limit of {MAX_MODEL_BYTES >> 20} MB for a model.")
    return _loaded(path, stamp(str(path)))


def free_name(lab: Lab, name: str) -> str:
    if not tidy(name):
        raise UserError("The model needs a name.")
    if _path(lab, name).exists():
        raise UserError(f"A model called '{name}' exists already. Choose another name, or delete that model first.")
    return tidy(name)


def save(lab: Lab, model: Model) -> None:
    path = _path(lab, model.manifest.name)
    partial = path.with_suffix(".partial")
    try:
        partial.write_bytes(file.dumps(model))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def add(lab: Lab, data: bytes, name: str = "") -> Model:
    """Import a model file, under its own name unless another is given."""
    model = file.loads(data)
    model = Model(
        msgspec.structs.replace(model.manifest, name=free_name(lab, name or model.manifest.name)), model.arrays
    )
    save(lab, model)
    return model


def rename(lab: Lab, model: Model, name: str) -> None:
    add(lab, file.dumps(model), free_name(lab, name))
    delete(lab, model.manifest.name)


def delete(lab: Lab, name: str) -> None:
    _path(lab, name).unlink(missing_ok=True)


def train(
    lab: Lab, job: Job, dataset: Dataset, recipes: Sequence[Recipe], name: str, sensitivity: float | None = None
) -> Model:
    """Choose a recipe by CV on the training rows, fit it on them, and calibrate on their out-of-fold scores."""
    name, training = free_name(lab, name), studies.training_part(dataset)
    plan = make_plan(training, Protocol(split="kfold"), recipes[0].learning.seed)
    scores = studies.cross_validate(lab, job, plan, recipes)
    key, recipe = max(zip(scores, recipes), key=lambda pair: scores[pair[0]])
    if error := lab.cells.error(key):
        raise UserError(error)
    predictions, blocks = lab.cells.predictions(key), blocks_of(recipe)
    *values, appearance = lab.runner.blocks(job, training, [*blocks, familiarity.BLOCK])
    job.text = "Fitting the model"
    held_out = predictions.scores[np.argsort(predictions.row)]
    arrays = lab.runner.workers.submit(
        job, fit_model, recipe, values, appearance, training.y, plan.groups, held_out, threads=CORES
    ).result()
    manifest = Manifest(
        name=name,
        recipe=recipe,
        classes=training.classes,
        positive=training.positive,
        dataset=dataset.record.name,
        synthetic=dataset.record.synthetic,
        images=len(training.y),
        sides=(int(training.longer_sides.min()), int(training.longer_sides.max())),
        validation=plan.outline.title + f", best of {len(recipes)} recipes" * (len(recipes) > 1),
        blocks=[block.key for block in blocks],
    )
    arrays |= {"digests": training.images["digest"].to_numpy("S32")}
    if len(rows := np.flatnonzero(dataset.test_rows & dataset.images["label"].isin(training.classes))):
        test = dataset.subset(rows)
        arrays["test.labels"] = np.array([training.classes.index(label) for label in test.images["label"]])
        arrays["test.probabilities"] = Model(manifest, arrays).probabilities(lab.runner.blocks(job, test, blocks))
    save(lab, model := Model(manifest, arrays).with_sensitivity(sensitivity))
    return model


def classify(task: tuple[Path, str, bytes | None, dict[str, str]]) -> dict[str, object]:
    """Take a model file, an image's path or its name and bytes, and patient data. A bad image gets an `error`."""
    path, name, data, patient = task
    try:
        picture = Picture(decode(read(name) if data is None else data))
    except BadImage as error:
        return {"file": name, "error": str(error)}
    model = load_file(path)
    return {"file": name} | msgspec.structs.asdict(model.answer(picture, model.blocks(picture, patient)))


def locate(lab: Lab, name: str) -> Path:
    """Find a model by its name in the workspace, or as a file."""
    if not _path(lab, name).exists() and Path(name).is_file():
        return Path(name).resolve()
    load(lab, name)
    return _path(lab, name)
