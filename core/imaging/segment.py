"""Lesion masks: uint8 (rows, columns) of 0 and 1, at the size of the image.

A "radius" is a distance from the image's centre that is 1 at the middle of a side and 1.41 in a corner.
"""

from functools import lru_cache

import cv2
import numpy as np

from lesionlab.core.imaging.decode import fit, resize_mask

METHODS = {
    "auto": "Distance from the surrounding skin's color; robust to dark corners, rulers, hair and pale lesions.",
    "kmeans": "Paper B's 2-means on RGB: the darker cluster.",
    "dataset": "The dataset's own masks, and auto for images that have none.",
}

_SEARCH_SIDE = 128  # lesions are looked for at this size
_CENTRE_RADIUS = 0.7  # nothing nearer than this is part of a dark frame
_CORNER_RADIUS = 1.33
_MOST_LLOYD_STEPS = 50
_EVERY_THIRD = np.s_[::3, ::3]  # the pixels that the skin's color is learned from
_FEWEST_SKIN_PIXELS = 20
_SURFACE_RIDGE = np.diag([1e-6, 0.06, 0.06, 0.06])  # leaves the level free, and holds the slopes and the bulge back
_FARTHEST = 999  # stands in for the distance to an outline that does not exist
_LEAST_LAB_CONTRAST = 15


def _coordinates(rows: int, columns: int) -> tuple[np.ndarray, ...]:
    """Return y and x of each pixel, from −1 to 1."""
    return np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")


@lru_cache(16)
def _radius(rows: int, columns: int) -> np.ndarray:
    y, x = _coordinates(rows, columns)
    return np.hypot(x, y).astype(np.float32)


@lru_cache(16)
def _surface_terms(rows: int, columns: int) -> np.ndarray:
    """Return (rows, columns, 4): the level, the two slopes and the bulge that a smooth surface is a sum of."""
    y, x = _coordinates(rows, columns)
    return np.stack([np.ones_like(x), x, y, x * x + y * y - 1], axis=-1).astype(np.float32)


def _disc(width: float) -> np.ndarray:
    odd_width = int(width) | 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (odd_width, odd_width))


def field_of_view(rgb: np.ndarray) -> np.ndarray:
    """Mark what is neither a dark corner nor a dark frame, as bool (rows, columns)."""
    radius = _radius(*rgb.shape[:2])
    red = cv2.extractChannel(rgb, 0)
    skin_level = np.quantile(red[::4, ::4], 0.8)
    dark = (red < 0.45 * skin_level) & (radius > _CENTRE_RADIUS)

    parts, part_of_pixel = cv2.connectedComponents(dark.view(np.uint8))
    reaches_corner = np.zeros(parts, np.uint8)
    reaches_corner[part_of_pixel[radius > _CORNER_RADIUS]] = 1
    reaches_corner[0] = 0  # part 0 is all that is not dark

    margin = _disc(max(rgb.shape[:2]) / 18)
    visible = cv2.dilate(reaches_corner.take(part_of_pixel), margin) == 0
    return visible if visible.mean() > 0.1 else np.ones_like(visible)


def outlines_of(mask: np.ndarray) -> list[np.ndarray]:
    """Return the outer outline of each part of a mask, as OpenCV contours with every pixel."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return list(outlines)


def _filled(outlines: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), outlines, contourIdx=-1, color=1, thickness=cv2.FILLED)


def signed_distance(mask: np.ndarray) -> np.ndarray:
    """Return each pixel's distance to the outline, positive inside."""
    inside = cv2.distanceTransform(mask, cv2.DIST_L2, maskSize=3)
    outside = cv2.distanceTransform(1 - mask, cv2.DIST_L2, maskSize=3)
    return np.minimum(inside, _FARTHEST) - np.minimum(outside, _FARTHEST)


def kmeans(rgb: np.ndarray) -> np.ndarray:
    """Paper B's segmentation: the largest part of the darker of two RGB clusters, with holes filled."""
    visible = resize_mask(field_of_view(fit(rgb, _SEARCH_SIDE)).view(np.uint8), rgb.shape)
    step = max(1, max(rgb.shape[:2]) // _SEARCH_SIDE)
    pixels = rgb[::step, ::step][visible[::step, ::step] > 0].astype(np.float32)

    # Two clusters meet in a plane, and a pixel is dark if pixel · normal < offset. Lloyd's steps start from a
    # plane at the mean brightness, so no seed can change the result.
    normal = np.ones(3, np.float32)
    offset = pixels.sum(axis=1).mean()
    for _ in range(_MOST_LLOYD_STEPS):
        is_dark = (pixels @ normal < offset).astype(np.float32)
        if is_dark.min() == is_dark.max():
            return np.zeros_like(visible)
        is_light = 1 - is_dark
        dark_mean = is_dark @ pixels / is_dark.sum()
        light_mean = is_light @ pixels / is_light.sum()
        previous_offset = offset
        normal = light_mean - dark_mean
        offset = (light_mean @ light_mean - dark_mean @ dark_mean) / 2
        if offset == previous_offset:
            break

    projected = cv2.transform(rgb.astype(np.float32), normal[np.newaxis])
    darker = (projected < offset).view(np.uint8) & visible
    by_area = sorted(outlines_of(darker), key=cv2.contourArea)
    return _filled(by_area[-1:], rgb.shape)


def _skin_color(lab: np.ndarray, is_skin: np.ndarray) -> np.ndarray:
    """Fit a smooth surface to the skin, so that uneven light is not taken for lesion.

    It is a ridge regression that is repeated with less weight on the pixels that fitted badly, such as a ruler's.
    """
    all_terms = _surface_terms(*lab.shape[:2])
    sampled = is_skin[_EVERY_THIRD]
    terms = all_terms[_EVERY_THIRD][sampled]
    colors = lab[_EVERY_THIRD][sampled]
    median_color = np.median(colors, axis=0)
    deviations = colors - median_color

    residuals = deviations
    for _ in range(3):
        errors = np.square(residuals).sum(axis=1)
        weighted_terms = terms.T / (1 + errors / (np.median(errors) + 1)) ** 2
        total_weight = weighted_terms[0].sum()
        penalised = weighted_terms @ terms + _SURFACE_RIDGE * total_weight
        coefficients = np.linalg.solve(penalised, weighted_terms @ deviations).astype(np.float32)
        residuals = deviations - terms @ coefficients
    surface = all_terms.reshape(-1, len(coefficients)) @ coefficients + median_color
    return surface.reshape(lab.shape)


def _contrast(lab: np.ndarray, skin_color: np.ndarray) -> np.ndarray:
    """Distance from the skin's color. Darker and redder count in full; lighter and paler count less."""
    lighter, redder, yellower = cv2.split(lab - skin_color)
    lightness = np.maximum(-lighter, 0.05 * lighter)
    redness = np.maximum(2.2 * redder, -0.7 * redder)
    yellowness = np.maximum(2.8 * yellower, -1.4 * yellower)
    return np.sqrt(lightness**2 + redness**2 + yellowness**2)


def _central_parts(contrast: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """Mark the regions of high contrast, and keep those that are large, strong and central."""
    radius = _radius(*visible.shape)
    fading_to_corners = np.exp(-np.square(np.square(radius / 1.35)))
    score = contrast * fading_to_corners * visible
    score = cv2.convertScaleAbs(score, alpha=255 / max(float(score.max()), 1.0))

    otsu_level, _ = cv2.threshold(score[visible], 0, 1, cv2.THRESH_OTSU)
    stands_out = (score > 0.77 * otsu_level).view(np.uint8)
    without_specks = cv2.morphologyEx(stands_out, cv2.MORPH_OPEN, _disc(3))

    parts, part_of_pixel = cv2.connectedComponents(without_specks)
    pixel_weights = without_specks * score * np.exp(-4 * radius**2)
    weights = np.bincount(part_of_pixel.ravel(), weights=pixel_weights.ravel(), minlength=parts)
    is_kept = (weights >= 0.55 * weights.max()) & (weights > 0)
    return is_kept.view(np.uint8).take(part_of_pixel)


def _pigment(small: np.ndarray) -> np.ndarray:
    """Mark what differs from the skin, in an image of _SEARCH_SIDE."""
    visible = field_of_view(small)
    radius = _radius(*visible.shape)
    hairless = cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, _disc(3)), 3)
    lab = cv2.cvtColor(hairless, cv2.COLOR_RGB2Lab).astype(np.float32)

    rim_radius = np.quantile(radius[visible][::5], 0.77)
    is_skin = visible & (radius >= rim_radius)
    found = np.zeros(visible.shape, np.uint8)
    for _ in range(2):  # the second round learns the skin from all that the first left outside the lesion
        if is_skin[_EVERY_THIRD].sum() < _FEWEST_SKIN_PIXELS:
            break
        contrast = _contrast(lab, _skin_color(lab, is_skin))
        found = _central_parts(contrast, visible)
        away_from_lesion = cv2.dilate(found, np.ones((11, 11), np.uint8)) == 0
        is_skin = visible & away_from_lesion & (radius > 0.6)
    return found


def auto(rgb: np.ndarray) -> np.ndarray:
    """Find the central region that differs from the skin around it."""
    rows, columns = rgb.shape[:2]
    small = rgb
    if max(rows, columns) > 2 * _SEARCH_SIDE:
        small = fit(small, 2 * _SEARCH_SIDE)
    small = fit(small, _SEARCH_SIDE)
    outlines = outlines_of(_pigment(small))
    if not outlines:
        return np.zeros((rows, columns), np.uint8)

    # People outline a lesion smoothly and a little outside its pigment: go halfway to its hull, and add a margin.
    body = _filled(outlines, small.shape)
    hull = _filled([cv2.convexHull(np.vstack(outlines))], small.shape)
    depth = (signed_distance(hull) + signed_distance(body)) / 2
    margin = np.float32(0.7 + 2 * np.sqrt(body.mean()))
    depth = cv2.GaussianBlur(depth, ksize=(0, 0), sigmaX=1) + margin
    depth = cv2.resize(depth, (columns, rows), interpolation=cv2.INTER_LINEAR)
    return (depth > 0).view(np.uint8)


def segment(rgb: np.ndarray, method: str) -> np.ndarray:
    """Find the lesion by one of METHODS. The mask is empty if none is found."""
    return kmeans(rgb) if method == "kmeans" else auto(rgb)


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """Return the overlap of two masks, 2 |A ∩ B| / (|A| + |B|). Two empty masks agree fully."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    if not total:
        return 1.0
    return 2 * np.count_nonzero(first & second) / total


def doubt(rgb: np.ndarray, mask: np.ndarray) -> str:
    """Say why a mask is doubtful, or return an empty text."""
    share = np.count_nonzero(mask) / mask.size
    if share == 0:
        return "No lesion found"
    if share < 0.01:
        return "Covers under 1% of the image"
    if share > 0.9:
        return "Covers over 90% of the image"
    edges = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if edges.mean() > 0.25:
        return "Runs off the image"
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    lesion_color = cv2.mean(lab, mask)
    skin_color = cv2.mean(lab, 1 - mask)
    if np.linalg.norm(np.subtract(lesion_color, skin_color)) < _LEAST_LAB_CONTRAST:
        return "Barely differs from the skin"
    return ""


def outlined(rgb: np.ndarray, mask: np.ndarray, color: tuple[int, int, int] = (0, 230, 255)) -> np.ndarray:
    """Draw a mask's outline on a copy of the image."""
    outlines = outlines_of(resize_mask(mask, rgb.shape))
    thickness = max(1, round(max(rgb.shape[:2]) ** 0.5 / 9))
    return cv2.drawContours(rgb.copy(), outlines, contourIdx=-1, color=color, thickness=thickness, lineType=cv2.LINE_AA)
