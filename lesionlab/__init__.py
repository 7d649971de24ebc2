"""Compare color spaces, descriptors and classifiers on dermoscopy images. For research, not diagnosis.

>>> import lesionlab
>>> lab = lesionlab.Lab()
>>> study = lesionlab.Study(color_spaces=["gray", "hsv"], descriptors=["lbp"], classifiers=["svm-rbf"])
>>> lab.run(study, dataset="demo").table
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lesionlab.api.audit import Audit
    from lesionlab.api.cells import Cell, Comparison
    from lesionlab.api.datasets import Dataset
    from lesionlab.api.images import describe, segment
    from lesionlab.api.lab import Lab
    from lesionlab.api.leaderboard import Leaderboard
    from lesionlab.api.models import Model, load_model
    from lesionlab.api.notices import Notice
    from lesionlab.api.results import Result
    from lesionlab.api.study import Study
    from lesionlab.core.errors import UserError
    from lesionlab.core.plugins import classifier, color_space, descriptor

__all__ = [
    "Audit",
    "Cell",
    "Comparison",
    "Dataset",
    "Lab",
    "Leaderboard",
    "Model",
    "Notice",
    "Result",
    "Study",
    "UserError",
    "classifier",
    "color_space",
    "describe",
    "descriptor",
    "load_model",
    "segment",
]

# In a wheel, `core`, `store`, `service`, `ui` and the app lie in this package. In a checkout they lie beside it.
APP = Path(__file__).resolve().parent
if not (APP / "streamlit_app.py").exists():
    APP = APP.parent
    __path__.append(str(APP))

__version__: str = import_module("lesionlab.core").__version__

_MODULE_OF = {
    "Audit": "api.audit",
    "Cell": "api.cells",
    "Comparison": "api.cells",
    "Dataset": "api.datasets",
    "Lab": "api.lab",
    "Leaderboard": "api.leaderboard",
    "Model": "api.models",
    "Notice": "api.notices",
    "Result": "api.results",
    "Study": "api.study",
    "UserError": "core.errors",
    "classifier": "core.plugins",
    "color_space": "core.plugins",
    "describe": "api.images",
    "descriptor": "core.plugins",
    "load_model": "api.models",
    "segment": "api.images",
}


def _public(name: str) -> Any:
    """Import a public name when it is first used, so that `lesionlab --help` and the workers start at once."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'lesionlab' has no attribute '{name}'")
    return getattr(import_module(f"lesionlab.{_MODULE_OF[name]}"), name)


if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelled name
    __getattr__ = _public


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
