"""Exact and near duplicates, and the groups that they form with lesion and patient ids.

A signature holds the sign of the fine shading at each cell of a 32 × 32 grid, whether that sign is clear, and
the mean color. Signs weigh faint skin texture as much as the outline, which is what tells two similar lesions
apart. Only images that agree on a random handful of cells are compared, so the search is close to linear.
"""

import cv2
import numpy as np
import pandas as pd

from lesionlab.core.jit import kernel

SIDE = 128  # the least size to decode at
_BYTES = 128
_SIMILAR = 0.66
_BANDS = 96
_WINDOW = 64  # the most images of one bucket that each is compared with


def signature(rgb: np.ndarray) -> bytes:
    gray = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), (32, 32), interpolation=cv2.INTER_AREA)
    detail = gray - cv2.blur(gray, (3, 3))
    clear = abs(detail) > max(0.08, 0.3 * float(np.median(abs(detail))))
    return np.packbits([detail > 0, clear]).tobytes() + np.uint8(cv2.mean(rgb)[:3] + (0,) * 5).tobytes()


@kernel
def _bits(x: np.uint64) -> int:
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def similarity(a: np.ndarray, b: np.ndarray) -> float:
    """The cosine of two signatures as vectors of −1, 0 and 1. Mostly flat images resemble nothing."""
    agreement = clear_a = clear_b = 0
    for i in range(16):
        both = a[16 + i] & b[16 + i]
        agreement += _bits(both) - 2 * _bits(both & (a[i] ^ b[i]))
        clear_a += _bits(a[16 + i])
        clear_b += _bits(b[16 + i])
    return agreement / np.sqrt(clear_a * clear_b) if min(clear_a, clear_b) > 300 else 0.0


@kernel
def _root(parent: np.ndarray, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def _join(parent: np.ndarray, keys: np.ndarray, signatures: np.ndarray | None) -> None:
    """Join rows with equal keys that are not negative and, given signatures, also look alike."""
    order = np.argsort(keys, kind="mergesort")
    for at in range(len(order)):
        a = order[at]
        for b in order[at + 1 : at + 1 + _WINDOW]:
            if keys[a] != keys[b] or keys[a] < 0:
                break
            if signatures is not None:
                if similarity(signatures[a], signatures[b]) < _SIMILAR:
                    continue
                colors = signatures[a, 32:].view(np.uint8).astype(np.int16) - signatures[b, 32:].view(np.uint8)
                if np.abs(colors).max() > 10:
                    continue
            first, second = _root(parent, a), _root(parent, b)
            parent[max(first, second)] = min(first, second)


@kernel
def _roots(parent: np.ndarray) -> np.ndarray:
    return np.array([_root(parent, i) for i in range(len(parent))])


def _ids(column: pd.Series) -> np.ndarray:
    return np.where(column == "", -1, pd.factorize(column)[0])


def find_copies(images: pd.DataFrame) -> np.ndarray:
    """Number the images so that copies, resized or recompressed too, share a number."""
    order = np.argsort(images["digest"].to_numpy(), kind="stable")
    ordered, parent = images.iloc[order], np.arange(len(images))
    _join(parent, _ids(ordered["digest"]), None)
    data = np.frombuffer(bytearray().join(ordered["signature"]), np.uint8).reshape(len(images), -1)
    signs, rng = np.ascontiguousarray(data[:, :_BYTES].T), np.random.default_rng(0)
    for _ in range(_BANDS):
        keys = np.zeros(len(images), np.int64)
        for cell in rng.choice(8 * _BYTES, 15, replace=False):
            keys = 2 * keys + (signs[cell >> 3] >> (cell & 7) & 1)
        _join(parent, keys, data.view(np.uint64))
    return _roots(parent)[np.argsort(order)]


def grouped(images: pd.DataFrame) -> pd.DataFrame:
    """Add `copy`, and `group`, which joins images that share a lesion, a patient or a picture."""
    copies, parent = find_copies(images), np.arange(len(images))
    for keys in (copies, _ids(images["lesion"]), _ids(images["patient"])):
        _join(parent, keys, None)
    return images.assign(copy=copies, group=_roots(parent))
