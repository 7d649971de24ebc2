"""A greedy search for a good recipe, budgeted in trials. It sees only the scores that its caller hands it."""

from collections.abc import Callable, Iterable, Sequence

from lesionlab.core import descriptors
from lesionlab.core.imaging.color import COLOR_SPACES
from lesionlab.core.study.spec import Recipe, Splitting, Study, study_of
from lesionlab.core.study.studyfile import changed

_DESCRIPTORS = ("cross", "abcd", "zones", "bands", "rilbp", "lbp", "ldn", "tcs")
_CLASSIFIERS = ("kernel-ridge", "svm-rbf", "logistic", "xgboost")


def search(start: Study, trials: int, score: Callable[[Sequence[Recipe]], Sequence[float]]) -> dict[Recipe, float]:
    """Improve one choice at a time from the study's first recipe. Return every tried recipe with its score."""
    tried: dict[Recipe, float] = {}

    def attempt(changes: Iterable[dict[str, object]], share: float = 1) -> list[Recipe]:
        best = max(tried, key=tried.__getitem__) if tried else start.recipes()[0]
        base = changed(study_of(best, Splitting()), color_spaces=[best.color_space or "lab"])
        candidates = list(dict.fromkeys(changed(base, **change).recipes()[0] for change in changes))
        fresh = [recipe for recipe in candidates if recipe not in tried][
            : min(trials - len(tried), max(1, int(share * trials)))
        ]
        tried.update(zip(fresh, score(fresh) if fresh else []))
        return sorted((recipe for recipe in candidates if recipe in tried), key=lambda recipe: -tried[recipe])

    attempt([{}])
    singles = attempt(({"descriptors": [name]} for name in _DESCRIPTORS), 0.45)
    attempt(({"classifiers": [name]} for name in _CLASSIFIERS), 0.15)
    for single in singles:
        parts = descriptors.parts_of(max(tried, key=tried.__getitem__).descriptor)
        if single.descriptor not in parts and len(tried) < 0.8 * trials:
            attempt([{"descriptors": ["+".join([*parts, single.descriptor])], "fusion": "kernel"}])
    attempt({"color_spaces": [name]} for name in COLOR_SPACES)
    attempt(
        [
            {"scaling": "hellinger"},
            {"scaling": "standard"},
            {"threshold": "balanced"},
            {"constancy": True},
            {"hair": True},
        ]
    )
    return tried
