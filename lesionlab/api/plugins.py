"""Keeping the registries up to date for the API, and telling the user of broken plugins."""

import pandas as pd

from lesionlab.api.notices import notify
from lesionlab.core import plugins

_reported: set[plugins.Status] = set()


def report_broken() -> None:
    """Warn of each broken plugin that this program has not been warned of."""
    for status in plugins.statuses():
        if status.error and status not in _reported:
            _reported.add(status)
            notify(f"A plugin in {status.source} is broken. {status.error}")


def refresh_without_workspace() -> None:
    """Read the plugins of the workspace that was used last, or else of the default one, without creating it."""
    if plugins.folder() is None:
        from lesionlab.service.upkeep import default_home  # this loads the database, which most callers do not need

        plugins.refresh(default_home() / "plugins")
    else:
        plugins.refresh()
    report_broken()


def table() -> pd.DataFrame:
    """Return a row for each plugin, and for each file or entry point that is broken."""
    return pd.DataFrame(plugins.statuses(), columns=plugins.Status._fields)
