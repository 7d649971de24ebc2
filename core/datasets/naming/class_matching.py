"""Matching the classes of a training set with those of an external test set, by what their names mean."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lesionlab.core.datasets.naming.diagnoses import (
    BENIGN,
    INDETERMINATE,
    MALIGNANT,
    NOT,
    Lineage,
    ancestry,
    family_of,
    lineage,
    malignancy_of,
)
from lesionlab.core.datasets.naming.spelling import words

_BROADEST = (BENIGN, INDETERMINATE, MALIGNANT)


class SharedNames(NamedTuple):
    """The name that each class has in a joint task. A class without one is left out."""

    train: dict[str, str]
    test: dict[str, str]


def _lineage(label: str) -> Lineage:
    """An unknown label means its own words."""
    return lineage(label) or (words(label) or label,)


def _test_lineages(train: Sequence[str], test: Sequence[str]) -> dict[str, Lineage]:
    """Where both sides divide a family such as nevus, but in different ways, only the family counts."""
    trained = {_lineage(label)[0] for label in train}
    trained_families = {family_of(label) for label in train}
    divided_otherwise = {family_of(label) for label in test if _lineage(label)[0] not in trained}
    lineages = {}
    for label in test:
        family = family_of(label)
        if family and family in trained_families and family in divided_otherwise:
            lineages[label] = ancestry(family)
        else:
            lineages[label] = _lineage(label)
    return lineages


def _excludes(known: Lineage, diagnosis: str) -> bool:
    """Tell whether a class surely holds no case of a diagnosis, as nevus holds no melanoma."""
    is_diagnosis = any(name in _BROADEST for name in known)
    return is_diagnosis and diagnosis not in known and known[0] not in ancestry(diagnosis)


def _nearest(known: Lineage, meanings: Collection[str]) -> str | None:
    """Find the narrowest of the meanings that covers a class. One such as `not melanoma` covers all that it can."""
    covering = [name for name in known if name in meanings]
    denials = [name for name in sorted(meanings) if name.startswith(NOT) and _excludes(known, name.removeprefix(NOT))]
    return next(iter(covering + denials), None)


def _class_names(meanings: dict[str, str]) -> dict[str, str]:
    """Name each meaning after the training class that has it. Classes that are merged take the diagnosis as a name."""
    names = {}
    for meaning in set(meanings.values()):
        labels = [label for label in meanings if meanings[label] == meaning]
        exact = [label for label in labels if _lineage(label)[0] == meaning]
        if exact:
            names[meaning] = exact[0]
        else:
            names[meaning] = labels[0] if len(labels) == 1 else meaning
    return names


def _by_diagnosis(train: Sequence[str], test: Sequence[str]) -> SharedNames:
    """Bring each class to the level of the side that is coarser there."""
    test_lineages = _test_lineages(train, test)
    tested = {known[0] for known in test_lineages.values()}
    meanings = {label: _nearest(_lineage(label), tested) or _lineage(label)[0] for label in train}
    names = _class_names(meanings)
    matched = {label: _nearest(known, names) for label, known in test_lineages.items()}
    return SharedNames(
        train={label: names[meaning] for label, meaning in meanings.items()},
        test={label: names[meaning] for label, meaning in matched.items() if meaning},
    )


def _malignancies(labels: Sequence[str]) -> dict[str, str]:
    found = {label: malignancy_of(label) for label in labels}
    return {label: malignancy for label, malignancy in found.items() if malignancy}


def _is_broad(label: str) -> bool:
    return _lineage(label)[0] in _BROADEST


def _close_matches(shared: SharedNames) -> set[str]:
    """Name the shared classes but for those that only pair a diagnosis with a name as broad as `benign`."""
    trained = {(name, _is_broad(label)) for label, name in shared.train.items()}
    return {name for label, name in shared.test.items() if (name, _is_broad(label)) in trained}


def match_classes(train: Sequence[str], test: Sequence[str]) -> SharedNames:
    """Match classes by name or diagnosis. Where that pairs fewer than two, match benign against malignant."""
    by_diagnosis = _by_diagnosis(train, test)
    if len(_close_matches(by_diagnosis)) >= 2:
        return by_diagnosis
    by_malignancy = SharedNames(_malignancies(train), _malignancies(test))
    if all(set(side.values()) == {BENIGN, MALIGNANT} for side in by_malignancy):
        return by_malignancy
    return by_diagnosis
