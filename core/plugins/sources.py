"""Running the files of a plugins folder and the entry points, to learn what they declare."""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from lesionlab.core.plugins.declarations import Declaration, collected
from lesionlab.core.plugins.ownership import PLUGIN_PACKAGES, in_words

ENTRY_POINT_GROUP = "lesionlab.plugins"


class Source(NamedTuple):
    """What one file, entry point or program declares, or why it could not be run."""

    name: str
    declarations: list[Declaration]
    error: str = ""


def _source(name: str, run: Callable[[], object]) -> Source:
    try:
        with collected() as declarations, redirect_stdout(sys.stderr):  # standard output may be a command's JSON
            run()
    except (Exception, SystemExit) as error:
        return Source(name, [], in_words(error))
    return Source(name, declarations)


def _run_file(file: Path) -> None:
    """Run it under a name that cannot hide another module."""
    module = ModuleType(f"lesionlab_plugin_file_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))


def _comes_from(folder: Path, module: ModuleType) -> bool:
    spec = getattr(module, "__spec__", None)
    places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return any(place and Path(place).is_relative_to(folder) for place in places)


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Let the files of a folder import each other, afresh. Python's bytecode cache can miss a quick edit."""
    modules_before = set(sys.modules)
    dont_write_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        imported = [name for name in set(sys.modules) - modules_before if _comes_from(folder, sys.modules[name])]
        for name in imported:
            del sys.modules[name]
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = dont_write_bytecode


def contents(folder: Path) -> dict[Path, bytes | None]:
    """Read the Python files of a folder and its subfolders, to notice any edit."""
    found: dict[Path, bytes | None] = {}
    for file in folder.rglob("*.py"):
        try:
            found[file] = file.read_bytes()
        except OSError:
            found[file] = None
    return found


def from_files(folder: Path) -> list[Source]:
    """Run each file in a folder that is `importable`. A name that begins with `_` or `.` is no plugin."""
    files = [file for file in sorted(folder.glob("*.py")) if not file.name.startswith(("_", "."))]
    return [_source(file.name, partial(_run_file, file)) for file in files]


def _run_entry_point(entry_point: EntryPoint) -> None:
    """Import it. If it names a function without arguments, call that."""
    PLUGIN_PACKAGES.add(entry_point.module.partition(".")[0])
    loaded = entry_point.load()
    if inspect.isfunction(loaded) and not inspect.signature(loaded).parameters:
        loaded()


def from_entry_points() -> list[Source]:
    """Run the installed entry points."""
    found = entry_points(group=ENTRY_POINT_GROUP)
    return [_source(f"entry point {each.name}", partial(_run_entry_point, each)) for each in found]
