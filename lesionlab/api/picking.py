"""Picking one cell from a table of them, as a user describes it."""

import pandas as pd

from lesionlab.api import choices
from lesionlab.core.errors import UserError
from lesionlab.service import results

_TITLES_IN_A_MESSAGE = 12


def pick(stored: pd.DataFrame, which: int | str | None, settings: dict[str, object]) -> pd.Series:
    """Find the one row that has this position or title, and these settings."""
    matching = stored
    if isinstance(which, str):
        matching = matching[matching["label"].str.casefold() == which.casefold()]
    elif which is not None:
        if not -len(stored) <= which < len(stored):
            raise UserError(f"There is no cell {which}. There are {len(stored)}, counted from 0.")
        matching = matching.iloc[[which]]
    for setting, value in settings.items():
        choices.require("setting", setting, results.FIELDS)
        matching = matching[matching[setting].astype(str).str.casefold().isin(_spellings(value))]
    if matching.empty:
        raise UserError(f"No cell is like that. There are: {_some_titles(stored)}.")
    if len(matching) > 1:
        raise UserError(f"{len(matching)} cells are like that: {_some_titles(matching)}. Say which.")
    return matching.iloc[0]


def _spellings(value: object) -> list[str]:
    """The stored table has an empty text for no color space, and "none" for no selection."""
    if value is None:
        return ["", "none"]
    return [str(value).casefold()]


def _some_titles(stored: pd.DataFrame) -> str:
    titles = stored["label"].tolist()
    if len(titles) > _TITLES_IN_A_MESSAGE:
        titles = [*titles[:_TITLES_IN_A_MESSAGE], "and more"]
    return "; ".join(titles) or "none"
