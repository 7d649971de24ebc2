"""Things that a user should know of and that stop nothing, such as a broken plugin."""

import inspect
import warnings


class Notice(UserWarning):
    """The category of Lesion Lab's warnings."""


def _depth_of_caller() -> int:
    """Count the calls up to the user's own line, which is the one that a warning should show."""
    depth = 0
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("lesionlab."):
        frame = frame.f_back
        depth += 1
    return depth


def notify(message: str) -> None:
    """Warn with the category `Notice`."""
    warnings.warn(message, Notice, stacklevel=_depth_of_caller())
