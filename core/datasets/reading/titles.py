"""What the title of a column, or the name of a table's file, says that it holds."""

import re
import unicodedata
from functools import lru_cache

from lesionlab.core.datasets.naming.spelling import words
from lesionlab.core.datasets.naming.vocabulary import PATIENT_COLUMNS
from lesionlab.core.datasets.reading import layouts

UNTITLED = re.compile(r"column \d+|Unnamed: \d+(\.\d+)?")  # what the importer and pandas call a column without a title
CREDITS = ("attribution", "copyright license")


def _set(spaced_words: str) -> set[str]:
    return set(spaced_words.split())


_NUMBERING = _set("id no nr n num number numero code key uid uuid identifier")
_COUNTERS = {"", "index", "idx", "row", "row id", "row number", "level 0", "index level 0"}
_IMAGES = _set("image images img photo photos picture file files filename fname filepath imageid isic")
_IMAGES |= _set("bild bilddatei datei dateiname foto imagem imagen immagine fichier archivo arquivo")
_ADDRESSES = _NUMBERING | _set("name path url")
_LESIONS = _set("lesion mole lasion laesion lesao lesione")
_CASES = _set("case group fall caso")
_PATIENTS = _set("patient subject participant person pat pt patienten paciente paziente proband mrn record")
_JOINED_ID = re.compile(r"^(lesion|case|patient|subject|pat)(id|nr|no)$")
_COPIES = _set("duplicate duplicates dup dups dupes copy copies pair pairs same similar original twin twins")

_LABELS = layouts.LABEL_WORDS | _set("choice diagnoses classes classification finding diagnostico diagnosi")
_LABELS |= _set("histology histopathology histo histologie")
# Words that leave a label a label, as in `final diagnosis`. With any other, as in `skin tone class`, it is in doubt.
_AROUND_LABELS = _NUMBERING | _set("true ground gt final main primary full short name text idx binary benign is or vs")
_AROUND_LABELS |= _set("lesion image disease tumor tumour clinical histological histologic histopathological")
_OUTCOMES = {"outcome", "result", "y", "condition", "disease", "type", "kind", "lesion type", "biopsy result"}
_GUESSES = _set("pred preds predicted prediction predictions probability prob proba guess pseudo")
_BYSTANDERS = _set("tone fitzpatrick fitspatrick phototype ethnicity race age sex gender male female history")
_BYSTANDERS |= _set("camera device quality hospital clinic center centre source site batch annotator date year fold")
_BYSTANDERS |= _set("width height license licence head trunk torso arm leg left right polarized hair ruler")
_BYSTANDERS |= _set("previous prior family view")
_REMARKS = _set("method reason conclusion verdict status note notes comment comments remark")
_PATIENT_FACTS = {name for names in PATIENT_COLUMNS.values() for name in names}


@lru_cache(maxsize=4096)
def word_set(title: str) -> frozenset[str]:
    """Return the words of a title, without their accents."""
    letters = unicodedata.normalize("NFD", words(title))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return frozenset(_JOINED_ID.sub(r"\1 \2", plain).split())


def subject(title: str) -> frozenset[str]:
    """Return what an id is of: `lesion` for `Lesion No.` and for `lesion_id`."""
    return word_set(title) - _NUMBERING


def is_numbering(title: str) -> bool:
    """Tell whether a title calls its column an id, a number or a code."""
    return bool(word_set(title) & _NUMBERING)


def is_counter(title: str) -> bool:
    """Tell a title that programs give to the numbers of rows, or the lack of any title."""
    return bool(UNTITLED.fullmatch(title)) or words(title) in _COUNTERS


def names_images(title: str) -> bool:
    """Tell a title such as `image_id`, `File name`, `photo 2` or just `name`."""
    own_words = {word for word in subject(title) if not word.isdecimal()}
    return bool(own_words) and own_words <= _IMAGES | _ADDRESSES


def names_only_images(title: str) -> bool:
    """Tell such a title, but not `name`, which patients and classes have too."""
    return names_images(title) and bool(word_set(title) & _IMAGES)


def _is_id_of(title: str, nouns: set[str]) -> bool:
    return len(subject(title)) == 1 and subject(title) <= nouns


def names_lesions(title: str) -> bool:
    """Tell a title such as `lesion_id`."""
    return _is_id_of(title, _LESIONS)


def names_cases(title: str) -> bool:
    """Tell a title such as `case_num` or `Group`. A case may be one lesion, or hold several."""
    return _is_id_of(title, _CASES)


def names_patients(title: str) -> bool:
    """Tell a title such as `Subject`, `patient_id` or `anon_patient_id`."""
    is_qualified_id = is_numbering(title) and bool(subject(title) & _PATIENTS) and len(subject(title)) == 2
    return _is_id_of(title, _PATIENTS) or (is_qualified_id and not is_bystander(title) and not mentions_label(title))


def names_groups(title: str) -> bool:
    """Tell the title of a lesion's, a case's or a patient's id."""
    return names_lesions(title) or names_cases(title) or names_patients(title)


def mentions_copies(title: str) -> bool:
    """Tell a title such as `duplicate_of`."""
    return bool(word_set(title) & _COPIES)


def names_sets_of_copies(title: str) -> bool:
    """Tell a title such as `duplicate_group`."""
    return mentions_copies(title) and bool(word_set(title) & _set("group cluster set"))


def is_remark(title: str) -> bool:
    """Tell a title such as `method` or `comment`."""
    return bool(word_set(title) & _REMARKS)


def is_guess(title: str) -> bool:
    """Tell a title such as `predicted_class`."""
    return bool(word_set(title) & _GUESSES)


def mentions_label(title: str) -> bool:
    """Tell a title with a word such as `class` or `diagnosis`, unless it is about the label, as `dx_type` is."""
    own_words = word_set(title)
    return bool(own_words & _LABELS) and not own_words & (layouts.NOT_LABEL_WORDS | _GUESSES)


def names_label(title: str) -> bool:
    """Tell a title that can only mean the class, such as `dx` or `diagnosis_2`, but not `skin_tone_class`."""
    return mentions_label(title) and all(map(str.isdecimal, word_set(title) - _LABELS - _AROUND_LABELS))


def is_vague_label(title: str) -> bool:
    """Tell a title that people also give to other ways of sorting images."""
    return words(title) in ("class", "category")


def may_name_label(title: str) -> bool:
    """Tell a title such as `outcome`, which means the class where nothing else could."""
    return names_label(title) or words(title) in _OUTCOMES


def is_patient_fact(title: str) -> bool:
    """Tell a title of the age, the sex or the body site."""
    return words(title) in _PATIENT_FACTS


def is_bystander(title: str) -> bool:
    """Tell a title of something that is known not to be the diagnosis, such as the skin tone or the camera."""
    return bool(word_set(title) & _BYSTANDERS) or is_guess(title) or mentions_copies(title)


def is_known(title: str) -> bool:
    """Tell whether a cell reads like the title of an id, a label or a split."""
    is_listed = words(title) in layouts.ID_NAMES or words(title) in layouts.SPLIT_NAMES or words(title) in _LABELS
    has_no_number = not any(map(str.isdecimal, word_set(title)))  # else it is an id, such as `IMG_07`
    return is_listed or (has_no_number and (names_images(title) or names_groups(title)))
