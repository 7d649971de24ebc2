"""From a declared and frozen plugin to its entry in a registry, which checks what the plugin returns."""

import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from lesionlab.core.datasets import demo
from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.errors import UserError
from lesionlab.core.imaging import color
from lesionlab.core.imaging.color import ColorSpace
from lesionlab.core.learning.classifiers import Kind, Parameter
from lesionlab.core.learning.settings import Params
from lesionlab.core.plugins.declarations import Declaration, DeclaredClassifier, DeclaredColorSpace, DeclaredDescriptor
from lesionlab.core.plugins.fingerprint import changed_parameters
from lesionlab.core.plugins.frozen import Frozen

if TYPE_CHECKING:
    from lesionlab.core.learning.classifiers.base import Classifier

Entry = Descriptor | ColorSpace | Kind
_ANY_NUMBER = (-1e9, 1e9)
_NOT_ABOUT_LEARNING = ("random_state", "n_jobs", "verbose")


def _describe(frozen: Frozen, width: int | None, pixels: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Call a descriptor on copies, since other descriptors read the same arrays."""
    with frozen.blamed():
        inside = np.ones(pixels.shape[:2], bool) if mask is None else mask.astype(bool)
        returned = frozen.thaw()(pixels.copy(), inside)
        if returned is None:
            raise UserError("It returned nothing")
        with np.errstate(over="ignore"):
            values = np.asarray(returned, np.float32).ravel()
        if not len(values):
            raise UserError("It returned no values")
        if width is not None and len(values) != width:
            raise UserError(f"It returned {len(values)} values, where it must return {width} for every image")
        if np.isinf(values).any():
            raise UserError("It returned an infinite value, or one beyond 1e38. Return NaN for a missing one")
    return values


def _descriptor(declared: DeclaredDescriptor, frozen: Frozen) -> Descriptor:
    """Try it on a synthetic lesion, which tells its width and its speed."""
    rgb = demo.sample_image()
    pixels = color.split(rgb, "gray")["gray.gray"] if declared.per_channel else rgb
    width = len(_describe(frozen, len(declared.features) or None, pixels, None))
    start = time.perf_counter()  # the first call may have compiled or loaded something
    _describe(frozen, width, pixels, None)
    seconds = time.perf_counter() - start

    names = declared.features or [f"value {number}" for number in range(width)]
    return Descriptor(
        title=declared.title,
        about=declared.about,
        features=[Feature(name, declared.about) for name in names],
        describe=partial(_describe, frozen, width),
        cost=1e9 * seconds / rgb[..., 0].size,
        per_channel=declared.per_channel,
        histogram=declared.histogram,
        needs_mask=declared.needs_mask,
        revision=frozen.revision,
    )


def _convert(frozen: Frozen, count: int | None, rgb: np.ndarray) -> Sequence[np.ndarray]:
    with frozen.blamed():
        converted = np.atleast_3d(frozen.thaw()(rgb.copy()))
        shape = (*rgb.shape[:2], count or converted.shape[2])
        if converted.shape != shape:
            raise UserError(f"It returned the shape {converted.shape}, and not (rows, columns, channels), {shape}")
        if converted.dtype != np.uint8:
            raise UserError(f"It returned {converted.dtype}. Scale its channels to 0 to 255, and return uint8")
    return [np.ascontiguousarray(converted[..., place]) for place in range(shape[2])]


def _color_space(declared: DeclaredColorSpace, frozen: Frozen) -> ColorSpace:
    count = len(_convert(frozen, len(declared.channels) or None, demo.sample_image()))
    channels = declared.channels or tuple(str(number + 1) for number in range(count))
    return ColorSpace(declared.title, declared.about, channels, partial(_convert, frozen, count), frozen.revision)


def _build(frozen: Frozen, trusted: tuple[str, ...], params: Params, seed: int) -> "Classifier":
    from lesionlab.core.plugins.adapter import Adapter

    return Adapter(frozen, params, trusted, seed)


def _fit_seconds(rows: int, columns: int, classes: int) -> float:
    """Guess as for a forest."""
    return 0.2 + rows * columns**0.5 * 6e-5


def _classifier(declared: DeclaredClassifier, frozen: Frozen) -> Kind:
    """Offer the numbers that its author has set as parameters. A study file can set any other too."""
    from sklearn.base import clone, is_classifier

    with frozen.blamed():
        estimator = clone(frozen.thaw())
        if hasattr(estimator, "__sklearn_tags__") and hasattr(estimator, "score") and not is_classifier(estimator):
            raise UserError(f"{type(estimator).__name__} is no classifier")
    parameters = {
        name: Parameter(value, "A parameter of the plugin's estimator.", _ANY_NUMBER)
        for name, value in changed_parameters(estimator).items()
        if type(value) in (int, float) and abs(value) <= _ANY_NUMBER[1] and name not in _NOT_ABOUT_LEARNING
    }
    return Kind(
        title=declared.title,
        about=declared.about,
        build=partial(_build, frozen, declared.trusted),
        parameters=parameters,
        seconds=_fit_seconds,
        other_parameters=tuple(name for name in estimator.get_params() if name not in parameters),
        name=declared.name,
        revision=frozen.revision,
    )


def entry_of(declared: Declaration, frozen: Frozen) -> Entry:
    """Try a plugin out and return its entry, or raise a UserError that names it."""
    if isinstance(declared, DeclaredDescriptor):
        return _descriptor(declared, frozen)
    if isinstance(declared, DeclaredColorSpace):
        return _color_space(declared, frozen)
    assert isinstance(declared, DeclaredClassifier)
    return _classifier(declared, frozen)


def _fail(message: str, *arguments: Any) -> NoReturn:
    raise UserError(message)


def broken_entry(declared: Declaration, revision: str, message: str) -> Entry:
    """Stand in for a plugin that does not work, so that only its own cells of a study fail."""
    fail = partial(_fail, message)
    if isinstance(declared, DeclaredDescriptor):
        features = [Feature("value", message)]
        return Descriptor(declared.title, message, features, fail, 0, declared.per_channel, revision=revision)
    if isinstance(declared, DeclaredColorSpace):
        return ColorSpace(declared.title, message, declared.channels or ("1",), fail, revision)
    return Kind(declared.title, message, fail, {}, _fit_seconds, name=declared.name, revision=revision)
