"""The `lesionlab` command: which handler runs, and how its result and its errors are printed."""

import gc
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from lesionlab.api.notices import Notice
from lesionlab.commands import Output, arguments
from lesionlab.core.errors import explain

_OWN_OPTIONS = ("-h", "--help", "--version", "--json")
_INTERRUPTED = 130  # the status that shells give a program ended by Ctrl-C


def _with_default_command(words: list[str]) -> list[str]:
    """Put `serve` before no words at all, and before options that are not the program's own."""
    rest = [word for word in words if word not in _OWN_OPTIONS]
    starts_with_option = bool(rest) and rest[0].startswith("-")
    if not words or starts_with_option:
        return ["serve", *words]
    return words


def _print_notices_plainly() -> None:
    """A user of the command line has no use for the file and the line that Python gives with a warning."""
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **options: Any) -> None:
        if issubclass(category, Notice):
            print(f"lesionlab: {message}", file=sys.stderr)
        else:
            show_others(message, category, *place, **options)

    warnings.showwarning = show  # type: ignore[assignment]
    warnings.simplefilter("always", Notice)


def _imported(module: str) -> ModuleType:
    """Import a command and its libraries. They make no garbage, and looking for it in them would take 0.2 s."""
    if module in sys.modules:
        return sys.modules[module]
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def _handled(args: Namespace) -> Output | None:
    module, function = args.handler.split(".")
    handler = getattr(_imported(f"lesionlab.commands.{module}"), function)
    return handler(args)


def _print(output: Output, as_json: bool) -> None:
    import msgspec

    content = msgspec.json.encode(output.data) if as_json else output.text.encode(sys.stdout.encoding, "replace")
    sys.stdout.buffer.writelines([content, b"\n"])
    sys.stdout.flush()


def main(words: Sequence[str] | None = None) -> None:
    """Run the command that these words name, or else the program's own arguments. A failure ends the program."""
    parser = arguments.parser()
    args = parser.parse_args(_with_default_command(list(sys.argv[1:] if words is None else words)))
    if "handler" not in args:
        parser.error("name a command")
    _print_notices_plainly()
    try:
        output = _handled(args)
        if output:
            _print(output, args.json)
    except KeyboardInterrupt:
        print(f"\nlesionlab: Stopped. {args.if_stopped}", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        os._exit(1)  # the reader, such as `head`, has gone, and a tidy exit would complain of that
    except Exception as error:
        sys.exit(f"lesionlab: {explain(error)}")
    if output and output.error:
        sys.exit(f"lesionlab: {output.error}")
