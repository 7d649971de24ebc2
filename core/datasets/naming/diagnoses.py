"""Reading a class name as a diagnosis, by the vocabulary in diagnoses.toml. A name in doubt is not read."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from lesionlab.core.datasets.naming.spelling import words

MALIGNANT = "malignant"
BENIGN = "benign"
INDETERMINATE = "indeterminate"
NOT = "not "  # begins the meaning of a class that holds all but one diagnosis, such as non-melanoma

Lineage = tuple[str, ...]  # a diagnosis, and then all that it is a kind of, the nearest first

_LEADING_NUMBER = re.compile(r"^\d+ ?")
_DENIAL = re.compile(r"(?:non ?|not |no )(.+)")
_DETAIL = re.compile(r"[,(]")
_REMEMBERED_LABELS = 4096


class Vocabulary(msgspec.Struct):
    """The content of diagnoses.toml, which explains each part."""

    families: set[str]
    leftovers: list[str]
    everyday_names: set[str]
    fillers: set[str]
    qualifiers: set[str]
    doubts: set[str]
    codes: dict[str, str]
    pools: dict[str, str]
    synonyms: dict[str, list[str]]
    kinds: dict[str, list[str]]


@cache
def vocabulary() -> Vocabulary:
    """Read the vocabulary, once."""
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=Vocabulary)


@cache
def _full_names() -> dict[str, str]:
    return {words(code): diagnosis for code, diagnosis in vocabulary().codes.items()}


@cache
def _parents() -> dict[str, list[str]]:
    parents = defaultdict(list)
    for diagnosis, kinds in vocabulary().kinds.items():
        for kind in kinds:
            parents[kind].append(diagnosis)
    return dict(parents)


@cache
def _diagnoses_by_name() -> dict[str, str]:
    known = vocabulary()
    by_name = {words(diagnosis): diagnosis for diagnosis in (*known.kinds, *_parents(), *known.leftovers)}
    for diagnosis, synonyms in known.synonyms.items():
        by_name |= {words(synonym): diagnosis for synonym in synonyms}
    return by_name | _full_names()


def ancestry(diagnosis: str) -> Lineage:
    """Return the lineage of one of the vocabulary's own diagnoses."""
    found = [diagnosis]
    for kind in found:  # the list grows as it is read, a generation at a time
        found.extend(parent for parent in _parents().get(kind, []) if parent not in found)
    return tuple(found)


def _without(name: str, unwanted: set[str]) -> str:
    return " ".join(word for word in name.split() if word not in unwanted)


def _named(text: str) -> Lineage:
    """Read a whole text as one name, which may be numbered, in the plural or qualified."""
    by_name = _diagnoses_by_name()
    name = _LEADING_NUMBER.sub("", words(text))
    bare = _without(name, vocabulary().fillers)
    for spelling in (name, bare, bare.removesuffix("s")):
        if spelling in by_name:
            return ancestry(by_name[spelling])
    unqualified = by_name.get(_without(bare, vocabulary().qualifiers))
    if unqualified in vocabulary().families:
        return (bare, *ancestry(unqualified))
    return ()


def _denied(label: str) -> Lineage:
    """Read a name such as `non-melanoma`. To deny what may be malignant counts as benign."""
    denial = _DENIAL.fullmatch(_LEADING_NUMBER.sub("", words(label)))
    denied = _named(denial[1]) if denial else ()
    if not denied:
        return ()
    if denied[0] == MALIGNANT:
        return (BENIGN,)
    if MALIGNANT in denied or INDETERMINATE in denied:
        return (NOT + denied[0], BENIGN)
    return (NOT + denied[0],)


def _with_detail(label: str, general: Lineage, detail: str) -> Lineage:
    """Read a known name with what follows it: a second name, a doubt, or anything else that makes it a finer kind."""
    second = _named(detail)
    if second and second[0] in general:
        return general
    if general[0] in second:
        return second
    if second or "?" in detail or vocabulary().doubts.intersection(words(detail).split()):
        return ()
    return (words(label), *general)


def _detailed(label: str) -> Lineage:
    """Read a name such as `Nevus, Halo` or `Melanoma (MEL)` by its longest known beginning."""
    for mark in reversed(list(_DETAIL.finditer(label))):
        if general := _named(label[: mark.start()]):
            return _with_detail(label, general, label[mark.end() :])
    return ()


@lru_cache(_REMEMBERED_LABELS)
def lineage(label: str) -> Lineage:
    """Return what a label means, and then all that it is a kind of. It is empty for an unknown label."""
    path, _, last = label.rpartition(":")  # ISIC also writes its levels in one text, as Benign:...:Nevus
    found = _named(last) or _denied(last) or _detailed(last)
    if path and not set(found).intersection(_named(path.partition(":")[0])):
        return ()
    return found


def family_of(label: str) -> str | None:
    """Return the common diagnosis that a label is, or is a kind of, such as `nevus` for `blue nevus`."""
    return next((name for name in lineage(label) if name in vocabulary().families), None)


def diagnosis_of(label: str) -> str | None:
    """Return the usual name of a known diagnosis, such as `nevus` for `NV` and for `blue nevus`."""
    known = lineage(label)
    if not known:
        return None
    if known[0].startswith(NOT) and BENIGN in known:
        return BENIGN
    return family_of(label) or vocabulary().pools.get(known[0], known[0])


def malignancy_of(label: str) -> str | None:
    """Return `malignant` or `benign` for a diagnosis that is known to be one of them."""
    return next((name for name in lineage(label) if name in (MALIGNANT, BENIGN)), None)


def full_name(label: str) -> str:
    """Return what a code stands for, such as `melanoma` for `MEL`. Any other label is its own full name."""
    return _full_names().get(words(label), label)


def with_full_name(label: str) -> str:
    """Write a code with its full name beside it, as `MEL (melanoma)`. Any other label stays as it is."""
    name = full_name(label)
    return label if name == label else f"{label} ({name})"
