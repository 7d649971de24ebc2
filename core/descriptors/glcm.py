"""Gray-level co-occurrence matrix (GLCM): six texture properties, at four angles and three numbers of gray levels.

Formula
    Reduce the channel to 8, 16 or 32 levels. p(i, j) is the share of pairs of neighbours with the levels i and j.
    A pair counts in both orders, and only if both pixels lie in the lesion. At 0°, 45°, 90° and 135° the neighbour is
    the right, lower right, lower and lower left pixel. With μ and σ² the mean and the variance of i under p:

        contrast       Σ p (i − j)²                0 for a flat region; large steps weigh most
        dissimilarity  Σ p |i − j|                 0 for a flat region; the mean step
        homogeneity    Σ p / (1 + (i − j)²)        1 for a flat region; falls towards 0 with the steps
        energy         √ASM
        correlation    Σ p (i − μ)(j − μ) / σ²     1 if smooth or flat, and near 0 for noise
        ASM            Σ p²                        1 for a flat region; falls as more kinds of pairs occur

Values
    72: for each number of levels, for each angle, the six properties. A lesion without a pair counts as flat.

Source
    Paper B, section 2.2.1. Its printed energy and correlation are misprints, so the properties are those of
    scikit-image's `graycoprops`. docs/descriptors.md has the references.
"""

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.jit import kernel

_LEVELS = (8, 16, 32)
_ANGLES = (0, 45, 90, 135)
_PROPERTIES = {
    "contrast": "Mean squared difference between neighbours",
    "dissimilarity": "Mean difference between neighbours",
    "homogeneity": "How alike neighbours are",
    "energy": "How few kinds of pairs dominate (the root of ASM)",
    "correlation": "How well a pixel predicts its neighbour",
    "ASM": "How few kinds of pairs dominate (the sum of squared shares)",
}
_PROPERTY_COUNT = len(_PROPERTIES)
_FINEST = max(_LEVELS)
_OUTSIDE = _FINEST  # one more level, for what is not lesion
_NO_VARIANCE = 1e-20


def glcm(channel: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 72 properties of the pairs inside the mask."""
    rows, columns = channel.shape
    inside = True if mask is None else mask.view(bool)
    padded = np.full((rows + 1, columns + 2), _OUTSIDE, np.uint8)  # on the left, on the right and below
    np.copyto(padded[:-1, 1:-1], channel >> 3, where=inside)  # from 256 levels to 32
    return _all_properties(_count_pairs(padded)).ravel()


@kernel
def _count_pairs(padded: np.ndarray) -> np.ndarray:
    """Count pairs as (angle, level, the neighbour's level), at the finest levels. Coarser ones are sums of these."""
    pairs = np.zeros((len(_ANGLES), _FINEST + 1, _FINEST + 1), np.uint32)
    for y in range(len(padded) - 1):
        row = padded[y]
        below = padded[y + 1]
        for x in range(len(row) - 2):
            here = row[x + 1]
            if here != _OUTSIDE:
                pairs[0, here, row[x + 2]] += np.uint32(1)
                pairs[1, here, below[x + 2]] += np.uint32(1)
                pairs[2, here, below[x + 1]] += np.uint32(1)
                pairs[3, here, below[x]] += np.uint32(1)
    return pairs


@kernel
def _shares(pairs: np.ndarray, levels: int) -> np.ndarray:
    """Turn one angle's counts into p, (levels, levels). Pairs with a neighbour outside are left out."""
    coarse = np.arange(_FINEST, dtype=np.uint8) // np.uint8(_FINEST // levels)
    p = np.zeros((levels, levels))
    for i, j in np.ndindex(_FINEST, _FINEST):
        p[coarse[i], coarse[j]] += pairs[i, j]
        p[coarse[j], coarse[i]] += pairs[i, j]
    if not p.any():
        p[0, 0] = 1
    p /= p.sum()
    return p


@kernel
def _properties(p: np.ndarray) -> tuple[float, ...]:
    levels = len(p)
    mean = (p.sum(axis=1) * np.arange(levels)).sum()
    contrast = 0.0
    dissimilarity = 0.0
    homogeneity = 0.0
    covariance = 0.0
    variance = 0.0
    asm = 0.0
    for i, j in np.ndindex(levels, levels):
        contrast += p[i, j] * (i - j) ** 2
        dissimilarity += p[i, j] * abs(i - j)
        homogeneity += p[i, j] / (1 + (i - j) ** 2)
        covariance += p[i, j] * (i - mean) * (j - mean)
        variance += p[i, j] * (i - mean) ** 2
        asm += p[i, j] ** 2
    energy = np.sqrt(asm)
    correlation = covariance / variance if variance > _NO_VARIANCE else 1.0
    return contrast, dissimilarity, homogeneity, energy, correlation, asm


@kernel
def _all_properties(pairs: np.ndarray) -> np.ndarray:
    values = np.empty((len(_LEVELS), len(_ANGLES), _PROPERTY_COUNT))
    for scale, levels in enumerate(_LEVELS):
        for angle in range(len(_ANGLES)):
            for place, value in enumerate(_properties(_shares(pairs[angle], levels))):
                values[scale, angle, place] = value
    return values


GLCM = Descriptor(
    title="GLCM",
    about="Gray-level co-occurrence inside the lesion: six texture properties at four angles and three gray scales.",
    features=[
        Feature(f"{name} {angle}° {levels} levels", meaning, "Texture", angle=f"{angle}°", levels=str(levels))
        for levels in _LEVELS
        for angle in _ANGLES
        for name, meaning in _PROPERTIES.items()
    ],
    describe=glcm,
    needs_mask=True,
    cost=2,
)
