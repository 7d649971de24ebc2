"""What each command does, through the Python API. A command returns its result both as data and as text."""

from typing import NamedTuple


class Output(NamedTuple):
    """What a command prints: `data` with --json, and else `text`."""

    data: object
    text: str
    error: str = ""  # printed after the result, with a failing status
