"""The label tables of public datasets, as data. Column names are in `vocabulary.words` form."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    """A public table's columns, and how they give the class."""

    title: str
    needs: tuple[str, ...]  # the columns that identify it, the image's id first
    label: str = ""  # the column that holds the class, unless every other needed column flags one
    values: dict[str, str] = field(default_factory=dict)  # codes of that column
    beside: tuple[str, ...] = ()  # its other columns that are named like a label
    unflagged: str = ""  # the class of rows without a flag


MALIGNANCY_CODES = {"0": "benign", "1": "malignant"}
LAYOUTS = (
    Layout("HAM10000", ("image id", "dx"), label="dx"),
    Layout(
        "ISIC 2020",
        ("image name", "target"),
        label="target",
        values=MALIGNANCY_CODES,
        beside=("diagnosis", "benign malignant"),
    ),
    Layout("ISIC 2017", ("image id", "melanoma", "seborrheic keratosis"), unflagged="nevus"),
    Layout(
        "PH2",
        ("name", "histological diagnosis", "clinical diagnosis"),
        label="clinical diagnosis",
        values={"0": "common nevus", "1": "atypical nevus", "2": "melanoma"},
    ),
    Layout("PH2", ("image name", "common nevus", "atypical nevus", "melanoma"), beside=("histological diagnosis",)),
)

# In any other table, a column is known by its whole name, or the label by one word of its name.
ID_NAMES = {"id", "image", "image id", "image name", "isic id", "name", "file", "filename", "file name", "path", "img"}
LABEL_WORDS = {
    "label",
    "labels",
    "class",
    "diagnosis",
    "dx",
    "category",
    "target",
    "malignant",
    "truth",
    "pathology",
    "diagnose",
    "diagnostic",
}
NOT_LABEL_WORDS = {"type", "date", "method", "confidence", "by"}  # as in `dx type` and `diagnosis date`
LESION_NAMES = {"lesion id", "lesion", "lesionid", "lesion no", "lesion number", "group", "group id", "case", "case id"}
PATIENT_NAMES = {"patient id", "patient", "patientid", "patient no", "patient number", "subject", "subject id"}
SPLIT_NAMES = {"split", "set", "subset", "partition", "usage", "train test", "fold"}
