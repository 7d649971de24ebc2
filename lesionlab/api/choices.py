"""Checking an argument that must be one of a few names."""

from collections.abc import Collection

from lesionlab.core.errors import UserError


def require(kind: str, name: object, choices: Collection[str]) -> None:
    """Refuse a name that is not among the choices, and list them."""
    if name not in choices:
        raise UserError(f"There is no {kind} '{name}'. There are: {', '.join(choices) or 'none'}.")
