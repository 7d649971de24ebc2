"""What the runner needs of a cache. `store` provides it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from core.learning.metrics import Predictions
from core.study.plan import Outline
from core.study.spec import Recipe


@dataclass(frozen=True, eq=False)
class Cell:
    key: str
    recipe: Recipe
    outline: Outline
    error: str = ""  # why it failed
    seconds: float = 0
    predictions: Predictions | None = None
    replicates: np.ndarray | None = None  # (metrics, 1 + draws)
    by_fold: np.ndarray | None = None  # (metrics, folds)
    selection: dict[str, np.ndarray] = field(default_factory=dict)  # RFE's ranks, kept and curve, a row for each fold
    steps: np.ndarray | None = None  # (metrics, 2), from `intervals.steps`
    software: str = ""  # the versions that fitted it


class Features(Protocol):
    def held(self, block: str) -> list[str]:
        """List the image keys that a block has rows for."""

    def read(self, block: str, images: Sequence[str]) -> np.ndarray: ...

    def write(self, chunks: Sequence[tuple[str, Sequence[str], np.ndarray]]) -> None:
        """Keep (block, image keys, rows) triples."""


class Cells(Protocol):
    def done(self, keys: Sequence[str]) -> set[str]: ...

    def save(self, cell: Cell) -> None: ...

    def claim(self, key: str) -> AbstractContextManager[bool]:
        """Try briefly to become the only one, in any process, that computes this key."""
