"""The zones of a lesion image, histograms and quantiles within them, and the image at several scales.

With d a pixel's distance from the lesion's outline, positive inside, and D the largest d, both at 128 pixels:

    core   d ≥ 0.35 D
    rim    the rest of the lesion
    halo   outside, with d ≥ −0.25 D − 2
    skin   farther out

Dark corners and frames belong to no zone. The zones are this project's own design.
"""

import threading

import cv2
import numpy as np

from lesionlab.core.imaging.decode import fit
from lesionlab.core.imaging.segment import field_of_view, signed_distance
from lesionlab.core.jit import kernel

ZONES = ("core", "rim", "halo", "skin")
DARK_CORNER = len(ZONES)
SIDES = ("lesion", "skin")  # of the outline

_LABELS = DARK_CORNER + 1
_ZONE_MAP_SIDE = 128
_RIM_WIDTH = 0.35  # as a share of the lesion's greatest depth
_HALO_WIDTH = 0.25
_HALO_MARGIN = 2  # pixels, so that a tiny lesion has a halo too
_SMALLEST_SIDE_TO_HALVE = 8

_latest = threading.local()


def resize_labels(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bring a map of labels to the rows and columns of `shape`, without mixing them."""
    rows, columns = shape[:2]
    return cv2.resize(labels, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)


def zone_map(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Label each pixel with its index in ZONES, or DARK_CORNER.

    The descriptors of one image share the result, so do not change it.
    """
    is_remembered = getattr(_latest, "rgb", None) is rgb and _latest.mask is mask
    if not is_remembered:
        _latest.zones = _find_zones(rgb, mask)
        _latest.rgb = rgb
        _latest.mask = mask
    return _latest.zones


def _find_zones(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    small = fit(rgb, _ZONE_MAP_SIDE)
    lesion = np.ones(small.shape[:2], np.uint8) if mask is None else resize_labels(mask, small.shape)
    depth = signed_distance(lesion)
    greatest_depth = max(float(depth.max()), 1.0)

    outside_core = depth < _RIM_WIDTH * greatest_depth
    outside_rim = depth <= 0
    outside_halo = depth < -_HALO_WIDTH * greatest_depth - _HALO_MARGIN
    zones = outside_core.astype(np.uint8) + outside_rim + outside_halo  # the number of bounds crossed
    zones[~field_of_view(small)] = DARK_CORNER
    return resize_labels(zones, rgb.shape)


@kernel
def zone_histograms(codes: np.ndarray, zones: np.ndarray, size: int, zone_count: int) -> np.ndarray:
    """Count the codes below `size` in each of the first zones, as (zone_count, size).

    Each zone also gets the whole image's histogram, with the weight of one pixel. That stands in for an empty zone.
    """
    counts = np.zeros((_LABELS, size), np.uint32)
    for y in range(len(codes)):
        row_codes = codes[y]
        row_zones = zones[y]
        for x in range(len(row_codes)):
            counts[row_zones[x], row_codes[x]] += np.uint32(1)
    whole_image = counts.sum(axis=0) / codes.size
    return counts[:zone_count] + whole_image


@kernel
def quantiles(histograms: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return each histogram's quantiles at ascending shares, as (histograms, shares).

    They are in units of bins, with the pixels of bin b spread evenly from b − 0.5 to b + 0.5.
    """
    values = np.empty((len(histograms), len(shares)))
    for zone in range(len(histograms)):
        counts = histograms[zone]
        total = counts.sum()
        level = 0
        pixels_below = 0.0
        for place, share in enumerate(shares):
            pixels_wanted = share * total
            while pixels_below + counts[level] < pixels_wanted:
                pixels_below += counts[level]
                level += 1
            values[zone, place] = level + (pixels_wanted - pixels_below) / counts[level] - 0.5
    return values


def pyramid(image: np.ndarray, scales: int) -> list[np.ndarray]:
    """Return an image at full size, at half size and so on. One that is too small to halve is repeated."""
    images = [image]
    while len(images) < scales:
        if min(image.shape[:2]) >= _SMALLEST_SIDE_TO_HALVE:
            image = cv2.pyrDown(image)
        images.append(image)
    return images
