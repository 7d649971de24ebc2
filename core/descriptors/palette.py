"""Joint color histograms of the lesion's core and rim and of the skin, as differences from the skin's color."""

from itertools import product

import cv2
import numpy as np

from core.descriptors.base import Descriptor, Feature
from core.descriptors.regions import histograms, quantiles, zone_map

_EDGES = ((-110, -80, -55, -35, -18, -6, 8), (-4, 1, 5, 10, 16), (-14, -7, -2, 3, 9))
_SHAPE = [len(edges) + 1 for edges in _EDGES]


def palette(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    where = np.array([0, 1, 2, 2, 3], np.uint8).take(zone_map(rgb, mask))
    codes = np.zeros(where.shape, np.uint16)
    for plane, edges in zip(cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)), _EDGES):
        skin = quantiles(histograms(plane, where, 256, 3), np.array([0.5]))[2, 0]
        codes = codes * (len(edges) + 1) + cv2.LUT(plane, np.digitize(np.arange(256) - skin, edges).astype(np.uint8))
    counts = histograms(codes, where, int(np.prod(_SHAPE)), 3)
    return (counts / counts.sum(1, keepdims=True)).ravel()


def _ranges(edges: tuple[int, ...]) -> list[str]:
    return [f"under {edges[0]:+}", *(f"{a:+} to {b:+}" for a, b in zip(edges, edges[1:])), f"over {edges[-1]:+}"]


PALETTE = Descriptor(
    title="Palette",
    about="Joint Lab histograms of the core, the rim and the skin, measured from the skin's own color.",
    features=[
        Feature(
            f"{zone} L {light}, a {red}, b {yellow}",
            f"Share of the {zone} whose Lab color differs so from the skin's",
            "Color",
        )
        for zone in ("core", "rim", "skin")
        for light, red, yellow in product(*map(_ranges, _EDGES))
    ],
    describe=palette,
    per_channel=False,
    histogram=True,
    needs_mask=True,
    cost=20,
)
