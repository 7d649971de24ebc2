"""COCO's JSON, as Roboflow, CVAT and Label Studio write it."""

from typing import Any

import msgspec

from lesionlab.core.datasets.annotations.export import BadExport, Entry, Region
from lesionlab.core.datasets.annotations.shapes import Polygon, Runs, Shape, Size

FORMAT = "COCO"

_Id = int | str
# What the tools add to every image or annotation. Any other key is the user's own, and becomes a column.
_TOOLS_KEYS = frozenset({
    "id", "file_name", "width", "height", "license", "date_captured", "flickr_url", "coco_url", "path",
    "occluded", "rotation", "track_id", "keyframe",
})  # fmt: skip


class _Image(msgspec.Struct):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: _Id
    name: str | int


class _Annotation(msgspec.Struct):
    image_id: _Id
    category_id: _Id | None = None
    segmentation: Any = None
    attributes: Any = None


class _Document(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation] = []
    categories: list[_Category] = []


class _Runs(msgspec.Struct):
    counts: list[int] | str
    size: Size


def is_export(document: Any) -> bool:
    """Tell whether parsed JSON is meant as COCO. The file of a test set may have no annotations."""
    return isinstance(document, dict) and "images" in document and bool({"annotations", "categories"} & set(document))


def is_predictions(document: Any) -> bool:
    """Tell whether parsed JSON is COCO's list of a model's results."""
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and {"image_id", "category_id", "score"} <= set(first)


def _is_from_label_studio(document: dict[str, Any]) -> bool:
    info = document.get("info")
    return isinstance(info, dict) and info.get("contributor") == "Label Studio"


def _declared_size(image: _Image) -> Size | None:
    if not image.height or not image.width:
        return None
    try:
        return msgspec.convert((image.height, image.width), Size, strict=False)
    except msgspec.ValidationError:  # no whole numbers
        return None


def _polygons(segmentation: Any, size: Size | None) -> list[Shape]:
    if size is None:
        raise BadExport("it has polygons, but no width and height")
    is_one_polygon = not isinstance(segmentation[0], list)
    polygons = msgspec.convert([segmentation] if is_one_polygon else segmentation, list[list[float]])
    sides = (size.columns, size.rows)
    return [
        Polygon([value / sides[place % 2] for place, value in enumerate(polygon)]) for polygon in polygons if polygon
    ]


def _shapes(segmentation: Any, size: Size | None) -> list[Shape]:
    if not segmentation:
        return []
    if isinstance(segmentation, list):
        return _polygons(segmentation, size)
    runs = msgspec.convert(segmentation, _Runs)
    if isinstance(runs.counts, str):
        return [Runs(runs.counts.encode(errors="replace"), runs.size)]
    return [Runs(runs.counts, runs.size)]


def _add_own_keys(entry: Entry, values: Any) -> None:
    if isinstance(values, dict):
        for key, value in values.items():
            if key not in _TOOLS_KEYS:
                entry.add(key, value)


def _add_annotation(entry: Entry, annotation: _Annotation, names: dict[str, str]) -> None:
    category = str(annotation.category_id)
    if annotation.category_id is not None and names and category not in names:
        raise BadExport(f"its category {category} is not among the categories")
    name = "" if annotation.category_id is None else names.get(category, category)
    shapes = _shapes(annotation.segmentation, entry.size)
    entry.regions += [Region(name, shape) for shape in shapes] or [Region(name)]
    _add_own_keys(entry, annotation.attributes)


def _by_id(pairs: list[tuple[_Id, str]], what: str) -> dict[str, str]:
    """Look names up by their id as text, since some scripts write 7 in one place and "7" in another."""
    names: dict[str, str] = {}
    for number, name in pairs:
        if names.setdefault(str(number), name) != name:
            raise BadExport(f"two {what} have the id {number}")
    return names


def entries(document: dict[str, Any]) -> list[Entry]:
    """Read an entry for each image. Categories that no annotation uses, such as Roboflow's first, play no part."""
    coco = msgspec.convert(document, _Document, strict=False)
    names = _by_id([(category.id, str(category.name)) for category in coco.categories], "categories")
    references = _by_id([(image.id, image.file_name) for image in coco.images], "images")
    by_id = {number: Entry(reference) for number, reference in references.items()}
    for image, as_written in zip(coco.images, document["images"]):
        by_id[str(image.id)].size = _declared_size(image)
        _add_own_keys(by_id[str(image.id)], as_written)

    for annotation in coco.annotations:
        entry = by_id.setdefault(str(annotation.image_id), Entry(reference=""))
        try:
            _add_annotation(entry, annotation, names)
        except (BadExport, msgspec.ValidationError) as error:
            entry.problem = str(error)

    if _is_from_label_studio(document):
        # It declares the stored size of a sideways photo, and stretches what was drawn on the upright one to that.
        for entry in by_id.values():
            entry.size = None
    return list(by_id.values())
