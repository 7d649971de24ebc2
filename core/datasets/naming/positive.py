"""Guessing which class sensitivity, precision and AUC should refer to."""

import re
from collections.abc import Mapping
from enum import IntEnum, auto

from lesionlab.core.datasets.naming.diagnoses import BENIGN, INDETERMINATE, MALIGNANT, lineage, vocabulary
from lesionlab.core.datasets.naming.spelling import words

# Hints in a name that the vocabulary lacks, such as "melanocytic nevi 7970". They serve no other guess.
_MALIGNANT_HINT = re.compile(r"m[eé]lanom|[ck]ar[cz]inom|sar[ck]om|lymphom|malig|c[aá]ncer|\b(mel|bcc|scc)\b")
_BENIGN_HINT = re.compile(r"b[eé]nig|\bn(e|ae|ä|æ)v(us|i|o)|seborr|\b(nv|bkl|moles?|healthy|normal)\b")
_DENIAL = re.compile(r"\b(non|(not|no|without|negative|free|mimics?|ruled out|excluded)\b)")


class _Concern(IntEnum):
    """How likely a class is to be the one of interest, the likeliest first."""

    MELANOMA = auto()
    MALIGNANT = auto()
    SOUNDS_MALIGNANT = auto()
    INDETERMINATE = auto()
    UNKNOWN = auto()
    BENIGN = auto()


def _hinted_concern(name: str) -> _Concern:
    sounds_malignant = bool(_MALIGNANT_HINT.search(name))
    sounds_benign = bool(_BENIGN_HINT.search(name))
    if _DENIAL.search(name):
        return _Concern.BENIGN if sounds_malignant or name == "negative" else _Concern.UNKNOWN
    if sounds_malignant == sounds_benign:
        return _Concern.UNKNOWN
    return _Concern.SOUNDS_MALIGNANT if sounds_malignant else _Concern.BENIGN


def _concern(label: str) -> _Concern:
    known = lineage(label)
    if "melanoma" in known:
        return _Concern.MELANOMA
    if MALIGNANT in known:
        return _Concern.MALIGNANT
    if INDETERMINATE in known:
        return _Concern.INDETERMINATE
    if BENIGN in known:
        return _Concern.BENIGN
    return _hinted_concern(words(label))


def positive_class(counts: Mapping[str, int]) -> str:
    """Guess the class of interest: melanoma, else a malignant one, else one not known to be benign.

    Of several, an everyday name such as BCC comes first, or last if all are benign. Then the rarest wins.
    """
    concerns = {label: _concern(label) for label in counts}
    gravest = min(concerns.values())
    candidates = {label for label in counts if concerns[label] == gravest}
    everyday = {label for label in candidates if words(label) in vocabulary().everyday_names}
    preferred = candidates - everyday if gravest == _Concern.BENIGN else everyday
    return min(preferred or candidates, key=lambda label: (counts[label], label))
