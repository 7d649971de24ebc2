"""The zones of a lesion image, and histograms and quantiles within them."""

import threading

import cv2
import numpy as np

from lesionlab.core.imaging.decode import fit
from lesionlab.core.imaging.segment import field_of_view, signed_distance
from lesionlab.core.jit import kernel

ZONES = ("core", "rim", "halo", "skin")
SIDES = ("lesion", "skin")
QUANTILES = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])


def nearest(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(labels, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


_latest = threading.local()


def zone_map(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Label each pixel with its index in ZONES, or 4 in a dark corner. Descriptors of one image share the result."""
    if getattr(_latest, "rgb", None) is not rgb or _latest.mask is not mask:
        _latest.zones, _latest.rgb, _latest.mask = _zones(rgb, mask), rgb, mask
    return _latest.zones


def _zones(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    small = fit(rgb, 128)
    depth = signed_distance(np.ones(small.shape[:2], np.uint8) if mask is None else nearest(mask, small.shape))
    reach = max(float(depth.max()), 1.0)
    zones = (depth < 0.35 * reach).astype(np.uint8) + (depth <= 0) + (depth < -0.25 * reach - 2)
    zones[~field_of_view(small)] = 4
    return nearest(zones, rgb.shape)


@kernel
def histograms(codes: np.ndarray, zones: np.ndarray, size: int, count: int) -> np.ndarray:
    """Count codes per zone as (count, size). A trace of the whole image stands in for an empty zone."""
    counts = np.zeros((8, size), np.uint32)
    for r in range(len(codes)):
        row, where = codes[r], zones[r]
        for c in range(len(row)):
            counts[where[c], row[c]] += np.uint32(1)
    return counts[:count] + counts.sum(0) / codes.size


@kernel
def quantiles(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Interpolate the quantiles of each row of counts, in units of bins."""
    result = np.empty((len(counts), len(shares)))
    for zone in range(len(counts)):
        row, total, level, below = counts[zone], counts[zone].sum(), 0, 0.0
        for i, share in enumerate(shares):
            while below + row[level] < share * total:
                below += row[level]
                level += 1
            result[zone, i] = level + (share * total - below) / row[level] - 0.5
    return result


def pyramid(image: np.ndarray, scales: int) -> list[np.ndarray]:
    """Halve an image again and again, stopping at a few pixels a side."""
    levels = [image]
    while len(levels) < scales:
        levels.append(cv2.pyrDown(levels[-1]) if min(levels[-1].shape[:2]) >= 8 else levels[-1])
    return levels
