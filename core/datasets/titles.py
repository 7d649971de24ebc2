"""What the title of a column, or the name of a table's file, says that it holds."""

import re

from lesionlab.core.datasets import layouts
from lesionlab.core.datasets.vocabulary import PATIENT_COLUMNS, words

_NUMBERING_WORDS = {"id", "no", "nr", "num", "number", "code", "key", "uid", "uuid", "identifier"}
_IMAGE_WORDS = {"image", "img", "photo", "picture", "file", "filename", "fname", "filepath", "imageid", "isic", "bild"}
_ADDRESS_WORDS = _NUMBERING_WORDS | {"name", "path", "url"}
_LESION_WORDS = {"lesion", "case", "group", "mole"}
_PATIENT_WORDS = {"patient", "subject", "participant", "person", "pat", "pt"}
_JOINED_ID = re.compile(r"^(lesion|case|patient|subject)id$")

_LABEL_WORDS = layouts.LABEL_WORDS | {"choice", "diagnoses", "classes", "classification"}
# Words that leave a label a label, as in `final diagnosis`. With any other, as in `skin tone class`, it is in doubt.
_PLAIN_LABEL_WORDS = _LABEL_WORDS | _NUMBERING_WORDS
_PLAIN_LABEL_WORDS |= {"true", "ground", "gt", "final", "main", "primary", "full", "short", "name", "text", "idx"}
_PLAIN_LABEL_WORDS |= {"binary", "benign", "is", "or", "vs", "lesion", "image", "skin", "disease", "tumor", "tumour"}
_PLAIN_LABEL_WORDS |= {"clinical", "histological", "histologic", "histology", "histopathological", "histopathology"}
_GUESS_WORDS = {"pred", "predicted", "prediction", "predictions", "preds", "probability", "prob", "proba", "guess"}
_VAGUE_LABELS = {"category", "class"}
_BYSTANDER_WORDS = {"tone", "fitzpatrick", "fitspatrick", "phototype", "ethnicity", "race", "age", "sex", "gender"}
_BYSTANDER_WORDS |= {"camera", "device", "quality", "hospital", "clinic", "center", "centre", "source", "site", "batch"}
_BYSTANDER_WORDS |= {"annotator", "rater", "reader", "date", "year", "fold", "width", "height", "license", "licence"}
_PATIENT_FACTS = {name for names in PATIENT_COLUMNS.values() for name in names}
_COUNTERS = {"", "index", "idx", "row", "row id", "row number", "level 0", "index level 0"}
UNTITLED = re.compile(r"column \d+|Unnamed: \d+(\.\d+)?")  # what the importer and pandas call a column without a title
CREDITS = ("attribution", "copyright license")


def word_set(title: str) -> set[str]:
    """Return the words of a title."""
    return set(_JOINED_ID.sub(r"\1 id", words(title)).split())


def subject(title: str) -> set[str]:
    """Return what an id is of: `lesion` for `Lesion No.` and for `lesion_id`."""
    return word_set(title) - _NUMBERING_WORDS


def is_numbering(title: str) -> bool:
    """Tell whether a title calls its column an id, a number or a code."""
    return bool(word_set(title) & _NUMBERING_WORDS)


def is_counter(title: str) -> bool:
    """Tell a title that programs give to the numbers of rows, or the lack of any title."""
    return bool(UNTITLED.fullmatch(title)) or words(title) in _COUNTERS


def names_images(title: str) -> bool:
    """Tell a title such as `image_id`, `File name` or `photo 2`."""
    own_words = {word for word in word_set(title) if not word.isdecimal()}
    return bool(own_words) and own_words <= _IMAGE_WORDS | _ADDRESS_WORDS and not own_words <= _NUMBERING_WORDS


def _is_id_of(title: str, nouns: set[str]) -> bool:
    own_subject = subject(title)
    return len(own_subject) == 1 and own_subject <= nouns


def names_lesions(title: str) -> bool:
    """Tell a title such as `lesion_id` or `Case`."""
    return _is_id_of(title, _LESION_WORDS)


def names_patients(title: str) -> bool:
    """Tell a title such as `patient_id` or `Subject`."""
    return _is_id_of(title, _PATIENT_WORDS)


def names_groups(title: str) -> bool:
    """Tell the title of a lesion's or a patient's id."""
    return names_lesions(title) or names_patients(title)


def is_guess(title: str) -> bool:
    """Tell a title such as `predicted_class`."""
    return bool(word_set(title) & _GUESS_WORDS)


def mentions_label(title: str) -> bool:
    """Tell a title with a word such as `class` or `diagnosis`, unless it is about the label, as `dx_type` is."""
    own_words = word_set(title)
    return bool(own_words & _LABEL_WORDS) and not own_words & (layouts.NOT_LABEL_WORDS | _GUESS_WORDS)


def names_label(title: str) -> bool:
    """Tell a title that can only mean the class, such as `dx` or `diagnosis_2`, but not `skin_tone_class`."""
    return mentions_label(title) and all(word in _PLAIN_LABEL_WORDS or word.isdecimal() for word in word_set(title))


def is_vague_label(title: str) -> bool:
    """Tell a title that people also give to other ways of sorting images."""
    return words(title) in _VAGUE_LABELS


def is_patient_fact(title: str) -> bool:
    """Tell a title of the age, the sex or the body site."""
    return words(title) in _PATIENT_FACTS


def is_bystander(title: str) -> bool:
    """Tell a title of something that is known not to be a diagnosis, such as the skin tone or the camera."""
    return bool(word_set(title) & _BYSTANDER_WORDS) or is_guess(title)


def is_known(title: str) -> bool:
    """Tell whether a cell reads like the title of an id, a label or a split."""
    return words(title) in layouts.ID_NAMES | layouts.SPLIT_NAMES or any(
        is_title(title) for is_title in (names_images, names_groups, _is_label_word)
    )


def _is_label_word(title: str) -> bool:
    return words(title) in _LABEL_WORDS
