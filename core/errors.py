"""Errors whose message is meant for the user."""

import errno
import logging


class UserError(Exception):
    """A problem that the user can fix. The message gives the cause, then the remedy."""


class Cancelled(Exception):
    """The job was cancelled."""


def explain(error: BaseException) -> str:
    """Word any error for the user. The traceback of an unexpected one goes to the log."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There was not enough memory. Use fewer images, a smaller descriptor or a linear classifier."
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "The disk is full. Free some space, or drop cached features, and try again. Nothing was lost."
        return f"{error.strerror}: {error.filename}" if error.filename else str(error)
    logging.getLogger("lesionlab").error("Unexpected error", exc_info=error)
    return f"Unexpected {type(error).__name__}. The log has the details (lesionlab.log in the workspace)."
