"""Signs that two datasets are parts of one collection, so that a test on the second is no test at another clinic."""

import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import Dataset

_ID_FAMILY = r"^(ham|bcn|msk\d)_\d+$"  # the prefixes that name a collection in the ISIC Archive's lesion ids
_ARCHIVE_NUMBER = r"(?i)ISIC_(\d{7})"
_NEIGHBOURING = 50  # the archive numbered each early collection in one run
_MOST = 0.5


def _id_families(dataset: Dataset) -> pd.Series:
    return dataset.images["lesion"].str.extract(_ID_FAMILY, expand=False)


def _share_of_id_family(train: Dataset, test: Dataset) -> float:
    """The share of test images whose lesion id is of a series that the training set has too."""
    families = _id_families(train).dropna()
    return float(_id_families(test).isin(families).mean())


def _archive_numbers(dataset: Dataset) -> np.ndarray:
    numbers = dataset.images["name"].str.extract(_ARCHIVE_NUMBER, expand=False)
    return np.sort(numbers.dropna().astype(int).to_numpy())


def _share_of_neighbours(train: Dataset, test: Dataset) -> float:
    """The share of test images whose ISIC number is close to that of a training image."""
    ours = _archive_numbers(train)
    theirs = _archive_numbers(test)
    first_neighbour = np.searchsorted(ours, theirs - _NEIGHBOURING, side="left")
    past_last_neighbour = np.searchsorted(ours, theirs + _NEIGHBOURING, side="right")
    has_neighbour = past_last_neighbour > first_neighbour
    return float(has_neighbour.sum() / len(test.images))


def _only_size(dataset: Dataset) -> tuple[int, int] | None:
    """The width and height that all images have, if they are all alike."""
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
        width, height = size
        return f"all their images are {width} × {height} pixels, with the same kinds of metadata"
    return ""
