"""Compare color spaces, descriptors and classifiers on dermoscopy images. For research, not diagnosis."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lesionlab.core.plugins import classifier, color_space, descriptor

__version__ = "0.3.0"
__all__ = ["classifier", "color_space", "descriptor"]

# In a wheel, `core`, `store`, `service`, `ui` and the app lie in this package. In a checkout they lie beside it.
APP = Path(__file__).resolve().parent
if not (APP / "streamlit_app.py").exists():
    APP = APP.parent
    __path__.append(str(APP))

_MODULE_OF = {
    "classifier": "core.plugins",
    "color_space": "core.plugins",
    "descriptor": "core.plugins",
}


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used, so that `lesionlab --help` and the workers start at once."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'lesionlab' has no attribute '{name}'")
    return getattr(import_module(f"lesionlab.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
