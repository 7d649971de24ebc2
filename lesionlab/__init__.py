"""Lesion Lab's command line. Importing this package makes `core`, `store`, `service` and `ui` importable."""

import sys
from pathlib import Path

__version__ = "0.2.0"

_PACKAGE = Path(__file__).resolve().parent
APP = _PACKAGE / "app" if (_PACKAGE / "app").is_dir() else _PACKAGE.parent
sys.path.insert(0, str(APP))
