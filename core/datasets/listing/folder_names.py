"""What one folder's name says, by itself."""

import re
from functools import lru_cache

from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.datasets.naming.vocabulary import split_of

_REMEMBERED_NAMES = 2**16
_SHORTEST_DIAGNOSIS_WORD = 5  # shorter ones are codes, which could as well be initials

_NUMBER = re.compile(r"\d+(?![^\W_])")  # at the end of a word
_PART_NUMBER = re.compile(r"part ?\d+")
_PLAIN_WORD = r"images?|imgs?|photos|pictures|input|jpe?g|png|data|dataset"
_PLAIN_ENDING = re.compile(rf"(.* )?({_PLAIN_WORD}|part ?\d+)( \d+)?")
_FILLER = re.compile(
    rf"{_PLAIN_WORD}|photo|pics|files|set|split|obj|all|raw|originals?|dicom|dcim|figures|plots|unlabell?ed|\d+"
)
_ID = r"[^\W\d]*\d\w*( [^\W\d]*\d\w*)*"
_PATIENT = re.compile(rf"(patient|paciente|subject|participant)( id)?( {_ID}| [a-z]|\d+)|(pat|pt|pid|p) ?\d+( \d+)*")
_LESION = re.compile(rf"(lesion|case)( id)?( {_ID}|\d+)")
_BATCH = re.compile(r"(visit|session|batch|fold|day|id|img|isic) ?\d+( \d+)*|(19|20)\d\d( ?[01]\d( ?[0-3]\d)?)?")
_LETTERED_LESION = re.compile(r"(lesion|case) [a-z]")
_KIND_OF_IMAGE = re.compile(r"derm|dermoscop(ic|y)|dermatoscop(ic|y)|clinical|macro|(clinical )?(close ?up|overview)")
_VIEW_WORDS = frozenset({
    "left", "right", "front", "back", "before", "after", "baseline", "follow", "followup", "augmented", "aug",
    "cropped", "resized", "polarized", "male", "female",
})  # fmt: skip


def split_named(name: str) -> str:
    """Return the split that a name holds, also with a number behind it, as COCO's `train2017` does."""
    return split_of(_NUMBER.sub(" ", name))


def own_words(name: str) -> str:
    """Return what a name says besides its split and that it holds images: `benign` for `train_benign_images`."""
    parts = _PART_NUMBER.sub("", words(name)).split()
    return " ".join(word for word in parts if not split_named(word) and not _PLAIN_ENDING.fullmatch(word))


@lru_cache(_REMEMBERED_NAMES)
def says_nothing(name: str) -> bool:
    """Tell whether a name says only that files lie there, or numbers a patient, a lesion, a batch or a day."""
    plain = words(name)
    if _PATIENT.fullmatch(plain) or _LESION.fullmatch(plain) or _BATCH.fullmatch(plain):
        return True
    if plain == "all":  # by itself, it may be a code
        return False
    is_a_sign_or_number = not any(character.isalpha() for character in plain)  # as the classes `+` and `0` are
    return not is_a_sign_or_number and all(map(_FILLER.fullmatch, own_words(name).split()))


def ends_plainly(name: str) -> bool:
    """Tell whether a name ends in a word such as `images`, `Photos` or `data`."""
    return bool(_PLAIN_ENDING.fullmatch(words(name)))


def is_a_part(name: str) -> bool:
    """Tell whether a name numbers a part of a download, as `HAM10000_images_part_1` does."""
    return bool(_PART_NUMBER.search(words(name)))


def is_patient(name: str) -> bool:
    """Tell whether a name is like `patient 7` or `PT007`."""
    return bool(_PATIENT.fullmatch(words(name)))


def is_lesion(name: str) -> bool:
    """Tell whether a name is like `lesion_2` or `Case 12`."""
    return bool(_LESION.fullmatch(words(name)))


def is_a_kind_of_image(name: str) -> bool:
    """Tell whether a name is like `dermoscopic` or `Clinical close-up`."""
    return bool(_KIND_OF_IMAGE.fullmatch(own_words(name)))


def is_a_view(name: str) -> bool:
    """Tell whether a name says which photographs of a class these are, as `before` or `lesion A` may."""
    if is_a_kind_of_image(name) or _LETTERED_LESION.fullmatch(words(name)):
        return True
    return not _VIEW_WORDS.isdisjoint(words(name).split())


def mentions_a_diagnosis(name: str) -> bool:
    """Tell whether a name holds a diagnosis as a word, as `Melanoma and Moles` does."""
    long_words = [word for word in words(name).split() if len(word) >= _SHORTEST_DIAGNOSIS_WORD]
    return any(map(diagnosis_of, long_words))
