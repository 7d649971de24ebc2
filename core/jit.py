"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a single-threaded kernel that releases the GIL and is cached on disk."""
    return njit(cache=True, nogil=True, error_model="numpy")(function)


def inline(function: F) -> F:
    """Compile a helper into its callers, so that their loops still vectorise."""
    return njit(inline="always", error_model="numpy")(function)
