"""Telling a list of duplicate pairs from a table that labels two images in each row."""

from collections.abc import Collection

from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.reading import titles
from lesionlab.core.datasets.reading.sheets import Body, Row

_DENIALS = {"0", "false", "no", "different", "distinct", "not duplicate", "no duplicate", "rejected"}


def _could_hold_labels(title: str, cells: set[str], filename: str) -> bool:
    if titles.names_groups(title) or any(map(diagnosis_of, cells)):
        return True
    if titles.mentions_copies(filename) or titles.mentions_copies(title) or titles.is_remark(title):
        return False
    is_text = any(any(map(str.isalpha, cell)) for cell in cells)
    return titles.mentions_label(title) or is_text or cells == {"0", "1"}


def lists_pairs(body: Body, image_places: Collection[int], filename: str) -> bool:
    """Tell whether rows with several images say only that these belong together."""
    if any(diagnosis_of(body.names[place]) for place in image_places):
        return False
    others = [place for place in range(len(body.names)) if place not in image_places]
    return not any(_could_hold_labels(body.names[place], set(body.column(place)), filename) for place in others)


def is_denied(row: Row, body: Body, image_places: Collection[int]) -> bool:
    """Tell a pair that someone has looked at, and found to be two different images. A distance of 0 denies nothing."""
    for place, (title, cell) in enumerate(zip(body.names, row.cells)):
        is_verdict = titles.mentions_copies(title) or titles.mentions_label(title) or not cell.isdecimal()
        if place not in image_places and is_verdict and cell.casefold() in _DENIALS:
            return True
    return False
