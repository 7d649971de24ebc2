"""A plugin's code as bytes, with all that it refers to. Later edits do not reach it, and a worker needs no file.

These bytes go only from a program to its own workers. They never enter a workspace or a model file.
"""

import io
import marshal
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numba
from numba.extending import is_jitted

from lesionlab.core.errors import UserError
from lesionlab.core.plugins.fingerprint import Fingerprint
from lesionlab.core.plugins.ownership import in_words, is_own_module

_CLASS_ID = re.compile("[0-9a-f]{32}")
_CACHED_FUNCTION: Any = type(lru_cache(print))
_thawed: dict[str, Any] = {}
_thawing = threading.RLock()


class Frozen(NamedTuple):
    """One revision of a plugin's code."""

    label: str  # such as "descriptor 'tones'"
    revision: str
    pickled: bytes

    @property
    def module_name(self) -> str:
        """The module in which its own functions and classes are found, wherever they were written."""
        return f"lesionlab_plugin_{self.revision}"

    def thaw(self) -> Any:
        """Return this process's copy of the function or estimator."""
        with _thawing:
            if self.revision not in _thawed:
                code, definitions = cloudpickle.loads(self.pickled)
                _publish(self.module_name, definitions)
                _thawed[self.revision] = code
            return _thawed[self.revision]

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn whatever goes wrong meanwhile into an error that names the plugin."""
        try:
            yield
        except (Exception, SystemExit) as error:
            raise UserError(f"The {self.label}, a plugin, failed. {in_words(error)}") from error


def _publish(module_name: str, definitions: list[FunctionType | type]) -> None:
    """Gather functions and classes in one module, by which a saved model can name them."""
    module = ModuleType(module_name)
    for number, definition in enumerate(definitions):
        if hasattr(module, definition.__name__):
            definition.__name__ = f"{definition.__name__}_{number}"
        definition.__module__ = module_name
        setattr(module, definition.__name__, definition)
    sys.modules[module_name] = module


def _cached(function: Callable, parameters: dict[str, Any]) -> Callable:
    return lru_cache(**parameters)(function)


def _jitted(function: Callable, options: dict[str, Any]) -> Callable:
    return numba.jit(**options)(function)


class _Pickler(cloudpickle.Pickler):
    """Makes copies where cloudpickle would refer to the original, which a worker lacks and a notebook can change."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # with its file's name, for the messages of errors
            return marshal.loads, (marshal.dumps(value),)
        if is_jitted(value) and is_own_module(value.__module__):
            return _jitted, (value.py_func, value.targetoptions)
        if isinstance(value, _CACHED_FUNCTION) and is_own_module(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple):
            return _as_new_class(reduced)
        return reduced


def _as_new_class(reduced: tuple) -> tuple:
    """Drop the id by which cloudpickle would find a class again and overwrite its methods."""
    make, arguments, *rest = reduced
    anonymous = [None if isinstance(each, str) and _CLASS_ID.fullmatch(each) else each for each in arguments]
    return (make, tuple(anonymous), *rest)


@contextmanager
def _by_value(module_names: set[str]) -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in module_names - registered if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def freeze(label: str, code: Any, fingerprint: Fingerprint) -> Frozen:
    """Copy a function or an estimator as it is now. `fingerprint` is that of it and its options."""
    buffer = io.BytesIO()
    with _by_value(fingerprint.own_modules):
        _Pickler(buffer).dump((code, fingerprint.own_definitions))
    return Frozen(label, fingerprint.digest, buffer.getvalue())
