"""What the field calls things: splits and patient data."""

from lesionlab.core.datasets.naming.spelling import words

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


def split_of(name: str) -> str:
    """Return train, val or test if the name holds exactly one of them, and else an empty text."""
    own_words = set(words(name).split())
    found = [split for split, spellings in _SPLITS.items() if own_words.intersection(spellings)]
    return found[0] if len(found) == 1 else ""
