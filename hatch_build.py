"""Puts the folders beside `lesionlab/` into it when a wheel is built, so that the wheel claims one top-level name."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PARTS = ("core", "store", "service", "ui", "pages", "streamlit_app.py", ".streamlit/config.toml")


class MoveIntoPackage(BuildHookInterface):
    """An editable install needs no copies: there the package finds its parts in the checkout."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Add the parts to a standard wheel."""
        if version == "standard":
            build_data["force_include"].update({part: f"lesionlab/{part}" for part in PARTS})
