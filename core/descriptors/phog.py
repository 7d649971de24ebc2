"""Pyramid of Histograms of Oriented Gradients, on the edges of a Canny detector that follows MATLAB's."""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.jit import inline, kernel

_SMOOTH = np.exp(-(np.arange(-6, 7) ** 2) / 4)
_SMOOTH /= _SMOOTH.sum()
_SLOPE = np.gradient(_SMOOTH)
_SLOPE /= _SLOPE[_SLOPE > 0].sum()


@inline
def _taps(out: np.ndarray, lines: np.ndarray, at: int, step: int, weights: np.ndarray, sign: float) -> None:
    """Convolve with an even or odd 13-tap kernel, whose taps lie `step` apart in `lines` from `at` on.

    Pairs are added from the outside in, as SciPy does. Step edges tie in Canny's ridge test, and the order of
    rounding decides those ties.
    """
    a, b, c, d = lines[at:], lines[at + step :], lines[at + 2 * step :], lines[at + 3 * step :]
    e, f, g, h = lines[at + 4 * step :], lines[at + 5 * step :], lines[at + 6 * step :], lines[at + 7 * step :]
    i, j, k = lines[at + 8 * step :], lines[at + 9 * step :], lines[at + 10 * step :]
    m, n = lines[at + 11 * step :], lines[at + 12 * step :]
    w0, w1, w2, w3, w4, w5, w6 = weights[:7]
    for x in range(len(out)):
        total = g[x] * w6 + (a[x] + sign * n[x]) * w0 + (b[x] + sign * m[x]) * w1 + (c[x] + sign * k[x]) * w2
        out[x] = total + (d[x] + sign * j[x]) * w3 + (e[x] + sign * i[x]) * w4 + (f[x] + sign * h[x]) * w5


@kernel
def _gradient(framed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take a channel with a replicated border of 6. Return its smoothed gradient and the magnitude, all flat."""
    width = framed.shape[1]
    rows, cols = framed.shape[0] - 12, width - 12
    image = framed.ravel().astype(np.float64)
    across = np.empty((rows + 12) * cols)
    for r in range(rows + 12):
        _taps(across[r * cols : (r + 1) * cols], image, r * width, 1, _SMOOTH, 1.0)
    u, v, down = np.empty(rows * cols), np.empty(rows * cols), np.empty(width)
    for r in range(rows):
        _taps(down, image, r * width, width, _SMOOTH, 1.0)
        _taps(u[r * cols : (r + 1) * cols], down, 0, 1, _SLOPE, -1.0)
    _taps(v, across, 0, cols, _SLOPE, -1.0)
    return u, v, np.sqrt(u * u + v * v)


@kernel
def _canny(u: np.ndarray, v: np.ndarray, strength: np.ndarray, cols: int) -> np.ndarray:
    """Return the flat positions of edge pixels, given the gradient and its magnitude scaled to 1."""
    rows = len(u) // cols
    levels = np.zeros((4, 64), np.uint32)
    for i in range(len(strength)):
        levels[i & 3, np.uint8(63 * strength[i] + 0.5)] += np.uint32(1)
    high = (np.argmax(levels.sum(0).cumsum() > 0.7 * len(strength)) + 1) / 64

    ridge = np.zeros(rows * cols, np.uint8)
    for r in range(1, rows - 1):
        at = r * cols
        up, row, down = strength[at - cols : at], strength[at : at + cols], strength[at + cols : at + 2 * cols]
        us, vs, out = u[at + 1 : at + cols], v[at + 1 : at + cols], ridge[at + 1 : at + cols]
        for c in range(cols - 2):  # free of branches, so that it vectorises
            nw, n, ne, w, here, e = up[c], up[c + 1], up[c + 2], row[c], row[c + 1], row[c + 2]
            sw, s, se = down[c], down[c + 1], down[c + 2]
            across, along = abs(us[c]), abs(vs[c])
            flat, falling = across >= along, us[c] * vs[c] > 0
            t = min(across, along) / max(across, along)
            ahead = (1 - t) * (e if flat else s) + t * (se if falling else (ne if flat else sw))
            behind = (1 - t) * (w if flat else n) + t * (nw if falling else (sw if flat else ne))
            out[c] = ((here >= ahead) & (here >= behind)) * ((here > 0.4 * high) + (here > high))

    edges, found = np.empty(rows * cols + 1, np.int32), 0
    for i in range(len(ridge)):
        edges[found] = i
        found += ridge[i] >> 1
    done = 0
    while done < found:  # weak ridge pixels that touch an edge are edges
        for step in (-cols - 1, -cols, -cols + 1, -1, 1, cols - 1, cols, cols + 1):
            i = edges[done] + step
            if ridge[i] == 1:
                ridge[i], edges[found] = 2, i
                found += 1
        done += 1
    return edges[:found]


@inline
def _sector(gx: np.int32, gy: np.int32) -> np.bool | np.integer | int:
    """Number the 45° sector of a gradient from 0, at −180°. A sector includes its upper bound."""
    if gy < 0:
        return (gx >= 0) + (gx > gy) + (gx > -gy)
    if gy == 0:
        return 7 if gx < 0 else 3
    return 4 + (gx < gy) + (gx < 0) + (gx < -gy)


@kernel
def _pyramid(channel: np.ndarray, edges: np.ndarray, mask: np.ndarray | None, bins: np.ndarray | None) -> np.ndarray:
    rows, cols = channel.shape
    row_cell, col_cell = np.empty((3, rows), np.int32), np.empty((3, cols), np.int32)
    for level in range(3):
        row_cell[level], col_cell[level] = np.arange(rows) // (rows >> level), np.arange(cols) // (cols >> level)
    pyramid = np.zeros(168)
    for position in edges:
        r, c = divmod(np.uint32(position), np.uint32(cols))
        if mask is not None and not mask[r, c]:
            continue
        gx = np.int32(channel[r, c + 1]) - np.int32(channel[r, c - 1])
        gy = np.int32(channel[r + 1, c]) - np.int32(channel[r - 1, c])
        weight, sector = np.sqrt(gx * gx + gy * gy), _sector(gx, gy)
        for level, first in enumerate((0, 1, 5)):
            i, j = row_cell[level, r], col_cell[level, c]
            if max(i, j) < 1 << level:
                slot = 8 * (first + (j << level) + i) + sector
                pyramid[slot] += weight
                if bins is not None:
                    bins[level, r, c] = slot
    return pyramid / pyramid.sum() if pyramid.sum() else pyramid


def phog(channel: np.ndarray, mask: np.ndarray | None = None, bins: np.ndarray | None = None) -> np.ndarray:
    """Return 168 values that sum to 1, or zeros for a flat channel. `bins` receives each edge pixel's features."""
    u, v, strength = _gradient(cv2.copyMakeBorder(channel, 6, 6, 6, 6, cv2.BORDER_REPLICATE))
    peak = strength.max()
    if peak == 0 or cv2.sumElems(channel)[0] <= 100:
        return np.zeros(168)
    strength /= peak
    return _pyramid(channel, _canny(u, v, strength, channel.shape[1]), mask, bins)


def _bins(channel: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    bins = np.full((3, *channel.shape), -1, np.int32)
    phog(channel, mask, bins)
    return bins


_CELLS = ["the whole image"] + [
    f"row {i + 1}, column {j + 1} of {n} × {n}" for n in (2, 4) for j, i in np.ndindex(n, n)
]

PHOG = Descriptor(
    title="PHOG",
    about="Pyramid of Histograms of Oriented Gradients: which way the edges run, in each part of the image.",
    features=[
        Feature(
            f"cell {i} at {angle}°", f"Edges with a gradient of {angle}° to {angle + 45}° in {cell}", angle=f"{angle}°"
        )
        for i, cell in enumerate(_CELLS)
        for angle in range(-180, 180, 45)
    ],
    describe=phog,
    bins=_bins,
    histogram=True,
    cost=10,
)
