"""What the folders above an image say of its class, its split and its patient or lesion."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from statistics import median
from typing import NamedTuple

from lesionlab.core.datasets.listing import folder_names
from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.naming.spelling import tidy, words

Folders = tuple[str, ...]  # from the source's own folder, which is left out, down to a file

_SERIAL_NUMBER = re.compile(r"\d{3}")
_MANY_FOLDERS = 10  # with only a few images in each, so many are hardly classes
_FEW_IMAGES = 5
_MOST_UNKNOWN_CLASSES = 30


class Meaning(NamedTuple):
    """What a place's folders say. Any of it may be empty."""

    label: str
    split: str
    case: str  # the patient or the lesion


class Meanings(NamedTuple):
    """The meaning of each place, and whether its classes could as well be patients or batches."""

    by_place: dict[Folders, Meaning]
    are_doubtful: bool


class _Name(NamedTuple):
    """A folder that could be a class."""

    text: str
    depth: int  # its index among the folders of its place
    is_whole: bool  # else the text is what remains of a name such as `train_benign_images`

    @property
    def key(self) -> str:
        return tidy(self.text).casefold()


_Branch = tuple[_Name, ...]
_Choice = dict[Folders, _Name]  # the class folder of each place that has one


def split_in(folders: Folders) -> str:
    """Return the split that the innermost folder names, of those that name one."""
    for name in reversed(folders):
        if split := folder_names.split_named(name):
            return split
    return ""


def _is_ordinary(name: str) -> bool:
    return not (folder_names.says_nothing(name) or folder_names.ends_plainly(name) or folder_names.split_named(name))


def _whole_names_among(siblings: set[str], parent: Folders) -> set[str]:
    """Pick the names that mean all that they say. `Eczema Photos` and `Patch test` do, beside `Melanoma`."""
    telling = {name for name in siblings if not folder_names.says_nothing(name)}
    whole = set(filter(_is_ordinary, telling))
    if not whole:
        return whole
    splits = {folder_names.split_named(name) for name in siblings} - {""}
    for name in telling - whole:
        is_like_a_split = folder_names.split_named(name) and (len(splits) > 1 or folder_names.ends_plainly(name))
        if not folder_names.is_a_part(name) and not (is_like_a_split and not split_in(parent)):
            whole.add(name)
    return whole


def _branches(places: Collection[Folders]) -> dict[Folders, _Branch]:
    """Keep of each place's folders those that could be a class."""
    children = defaultdict(set)
    for place in places:
        for depth, name in enumerate(place):
            children[place[:depth]].add(name)
    whole = {name for parent, siblings in children.items() for name in _whole_names_among(siblings, parent)}

    branches = {}
    for place in places:
        names = []
        for depth, name in enumerate(place):
            if name in whole:
                names.append(_Name(name, depth, is_whole=True))
            elif not folder_names.says_nothing(name):
                names.append(_Name(folder_names.own_words(name), depth, is_whole=False))
        if names:
            branches[place] = tuple(names)
    return branches


def _at(branches: Mapping[Folders, _Branch], index: int) -> _Choice:
    return {place: branch[index] for place, branch in branches.items()}


def _inside(branches: Mapping[Folders, _Branch]) -> dict[Folders, _Branch]:
    """Go one folder down. The images that lie directly in the outermost folders are left behind."""
    return {place: branch[1:] for place, branch in branches.items() if len(branch) > 1}


def _keys(choice: _Choice) -> set[str]:
    return {name.key for name in choice.values()}


def _mostly_diagnoses(choice: _Choice) -> bool:
    texts = {name.text for name in choice.values()}
    return sum(bool(diagnosis_of(text)) for text in texts) > len(texts) / 2


def _are_numbered_alike(keys: Iterable[str]) -> bool:
    patterns = {re.sub(r"\d+", "0", key) for key in keys}
    return len(patterns) == 1 and "0" in patterns.pop()


def _innermost_are_classes(branches: Mapping[Folders, _Branch]) -> bool:
    """Tell `site/benign` from `benign/site`. Classes recur under every parent, and so may views and counters."""
    outer = _at(branches, 0)
    inner = _at(branches, -1)
    leaves_by_parent = defaultdict(set)
    for branch in branches.values():
        leaves_by_parent[tuple(name.key for name in branch[:-1])].add(branch[-1].key)
    recurring = set.intersection(*leaves_by_parent.values())
    if _mostly_diagnoses(inner) and len(recurring) > 1:
        return True
    if _mostly_diagnoses(outer):
        return False
    if _mostly_diagnoses(inner):
        recurs_at_all = sum(map(len, leaves_by_parent.values())) > len(_keys(inner))
        return recurs_at_all or not any(name.is_whole for name in outer.values())
    if any(map(diagnosis_of, _keys(outer))):
        return False
    are_counters = _are_numbered_alike(recurring) and not any(key.endswith("0") for key in recurring)
    whole_names = {name.key for name in inner.values() if name.is_whole and not folder_names.is_a_view(name.text)}
    return len(recurring & whole_names) > 1 and not are_counters


def _sizes(choice: _Choice, keys_by_place: Mapping[Folders, list[str]]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for place, name in choice.items():
        sizes[name.key] += len(keys_by_place[place])
    return sizes


def _are_ids(choice: _Choice, keys_by_place: Mapping[Folders, list[str]]) -> bool:
    """Tell whether folders are surely named after their images, or after a lesion or a patient."""
    sizes = _sizes(choice, keys_by_place)
    if _mostly_diagnoses(choice) or median(sizes.values()) >= _FEW_IMAGES:
        return False
    if _are_numbered_alike(sizes):
        has_serial_numbers = all(map(_SERIAL_NUMBER.search, sizes))
        if has_serial_numbers or len(sizes) > _MOST_UNKNOWN_CLASSES:
            return True
    named_after_image = {name.key for place, name in choice.items() if keys_by_place[place] == [name.key]}
    return len(sizes) > 2 and named_after_image == set(sizes)


def _are_doubtful(choice: _Choice, keys_by_place: Mapping[Folders, list[str]]) -> bool:
    sizes = _sizes(choice, keys_by_place)
    if len(sizes) < 2 or _mostly_diagnoses(choice) or any(map(folder_names.mentions_a_diagnosis, sizes)):
        return False
    have_serial_numbers = all(map(_SERIAL_NUMBER.search, sizes))
    are_small = len(sizes) >= _MANY_FOLDERS and median(sizes.values()) < _FEW_IMAGES
    return have_serial_numbers or are_small or len(sizes) > _MOST_UNKNOWN_CLASSES


def _one_class(choice: _Choice) -> _Choice:
    """A folder around everything is a class only if it is a diagnosis, or lies inside a split."""
    return {
        place: name
        for place, name in choice.items()
        if name.is_whole and (diagnosis_of(name.text) or split_in(place[: name.depth]))
    }


def _class_folders(branches: dict[Folders, _Branch], keys_by_place: Mapping[Folders, list[str]]) -> _Choice:
    """Go down to the outermost folders that differ and are no ids, unless the innermost are the classes."""
    around_all: _Choice = {}
    while branches:
        outer = _at(branches, 0)
        if len(_keys(outer)) == 1:
            around_all = _one_class(outer) or around_all
        elif _innermost_are_classes(branches) and not _are_ids(_at(branches, -1), keys_by_place):
            return _at(branches, -1)
        elif not _are_ids(outer, keys_by_place) and not all(map(folder_names.is_a_kind_of_image, _keys(outer))):
            return outer
        branches = _inside(branches)
    return around_all


def _without_remainders(choice: _Choice) -> _Choice:
    """Beside whole names, what remains of `ISIC_Test_Input` is no class."""
    whole_keys = {name.key for name in choice.values() if name.is_whole}
    if not whole_keys:
        return choice
    return {place: name for place, name in choice.items() if name.key in whole_keys or diagnosis_of(name.text)}


def _case(place: Folders) -> str:
    """Name the patient, or else the lesion. Lesions are often counted anew in each folder, so their path counts."""
    for name in place:
        if folder_names.is_patient(name):
            return words(name)
    for depth, name in enumerate(place):
        if folder_names.is_lesion(name):
            return "/".join([*(each for each in place[:depth] if _is_ordinary(each)), name])
    return ""


def _meaning(place: Folders, class_folder: _Name | None) -> Meaning:
    others = place
    if class_folder and class_folder.is_whole:  # the class `Patch test` is no test set
        others = place[: class_folder.depth] + place[class_folder.depth + 1 :]
    return Meaning(class_folder.text if class_folder else "", split_in(others), _case(place))


def meanings_of(keys_by_place: Mapping[Folders, list[str]]) -> Meanings:
    """Read the folders of each place that holds images, given the keys of those images."""
    choice = _without_remainders(_class_folders(_branches(keys_by_place), keys_by_place))
    by_place = {place: _meaning(place, choice.get(place)) for place in keys_by_place}
    return Meanings(by_place, _are_doubtful(choice, keys_by_place))
