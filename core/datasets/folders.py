"""What the names of the folders above an image say of its class and its split."""

import os
import re
from collections import defaultdict
from collections.abc import Collection

from lesionlab.core.datasets.vocabulary import split_of, words

Folders = tuple[str, ...]  # from the source's own folder, which is left out, down to a file

_PART_NUMBER = re.compile(r"part ?\d+")
# Names such as `images`, `HAM10000 images part 1` or `data 2`, which say only that files lie there.
_PLAIN_NAME = re.compile(r"((.* )?(images?|imgs?|photos|pictures|input|jpe?g|png|data|dataset|part ?\d+)( \d+)?)?")


def split_in(folders: Folders) -> str:
    """Return the split that the innermost folder names, of those that name one."""
    for name in reversed(folders):
        if split := split_of(name):
            return split
    return ""


def _could_be_class(name: str) -> bool:
    return not split_of(name) and not _PLAIN_NAME.fullmatch(words(name))


def _telling_words(name: str) -> str:
    """What a folder's name says besides its split and that it holds images."""
    own_words = _PART_NUMBER.sub("", words(name)).split()
    return " ".join(word for word in own_words if _could_be_class(word))


def _telling_names(places: Collection[Folders]) -> dict[Folders, Folders]:
    """Keep of each place's folders those that could be a class."""
    names = {place: tuple(filter(_could_be_class, place)) for place in places}
    if len(set(names.values())) > 1:
        return names
    # No whole name tells the places apart, but `benign_images` or `train_melanoma` hold a class beside other words.
    remainders = {place: _telling_words(place[-1]) for place in places if place}
    if len(set(remainders.values())) > 1:
        names |= {place: (remainder,) for place, remainder in remainders.items() if remainder}
    return names


def _class_level(branches: list[Folders]) -> int:
    """Choose which name of a branch is the class, as an index.

    It is the innermost if those recur under every parent (site/benign), and else the outermost that varies (benign/7).
    """
    leaves_by_parent = defaultdict(set)
    for branch in branches:
        leaves_by_parent[branch[:-1]].add(branch[-1].casefold())
    if len(leaves_by_parent) <= 1:
        return -1
    recurring = set.intersection(*leaves_by_parent.values())
    if len(recurring) > 1:
        return -1
    wrappers = os.path.commonprefix(list(leaves_by_parent))
    return len(wrappers)


def classes_of(places: Collection[Folders]) -> dict[Folders, str]:
    """Name the class of each place that holds images. It is empty where the folders tell none."""
    branches = _telling_names(places)
    level = _class_level([branch for branch in branches.values() if branch])
    return {place: branch[level] if branch else "" for place, branch in branches.items()}
