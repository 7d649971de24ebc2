"""Recipes as a reader sees them: a column for each setting, and a label that tells a cell from those beside it."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import msgspec
import pandas as pd

from lesionlab.core.registry import REGISTRIES, Pin, Pins
from lesionlab.core.study.spec import Recipe

FIELDS = list(Recipe(color_space=None, descriptor="", classifier="").flat())
ORIGIN_FIELDS = ["plugins", "imported"]  # they say where a cell comes from, and nobody chooses them
SEPARATOR = " · "

_FIELDS_IN_TITLE = ["color_space", "descriptor", "classifier", "selection"]
_OTHER_SETTINGS = [field for field in FIELDS if field not in _FIELDS_IN_TITLE + ORIGIN_FIELDS]
_RECIPE_DECODER = msgspec.json.Decoder(Recipe)

PluginTitles = tuple[tuple[Pin, str], ...]


def plugin_titles() -> PluginTitles:
    """List each plugin's present revision and title. Whatever caches a cell's title needs this in its key."""
    return tuple(
        (Pin(kind, name, entry.revision), entry.title)
        for kind, registry in REGISTRIES.items()
        for name, entry in registry.items()
        if name not in registry.built_in
    )


@lru_cache(20_000)
def _described(stored_recipe: str, titles: PluginTitles) -> dict[str, object]:
    recipe = _RECIPE_DECODER.decode(stored_recipe)
    return {
        "recipe": recipe,
        "title": recipe.title,
        **recipe.flat(),
        "selection": recipe.selection or "none",
        "size": str(recipe.preparation.size),
        "color_space": recipe.color_space or "",
    }


def described(stored_recipes: Iterable[str]) -> pd.DataFrame:
    """Turn recipes stored as JSON into rows with the `recipe`, its `title` and the `FIELDS`."""
    titles = plugin_titles()
    rows = [_described(stored_recipe, titles) for stored_recipe in stored_recipes]
    return pd.DataFrame(rows, columns=["recipe", "title", *FIELDS])


def told_apart(titles: Iterable[str], names: Iterable[str]) -> list[str]:
    """Add the name to a title that stands for several names, as when a plugin calls itself "LBP"."""
    pairs = list(zip(titles, names))
    names_per_title = Counter(title for title, _ in set(pairs))
    return [f"{title} ({name})" if names_per_title[title] > 1 else title for title, name in pairs]


def labelled(cells: pd.DataFrame) -> pd.Series:
    """Title each cell, adding the settings in which it differs from what most cells have.

    A plugin's revision is added only where the cells hold several of it. Imported predictions have their name alone.
    """
    is_computed = (cells["imported"] == "").to_numpy()
    labels = cells["title"].copy()
    if is_computed.any():
        labels[is_computed] = _labels_of_computed(cells[is_computed]).to_numpy()
    return labels


def _labels_of_computed(cells: pd.DataFrame) -> pd.Series:
    labels = cells["title"]
    if (cells["plugins"] != "").any():
        labels = _titles_with_plugins(cells)
    for field in _OTHER_SETTINGS:
        values = cells[field].astype(str)
        if values.nunique() <= 1:
            continue
        if field == "params":
            usual = values.groupby(cells["classifier"]).transform(_most_common)  # each classifier has its own
            words = values
        else:
            usual = _most_common(values)
            words = _setting_in_words(field, values)
        labels = labels.mask(values != usual, labels + SEPARATOR + words)
    return labels


def _most_common(values: pd.Series) -> str:
    return values.value_counts().index[0]


def _setting_in_words(field: str, values: pd.Series) -> pd.Series:
    """Write "size 64", and for a switch "hair" or "no hair"."""
    name = field.replace("_", " ")
    return (name + " " + values).replace({f"{name} True": name, f"{name} False": f"no {name}"})


def _titles_with_plugins(cells: pd.DataFrame) -> pd.Series:
    names = (cells["color_space"] + " " + cells["descriptor"] + " " + cells["classifier"]).str.strip()
    titles = told_apart(cells["title"].tolist(), names.tolist())
    pins_of_cells: list[Pins] = [recipe.plugins for recipe in cells["recipe"]]
    revision_counts = Counter((pin.kind, pin.name) for pin in set().union(*pins_of_cells))
    labels = []
    for title, pins in zip(titles, pins_of_cells):
        revisions = [f"{pin.name} {pin.short_revision}" for pin in pins if revision_counts[pin.kind, pin.name] > 1]
        labels.append(SEPARATOR.join([title, *revisions]))
    return pd.Series(labels, index=cells.index)
