"""The versions of the software that fits a cell.

They are read from the modules that the process has loaded. What is installed can be newer, after an upgrade under a
running server.
"""

import platform
import sys
from collections.abc import Iterable

from lesionlab.core import __version__
from lesionlab.core.study.parts import kind_of
from lesionlab.core.study.spec import Recipe

# Module -> the name that it is known by.
_LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "numba": "numba",
    "cv2": "opencv",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
}


def _libraries_of(recipe: Recipe) -> dict[str, str]:
    """Name the libraries that a recipe can use, so that the text does not depend on what a worker ran before."""
    libraries = dict(_LIBRARIES)
    if recipe.learning.balance == "smote":
        libraries["imblearn"] = "imbalanced-learn"
    if recipe.classifier == "xgboost":
        libraries["xgboost"] = "xgboost"
    if kind_of(recipe).network:
        libraries["torch"] = "torch"
    return libraries


def loaded_versions(recipe: Recipe) -> str:
    """Write the versions that this process has just fitted a recipe with: "Lesion Lab 1.0, Python 3.12.1, numpy …"."""
    versions = [f"Lesion Lab {__version__}", f"Python {platform.python_version()}"]
    for module, name in _libraries_of(recipe).items():
        if module in sys.modules:
            versions.append(f"{name} {sys.modules[module].__version__}")
    return ", ".join(versions)


def merged(versions: Iterable[str]) -> str:
    """Write one text for a cell's folds. Workers of a cluster can differ, and then each is named."""
    return "; ".join(sorted(set(versions)))
