"""A plugin's fitted estimator in a model file, in the skops format: plain data, and the names of types.

Which types may be built is decided by the installed plugin, and never by the file.
"""

import sys
from typing import Any

from lesionlab.core.errors import UserError
from lesionlab.core.plugins.frozen import Frozen

# The parts of scikit-learn whose classes fitted classifiers hold, beyond the estimators that skops trusts anyway.
_SKLEARN_PARTS = (
    "sklearn.calibration",
    "sklearn.ensemble.",
    "sklearn.gaussian_process.",
    "sklearn.metrics.",
    "sklearn.model_selection.",
    "sklearn.multiclass",
    "sklearn.neighbors.",
    "sklearn.neural_network.",
    "sklearn.tree.",
    "sklearn.utils._bunch",
    "sklearn.utils._metadata_requests",
)
_SCORE_FUNCTIONS = "sklearn.metrics."
_CONTAINERS = ("collections.OrderedDict", "collections.defaultdict", "builtins.bytearray")
_BOOSTERS = ("xgboost.core.Booster", "lightgbm.basic.Booster")


def _defined_as(name: str) -> Any:
    """Return what a loaded module itself defines under a full name, or None. Nothing is imported for it."""
    module_name, _, attribute = name.rpartition(".")
    found = getattr(sys.modules.get(module_name), "__dict__", {}).get(attribute)
    return found if getattr(found, "__module__", None) == module_name else None


def _is_expected(name: str, frozen: Frozen, in_plugin: list[str]) -> bool:
    """Tell whether fitting the plugin's estimator, whose unusual types are `in_plugin`, can have made this type."""
    if name in in_plugin or name in _CONTAINERS:
        return True
    found = _defined_as(name)
    if found is None:
        return False
    if found.__module__ == frozen.module_name or name.startswith(_SCORE_FUNCTIONS):
        return True
    if name.startswith(_SKLEARN_PARTS):
        return isinstance(found, type)
    libraries = {each.partition(".")[0] for each in in_plugin}
    return name.partition(".")[0] in libraries and (name in _BOOSTERS or hasattr(found, "get_params"))


def _unexpected(names: list[str], frozen: Frozen, trusted: tuple[str, ...]) -> list[str]:
    import skops.io

    in_plugin = skops.io.get_untrusted_types(data=skops.io.dumps(frozen.thaw()))
    return [name for name in names if name not in trusted and not _is_expected(name, frozen, in_plugin)]


def dumps(estimator: Any, frozen: Frozen, trusted: tuple[str, ...]) -> bytes:
    """Write a fitted estimator, or refuse one that `loads` would not take back."""
    import skops.io

    with frozen.blamed():
        data = skops.io.dumps(estimator)
        names = skops.io.get_untrusted_types(data=data)
        unexpected = _unexpected(names, frozen, trusted)
        if unexpected:
            raise UserError(
                "Once fitted it holds types that a model file may not. If building them from a stranger's data runs "
                f"no code, declare it with trusted={unexpected}"
            )
        skops.io.loads(data, trusted=names)
    return data


def loads(data: bytes, frozen: Frozen, trusted: tuple[str, ...]) -> Any:
    """Read a fitted estimator of this plugin."""
    import skops.io

    names = skops.io.get_untrusted_types(data=data)
    unexpected = _unexpected(names, frozen, trusted)
    if unexpected:
        raise UserError(f"This model file holds {', '.join(unexpected)}, which the {frozen.label} does not use.")
    return skops.io.loads(data, trusted=names)
