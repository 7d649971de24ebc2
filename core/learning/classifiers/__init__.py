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
        parameter = self.parameters[name]
        wanted_type = type(parameter.default)
        if wanted_type is str:
            return str(value)
        low, high = parameter.bounds
        if isinstance(value, str) or not low <= value <= high or wanted_type(value) != value:
            number = "a whole number" if wanted_type is int else "a number"
            raise UserError(f"{name} of {self.name} is {value!r}. It must be {number} from {low:g} to {high:g}.")
        return wanted_type(value)


def _build(module: str, estimator: str, fixed: Params, params: Params, seed: int) -> "Classifier":
    estimator_class = getattr(import_module(f"{__name__}.{module}"), estimator)
    return estimator_class(**fixed, **params, random_state=seed)


def _builder(module: str, estimator: str, **fixed: str) -> Callable[[Params, int], "Classifier"]:
    """Name a class of this package, without importing it yet."""
    return partial(_build, module, estimator, dict(fixed))


_C = Parameter(
    1.0, "Cost of errors: higher fits the training rows more tightly.", (1e-6, 1e6), (0.1, 0.3, 1, 3, 10, 30)
)
_GAMMA = Parameter(
    1.0, "Kernel narrowness, as a multiple of 1 / (features × variance).", (1e-6, 1e3), (0.25, 0.5, 1, 2)
)
_TREES = Parameter(100, "Number of trees.", (1, 5000))


def _kernel_seconds(n: int, d: int, k: int) -> float:
    return n * n * (d * 1.5e-11 + 2e-8)


def _svm(kernel: str, title: str, about: str, **parameters: Parameter) -> Kind:
    build = _builder("svm", "Svm", kernel=kernel)
    return Kind(title, about, build, {"C": _C, **parameters}, _kernel_seconds, has_kernel_matrix=True, one_vs_one=True)


def _network(title: str, about: str, estimator: str, cost: float, epochs: int, **parameters: Parameter) -> Kind:
    shared = {
        "epochs": Parameter(epochs, "Passes over the training images.", (1, 500)),
        "learning_rate": Parameter(0.002, "Peak of the one-cycle learning rate.", (1e-6, 1)),
    }
    return Kind(
        title,
        about,
        _builder("networks", estimator),
        shared | parameters,
        lambda n, d, k: n * epochs * cost,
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
        degree=Parameter(3, "Degree of the polynomial.", (1, 6), (2, 3)),
    ),
    "svm-sigmoid": _svm("sigmoid", "SVM (sigmoid)", "A support vector machine with a tanh kernel.", gamma=_GAMMA),
    "xgboost": Kind(
        "XGBoost",
        "Gradient-boosted decision trees.",
        _builder("trees", "Boosted"),
        {
            "n_estimators": _TREES,
            "max_depth": Parameter(6, "Depth of each tree.", (1, 20), (2, 3, 4, 6, 8)),
            "learning_rate": Parameter(0.3, "How much each tree corrects.", (1e-4, 1), (0.05, 0.1, 0.2, 0.3)),
            "max_bin": Parameter(32, "Histogram bins per feature. The library's 256 is much slower.", (2, 1024)),
        },
        lambda n, d, k: 0.1 + (n + 1500) * d * (k if k > 2 else 1) * 3.5e-7,
    ),
    "logistic": Kind(
        "Logistic regression",
        "A linear model of the log-odds.",
        _builder("simple", "Logistic"),
        {"C": _C._replace(search=(0.001, 0.01, 0.1, 1, 10))},
        lambda n, d, k: n * d * k * 5e-8,
    ),
    "gaussian-nb": Kind(
        "Gaussian NB",
        "Naive Bayes: each feature is an independent bell curve.",
        _builder("simple", "NaiveBayes"),
        {
            "var_smoothing": Parameter(
                1e-9, "Share of the largest variance added to all.", (1e-15, 10), (1e-9, 1e-3, 0.1)
            )
        },
        lambda n, d, k: n * d * 1e-8,
    ),
    "kernel-ridge": Kind(
        "Kernel ridge",
        "Least squares with an RBF kernel. It knows its own held-out scores, so fitted thresholds cost little.",
        _builder("kernels", "Ridge"),
        {
            "alpha": Parameter(0.3, "Smoothing: higher fits more loosely.", (1e-3, 1e3), (0.03, 0.1, 0.3, 1, 3)),
            "gamma": _GAMMA,
        },
        lambda n, d, k: _kernel_seconds(n, d, k) + n**3 * 8e-12,
        has_kernel_matrix=True,
    ),
    "random-forest": Kind(
        "Random forest",
        "A vote of many deep decision trees.",
        _builder("trees", "Forest"),
        {"n_estimators": _TREES, "min_samples_leaf": Parameter(1, "Fewest rows in a leaf.", (1, 1000), (1, 2, 4, 8))},
        lambda n, d, k: 0.2 + n * d**0.5 * 6e-5,
    ),
    "knn": Kind(
        "k-nearest neighbours",
        "A vote of the most similar training images.",
        _builder("kernels", "Neighbours"),
        {"n_neighbors": Parameter(5, "Neighbours that vote.", (1, 500), (3, 5, 9, 15, 25))},
        lambda n, d, k: _kernel_seconds(n, d, k) / 4,
    ),
    "cnn": _network("Small CNN", "Paper A's baseline: a small network trained from scratch.", "Cnn", 0.004, 15),
    "xception": _network(
        "Xception",
        "Paper A's baseline: Xception, fine-tuned.",
        "Xception",
        0.08,
        5,
        weights=Parameter("timm/legacy_xception.tf_in1k", "A model hub name, or `random`."),
    ),
}
CLASSIFIERS = Registry("classifier", {name: replace(kind, name=name) for name, kind in _BUILT_IN.items()})
