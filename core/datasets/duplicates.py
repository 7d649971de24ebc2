"""Exact and near duplicates, and the groups that they form with lesion and patient ids.

A signature holds the sign of the fine shading at each cell of a 32 × 32 grid, whether that sign is clear, and
the mean color. Signs weigh faint skin texture as much as the outline, which is what tells two similar lesions
apart. Only images that agree on a random handful of cells are compared, so the search is close to linear.

Sets of rows are kept as a union-find forest: `parent[row]` is a row of the same set, and a root is its own parent.
"""

import cv2
import numpy as np
import pandas as pd

from lesionlab.core.datasets import groups
from lesionlab.core.jit import kernel

SIDE = 128  # the least size to decode at

_GRID = 32
_CELLS = _GRID * _GRID
# In 64-bit words, a signature has a bit for each cell's sign, a bit for each cell's clearness, and then the color.
_SIGN_WORDS = _CELLS // 64
_COLOR_WORD = 2 * _SIGN_WORDS

_FEWEST_CLEAR_CELLS = 300
_LEAST_SIMILARITY = 0.66
_MOST_COLOR_DIFFERENCE = 10
_ROUNDS = 96
_CELLS_PER_ROUND = 15
_WINDOW = 64  # the most images of one bucket that each is compared with
_NO_KEY = -1


def signature(rgb: np.ndarray) -> bytes:
    """Sum a picture up in 264 bytes that resizing and recompression barely change."""
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grid = cv2.resize(gray, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
    shading = grid - cv2.blur(grid, (3, 3))
    strength = abs(shading)
    is_clear = strength > max(0.08, 0.3 * float(np.median(strength)))
    color_word = np.zeros(8, np.uint8)
    color_word[:3] = cv2.mean(rgb)[:3]
    return np.packbits([shading > 0, is_clear]).tobytes() + color_word.tobytes()


@kernel
def _count_ones(word: np.uint64) -> int:
    """Add up a word's bits in pairs, then in fours, then in bytes, and then add the bytes."""
    pairs = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    fours = (pairs & np.uint64(0x3333333333333333)) + ((pairs >> np.uint64(2)) & np.uint64(0x3333333333333333))
    eights = (fours + (fours >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((eights * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def similarity(first: np.ndarray, second: np.ndarray) -> float:
    """The cosine of two signatures as vectors of −1, 0 and 1. Mostly flat images resemble nothing."""
    agreement = 0
    clear_in_first = 0
    clear_in_second = 0
    for word in range(_SIGN_WORDS):
        first_is_clear = first[_SIGN_WORDS + word]
        second_is_clear = second[_SIGN_WORDS + word]
        both_clear = first_is_clear & second_is_clear
        opposed = both_clear & (first[word] ^ second[word])
        agreement += _count_ones(both_clear) - 2 * _count_ones(opposed)
        clear_in_first += _count_ones(first_is_clear)
        clear_in_second += _count_ones(second_is_clear)
    if min(clear_in_first, clear_in_second) <= _FEWEST_CLEAR_CELLS:
        return 0.0
    return agreement / np.sqrt(clear_in_first * clear_in_second)


@kernel
def _color_difference(first: np.ndarray, second: np.ndarray) -> int:
    """The largest difference between two signatures' mean red, green or blue."""
    first_color = first[_COLOR_WORD:].view(np.uint8).astype(np.int16)
    second_color = second[_COLOR_WORD:].view(np.uint8)
    return np.abs(first_color - second_color).max()


@kernel
def _root(parent: np.ndarray, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]  # shortens the way for the next search
        row = parent[row]
    return row


@kernel
def _roots(parent: np.ndarray) -> np.ndarray:
    return np.array([_root(parent, row) for row in range(len(parent))])


@kernel
def _join(parent: np.ndarray, keys: np.ndarray, signatures: np.ndarray | None) -> None:
    """Join rows that have the same key and, given signatures, also look alike."""
    order = np.argsort(keys, kind="mergesort")
    for place in range(len(order)):
        row = order[place]
        for other in order[place + 1 : place + 1 + _WINDOW]:
            if keys[row] != keys[other] or keys[row] == _NO_KEY:
                break
            if signatures is not None:
                if similarity(signatures[row], signatures[other]) < _LEAST_SIMILARITY:
                    continue
                if _color_difference(signatures[row], signatures[other]) > _MOST_COLOR_DIFFERENCE:
                    continue
            root = _root(parent, row)
            other_root = _root(parent, other)
            parent[max(root, other_root)] = min(root, other_root)


def _keys(column: pd.Series) -> np.ndarray:
    """Number the distinct texts of a column. An empty one joins nothing."""
    numbers, _ = pd.factorize(column)
    return np.where(column == "", _NO_KEY, numbers)


def _buckets(sign_bytes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Read the signs at some cells as one binary number for each image. `sign_bytes` is (bytes, images)."""
    buckets = np.zeros(sign_bytes.shape[1], np.int64)
    for cell in cells.tolist():
        byte, bit = divmod(cell, 8)
        signs = (sign_bytes[byte] >> bit) & 1
        buckets = 2 * buckets + signs
    return buckets


def find_copies(images: pd.DataFrame) -> np.ndarray:
    """Number the images so that copies, resized or recompressed too, share a number."""
    order = np.argsort(images["digest"].to_numpy(), kind="stable")  # so that file names decide nothing
    ordered = images.iloc[order]
    parent = np.arange(len(images))
    _join(parent, _keys(ordered["digest"]), None)

    signatures = np.frombuffer(bytearray().join(ordered["signature"]), np.uint8).reshape(len(images), -1)
    sign_bytes = np.ascontiguousarray(signatures[:, : _CELLS // 8].T)
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        cells = rng.choice(_CELLS, _CELLS_PER_ROUND, replace=False)
        _join(parent, _buckets(sign_bytes, cells), signatures.view(np.uint64))
    return _roots(parent)[np.argsort(order)]


def grouped(images: pd.DataFrame) -> pd.DataFrame:
    """Add `copy`, and `group`, which joins images that share a lesion, a patient or a picture."""
    copies = find_copies(images)
    return groups.grouped(images.assign(copy=copies, lookalike=copies))
