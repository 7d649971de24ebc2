"""The `Lab` that commands work in."""

from argparse import Namespace

from lesionlab.api.lab import Lab
from lesionlab.service.studies import COMMAND_LINE


class _CommandLab(Lab):
    _who = COMMAND_LINE


def open_lab(args: Namespace) -> Lab:
    """Open the workspace that LESIONLAB_HOME names, with the command's scheduler if it takes one."""
    return _CommandLab(scheduler=getattr(args, "scheduler", None))
