"""What the field calls things: diagnoses, splits and patient data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count

# diagnosis -> (is it malignant, other names). Actinic keratosis counts as malignant, as in HAM10000's own grouping.
_DIAGNOSES = {
    "melanoma": (True, "mel|mm|melanomas|malignant melanoma|melanoma nos|melanoma invasive|melanoma in situ"),
    "basal cell carcinoma": (True, "bcc"),
    "squamous cell carcinoma": (True, "scc|squamous cell carcinoma nos"),
    "actinic keratosis": (True, "ak|akiec|actinic keratoses|solar or actinic keratosis"),
    "malignant": (True, "malign|maligne|maligno|cancer"),
    "nevus": (False, "nv|nevi|naevus|naevi|common nevus|atypical nevus|melanocytic nevus|melanocytic nevi"),
    "benign keratosis": (False, "bkl|sk|seborrheic keratosis|pigmented benign keratosis"),
    "dermatofibroma": (False, "df"),
    "vascular lesion": (False, "vasc"),
    "benign": (False, "benigne|benigno|non melanoma|not melanoma"),
}
_DIAGNOSIS_OF = {alias: name for name, (_, aliases) in _DIAGNOSES.items() for alias in (name, *aliases.split("|"))}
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


def tidy(text: str) -> str:
    """Remove the differences that nobody sees: Unicode form, stray spaces and zero-width marks."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff\u2060]", "", text))
    return " ".join(text.split())


def words(text: str) -> str:
    """Reduce a name to lower-case words, for looking it up."""
    return " ".join(
        re.findall(
            r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", tidy(text))).casefold()
        )
    )


def one_spelling(labels: Iterable[str]) -> dict[str, str]:
    """Map labels that differ only in case, or as 1 does from 1.0, to their most common spelling."""
    counts = Counter(labels)
    plain = {label: re.sub(r"^(-?\d+)[.,]0+$", r"\1", tidy(label)) for label in counts}
    chosen = {
        plain[label].casefold(): plain[label] for label in sorted(counts, key=lambda label: (counts[label], label))
    }
    return {label: chosen[plain[label].casefold()] for label in counts}


def spelled_as(label: str, classes: Iterable[str]) -> str:
    """Return the class that a typed label names in any case or spacing, or else the label as a new class."""
    classes = list(classes)
    if label in classes:
        return label
    spelling = one_spelling([*classes, label])
    return next((name for name in classes if spelling[name] == spelling[label]), spelling[label])


def unused_name(stem: str, is_taken: Callable[[str], bool]) -> str:
    """Return `stem`, or `stem (2)` and so on if that is taken."""
    numbered = (f"{stem} ({number})" for number in count(2))
    return next(name for name in chain([stem], numbered) if not is_taken(name))


def split_of(name: str) -> str:
    """Return train, val or test if the name holds exactly one of them."""
    found = [split for split, names in _SPLITS.items() if set(names) & set(words(name).split())]
    return found[0] if len(found) == 1 else ""


def diagnosis_of(label: str) -> str | None:
    return _DIAGNOSIS_OF.get(words(label))


def malignancy_of(label: str) -> str | None:
    diagnosis = diagnosis_of(label)
    return None if diagnosis is None else "malignant" if _DIAGNOSES[diagnosis][0] else "benign"


def positive_class(counts: Mapping[str, int]) -> str:
    """The malignant class where a name tells, melanoma first; otherwise the rarest."""

    def rank(label: str) -> tuple[bool, bool, bool, int, str]:
        malignancy = malignancy_of(label)
        return (
            diagnosis_of(label) != "melanoma",
            malignancy != "malignant",
            malignancy == "benign",
            counts[label],
            label,
        )

    return min(counts, key=rank)
