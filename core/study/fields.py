"""Which fields of a recipe enter a cache key, so that a new option at its default changes no key."""

from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from core.learning.classifiers import kind_of
from core.study.spec import Recipe

# Format 1 put these into every key, also at their defaults. Never add to either list.
_FIRST_FIELDS = frozenset({
    "color_space", "descriptor", "classifier", "selection", "params", "preparation", "learning",
    "size", "square", "hair", "denoise", "sharpen", "constancy", "masks", "lesion_only", "blank", "crop",
    "scaling", "fusion", "balance", "threshold", "keep", "trials", "inner_folds", "seed",
})  # fmt: skip
_FIRST_PARAMETERS = {
    "svm-rbf": ("C", "gamma"),
    "svm-linear": ("C",),
    "svm-poly": ("C", "gamma", "degree"),
    "svm-sigmoid": ("C", "gamma"),
    "xgboost": ("n_estimators", "max_depth", "learning_rate", "max_bin"),
    "logistic": ("C",),
    "gaussian-nb": ("var_smoothing",),
    "kernel-ridge": ("alpha", "gamma"),
    "random-forest": ("n_estimators", "min_samples_leaf"),
    "knn": ("n_neighbors",),
    "cnn": ("epochs", "learning_rate"),
    "xception": ("epochs", "learning_rate", "weights"),
}


def _keyed_parameters(recipe: Recipe) -> list[tuple[str, object]]:
    known = kind_of(recipe.classifier).parameters
    first = _FIRST_PARAMETERS.get(recipe.classifier, ())
    return [(name, value) for name, value in recipe.params if name in first or value != known[name].default]


def keyed_fields(settings: Struct) -> dict[str, Any]:
    """Return the fields of a recipe, or of a part of one, without any later addition that is at its default."""
    keyed = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.name in _FIRST_FIELDS or value != field.default:
            keyed[field.name] = keyed_fields(value) if isinstance(value, Struct) else value
    if isinstance(settings, Recipe):
        keyed["params"] = _keyed_parameters(settings)
    return keyed
