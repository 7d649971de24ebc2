"""Age, sex and body site from a dataset's metadata. No other column is ever read, so none can give the label away.

Formula
    The age is taken as it is. Each sex and each site has a column, which is 1 for the patient's and 0 for the others.

Values
    9: the age in years, 2 sexes and 6 sites. A missing fact is NaN in all its columns, which each fit fills from its
    own training rows.

Source
    The usual one-hot coding. `core/datasets/patients.py` brings a dataset's own words to these sexes and sites.
"""

import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.patients import SEXES, SITES, all_three
from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.errors import UserError


def encode(patients: pd.DataFrame) -> np.ndarray:
    """Turn a table with any of the columns age, sex and site into float32 (rows, features)."""
    if patients.columns.empty:
        raise UserError("The clinical block needs an age, sex or site, and none is given.")
    patients = all_three(patients)
    columns = [pd.to_numeric(patients["age"], errors="coerce")]
    for fact, choices in (("sex", SEXES), ("site", SITES)):
        is_known = patients[fact] != ""
        columns += [np.where(is_known, patients[fact] == choice, np.nan) for choice in choices]
    return np.stack(columns, axis=1, dtype=np.float32)


def _look_up(dataset: Dataset) -> np.ndarray:
    return encode(dataset.patients)


CLINICAL = Descriptor(
    title="Age, sex and site",
    about="The patient's age, sex and body site, from the metadata.",
    features=[
        Feature("age", "Age in years", "Clinical"),
        *(Feature(sex, f"The patient is {sex}", "Clinical") for sex in SEXES),
        *(Feature(site, f"The lesion's site is {site}", "Clinical") for site in SITES),
    ],
    describe=None,
    look_up=_look_up,
    per_channel=False,
    cost=0,
    fusion_weight=0.1,
)
