"""How a fitted step enters a model file: as plain arrays, so that loading needs no pickle."""

from collections.abc import Mapping

import numpy as np


def _is_learned(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


class Storable:
    """A step that keeps all it learns in arrays whose names end in an underscore."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return what the fit has learned."""
        return {name: np.asarray(value) for name, value in vars(self).items() if _is_learned(name)}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take over what `to_arrays` gave, in place of a fit."""
        for name, array in arrays.items():
            if _is_learned(name):
                setattr(self, name, array)
