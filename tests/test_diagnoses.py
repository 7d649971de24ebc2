"""The vocabulary of diagnoses: reading names, the positive class, and matching the classes of two datasets."""

import pytest

from lesionlab.core.datasets.naming import diagnoses
from lesionlab.core.datasets.naming.class_matching import match_classes
from lesionlab.core.datasets.naming.diagnoses import diagnosis_of, full_name, malignancy_of, with_full_name
from lesionlab.core.datasets.naming.positive import positive_class
from lesionlab.core.datasets.naming.spelling import words

HAM = ["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"]
MILK = ["AKIEC", "BCC", "BEN_OTH", "BKL", "DF", "INF", "MAL_OTH", "MEL", "NV", "SCCKA", "VASC"]
PAD = ["ACK", "BCC", "MEL", "NEV", "SCC", "SEK"]
PH2 = ["atypical nevus", "common nevus", "melanoma"]
DERM7PT_MELANOMAS = [
    "melanoma",
    "melanoma (in situ)",
    "melanoma (less than 0.76 mm)",
    "melanoma (0.76 to 1.5 mm)",
    "melanoma (more than 1.5 mm)",
    "melanoma metastasis",
]
DERM7PT_NEVI = [
    f"{kind} nevus" for kind in ("blue", "clark", "combined", "congenital", "dermal", "recurrent", "reed or spitz")
]
DERM7PT = [*DERM7PT_MELANOMAS, *DERM7PT_NEVI, "basal cell carcinoma", "lentigo", "melanosis", "miscellaneous"]
ISIC_MELANOMA = "Malignant melanocytic proliferations (Melanoma)"
ISIC_NEVI = "Benign melanocytic proliferations"


def test_every_diagnosis_that_the_vocabulary_refers_to_has_a_place_in_it():
    known = diagnoses.vocabulary()
    placed = {kind for kinds in known.kinds.values() for kind in kinds}
    referred_to = {*known.kinds, *known.synonyms, *known.codes.values(), *known.families, *known.pools}
    assert referred_to - placed - set(known.leftovers) == {"benign", "indeterminate", "malignant"}


def test_no_name_has_two_meanings():
    known = diagnoses.vocabulary()
    placed = {kind for kinds in known.kinds.values() for kind in kinds}
    synonyms = [name for names in known.synonyms.values() for name in names]
    names = [words(name) for name in (*placed, *synonyms, *known.codes)]
    assert len(names) == len(set(names))


def test_every_class_of_the_public_sets_is_known():
    assert [label for label in (*HAM, *MILK, *PAD, *PH2, *DERM7PT) if not diagnosis_of(label)] == []


@pytest.mark.parametrize(
    "label, diagnosis, malignancy",
    [
        ("NEV", "nevus", "benign"),
        ("SEK", "benign keratosis", "benign"),
        ("ACK", "actinic keratosis", "malignant"),
        ("akiec", "actinic keratosis", "malignant"),
        ("SCCKA", "squamous cell carcinoma", "malignant"),
        (ISIC_MELANOMA, "melanoma", "malignant"),
        ("Melanoma, NOS", "melanoma", "malignant"),
        ("Melanoma Invasive, Associated with a nevus", "melanoma", "malignant"),
        ("Squamous cell carcinoma in situ, Bowens disease", "squamous cell carcinoma", "malignant"),
        (f"Benign:{ISIC_NEVI}:Nevus:Nevus, Halo", "nevus", "benign"),
        ("Epidermal nevus", "epidermal nevus", "benign"),  # not a melanocytic one
        ("Indeterminate cell histiocytosis", "indeterminate cell histiocytosis", "benign"),
        ("Atypical Spitz tumor, Dermal", "atypical spitz tumor dermal", None),
        ("Indeterminate", "indeterminate", None),
        ("lichenoid keratosis", "benign keratosis", "benign"),
        ("2_Nodular_Melanoma", "melanoma", "malignant"),
        ("Melanocytic Nevi (NV)", "nevus", "benign"),
        ("Benign keratosis-like lesions", "benign keratosis", "benign"),
        ("NonMelanoma", "benign", "benign"),
        ("non-melanoma skin cancer", "non-melanoma skin cancer", "malignant"),
        ("melanoma (ruled out)", None, None),
        ("nevus, melanoma", None, None),
        ("history: melanoma", None, None),
        ("melanoma or nevus", None, None),
        ("", None, None),
    ],
)
def test_a_name_is_read(label, diagnosis, malignancy):
    assert (diagnosis_of(label), malignancy_of(label)) == (diagnosis, malignancy)


def test_only_a_code_gets_a_full_name():
    assert full_name("ben_oth") == "other benign lesion"
    assert with_full_name("MEL") == "MEL (melanoma)"
    assert with_full_name("blue nevus") == "blue nevus"


@pytest.mark.parametrize(
    "positive, rarer",
    [
        (ISIC_MELANOMA, [ISIC_NEVI, "Cysts", "Malignant epidermal proliferations"]),
        ("Lymphocytic proliferations - B-Cell", ["Flat melanotic pigmentations - not melanocytic nevus"]),
        ("Keratoacanthoma", ["Solar lentigo", "Atypical melanocytic neoplasm"]),
        ("Indeterminate", ["Benign", "other"]),
        ("Malignant", ["Benign", "Indeterminate"]),
        ("SCCKA", ["BEN_OTH", "INF"]),
        ("ACK", ["NEV", "SEK"]),
        ("melanoma_aug", ["non-melanoma_aug", "nonmelanoma", "melanoma negative", "rest"]),
        ("lesion", ["normal", "no cancer", "nevi 7970"]),
        ("positive", ["negative"]),
        ("not benign", ["benign"]),
        # These were the positive classes before the vocabulary knew the rarer ones.
        ("Melanoma in situ", ["Melanoma metastasis"]),
        ("bcc", ["Keratoacanthoma", "nv"]),
        ("solar lentigo", ["nevus"]),
    ],
)
def test_the_positive_class_beats_rarer_ones(positive, rarer):
    assert positive_class({positive: 100} | dict.fromkeys(rarer, 1)) == positive


def test_pad_ufes_is_matched_with_ham10000():
    shared = match_classes(HAM, PAD)
    assert shared.test == {"ACK": "akiec", "BCC": "bcc", "MEL": "mel", "NEV": "nv", "SEK": "bkl"}
    assert shared.train == dict(zip(HAM, HAM))


def test_pooled_classes_are_matched_with_their_only_part():
    matched = {"AKIEC": "ACK", "BCC": "BCC", "BKL": "SEK", "MEL": "MEL", "NV": "NEV", "SCCKA": "SCC"}
    assert match_classes(PAD, MILK).test == matched


def test_finer_test_classes_take_the_training_class():
    melanomas = dict.fromkeys(DERM7PT_MELANOMAS, "mel")
    nevi = dict.fromkeys(DERM7PT_NEVI, "nv")
    assert match_classes(HAM, DERM7PT).test == melanomas | nevi | {"basal cell carcinoma": "bcc"}


def test_finer_training_classes_are_merged():
    shared = match_classes(PH2, HAM)
    assert shared.train == {"atypical nevus": "nevus", "common nevus": "nevus", "melanoma": "melanoma"}
    assert shared.test == {"mel": "melanoma", "nv": "nevus"}


def test_a_family_that_the_sides_divide_differently_is_one_class():
    melanomas = dict.fromkeys(DERM7PT_MELANOMAS, "melanoma")
    assert match_classes(PH2, DERM7PT).test == melanomas | dict.fromkeys(DERM7PT_NEVI, "nevus")


@pytest.mark.parametrize("classes", [PH2, DERM7PT, MILK, ["Benign", "Indeterminate", "Malignant"], ["+", "-"]])
def test_the_same_classes_stay_as_they_are(classes):
    unchanged = dict(zip(classes, classes))
    assert match_classes(classes, classes) == (unchanged, unchanged)


def test_the_levels_of_isic_are_matched():
    shared = match_classes([ISIC_NEVI, ISIC_MELANOMA], ["Melanoma in situ", "Nevus", "Scar"])
    assert shared.test == {"Melanoma in situ": ISIC_MELANOMA, "Nevus": ISIC_NEVI}


def test_bowens_disease_belongs_to_akiec():
    shared = match_classes(MILK, ["Squamous cell carcinoma in situ", "Squamous cell carcinoma, Invasive"])
    assert list(shared.test.values()) == ["AKIEC", "SCCKA"]


def test_non_melanoma_holds_the_other_cancers():
    shared = match_classes(["melanoma", "non-melanoma"], ["BCC", "MEL", "NEV", "UNK"])
    assert shared.test == {"BCC": "non-melanoma", "MEL": "melanoma", "NEV": "non-melanoma"}


def test_benign_against_malignant_leaves_out_the_indeterminate():
    shared = match_classes(["bcc", "mel", "nv"], ["Benign", "Indeterminate", "Malignant"])
    assert shared.train == {"bcc": "malignant", "mel": "malignant", "nv": "benign"}
    assert shared.test == {"Benign": "benign", "Malignant": "malignant"}
