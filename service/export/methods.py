"""The methods paragraph of a report, as a paper would print it."""

from collections.abc import Iterable

import pandas as pd

from lesionlab.core import descriptors
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging import color
from lesionlab.core.imaging.prepare import STEPS
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.metrics import REPLICATES
from lesionlab.core.registry import Pin
from lesionlab.core.study.spec import Recipe
from lesionlab.service import results
from lesionlab.service.subjects import Subject

_BALANCES = {"weights": "class weights", "smote": "SMOTE", "none": "no correction"}
_INTERVALS = (
    f"Intervals are 95% intervals of Clopper and Pearson's type, from the variance of {REPLICATES:,} resamples of the "
    "test groups and one imagined worst-case lesion; they cover the choice of test lesions, for the models as fitted."
)
_PAIRED_TESTS = (
    "Cells were compared by a paired test on the same resamples, allowing for one more lesion on which they "
    "disagree, and corrected for all pairs of cells. Where there were several folds, the variance across them "
    "was a floor for that test's."
)


def methods(cells: pd.DataFrame, subject: Subject) -> str:
    """Write the methods paragraph of some cells. It vouches only for what Lesion Lab computed."""
    outline = subject.outline
    computed = cells[cells["imported"] == ""]
    sentences = [_data(subject)]
    if len(computed):
        sentences += [_preparation(computed), _descriptors(computed), *_learning(computed)]
    if pins := pins_of(computed["recipe"]):
        sentences.append(f"To Lesion Lab we added {', '.join(map(pin_in_words, pins))}.")
    if len(computed) < len(cells):
        sentences.append(imported_in_words(cells))
    sentences.append(
        f"Evaluation: {outline.title}, with {outline.tested:,} test images in {outline.groups:,} groups and "
        f"{outline.positive} as the positive class."
    )
    sentences.append(_separation(cells))
    if unknown_lesions := results.unknown_lesions(subject.scored, subject.outline):
        sentences.append(f"{unknown_lesions}.")
    sentences += [*subject.notes, _INTERVALS]
    sentences.append(results.NO_WINNER if subject.external else _PAIRED_TESTS)
    return " ".join(sentences)


def pins_of(recipes: Iterable[Recipe]) -> list[Pin]:
    """List each revision of a plugin or a feature table that some recipes use."""
    return sorted({pin for recipe in recipes for pin in recipe.plugins})


def pin_in_words(pin: Pin) -> str:
    """Write "the descriptor 'tones' (revision 1a2b3c)"."""
    return f"the {pin.kind} '{pin.name}' (revision {pin.short_revision})"


def imported_in_words(cells: pd.DataFrame) -> str:
    """Name those of some cells that are another tool's predictions."""
    names = _listed(f"'{name}'" for name in cells["imported"] if name)
    return f"The predictions of {names} were made by another tool, and only scored here."


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


def _class_counts(dataset: Dataset) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in dataset.counts.items())


def _data(subject: Subject) -> str:
    trained = subject.learned_from
    images = "synthetic images" if trained.record.synthetic else "images"
    training_set = f"{len(trained.y):,} {images} of {trained.record.name}: {_class_counts(trained)}"
    if not subject.external:
        return f"We used {training_set}."
    test_set = f"{len(subject.scored.y):,} images of {subject.external.dataset}: {_class_counts(subject.scored)}"
    return f"We trained on {training_set}. We tested on {test_set}."


def _size(size: str, square: bool) -> str:
    if size == "native":
        return "their own size"
    if square:
        return f"{size} × {size} pixels"
    return f"{size} pixels on the longer side"


def _preparation(cells: pd.DataFrame) -> str:
    sizes = _listed(map(_size, cells["size"], cells["square"]))
    steps = []
    for step, (title, _) in STEPS.items():
        if cells[step].all():
            steps.append(title.lower())
        elif cells[step].any():
            steps.append(f"{title.lower()} (some cells)")
    if not steps:
        return f"Images were used at {sizes}."
    return f"Images were used at {sizes}, with {_listed(steps)}."


def _descriptors(cells: pd.DataFrame) -> str:
    titles = _listed(descriptors.title(hybrid) for hybrid in cells["descriptor"])
    spaces = _listed(color.title(space) for space in cells["color_space"] if space)
    if not spaces:
        return f"The descriptors were {titles}."
    return f"The descriptors were {titles}, in {spaces}."


def _learning(cells: pd.DataFrame) -> list[str]:
    classifiers = _listed(CLASSIFIERS.title(name) for name in cells["classifier"])
    balances = _listed(_BALANCES[balance] for balance in cells["balance"])
    sentences = [f"The classifiers were {classifiers}, with {balances} for class imbalance."]
    if (cells["selection"] == "rfe").any():
        sentences.append("Some or all cells selected features by recursive elimination with a linear SVM.")
    return sentences


def _separation(cells: pd.DataFrame) -> str:
    """What another tool, a feature table or a plugin has learned beforehand, and from which images, is unknown."""
    splits = "Images with one lesion or patient id, and duplicate images, stayed on one side of every split"
    is_imported = cells["imported"] != ""
    if is_imported.all():
        return f"{splits}."
    if is_imported.any() or (cells["plugins"] != "").any():
        return f"{splits}, and every step that Lesion Lab fitted saw training rows only."
    return f"{splits}, and every fitted step saw training rows only."
