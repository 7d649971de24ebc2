"""Age, sex and body site from a dataset's metadata. No other column is ever read, so none can give the label away."""

import numpy as np
import pandas as pd

from lesionlab.core.datasets.patients import SEXES, SITES, all_three
from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.errors import UserError


def encode(patients: pd.DataFrame) -> np.ndarray:
    """Turn `patients.facts` into (rows, features). What is missing is NaN, which each fit fills from its own rows."""
    if patients.columns.empty:
        raise UserError("The clinical block needs an age, sex or site, and none is given.")
    patients = all_three(patients)
    columns = [pd.to_numeric(patients["age"], errors="coerce")]
    for fact, kinds in (("sex", SEXES), ("site", SITES)):
        known = patients[fact] != ""
        columns += [np.where(known, patients[fact] == kind, np.nan) for kind in kinds]
    return np.stack(columns, 1, dtype=np.float32)


CLINICAL = Descriptor(
    title="Age, sex and site",
    about="The patient's age, sex and body site, from the metadata.",
    features=[
        Feature("age", "Age in years", "Clinical"),
        *(Feature(name, f"The patient is {name}", "Clinical") for name in SEXES),
        *(Feature(name, f"The lesion's site is {name}", "Clinical") for name in SITES),
    ],
    describe=None,
    look_up=lambda dataset: encode(dataset.patients),
    per_channel=False,
    cost=0,
    fusion_weight=0.1,
)
