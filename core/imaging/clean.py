"""Cleaning steps. Each takes and returns uint8 RGB, (rows, columns, 3)."""

import cv2
import numpy as np

from lesionlab.core.jit import kernel

_HAIR_CONTRAST = 18  # the gray levels by which a hair is darker than what lies beside it
_DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
_SHADES_OF_GRAY_POWER = 6


def hair_mask(rgb: np.ndarray) -> np.ndarray:
    """Mark thin, long, dark structures. Dots and globules are too short to count, so they stay."""
    longer_side = max(rgb.shape[:2])
    widest_hair = max(3, (longer_side // 40) | 1)  # odd, so that the square below has a centre
    shortest_hair = longer_side / 14

    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    darkness = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((widest_hair, widest_hair), np.uint8))
    _, thin_and_dark = cv2.threshold(darkness, _HAIR_CONTRAST, 1, cv2.THRESH_BINARY)
    _, part_of_pixel, statistics, _ = cv2.connectedComponentsWithStats(thin_and_dark)

    boxes = statistics[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
    lengths = boxes.max(axis=1)
    # A slanted hair fills little of its box. A level one fills its box, which is then narrow.
    largest_area = np.maximum(0.22 * boxes.prod(axis=1), 0.4 * widest_hair * lengths)
    is_hair = (lengths > shortest_hair) & (statistics[:, cv2.CC_STAT_AREA] < largest_area)
    is_hair[0] = False  # the background

    hair = is_hair.view(np.uint8).take(part_of_pixel)
    return cv2.dilate(hair, np.ones((3, 3), np.uint8))


@kernel
def _inpaint(rgb: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Fill each hole pixel from the nearest sound pixel in eight directions, weighted by closeness."""
    rows, columns = holes.shape
    result = rgb.copy()
    for row in range(rows):
        for column in range(columns):
            if not holes[row, column]:
                continue
            red = 0.0
            green = 0.0
            blue = 0.0
            total_weight = 0.0
            for step_y, step_x in _DIRECTIONS:
                y = row + step_y
                x = column + step_x
                while 0 <= y < rows and 0 <= x < columns and holes[y, x]:
                    y += step_y
                    x += step_x
                if 0 <= y < rows and 0 <= x < columns:
                    weight = 1 / ((y - row) ** 2 + (x - column) ** 2)
                    red += weight * rgb[y, x, 0]
                    green += weight * rgb[y, x, 1]
                    blue += weight * rgb[y, x, 2]
                    total_weight += weight
            if total_weight:
                # Storing cuts the fraction off, so adding a half rounds.
                result[row, column, 0] = red / total_weight + 0.5
                result[row, column, 1] = green / total_weight + 0.5
                result[row, column, 2] = blue / total_weight + 0.5
    return result


def remove_hair(rgb: np.ndarray) -> np.ndarray:
    """Paint over what `hair_mask` marks, with the colors around it."""
    return _inpaint(rgb, hair_mask(rgb))


def denoise(rgb: np.ndarray) -> np.ndarray:
    """Take the median of each 3 × 3 window, channel by channel."""
    return cv2.medianBlur(rgb, 3)


def sharpen(rgb: np.ndarray) -> np.ndarray:
    """Unsharp mask: add half of what a Gaussian blur of one pixel removes."""
    blurred = cv2.GaussianBlur(rgb, ksize=(0, 0), sigmaX=1)
    return cv2.addWeighted(rgb, 1.5, blurred, -0.5, gamma=0)


def color_constancy(rgb: np.ndarray) -> np.ndarray:
    """Shades of Gray: scale the channels so that their sixth-power means agree."""
    levels = np.arange(256.0)
    histograms = np.array([cv2.calcHist([rgb], [channel], None, [256], [0, 256]).ravel() for channel in range(3)])
    mean_powers = histograms @ levels**_SHADES_OF_GRAY_POWER / histograms[0].sum()
    light = mean_powers ** (1 / _SHADES_OF_GRAY_POWER) + 1e-9  # never zero, even in a black channel
    gains = np.sqrt(np.mean(light**2)) / light
    new_levels = np.rint(np.outer(levels, gains)).clip(0, 255).astype(np.uint8)
    return cv2.LUT(rgb, new_levels[np.newaxis])
