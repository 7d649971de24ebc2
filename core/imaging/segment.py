"""Lesion masks: uint8 (rows, columns) of 0 and 1, at the size of the image."""

from functools import lru_cache

import cv2
import numpy as np

from lesionlab.core.imaging.decode import fit, resize_mask

METHODS = {
    "auto": "Distance from the surrounding skin's color; robust to dark corners, rulers, hair and pale lesions.",
    "kmeans": "Paper B's 2-means on RGB: the darker cluster.",
    "dataset": "The dataset's own masks, and auto for images that have none.",
}


@lru_cache(16)
def _geometry(rows: int, cols: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's distance from the centre (1 at the middle of a side) and the terms of a smooth surface."""
    y, x = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, cols), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x + y * y - 1], -1)
    return np.hypot(x, y).astype(np.float32), terms.astype(np.float32)


def _disc(width: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(width) | 1,) * 2)


def field_of_view(rgb: np.ndarray) -> np.ndarray:
    """Mark what is neither a dark corner nor a dark frame, as bool (rows, columns)."""
    radius, _ = _geometry(*rgb.shape[:2])
    value = cv2.extractChannel(rgb, 0)
    dark = ((value < 0.45 * np.quantile(value[::4, ::4], 0.8)) & (radius > 0.7)).view(np.uint8)
    count, labels = cv2.connectedComponents(dark)
    outside = np.zeros(count, np.uint8)
    outside[labels[radius > 1.33]] = 1
    outside[0] = 0
    view = cv2.dilate(outside.take(labels), _disc(max(rgb.shape[:2]) / 18)) == 0
    return view if view.mean() > 0.1 else np.ones_like(view)


def _filled(outlines: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), outlines, -1, 1, cv2.FILLED)


def outlines_of(mask: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def kmeans(rgb: np.ndarray) -> np.ndarray:
    """Paper B's segmentation: the largest part of the darker of two RGB clusters, with holes filled."""
    view = resize_mask(field_of_view(fit(rgb, 128)).view(np.uint8), rgb.shape)
    step = max(1, max(rgb.shape[:2]) // 128)
    pixels = rgb[::step, ::step][view[::step, ::step] > 0].astype(np.float32)
    normal, offset = np.ones(3, np.float32), pixels.sum(1).mean()
    for _ in range(50):  # Lloyd's steps from a split at the mean brightness, so no seed can change the result
        dark = (pixels @ normal < offset).astype(np.float32)
        if dark.min() == dark.max():
            return np.zeros_like(view)
        low, high = dark @ pixels / dark.sum(), (1 - dark) @ pixels / (1 - dark).sum()
        previous, normal, offset = offset, high - low, (high @ high - low @ low) / 2
        if offset == previous:
            break
    darker = (cv2.transform(rgb.astype(np.float32), normal[None]) < offset).view(np.uint8) & view
    return _filled(sorted(outlines_of(darker), key=cv2.contourArea)[-1:], rgb.shape)


def _skin(lab: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Fit a smooth surface to the sampled skin, so that uneven light is not taken for lesion."""
    terms = _geometry(*lab.shape[:2])[1]
    colors, x = lab[::3, ::3][sample[::3, ::3]], terms[::3, ::3][sample[::3, ::3]]
    centre = np.median(colors, 0)
    residual = colors = colors - centre
    ridge = np.diag([1e-6, 0.06, 0.06, 0.06])
    for _ in range(3):
        error = np.square(residual).sum(1)
        weighted = x.T / (1 + error / (np.median(error) + 1)) ** 2
        surface = np.linalg.solve(weighted @ x + ridge * weighted[0].sum(), weighted @ colors).astype(np.float32)
        residual = colors - x @ surface
    return (terms.reshape(-1, 4) @ surface + centre).reshape(lab.shape)


def _contrast(lab: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """Distance from the skin's color. Darker and redder count in full; lighter and paler count less."""
    light, a, b = cv2.split(lab - skin)
    light, a, b = np.maximum(-light, 0.05 * light), np.maximum(2.2 * a, -0.7 * a), np.maximum(2.8 * b, -1.4 * b)
    return np.sqrt(light**2 + a**2 + b**2)


def _central_parts(contrast: np.ndarray, view: np.ndarray) -> np.ndarray:
    radius = _geometry(*view.shape)[0]
    score = contrast * np.exp(-np.square(np.square(radius / 1.35))) * view
    score = cv2.convertScaleAbs(score, alpha=255 / max(float(score.max()), 1.0))
    level = 0.77 * cv2.threshold(score[view], 0, 1, cv2.THRESH_OTSU)[0]
    found = cv2.morphologyEx((score > level).view(np.uint8), cv2.MORPH_OPEN, _disc(3))
    count, labels = cv2.connectedComponents(found)
    mass = np.bincount(labels.ravel(), (found * score * np.exp(-4 * radius**2)).ravel(), count)
    return ((mass >= 0.55 * mass.max()) & (mass > 0)).view(np.uint8).take(labels)


def auto(rgb: np.ndarray) -> np.ndarray:
    """Find the central region that differs from the skin around it."""
    small = fit(fit(rgb, 256) if max(rgb.shape[:2]) > 256 else rgb, 128)
    view, radius = field_of_view(small), _geometry(*small.shape[:2])[0]
    hairless = cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, _disc(3)), 3)
    lab = cv2.cvtColor(hairless, cv2.COLOR_RGB2Lab).astype(np.float32)
    skin = view & (radius >= np.quantile(radius[view][::5], 0.77))
    found = np.zeros(view.shape, np.uint8)
    for _ in range(2):  # the second round learns the skin from all that the first left outside the lesion
        if skin[::3, ::3].sum() < 20:
            break
        found = _central_parts(_contrast(lab, _skin(lab, skin)), view)
        skin = view & (cv2.dilate(found, np.ones((11, 11), np.uint8)) == 0) & (radius > 0.6)
    outlines = outlines_of(found)
    if not outlines:
        return np.zeros(rgb.shape[:2], np.uint8)
    # People outline a lesion smoothly and a little outside its pigment.
    body, hull = _filled(outlines, view.shape), _filled([cv2.convexHull(np.vstack(outlines))], view.shape)
    depth = (signed_distance(hull) + signed_distance(body)) / 2
    depth = cv2.GaussianBlur(depth, (0, 0), 1) + np.float32(0.7 + 2 * np.sqrt(body.mean()))
    return (cv2.resize(depth, rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR) > 0).view(np.uint8)


def signed_distance(mask: np.ndarray) -> np.ndarray:
    """Distance to the outline, positive inside."""
    inside, outside = (np.minimum(cv2.distanceTransform(m, cv2.DIST_L2, 3), 999) for m in (mask, 1 - mask))
    return inside - outside


def segment(rgb: np.ndarray, method: str) -> np.ndarray:
    return kmeans(rgb) if method == "kmeans" else auto(rgb)


def dice(a: np.ndarray, b: np.ndarray) -> float:
    total = np.count_nonzero(a) + np.count_nonzero(b)
    return 2 * np.count_nonzero(a & b) / total if total else 1.0


def doubt(rgb: np.ndarray, mask: np.ndarray) -> str:
    """Say why a mask is doubtful, or return an empty text."""
    area = np.count_nonzero(mask) / mask.size
    if area == 0:
        return "No lesion found"
    if area < 0.01:
        return "Covers under 1% of the image"
    if area > 0.9:
        return "Covers over 90% of the image"
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.25:
        return "Runs off the image"
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    if np.linalg.norm(np.subtract(cv2.mean(lab, mask), cv2.mean(lab, 1 - mask))) < 15:
        return "Barely differs from the skin"
    return ""


def outlined(rgb: np.ndarray, mask: np.ndarray, color: tuple[int, int, int] = (0, 230, 255)) -> np.ndarray:
    """Draw a mask's outline on a copy of the image."""
    outlines = outlines_of(resize_mask(mask, rgb.shape))
    return cv2.drawContours(rgb.copy(), outlines, -1, color, max(1, round(max(rgb.shape[:2]) ** 0.5 / 9)), cv2.LINE_AA)
