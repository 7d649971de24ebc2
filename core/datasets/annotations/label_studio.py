"""Label Studio's exports: the full JSON, and JSON-MIN and CSV, which have a flat record for each annotation."""

import json
import re
from typing import Annotated, Any

import msgspec

from lesionlab.core.datasets.annotations.export import BadExport, Entry, Region
from lesionlab.core.datasets.annotations.shapes import Brush, Polygon, Shape, Size
from lesionlab.core.imaging.decode import EXTENSIONS

FORMAT = "Label Studio"
RECORD_KEYS = frozenset({"annotation_id", "annotator"})  # every flat record has these

_BOOKKEEPING = RECORD_KEYS | {"id", "created_at", "updated_at", "lead_time", "agreement", "history", "was_cancelled"}
_TASK_KEYS = frozenset({"annotations", "completions", "predictions"})
_IMAGE_ADDRESS = re.compile(rf"\.({'|'.join(EXTENSIONS)})($|[?&#])", re.IGNORECASE)
_PERCENT = 100


class _Value(msgspec.Struct):
    """What a control of the labelling form gave. Only the keys of its own kind are there."""

    choices: list[str] = []
    taxonomy: list[Annotated[list[str], msgspec.Meta(min_length=1)]] = []
    text: list[str] | str = []
    number: float | None = None
    rating: int | None = None
    points: list[tuple[float, float]] = []
    rle: list[Annotated[int, msgspec.Meta(ge=0, le=255)]] = []
    original_width: int | None = None
    original_height: int | None = None


class _Result(msgspec.Struct):
    value: dict[str, Any] = {}  # a relation between regions has none
    from_name: str = ""
    to_name: str = ""
    original_width: Any = None
    original_height: Any = None


class _Annotation(msgspec.Struct):
    result: list[_Result] | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None  # the earlier name of was_cancelled
    ground_truth: bool | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []
    completions: list[_Annotation] = []  # their earlier name


def _items(document: Any) -> list[Any]:
    return document if isinstance(document, list) else [document]


def _is_task(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("data"), dict) and not _TASK_KEYS.isdisjoint(item)


def _is_record(item: Any) -> bool:
    return isinstance(item, dict) and set(item) >= RECORD_KEYS


def is_export(document: Any) -> bool:
    """Tell whether parsed JSON holds Label Studio's tasks or flat records."""
    return any(_is_task(item) or _is_record(item) for item in _items(document))


def _images_in(data: dict[str, Any]) -> dict[str, str]:
    """Pick a task's images by their keys, with the one that was most likely annotated first."""
    images = {key: value for key, value in data.items() if isinstance(value, str) and _IMAGE_ADDRESS.search(value)}
    if isinstance(data.get("image"), str):
        return {"image": data["image"]} | images
    return images


def _shape(value: _Value, size: Size | None) -> Shape | None:
    if value.points:
        return Polygon([coordinate / _PERCENT for corner in value.points for coordinate in corner])
    if not value.rle:
        return None
    if size is None:
        raise BadExport("it has a brush stroke, but no width and height")
    return Brush(bytes(value.rle), size)


def _region_names(as_written: dict[str, Any]) -> list[str]:
    """Collect the classes under `polygonlabels`, `rectanglelabels`, plain `labels` and so on."""
    lists = [names for key, names in as_written.items() if key.endswith("labels")]
    return [name for names in msgspec.convert(lists, list[list[str]]) for name in names]


def _add_value(entry: Entry, control: str, as_written: dict[str, Any]) -> None:
    value = msgspec.convert(as_written, _Value, strict=False)
    deepest_terms = [path[-1] for path in value.taxonomy]
    for answer in [*value.choices, *deepest_terms, *_items(value.text), value.number, value.rating]:
        entry.add(control, answer)
    if value.original_height and value.original_width:
        entry.size = Size(value.original_height, value.original_width)
    shape = _shape(value, entry.size)
    entry.regions += [Region(name, shape) for name in _region_names(as_written) or [""]]


def _add_answer(entry: Entry, control: str, answer: Any) -> None:
    """Add what one control gave. Flat records reduce a single choice or text to that text."""
    try:
        for part in _items(answer):
            if isinstance(part, dict):
                _add_value(entry, control, part)
            else:
                entry.add(control, part)
    except (BadExport, msgspec.ValidationError) as error:
        entry.problem = str(error)


def _accepted(task: _Task) -> list[_Annotation]:
    """Leave out the annotations that were cancelled, and all others where some are marked as the truth."""
    done = [each for each in task.annotations or task.completions if not each.was_cancelled and not each.skipped]
    return [each for each in done if each.ground_truth] or done


def _annotation_entries(annotation: _Annotation, data: dict[str, Any]) -> list[Entry]:
    images = _images_in(data)
    if not images:
        return [Entry(reference="")]
    by_key = {key: Entry(reference) for key, reference in images.items()}
    first = next(iter(by_key.values()))
    for result in annotation.result or []:
        sizes = {"original_width": result.original_width, "original_height": result.original_height}
        _add_answer(by_key.get(result.to_name, first), result.from_name, result.value | sizes)
    return list(by_key.values())


def _task_entries(tasks: list[_Task]) -> list[Entry]:
    """Read an entry for each annotation. Predictions are no labels, so they are not even looked at."""
    results = [result for task in tasks for annotation in _accepted(task) for result in annotation.result or []]
    controls = {result.from_name for result in results}
    found = []
    for task in tasks:
        images = _images_in(task.data)
        columns = {key: value for key, value in task.data.items() if key not in images}
        for annotation in _accepted(task) or [_Annotation()]:
            for entry in _annotation_entries(annotation, task.data):
                for key, value in columns.items():
                    entry.add(f"{key} (task)" if key in controls else key, value)
                found.append(entry)
    return found


def _record_entry(record: dict[str, Any]) -> Entry:
    images = _images_in(record)
    entry = Entry(reference=next(iter(images.values()), ""))
    if record.get("was_cancelled") in (True, "True", "true"):
        return entry
    for key, answer in record.items():
        if key not in _BOOKKEEPING and key not in images:
            _add_answer(entry, key, answer)
    return entry


def entries(document: Any) -> list[Entry]:
    """Read the entries of a document that `is_export`."""
    items = _items(document)
    if any(map(_is_task, items)):
        return _task_entries(msgspec.convert(items, list[_Task]))
    return [_record_entry(record) for record in msgspec.convert(items, list[dict[str, Any]])]


def _parsed_cell(cell: str) -> Any:
    return json.loads(cell) if cell.startswith(("[{", '{"', '["', "[]")) else cell


def records_in(rows: list[list[str]]) -> list[dict[str, Any]]:
    """Turn the rows of a CSV export, whose regions are JSON inside a cell, into flat records."""
    header, *others = rows
    return [dict(zip(header, map(_parsed_cell, row))) for row in others if any(row)]
