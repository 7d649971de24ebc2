"""What the field calls things: diagnoses, splits and patient data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple


class _Diagnosis(NamedTuple):
    malignancy: str
    other_names: tuple[str, ...]


# Actinic keratosis counts as malignant, as in HAM10000's own grouping.
_DIAGNOSES = {
    "melanoma": _Diagnosis(
        "malignant",
        ("mel", "mm", "melanomas", "malignant melanoma", "melanoma nos", "melanoma invasive", "melanoma in situ"),
    ),
    "basal cell carcinoma": _Diagnosis("malignant", ("bcc",)),
    "squamous cell carcinoma": _Diagnosis("malignant", ("scc", "squamous cell carcinoma nos")),
    "actinic keratosis": _Diagnosis("malignant", ("ak", "akiec", "actinic keratoses", "solar or actinic keratosis")),
    "malignant": _Diagnosis("malignant", ("malign", "maligne", "maligno", "cancer")),
    "nevus": _Diagnosis(
        "benign",
        ("nv", "nevi", "naevus", "naevi", "common nevus", "atypical nevus", "melanocytic nevus", "melanocytic nevi"),
    ),
    "benign keratosis": _Diagnosis("benign", ("bkl", "sk", "seborrheic keratosis", "pigmented benign keratosis")),
    "dermatofibroma": _Diagnosis("benign", ("df",)),
    "vascular lesion": _Diagnosis("benign", ("vasc",)),
    "benign": _Diagnosis("benign", ("benigne", "benigno", "non melanoma", "not melanoma")),
}
_DIAGNOSIS_OF = {alias: name for name, diagnosis in _DIAGNOSES.items() for alias in (name, *diagnosis.other_names)}
_SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
}
NO_VALUE = {"", "na", "n a", "nan", "null", "none", "unknown"}
PATIENT_COLUMNS = {
    "age": ("age", "age approx", "age years", "patient age", "age in years", "approx age"),
    "sex": ("sex", "gender", "patient sex", "patient gender"),
    "site": (
        "localization",
        "localisation",
        "site",
        "body site",
        "location",
        "anatom site general",
        "anatom site general challenge",
        "anatom site 1",
        "anatom site",
        "anatomical site",
        "anatomic site",
    ),
}

_ZERO_WIDTH = re.compile("[\u200b\ufeff\u2060]")
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")
_WHOLE_NUMBER_WITH_DECIMALS = re.compile(r"^(-?\d+)[.,]0+$")


def tidy(text: str) -> str:
    """Remove the differences that nobody sees: Unicode form, stray spaces and zero-width marks."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ZERO_WIDTH.sub("", text))
    return " ".join(text.split())


def words(text: str) -> str:
    """Reduce a name to lower-case words, for looking it up: `Lesion_ID` and `lesionId` both give `lesion id`."""
    text = unicodedata.normalize("NFKC", tidy(text))
    text = _CAMEL_CASE_JOINT.sub(" ", text)
    return " ".join(_WORD.findall(text.casefold()))


def one_spelling(labels: Iterable[str]) -> dict[str, str]:
    """Map labels that differ only in case, or as 1 does from 1.0, to their most common spelling."""
    counts = Counter(labels)
    plain = {label: _WHOLE_NUMBER_WITH_DECIMALS.sub(r"\1", tidy(label)) for label in counts}
    rarest_first = sorted(counts, key=lambda label: (counts[label], label))
    commonest = {plain[label].casefold(): plain[label] for label in rarest_first}  # the last of each stays
    return {label: commonest[plain[label].casefold()] for label in counts}


def spelled_as(label: str, classes: Iterable[str]) -> str:
    """Return the class that a typed label names in any case or spacing, or else the label as a new class."""
    classes = list(classes)
    if label in classes:
        return label
    spelling = one_spelling([*classes, label])
    for name in classes:
        if spelling[name] == spelling[label]:
            return name
    return spelling[label]


def unused_name(stem: str, is_taken: Callable[[str], bool]) -> str:
    """Return `stem`, or `stem (2)` and so on if that is taken."""
    name = stem
    number = 1
    while is_taken(name):
        number += 1
        name = f"{stem} ({number})"
    return name


def split_of(name: str) -> str:
    """Return train, val or test if the name holds exactly one of them, and else an empty text."""
    own_words = set(words(name).split())
    found = [split for split, spellings in _SPLITS.items() if own_words.intersection(spellings)]
    return found[0] if len(found) == 1 else ""


def diagnosis_of(label: str) -> str | None:
    """Return the full name of a known diagnosis, such as `nevus` for `NV`."""
    return _DIAGNOSIS_OF.get(words(label))


def full_name(label: str) -> str:
    """Return what a code stands for, such as `melanoma` for `MEL`. Any other label is its own full name."""
    return diagnosis_of(label) or label


def with_full_name(label: str) -> str:
    """Write a code with its full name beside it, as `MEL (melanoma)`. Any other label stays as it is."""
    name = full_name(label)
    return label if words(name) == words(label) else f"{label} ({name})"


def malignancy_of(label: str) -> str | None:
    """Return `malignant` or `benign` for a known diagnosis."""
    diagnosis = diagnosis_of(label)
    if diagnosis is None:
        return None
    return _DIAGNOSES[diagnosis].malignancy


def positive_class(counts: Mapping[str, int]) -> str:
    """Guess the class of interest: melanoma, else a malignant one, else one of unknown kind. Of several, the rarest."""
    melanomas = [label for label in counts if diagnosis_of(label) == "melanoma"]
    malignant = [label for label in counts if malignancy_of(label) == "malignant"]
    unknown = [label for label in counts if malignancy_of(label) is None]
    candidates = melanomas or malignant or unknown or list(counts)
    return min(candidates, key=lambda label: (counts[label], label))
