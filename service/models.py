"""Keeping and using named models.

Model files change only inside a transaction of the workspace, which keeps other tabs and commands out meanwhile.
"""

import zipfile
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from lesionlab.core.datasets.naming.spelling import tidy, unused_name
from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.decode import BadImage, decode, read
from lesionlab.core.keys import digest
from lesionlab.core.limits import MAX_MODEL_BYTES
from lesionlab.core.models import file
from lesionlab.core.models.model import Model
from lesionlab.core.registry import Pins
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.runtime.workers import mapper
from lesionlab.core.study.parts import why_unavailable
from lesionlab.service.lab import Lab

_SECONDS_PER_IMAGE = 0.02


def _path(lab: Lab, name: str) -> Path:
    return lab.models / f"{digest(tidy(name))}.{file.EXTENSION}"


def _name_in(path: Path) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return file.read_name(archive)
    except Exception:  # a damaged file can fail in any way, and must not hide the others
        return None


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # another tab may have renamed it just now
        return None


def _names_by_file(lab: Lab) -> dict[Path, str | None]:
    """Read the name in each file of the models folder, the latest first."""
    times = {path: _changed_at(path) for path in lab.models.glob(f"*.{file.EXTENSION}")}
    present = {path: time for path, time in times.items() if time is not None}
    latest_first = sorted(present, key=lambda path: present[path], reverse=True)
    return {path: _name_in(path) for path in latest_first}


def names(lab: Lab) -> list[str]:
    """List the models, the latest first."""
    return [name for path, name in _names_by_file(lab).items() if name and path == _path(lab, name)]


def stray_files(lab: Lab) -> list[Path]:
    """List the files in the models folder that no name leads to: damaged ones, and ones copied there by hand."""
    return [path for path, name in _names_by_file(lab).items() if not name or path != _path(lab, name)]


@lru_cache(6)
def _loaded(path: Path, state: tuple[int, ...]) -> Model:
    return file.loads(path.read_bytes())


def load(lab: Lab, name: str) -> Model:
    """Open a model of the workspace."""
    path = _path(lab, name)
    if not path.exists():
        raise UserError(f"There is no model '{name}'. There are: {', '.join(names(lab)) or 'none yet'}.")
    return load_file(path)


def _opened(path: Path) -> Model:
    status = path.stat()
    if status.st_size > MAX_MODEL_BYTES:
        raise UserError(f"{path.name} is larger than the limit of {MAX_MODEL_BYTES >> 20} MB for a model.")
    return _loaded(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _with_current_plugins(model: Model) -> Model:
    """Refuse a model whose plugins this process only remembers, since it would stop working at the next start."""
    if why_unavailable(model.manifest.recipe):
        raise file.LacksPlugin(model.manifest)
    return model


def load_file(path: Path) -> Model:
    """Open a model file. Its plugins must be registered."""
    return _with_current_plugins(_opened(path))


def locate(lab: Lab, name: str) -> Path:
    """Find a model by its name in the workspace, or as a file."""
    if not _path(lab, name).exists() and Path(name).is_file():
        return Path(name).resolve()
    load(lab, name)
    return _path(lab, name)


def suggested_name(lab: Lab, stem: str) -> str:
    """Return a name like `stem` that no model has."""
    return unused_name(tidy(stem), lambda name: _path(lab, name).exists())


def free_name(lab: Lab, name: str) -> str:
    """Tidy a name, or refuse one that is empty or taken."""
    if not tidy(name):
        raise UserError("The model needs a name.")
    if _path(lab, name).exists():
        raise UserError(f"A model called '{name}' exists already. Choose another name, or delete that model first.")
    return tidy(name)


def _write(lab: Lab, model: Model, name: str) -> Model:
    model = Model(replace(model.manifest, name=name), model.arrays)
    path = _path(lab, name)
    partial = path.with_suffix(".partial")
    try:
        partial.write_bytes(file.dumps(model))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return model


def keep(lab: Lab, model: Model) -> Model:
    """Save a new model, with a number after its name if that is taken."""
    with lab.database.write():
        return _write(lab, model, suggested_name(lab, model.manifest.name))


def add(lab: Lab, data: bytes, name: str = "") -> Model:
    """Import a model file, under its own name unless another is given."""
    model = _with_current_plugins(file.loads(data))
    with lab.database.write():
        return _write(lab, model, free_name(lab, name or model.manifest.name))


def _current(lab: Lab, shown: Model) -> Model:
    """Return the latest state of the model that a user was looking at, never that of a namesake."""
    name = shown.manifest.name
    if not _path(lab, name).exists() or load(lab, name).identity != shown.identity:
        raise UserError(f"The model '{name}' has been renamed or deleted meanwhile, so nothing was changed.")
    return load(lab, name)


def change(lab: Lab, shown: Model, update: Callable[[Model], Model]) -> Model:
    """Replace a model by what `update` makes of its latest state."""
    with lab.database.write():
        return _write(lab, update(_current(lab, shown)), shown.manifest.name)


def set_sensitivity(lab: Lab, shown: Model, target: float | None) -> Model:
    """Give a model the threshold that finds this share of the positives, or with None drop its threshold."""
    return change(lab, shown, lambda latest: latest.with_sensitivity(target))


def rename(lab: Lab, shown: Model, name: str) -> Model:
    """Give a model a name that no other has."""
    with lab.database.write():
        latest = _current(lab, shown)
        if tidy(name) == latest.manifest.name:
            return latest
        renamed = _write(lab, latest, free_name(lab, name))
        _path(lab, latest.manifest.name).unlink()
        return renamed


def delete(lab: Lab, shown: Model) -> None:
    """Delete a model for good."""
    with lab.database.write():
        _path(lab, _current(lab, shown).manifest.name).unlink()


def delete_unusable(lab: Lab, name: str) -> None:
    """Delete a model that cannot be opened, unless a sound one has taken its place."""
    with lab.database.write():
        try:
            load(lab, name)
        except UserError:
            _path(lab, name).unlink(missing_ok=True)
        else:
            raise UserError(f"The model '{name}' opens now, so it was not deleted.")


def answer(model: Model, name: str, data: bytes | None, patient: dict[str, str]) -> dict[str, object]:
    """Classify the image at a path or, given its `data`, of that name. A bad image gets an `error`."""
    try:
        if data is None:
            data = read(name)
        picture = Picture(decode(data))
    except BadImage as error:
        return {"file": name, "error": str(error)}
    verdict = model.answer(picture, model.blocks(picture, patient))
    return {"file": name, **asdict(verdict), "threshold": model.threshold_in_use, "trained_on": model.trained_on(data)}


class Question(NamedTuple):
    """One image for one model, in a form that is small enough to send to a worker."""

    model_file: Path
    plugins: Pins  # those of the model's recipe, which reach the worker this way
    file: str
    data: bytes | None
    patient: dict[str, str]


def classify(question: Question) -> dict[str, object]:
    """Return the `answer` to a question."""
    return answer(_opened(question.model_file), question.file, question.data, question.patient)


def classify_all(lab: Lab, job: Job, questions: Sequence[Question]) -> list[dict]:
    """Answer many questions on the workers, in their order."""
    map_on_workers = mapper(lab.workers, job, "Classifying", _SECONDS_PER_IMAGE)
    return list(map_on_workers(classify, questions))
