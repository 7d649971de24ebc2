"""Cleaning steps. Each takes and returns uint8 RGB."""

import cv2
import numpy as np

from lesionlab.core.jit import kernel


def hair_mask(rgb: np.ndarray) -> np.ndarray:
    """Mark thin, long, dark structures. Dots and globules are too short to count, so they stay."""
    longer = max(rgb.shape[:2])
    width = max(3, longer // 40 | 1)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    thin = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((width, width), np.uint8))
    dark = cv2.threshold(thin, 18, 1, cv2.THRESH_BINARY)[1]
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    box = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
    sparse = stats[:, cv2.CC_STAT_AREA] < np.maximum(0.22 * box.prod(1), 0.4 * width * box.max(1))
    is_hair = (box.max(1) > longer / 14) & sparse
    is_hair[0] = False
    return cv2.dilate(is_hair.view(np.uint8).take(labels), np.ones((3, 3), np.uint8))


@kernel
def _inpaint(rgb: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Fill each hole pixel from the nearest sound pixel in eight directions, weighted by closeness."""
    rows, cols = holes.shape
    result = rgb.copy()
    for r in range(rows):
        for c in range(cols):
            if not holes[r, c]:
                continue
            red = green = blue = total = 0.0
            for dr, dc in ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)):
                i, j = r + dr, c + dc
                while 0 <= i < rows and 0 <= j < cols and holes[i, j]:
                    i, j = i + dr, j + dc
                if 0 <= i < rows and 0 <= j < cols:
                    weight = 1 / ((i - r) ** 2 + (j - c) ** 2)
                    red += weight * rgb[i, j, 0]
                    green += weight * rgb[i, j, 1]
                    blue += weight * rgb[i, j, 2]
                    total += weight
            if total:
                result[r, c, 0] = red / total + 0.5
                result[r, c, 1] = green / total + 0.5
                result[r, c, 2] = blue / total + 0.5
    return result


def remove_hair(rgb: np.ndarray) -> np.ndarray:
    return _inpaint(rgb, hair_mask(rgb))


def denoise(rgb: np.ndarray) -> np.ndarray:
    return cv2.medianBlur(rgb, 3)


def sharpen(rgb: np.ndarray) -> np.ndarray:
    """Unsharp mask: add half of what a Gaussian blur of one pixel removes."""
    return cv2.addWeighted(rgb, 1.5, cv2.GaussianBlur(rgb, (0, 0), 1), -0.5, 0)


def color_constancy(rgb: np.ndarray) -> np.ndarray:
    """Shades of Gray: scale the channels so that their sixth-power means agree."""
    levels = np.arange(256.0)
    counts = np.array([cv2.calcHist([rgb], [i], None, [256], [0, 256]).ravel() for i in range(3)])
    light = (counts @ levels**6 / counts[0].sum()) ** (1 / 6) + 1e-9
    gain = np.sqrt(np.mean(light**2)) / light
    return cv2.LUT(rgb, np.rint(np.outer(levels, gain)).clip(0, 255).astype(np.uint8)[None])
