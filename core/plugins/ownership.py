"""Telling a user's own code, which is part of a plugin, from the libraries that it calls."""

import sys
import sysconfig
import traceback
from pathlib import Path

from lesionlab.core.errors import UserError

PLUGIN_PACKAGES: set[str] = set()  # installed like libraries, but named by an entry point
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_PRODUCT = Path(__file__).parents[1]


def is_own_file(file: str) -> bool:
    """Tell whether a source file lies outside Python, the installed libraries and this engine."""
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts) or file.startswith("<frozen"):
        return False
    return not path.is_relative_to(_STANDARD_LIBRARY) and not path.is_relative_to(_PRODUCT)


def is_own_module(name: str | None) -> bool:
    """Tell whether a module holds a user's code."""
    if name is None or name == "__main__":
        return True
    package = name.partition(".")[0]
    if package == "lesionlab" or package in sys.stdlib_module_names:
        return False
    if name not in sys.modules:
        return package not in sys.modules
    module = sys.modules[name]
    file = getattr(module, "__file__", None)
    if file is None:  # a folder without an __init__.py, or a module made at run time
        return any(map(is_own_file, getattr(module, "__path__", [])))
    return file.endswith(".py") and (package in PLUGIN_PACKAGES or is_own_file(file))


def in_words(error: BaseException) -> str:
    """Word an error of a plugin, with the last line of the user's own code that it passed."""
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    own_frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_own_file(frame.filename)]
    if own_frames:
        last = own_frames[-1]
        text = f"{text.rstrip('.')} ({Path(last.filename).name}, line {last.lineno})"
    return f"{text.rstrip('.')}."
