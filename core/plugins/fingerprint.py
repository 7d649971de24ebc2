"""Describing a plugin by all that it computes with, so that an edit renews its cache and nothing else does.

The description follows a user's functions into the constants, helpers, classes and modules that they use. It holds no
comment, layout, file name or Python version, so the same code is the same plugin in a notebook, in a file and on a
colleague's machine. A library's functions count by their names alone.
"""

import ast
import dis
import importlib.util
import inspect
import linecache
import pickle
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from lesionlab.core.keys import digest, digest_bytes
from lesionlab.core.plugins.ownership import is_own_file, is_own_module

_PLAIN = (str, bytes, int, float, complex, bool, type(None), type(Ellipsis))
_Definition = ast.FunctionDef | ast.Lambda


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _operands(code: CodeType, *operations: str) -> list[str]:
    """List the names that some operations of the bytecode refer to."""
    instructions = [each for nested in _with_nested(code) for each in dis.get_instructions(nested)]
    return sorted({each.argval for each in instructions if each.opname in operations})


def _defines(node: _Definition, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
    first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    return node.name == code.co_name and first_line == code.co_firstlineno


def _definition(code: CodeType) -> _Definition | None:
    """Find the source of some code. A file that has been edited since it was imported is not its source."""
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename))
    try:
        tree = ast.parse(source)
        if Path(code.co_filename).is_file():
            compiled = compile(source, code.co_filename, "exec", dont_inherit=True)
            if code not in list(_with_nested(compiled)):
                return None
    except (SyntaxError, OSError):
        return None
    found = [node for node in ast.walk(tree) if isinstance(node, _Definition) and _defines(node, code)]
    return found[0] if len(found) == 1 else None


def _syntax(node: Any) -> Any:
    """Write a syntax tree as plain lists. Empty fields are left out, as each version of Python adds some."""
    if isinstance(node, list):
        return [_syntax(each) for each in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [[name, _syntax(value)] for name, value in ast.iter_fields(node) if value is not None and value != []]
    return [type(node).__name__, fields]


def _body_text(definition: _Definition) -> str:
    has_docstring = isinstance(definition, ast.FunctionDef) and ast.get_docstring(definition) is not None
    body = _syntax(definition.body)
    return digest(body[1:] if has_docstring else body)


def _bytecode_text(code: CodeType) -> str:
    parts: list[object] = []
    for nested in _with_nested(code):
        constants = [Fingerprint(each).digest for each in nested.co_consts if not isinstance(each, CodeType)]
        parts.append([nested.co_code.hex(), nested.co_names, constants])
    return digest(parts)


@lru_cache(4096)
def _text_of(code: CodeType) -> str:
    """Write a function's arguments and body. Where there is no source, as in `python -c`, its bytecode stands in."""
    definition = _definition(code)
    body = _body_text(definition) if definition else _bytecode_text(code)
    return f"{inspect.getargs(code)} {body}"


def _imported_source(name: str) -> str:
    """Digest a user's module that a function imports only when it is called."""
    package = name.partition(".")[0]
    spec = importlib.util.find_spec(package) if package not in ("", "lesionlab", "__main__") else None
    if not spec or not spec.origin or not spec.origin.endswith(".py") or not is_own_file(spec.origin):
        return ""
    origin = Path(spec.origin)
    files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return digest([digest_bytes(file.read_bytes()) for file in files])


def changed_parameters(estimator: Any) -> dict[str, Any]:
    """Return those parameters of a scikit-learn estimator that are not at their defaults."""
    signature = inspect.signature(type(estimator)).parameters
    changed = {}
    for name, value in estimator.get_params(deep=False).items():
        default = signature[name].default if name in signature else None
        is_default = value is default or (isinstance(value, _PLAIN) and repr(value) == repr(default))
        if not is_default:
            changed[name] = value
    return changed


class Fingerprint:
    """The digest of a value, with the user's own functions, classes and modules that were met on the way."""

    def __init__(self, value: Any) -> None:
        self.own_definitions: list[FunctionType | type] = []
        self.own_modules: set[str] = set()
        self._open: list[int] = []  # the ids of the values that are being described, to notice a circle
        self._described: dict[int, str] = {}
        self.digest = digest(self._describe(value))

    def _describe(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) in self._open:
            return "itself"
        self._open.append(id(value))
        try:
            return self._describe_content(value)
        finally:
            self._open.pop()

    def _describe_content(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, np.ndarray) and value.dtype != object:
            return [str(value.dtype), value.shape, digest_bytes(value.tobytes())]
        if type(value) in (list, tuple):
            return [self._describe(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(digest(self._describe(each)) for each in value)
        if type(value) is dict:
            return [[self._describe(key), self._describe(each)] for key, each in value.items()]
        return self._instance(value)

    def _definition(self, definition: FunctionType | type) -> str:
        if not is_own_module(definition.__module__):
            return self._of_library(definition)
        if id(definition) not in self._described:
            self.own_definitions.append(definition)
            self.own_modules.add(definition.__module__)
            content = self._class(definition) if isinstance(definition, type) else self._function(definition)
            self._described[id(definition)] = digest(content)
        return self._described[id(definition)]

    def _of_library(self, definition: FunctionType | type) -> str:
        """Name it. A function that a library has made for the user, as a decorator does, holds the user's values."""
        name = f"{definition.__module__.partition('.')[0]}.{definition.__qualname__}"
        if isinstance(definition, FunctionType) and "<locals>" in name:
            return digest(name, self._describe(_closure_of(definition)))
        return name

    def _function(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        names = [name for name in _operands(code, "LOAD_GLOBAL", "LOAD_NAME") if not name.startswith("__")]
        used_globals = {name: function.__globals__[name] for name in names if name in function.__globals__}
        values = [used_globals, _closure_of(function), function.__defaults__, function.__kwdefaults__]
        imported = [_imported_source(name) for name in _operands(code, "IMPORT_NAME")]
        return [_text_of(code), self._describe(values), imported]

    def _class(self, own_class: type) -> list[Any]:
        members = {}
        for name, member in sorted(vars(own_class).items()):
            is_bookkeeping = name.startswith(("__", "_abc_")) and not isinstance(member, FunctionType)
            if not is_bookkeeping:
                members[name] = member
        return [self._describe(own_class.__bases__), self._describe(members)]

    def _module(self, module: ModuleType) -> Any:
        if not is_own_module(module.__name__):
            return module.__name__
        self.own_modules.add(module.__name__)
        return self._describe({name: each for name, each in vars(module).items() if not name.startswith("__")})

    def _instance(self, value: Any) -> Any:
        if isinstance(value, property):
            return self._describe([value.fget, value.fset])
        if "__wrapped__" in dir(value) and not inspect.ismethod(value):  # as lru_cache, classmethod and Numba make
            return self._describe([type(value), value.__wrapped__])
        if hasattr(value, "get_params"):
            parameters = value.get_params(deep=False)
            learned = {name: each for name, each in vars(value).items() if name not in parameters}
            return self._describe([type(value), changed_parameters(value), learned])
        if hasattr(value, "detach") and hasattr(value, "numpy"):  # the pickle of a PyTorch tensor holds an address
            return self._describe(value.detach().cpu().numpy())
        try:
            reduced = value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        except TypeError:  # a type that pickle or cloudpickle knows by itself, if anything does
            return digest_bytes(cloudpickle.dumps(value))
        if isinstance(reduced, str):
            return reduced
        return self._describe([list(part) if isinstance(part, Iterator) else part for part in reduced])


def _closure_of(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]
