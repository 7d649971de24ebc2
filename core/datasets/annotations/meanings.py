"""Which names of regions are classes, and which regions make up the lesion."""

from collections.abc import Collection

from lesionlab.core.datasets.annotations.export import Region
from lesionlab.core.datasets.annotations.shapes import Shape
from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.naming.spelling import words

_ANY_LESION = frozenset({
    "lesion", "lesions", "skin lesion", "skin lesions", "mole", "moles", "spot", "tumor", "tumour", "object", "item",
    "roi", "region", "mask", "foreground", "outline", "border", "lesion border",
})  # fmt: skip
_SURROUNDINGS = frozenset({
    "background", "skin", "normal skin", "healthy skin", "hair", "hairs", "ruler", "scale", "marker", "ink", "sticker",
    "bubble", "bubbles", "gel", "artifact", "artifacts", "artefact", "artefacts", "frame", "vignette",
})  # fmt: skip


def classes_among(names_by_entry: Collection[set[str]], has_class_folders: bool) -> set[str]:
    """Choose the names that say what kind of lesion an image shows.

    `mole` is a class where other images have `melanoma` instead, and none where it stands beside that on one image.
    """
    combinations = {frozenset(names) for names in names_by_entry if names}
    if not combinations:
        return set()
    beside_others = {name for names in combinations if len(names) > 1 for name in names}
    on_every_image = frozenset.intersection(*combinations)
    no_classes = {name for name in beside_others if words(name) in _ANY_LESION | _SURROUNDINGS}
    no_classes |= {name for name in on_every_image if not diagnosis_of(name)}
    classes = set().union(*combinations) - no_classes
    if all(words(name) in _SURROUNDINGS for name in classes):
        return set()
    if len(classes) == 1 and (has_class_folders or not any(map(diagnosis_of, classes))):
        return set()
    return classes


def lesion_shapes(regions: list[Region]) -> list[Shape]:
    """Choose the shapes of the lesion itself, without a ruler or the skin around it."""
    outlined = [region for region in regions if region.shape]
    named = [region for region in outlined if region.name] or outlined
    lesions = [region for region in named if words(region.name) not in _SURROUNDINGS]
    return [region.shape for region in lesions if region.shape]
