"""Age, sex and body site from a dataset's metadata. No other column is ever read, so none can give the label away."""

import numpy as np
import pandas as pd

from core.datasets.vocabulary import PATIENT_COLUMNS, words
from core.descriptors.base import Descriptor, Feature
from core.errors import UserError

SEXES = {"female": r"^(?:f|female|woman)$", "male": r"^(?:m|male|man)$"}
SITES = {
    "head/neck": r"head|neck|face|scalp|\bear\b",
    "torso": "torso|trunk|back|chest|abdomen",
    "upper extremity": r"upper extremity|arm\b|shoulder",
    "lower extremity": r"lower extremity|\bleg|thigh",
    "hands/feet": "palm|sole|hand|foot|acral",
    "oral/genital": "oral|genital",
}
_USUAL_AGE = 50  # stands in for a missing age


def encode(metadata: pd.DataFrame) -> np.ndarray:
    found = {role: name for role, names in PATIENT_COLUMNS.items() for name in metadata if words(name) in names}
    if not found:
        raise UserError("The clinical block needs an age, sex or site, and none is given.")
    age, sex, site = (
        metadata[found[role]].str.lower() if role in found else pd.Series("", metadata.index, str)
        for role in PATIENT_COLUMNS
    )
    years = pd.to_numeric(age.str.replace(",", "."), errors="coerce")
    flags = [
        column.str.contains(pattern) for column, kinds in ((sex, SEXES), (site, SITES)) for pattern in kinds.values()
    ]
    return np.stack([years.where(years.between(0, 120), _USUAL_AGE), *flags], 1, dtype=np.float32)


CLINICAL = Descriptor(
    title="Age, sex and site",
    about="The patient's age, sex and body site, from the metadata.",
    features=[
        Feature("age", "Age in years", "Clinical"),
        *(Feature(name, f"The patient is {name}", "Clinical") for name in SEXES),
        *(Feature(name, f"The lesion's site is {name}", "Clinical") for name in SITES),
    ],
    describe=None,
    per_channel=False,
    cost=0,
    weight=0.1,
)
