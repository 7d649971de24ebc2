"""Groups: the images that stay on one side of every split, because something links them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from lesionlab.core.jit import kernel

LINKING_COLUMNS = ("lesion", "patient", "tie", "digest", "copy", "lookalike")


@kernel
def _root(parent: np.ndarray, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]  # shortens the way for the next search
        row = parent[row]
    return row


@kernel
def _first_rows(count: int, pairs: np.ndarray) -> np.ndarray:
    """Union-find: `parent[row]` is an earlier row of the same set, and the first row is its own parent."""
    parent = np.arange(count)
    for pair in pairs:
        root = _root(parent, pair[0])
        other_root = _root(parent, pair[1])
        parent[max(root, other_root)] = min(root, other_root)
    for row in range(count):
        parent[row] = parent[parent[row]]
    return parent


def connected(count: int, pairs: np.ndarray) -> np.ndarray:
    """Give each of `count` rows the first row that a chain of `pairs`, of shape (links, 2), links it to."""
    return _first_rows(count, np.array(pairs, np.int64, order="C").reshape(-1, 2))


def pairs_sharing(keys: pd.Series | np.ndarray) -> np.ndarray:
    """Link each row to the first row that has its key. An empty text links nothing."""
    numbers, _ = pd.factorize(keys)
    _, first_rows = np.unique(numbers, return_index=True)
    rows = np.flatnonzero(np.asarray(keys != ""))
    return np.column_stack([rows, first_rows[numbers[rows]]])


def sharing_any(columns: Iterable[pd.Series | np.ndarray]) -> np.ndarray:
    """Number the rows so that those with one key in any of the columns share a number."""
    columns = list(columns)
    pairs = np.concatenate([pairs_sharing(keys) for keys in columns])
    return connected(len(columns[0]), pairs)


def grouped(images: pd.DataFrame) -> pd.DataFrame:
    """Add `group`, which joins the images that share a value in any of LINKING_COLUMNS."""
    return images.assign(group=sharing_any(images[name] for name in LINKING_COLUMNS))
