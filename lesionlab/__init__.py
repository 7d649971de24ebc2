"""Lesion Lab's command line. Importing this package makes `core`, `store`, `service` and `ui` importable."""

import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
APP = _PACKAGE / "app" if (_PACKAGE / "app").is_dir() else _PACKAGE.parent
sys.path.insert(0, str(APP))

from core import __version__ as __version__  # noqa: E402 - `core` is importable only now
