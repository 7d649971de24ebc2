"""Keeping the registries up to date with the plugins of a folder, the entry points and this program."""

import sys
import threading
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lesionlab.core.errors import UserError
from lesionlab.core.keys import digest
from lesionlab.core.plugins import sources
from lesionlab.core.plugins.declarations import OF_THIS_PROGRAM, Declaration
from lesionlab.core.plugins.entries import Entry, broken_entry, entry_of
from lesionlab.core.plugins.fingerprint import Fingerprint
from lesionlab.core.plugins.frozen import freeze
from lesionlab.core.plugins.ownership import in_words
from lesionlab.core.plugins.sources import Source
from lesionlab.core.registry import REGISTRIES

THIS_PROGRAM = "this program"


class Status(NamedTuple):
    """One plugin, or one file or entry point that is broken."""

    kind: str  # "color space", "descriptor" or "classifier"; empty for a broken file or entry point
    name: str
    source: str  # a file's name, an entry point, or "this program"
    revision: str
    error: str


class _Loaded(NamedTuple):
    status: Status
    entry: Entry | None


@dataclass
class _State:
    """What the last refresh found."""

    folder: Path | None = None
    contents: dict[Path, bytes | None] | None = field(default_factory=dict)
    from_entry_points: list[_Loaded] | None = None
    from_files: list[_Loaded] = field(default_factory=list)
    from_program: dict[Declaration, _Loaded] = field(default_factory=dict)
    statuses: list[Status] = field(default_factory=list)


_state = _State()
_refreshing = threading.RLock()


def _load(declared: Declaration, source: str, earlier: _Loaded | None = None) -> _Loaded:
    """Freeze a plugin and try it out, unless it is still the `earlier` revision."""
    kind = declared.registry.kind
    label = f"{kind} '{declared.name}'"
    try:
        fingerprint = Fingerprint([declared.code, declared.options])
        if earlier and earlier.status.revision == fingerprint.digest:
            return earlier
        frozen = freeze(label, declared.code, fingerprint)
    except Exception as error:  # such as an open file or a lock among its globals
        problem = f"The {label}, a plugin, cannot be copied for the workers. {in_words(error)}"
        return _broken(declared, source, digest(problem), problem)
    try:
        with redirect_stdout(sys.stderr):  # standard output may be a command's JSON
            entry = entry_of(declared, frozen)
    except UserError as error:
        return _broken(declared, source, digest(frozen.revision, "broken"), str(error))
    return _Loaded(Status(kind, declared.name, source, frozen.revision, ""), entry)


def _broken(declared: Declaration, source: str, revision: str, problem: str) -> _Loaded:
    status = Status(declared.registry.kind, declared.name, source, revision, problem)
    return _Loaded(status, broken_entry(declared, revision, problem))


def _load_all(found: list[Source]) -> list[_Loaded]:
    loaded = []
    for source in found:
        if source.error:
            loaded.append(_Loaded(Status("", source.name, source.name, "", source.error), None))
        loaded += [_load(declared, source.name) for declared in source.declarations]
    return loaded


def _one_for_each_name(loaded: list[_Loaded]) -> list[_Loaded]:
    """Keep the first plugin of a name, and report a later one as broken unless it is the very same."""
    first: dict[tuple[str, str], Status] = {}
    kept = []
    for status, entry in loaded:
        holder = first.setdefault((status.kind, status.name), status)
        if holder is status:
            kept.append(_Loaded(status, entry))
        elif holder.revision != status.revision and holder.source != THIS_PROGRAM:
            problem = f"The name '{status.name}' is taken by another {status.kind}, from {holder.source}."
            kept.append(_Loaded(status._replace(error=problem), None))
    return kept


def _register(loaded: list[_Loaded]) -> None:
    unloadable = [status for status, _ in loaded if not status.kind]
    problems = [f"The plugin {status.source} is broken. {status.error}" for status in unloadable]
    for kind, registry in REGISTRIES.items():
        registry.replace("plugins", {status.name: entry for status, entry in loaded if entry and status.kind == kind})
        registry.problems = problems


def _refresh_files(plugins_folder: Path) -> None:
    contents = sources.contents(plugins_folder)
    _state.folder = plugins_folder
    if contents == _state.contents:
        return
    _state.contents = contents  # first, as a plugin may open a workspace and so come here again
    try:
        with sources.importable(plugins_folder):
            _state.from_files = _load_all(sources.from_files(plugins_folder))
    except KeyboardInterrupt:
        _state.contents = None
        raise


def refresh(folder: Path | None = None) -> None:
    """Bring the registries up to date with this program's plugins, a folder's and the entry points', in that order.

    Without a folder, that of the last call is used. Files run again only if one has changed, and entry points once.
    """
    with _refreshing:
        if _state.from_entry_points is None:
            _state.from_entry_points = []  # a plugin may open a workspace, and so come here again
            _state.from_entry_points = _load_all(sources.from_entry_points())
        folder = folder or _state.folder
        if folder:
            _refresh_files(folder)
        _state.from_program = {
            declared: _load(declared, THIS_PROGRAM, _state.from_program.get(declared))
            for declared in list(OF_THIS_PROGRAM.values())
        }
        loaded = _one_for_each_name([*_state.from_program.values(), *_state.from_files, *_state.from_entry_points])
        _register(loaded)
        _state.statuses = [status for status, _ in loaded]


def folder() -> Path | None:
    """Return the folder of the last `refresh`."""
    return _state.folder


def statuses() -> list[Status]:
    """List what the last `refresh` found."""
    return list(_state.statuses)
