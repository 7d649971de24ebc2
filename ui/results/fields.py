"""The fields of recipes, such as `descriptor` or `size`, as the page names them."""

import pandas as pd

from lesionlab.core import descriptors
from lesionlab.core.imaging import color
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.service import results


def field_title(field: str) -> str:
    """Return "Color space" for `color_space`."""
    return field.replace("_", " ").capitalize()


def value_title(field: str, value: str) -> str:
    """Name a field's value so that it can stand alone in a sentence."""
    if field == "color_space":
        return color.title(value or None)
    if field == "descriptor":
        return descriptors.title(value)
    if field == "classifier":
        return CLASSIFIERS.title(value)
    if field == "plugins" and not value:
        return "No plugin"
    return f"{field_title(field)} {value}"


def varying(cells: pd.DataFrame) -> dict[str, list[str]]:
    """List the values of each recipe field in which the cells differ."""
    own = own_cells(cells)
    fields = {}
    for field in results.FIELDS:
        cells_with_field = cells if field == "imported" else own
        fields[field] = sorted(map(str, cells_with_field[field].unique()))
    return {field: values for field, values in fields.items() if len(values) > 1}


def own_cells(cells: pd.DataFrame) -> pd.DataFrame:
    """Leave out other tools' predictions, whose fields and times say nothing."""
    return cells[cells["imported"] == ""]
