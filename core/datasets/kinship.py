"""Signs that two datasets are parts of one collection, so that a test on the second is no test at another clinic."""

import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import Dataset

_ID_FAMILY = r"^(ham|bcn|msk\d)_\d+$"  # the prefixes that name a collection in the ISIC Archive's lesion ids
_ARCHIVE_NUMBER = r"(?i)ISIC_(\d{7})"
_NEIGHBOURING = 50  # the archive numbered each early collection in one run
_MOST = 0.5


def _share_of_id_family(train: Dataset, test: Dataset) -> float:
    ours, theirs = (data.images["lesion"].str.extract(_ID_FAMILY)[0] for data in (train, test))
    return float(theirs.isin(ours.dropna()).mean())


def _archive_numbers(dataset: Dataset) -> np.ndarray:
    return np.sort(dataset.images["name"].str.extract(_ARCHIVE_NUMBER)[0].dropna().astype(int).to_numpy())


def _share_of_neighbours(train: Dataset, test: Dataset) -> float:
    ours = _archive_numbers(train)
    theirs = _archive_numbers(test)
    near = np.searchsorted(ours, theirs + _NEIGHBOURING, "right") > np.searchsorted(ours, theirs - _NEIGHBOURING)
    return float(near.sum() / len(test.images))


def _only_size(dataset: Dataset) -> tuple[int, int] | None:
    sizes: pd.DataFrame = dataset.images[["width", "height"]].drop_duplicates()
    return tuple(sizes.iloc[0]) if len(sizes) == 1 else None


def sign_of_one_collection(train: Dataset, test: Dataset, shared: int) -> str:
    """Complete "They may be one collection, as ...", or return "" if nothing suggests it."""
    if shared:
        return f"they share {shared:,} images or lesions"
    if _share_of_id_family(train, test) > _MOST:
        return "their lesion ids are of one series"
    if _share_of_neighbours(train, test) > _MOST:
        return "their ISIC numbers lie side by side"
    size = _only_size(train)
    if size and size == _only_size(test) and set(train.metadata) == set(test.metadata):
        return f"all their images are {size[0]} × {size[1]} pixels, with the same kinds of metadata"
    return ""
