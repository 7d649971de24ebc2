"""Gray-level co-occurrence: six properties at four angles and three numbers of levels.

Pairs are one pixel apart, symmetric, and count only when both pixels lie in the lesion. The properties are
scikit-image's `graycoprops`. A flat region has contrast and dissimilarity 0, and 1 for the other four.
"""

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.jit import kernel

_PROPERTIES = {
    "contrast": "Mean squared difference between neighbours",
    "dissimilarity": "Mean difference between neighbours",
    "homogeneity": "How alike neighbours are",
    "energy": "How few kinds of pairs dominate (the root of ASM)",
    "correlation": "How well a pixel predicts its neighbour",
    "ASM": "How few kinds of pairs dominate (the sum of squared shares)",
}
_OUTSIDE = 32


@kernel
def _properties(framed: np.ndarray) -> np.ndarray:
    """Take 32-level pixels, with _OUTSIDE around the lesion, and return (levels, angle, property)."""
    counts = np.zeros((4, 33, 33), np.uint32)
    for r in range(len(framed) - 1):
        row, down = framed[r], framed[r + 1]
        for c in range(len(row) - 2):
            here = row[c + 1]
            if here != _OUTSIDE:
                counts[0, here, row[c + 2]] += np.uint32(1)
                counts[1, here, down[c + 2]] += np.uint32(1)
                counts[2, here, down[c + 1]] += np.uint32(1)
                counts[3, here, down[c]] += np.uint32(1)
    result = np.zeros((3, 4, 6))
    for scale in range(3):
        levels, shift = 8 << scale, 2 - scale
        for angle in range(4):
            p = np.zeros((levels, levels))
            for i, j in np.ndindex(32, 32):
                p[i >> shift, j >> shift] += counts[angle, i, j]
                p[j >> shift, i >> shift] += counts[angle, i, j]
            if not p.any():
                p[0, 0] = 1
            p /= p.sum()
            mean = (p.sum(1) * np.arange(levels)).sum()
            out, variance = result[scale, angle], 0.0
            for i, j in np.ndindex(levels, levels):
                out[0] += p[i, j] * (i - j) ** 2
                out[1] += p[i, j] * abs(i - j)
                out[2] += p[i, j] / (1 + (i - j) ** 2)
                out[4] += p[i, j] * (i - mean) * (j - mean)
                out[5] += p[i, j] ** 2
                variance += p[i, j] * (i - mean) ** 2
            out[3] = np.sqrt(out[5])
            out[4] = out[4] / variance if variance > 1e-20 else 1
    return result


def glcm(channel: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    framed = np.full((channel.shape[0] + 1, channel.shape[1] + 2), _OUTSIDE, np.uint8)
    np.copyto(framed[:-1, 1:-1], channel >> 3, where=True if mask is None else mask.view(bool))
    return _properties(framed).ravel()


GLCM = Descriptor(
    title="GLCM",
    about="Gray-level co-occurrence inside the lesion: six texture properties at four angles and three gray scales.",
    features=[
        Feature(f"{name} {angle}° {levels} levels", meaning, "Texture", angle=f"{angle}°", levels=str(levels))
        for levels in (8, 16, 32)
        for angle in (0, 45, 90, 135)
        for name, meaning in _PROPERTIES.items()
    ],
    describe=glcm,
    needs_mask=True,
    cost=2,
)
