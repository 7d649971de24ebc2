"""What a dataset's groups show: copies, second photographs, conflicting labels and a group that is too large.

Each function takes a table of images with their groups, in any order. The import's notes and the checks share them.
"""

import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import without_id
from lesionlab.core.datasets.groups import sharing_any

_LARGEST_FAIR_SHARE = 0.2  # of all images; a larger group does not fit into one of five folds
_FEWEST_OUTSIZED = 10  # images; in a handful, any group is a large share
_DETAILED_SIDE = 128  # pixels; below it, the search finds ever fewer second photographs


def varies(values: pd.Series, within: pd.Series | np.ndarray) -> np.ndarray:
    """Mark the images that share their key in `within` with one that has another value."""
    return (values.groupby(within).transform("nunique") > 1).to_numpy()


def _two_labels(images: pd.DataFrame, within: pd.Series | np.ndarray) -> np.ndarray:
    """Like `varies` for labels, where an image without one contradicts nothing."""
    labels = images["label"]
    has_label = (labels != "").to_numpy()
    return varies(labels.where(has_label), within) & has_label


def _lesion_ids(images: pd.DataFrame) -> pd.Series:
    """Give each lesion id with its patient's, as it may be unique only within that patient."""
    return (images["patient"] + "\n" + images["lesion"]).where(images["lesion"] != "", "")


def _lesions(images: pd.DataFrame) -> np.ndarray:
    """Number the images by the lesion that they show."""
    return sharing_any([_lesion_ids(images), images["copy"], images["lookalike"]])


def conflicting(images: pd.DataFrame) -> np.ndarray:
    """Mark the images that have a copy, or another photograph of their lesion, under another label."""
    return _two_labels(images, within=_lesions(images))


def second_photographs(images: pd.DataFrame) -> np.ndarray:
    """Mark the different pictures that show the same skin, unless one lesion id says so already."""
    lookalikes = images["lookalike"]
    has_no_id = (images["lesion"] == "").groupby(lookalikes).transform("any").to_numpy()
    is_news = has_no_id | varies(_lesion_ids(images), within=lookalikes)
    return is_news & varies(images["copy"], within=lookalikes)


def reach_of_search(images: pd.DataFrame) -> str:
    """Say how far the search for second photographs makes up for the ids that these images lack."""
    tiny = (images[["height", "width"]].min(axis=1) < _DETAILED_SIDE).sum()
    if tiny == len(images):
        return "They are so small that the picture search misses many second photographs of a lesion"
    reach = "The picture search finds most second photographs of a lesion, but not all"
    if tiny:
        reach += f", and fewer among the {tiny:,} images of under {_DETAILED_SIDE} pixels a side"
    return reach


def outsized(images: pd.DataFrame) -> np.ndarray:
    """Mark the images of the largest group, if it is so large that no split can be even."""
    groups = images["group"]
    in_largest = (groups == groups.value_counts().idxmax()).to_numpy()
    is_outsized = in_largest.sum() >= _FEWEST_OUTSIZED and in_largest.mean() > _LARGEST_FAIR_SHARE
    return in_largest & is_outsized


def outsized_in_words(images: pd.DataFrame) -> list[str]:
    """Say in a note that one group is too large, if one is."""
    count = outsized(images).sum()
    if not count:
        return []
    return [f"One group holds {count:,} of the {len(images):,} images. No split divides it, so every split is uneven."]


def _counted(count: int, one: str, several: str) -> list[str]:
    """Begin a note with a count and the words that suit it. Give no note for none."""
    if not count:
        return []
    return [f"{count:,} {one if count == 1 else several}"]


def _copies(images: pd.DataFrame) -> list[str]:
    count = images["copy"].duplicated().sum()
    starts = _counted(count, "image is a copy of another", "images are copies of others")
    return [f"{start}. Copies, changed ones too, share a group." for start in starts]


def _photographs(images: pd.DataFrame) -> list[str]:
    count = images["lookalike"][second_photographs(images)].nunique()
    starts = _counted(count, "lesion appears", "lesions appear")
    return [
        f"{start} in several pictures: second photographs, or cropped or rotated copies. Those share a group, which "
        "the audit shows."
        for start in starts
    ]


def _across_ids(images: pd.DataFrame) -> list[str]:
    """Explain why there are fewer groups than the ids give."""
    if without_id(images).any():
        return []
    by_ids = len(set(sharing_any([images["lesion"], images["patient"], images["tie"]])))
    groups = images["group"].nunique()
    if groups == by_ids:
        return []
    return [f"The ids give {by_ids:,} groups. Some of those share a picture, which leaves {groups:,}."]


def _labels(images: pd.DataFrame) -> list[str]:
    among_copies = _two_labels(images, within=images["copy"])
    lesions = _lesions(images)
    other_lesions = np.setdiff1d(lesions[_two_labels(images, within=lesions)], lesions[among_copies])
    starts = _counted(images["copy"][among_copies].nunique(), "picture carries", "pictures carry")
    starts += _counted(len(other_lesions), "lesion carries", "lesions carry")
    return [f"{start} two labels or more. The audit shows which." for start in starts]


def _across_the_split(images: pd.DataFrame) -> list[str]:
    is_across = varies(images["split"], within=images["group"])
    starts = _counted(images["group"][is_across].nunique(), "group lies", "groups lie")
    return [
        f"{start} across the given split. Studies leave out the training images that share a group with a test image."
        for start in starts
    ]


def grouping_notes(images: pd.DataFrame) -> list[str]:
    """List what an import has to say of its groups."""
    return [
        *_copies(images),
        *_photographs(images),
        *_across_ids(images),
        *_labels(images),
        *_across_the_split(images),
        *outsized_in_words(images),
    ]
