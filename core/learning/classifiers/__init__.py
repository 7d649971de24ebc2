"""The registry of classifiers. Their code is imported when first used, so that pages start quickly."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from lesionlab.core.errors import UserError
from lesionlab.core.learning.settings import Params
from lesionlab.core.registry import Registry

if TYPE_CHECKING:
    from lesionlab.core.learning.classifiers.base import Classifier


class Parameter(NamedTuple):
    """A setting of a classifier that a study may change."""

    default: float | int | str
    about: str
    bounds: tuple[float, float] = (0, 0)
    search: tuple[float, ...] = ()  # the values that a nested search draws from


@dataclass(frozen=True)
class Kind:
    """A classifier as the registry knows it, before any is made."""

    title: str
    about: str
    build: Callable[[Params, int], "Classifier"]  # takes the parameters and a seed
    parameters: dict[str, Parameter]
    seconds: Callable[[int, int, int], float]  # a rough time for one fit, from rows, columns and classes
    has_kernel_matrix: bool = False
    one_vs_one: bool = False  # it fits each pair of classes on its own, so a kernel matrix spans two
    network: bool = False  # it reads the `pixels` block and needs the deep extra
    other_parameters: tuple[str, ...] = ()  # a plugin's further settings, which its own estimator checks
    name: str = ""  # in study files
    revision: str = ""  # of a plugin's code

    def resolve(self, given: Mapping[str, float | int | str]) -> Params:
        """Check the given parameters and fill in the others."""
        resolved = {name: parameter.default for name, parameter in self.parameters.items()}
        for name, value in sorted(given.items()):
            if name in self.parameters:
                resolved[name] = self._checked(name, value)
            elif name in self.other_parameters:
                resolved[name] = value
            else:
                known = ", ".join([*self.parameters, *self.other_parameters]) or "none"
                raise UserError(f"{self.name} has no parameter '{name}'. It has {known}.")
        return resolved

    def _checked(self, name: str, value: float | int | str) -> float | int | str:
        """Convert a value to the type of its default, if that changes nothing and it is within the bounds."""
        parameter = self.parameters[name]
        wanted_type = type(parameter.default)
        if wanted_type is str:
            return str(value)
        low, high = parameter.bounds
        is_within_bounds = not isinstance(value, str) and low <= value <= high
        if is_within_bounds and wanted_type(value) == value:
            return wanted_type(value)
        number = "a whole number" if wanted_type is int else "a number"
        raise UserError(f"{name} of {self.name} is {value!r}. It must be {number} from {low:g} to {high:g}.")


def _build(module: str, estimator: str, fixed: Params, params: Params, seed: int) -> "Classifier":
    estimator_class = getattr(import_module(f"{__name__}.{module}"), estimator)
    return estimator_class(**fixed, **params, random_state=seed)


def _builder(module: str, estimator: str, **fixed: str) -> Callable[[Params, int], "Classifier"]:
    """Name a class of this package, without importing it yet."""
    return partial(_build, module, estimator, dict(fixed))


def _kernel_seconds(rows: int, columns: int, classes: int) -> float:
    return rows * rows * (columns * 1.5e-11 + 2e-8)


def _ridge_seconds(rows: int, columns: int, classes: int) -> float:
    factoring = rows**3 * 8e-12
    return _kernel_seconds(rows, columns, classes) + factoring


def _boosting_seconds(rows: int, columns: int, classes: int) -> float:
    trees_per_round = classes if classes > 2 else 1
    return 0.1 + (rows + 1500) * columns * trees_per_round * 3.5e-7


_C = Parameter(
    1.0,
    "Cost of errors: higher fits the training rows more tightly.",
    bounds=(1e-6, 1e6),
    search=(0.1, 0.3, 1, 3, 10, 30),
)
_GAMMA = Parameter(
    1.0,
    "Kernel narrowness, as a multiple of 1 / (features × variance).",
    bounds=(1e-6, 1e3),
    search=(0.25, 0.5, 1, 2),
)
_TREES = Parameter(100, "Number of trees.", bounds=(1, 5000))


def _svm(kernel: str, title: str, about: str, **parameters: Parameter) -> Kind:
    return Kind(
        title=title,
        about=about,
        build=_builder("svm", "Svm", kernel=kernel),
        parameters={"C": _C, **parameters},
        seconds=_kernel_seconds,
        has_kernel_matrix=True,
        one_vs_one=True,
    )


def _network(
    estimator: str, title: str, about: str, epochs: int, seconds_per_image: float, **parameters: Parameter
) -> Kind:
    return Kind(
        title=title,
        about=about,
        build=_builder("networks", estimator),
        parameters={
            "epochs": Parameter(epochs, "Passes over the training images.", bounds=(1, 500)),
            "learning_rate": Parameter(0.002, "Peak of the one-cycle learning rate.", bounds=(1e-6, 1)),
            **parameters,
        },
        seconds=lambda rows, columns, classes: rows * epochs * seconds_per_image,
        network=True,
    )


_BUILT_IN = {
    "svm-rbf": _svm("rbf", "SVM (RBF)", "A support vector machine with a smooth, curved boundary.", gamma=_GAMMA),
    "svm-linear": _svm("linear", "SVM (linear)", "A support vector machine with a flat boundary."),
    "svm-poly": _svm(
        "poly",
        "SVM (polynomial)",
        "A support vector machine on products of features.",
        gamma=_GAMMA,
        degree=Parameter(3, "Degree of the polynomial.", bounds=(1, 6), search=(2, 3)),
    ),
    "svm-sigmoid": _svm("sigmoid", "SVM (sigmoid)", "A support vector machine with a tanh kernel.", gamma=_GAMMA),
    "xgboost": Kind(
        title="XGBoost",
        about="Gradient-boosted decision trees.",
        build=_builder("trees", "Boosted"),
        parameters={
            "n_estimators": _TREES,
            "max_depth": Parameter(6, "Depth of each tree.", bounds=(1, 20), search=(2, 3, 4, 6, 8)),
            "learning_rate": Parameter(
                0.3, "How much each tree corrects.", bounds=(1e-4, 1), search=(0.05, 0.1, 0.2, 0.3)
            ),
            "max_bin": Parameter(32, "Histogram bins per feature. The library's 256 is much slower.", bounds=(2, 1024)),
        },
        seconds=_boosting_seconds,
    ),
    "logistic": Kind(
        title="Logistic regression",
        about="A linear model of the log-odds.",
        build=_builder("simple", "Logistic"),
        parameters={"C": _C._replace(search=(0.001, 0.01, 0.1, 1, 10))},
        seconds=lambda rows, columns, classes: rows * columns * classes * 5e-8,
    ),
    "gaussian-nb": Kind(
        title="Gaussian NB",
        about="Naive Bayes: each feature is an independent bell curve.",
        build=_builder("simple", "NaiveBayes"),
        parameters={
            "var_smoothing": Parameter(
                1e-9, "Share of the largest variance added to all.", bounds=(1e-15, 10), search=(1e-9, 1e-3, 0.1)
            )
        },
        seconds=lambda rows, columns, classes: rows * columns * 1e-8,
    ),
    "kernel-ridge": Kind(
        title="Kernel ridge",
        about="Least squares with an RBF kernel. It knows its own held-out scores, so fitted thresholds cost little.",
        build=_builder("kernels", "Ridge"),
        parameters={
            "alpha": Parameter(
                0.3, "Smoothing: higher fits more loosely.", bounds=(1e-3, 1e3), search=(0.03, 0.1, 0.3, 1, 3)
            ),
            "gamma": _GAMMA,
        },
        seconds=_ridge_seconds,
        has_kernel_matrix=True,
    ),
    "random-forest": Kind(
        title="Random forest",
        about="A vote of many deep decision trees.",
        build=_builder("trees", "Forest"),
        parameters={
            "n_estimators": _TREES,
            "min_samples_leaf": Parameter(1, "Fewest rows in a leaf.", bounds=(1, 1000), search=(1, 2, 4, 8)),
        },
        seconds=lambda rows, columns, classes: 0.2 + rows * columns**0.5 * 6e-5,
    ),
    "knn": Kind(
        title="k-nearest neighbours",
        about="A vote of the most similar training images.",
        build=_builder("kernels", "Neighbours"),
        parameters={"n_neighbors": Parameter(5, "Neighbours that vote.", bounds=(1, 500), search=(3, 5, 9, 15, 25))},
        seconds=lambda rows, columns, classes: _kernel_seconds(rows, columns, classes) / 4,
    ),
    "cnn": _network(
        "Cnn",
        "Small CNN",
        "Paper A's baseline: a small network trained from scratch.",
        epochs=15,
        seconds_per_image=0.004,
    ),
    "xception": _network(
        "Xception",
        "Xception",
        "Paper A's baseline: Xception, fine-tuned.",
        epochs=5,
        seconds_per_image=0.08,
        weights=Parameter("timm/legacy_xception.tf_in1k", "A model hub name, or `random`."),
    ),
}
CLASSIFIERS = Registry("classifier", {name: replace(kind, name=name) for name, kind in _BUILT_IN.items()})
