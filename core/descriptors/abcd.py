"""ABCD: a lesion's asymmetry, border, color and diameter.

Formula
    The image is brought to 128 pixels, turned to 8-bit Lab and lightly blurred. A lesion of area A is then unrolled
    around its centroid into P(angle, radius): 32 angles and 24 radii, out to 1.5 √(A/π). Four radii make a ring.
    λ₁ ≥ λ₂ are the variances of the lesion's pixel positions along its two axes.

Values
    69, in four families:

    Asymmetry, 16   For L, a, b and the mask: ln(0.1 + mean |P − P mirrored|), with each sample weighted by its area.
                    It is taken for the best of 16 axes, their mean, the worst, and for a half turn.
    Border, 7       √(λ₂/λ₁); A over its convex hull's area; the outline's length over √A. Then, along each angle,
                    ln(1 + the steepest outward rise of L): its 10%, 50% and 90% quantiles and its deviation.
    Color, 44       The root of the share of pixels that is nearest to each of seven colors, and how many cover over
                    5%; ln(0.1 + each eigenvalue of the Lab covariance); for L, a and b, asinh((a ring's mean − the
                    outermost's) / 4) and ln(0.3 + a ring's deviation).
    Diameter, 2     ln(A over the image's area), and 4 √λ₁ over its longer side. Neither is in millimetres.

Source
    The four families are those of the dermatologists' ABCD rule. The measures and the seven colors are this project's
    own design, and do not add up to a clinical score. docs/best.md measures what they add.
"""

from typing import NamedTuple

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import resize_labels
from lesionlab.core.imaging.decode import fit
from lesionlab.core.imaging.segment import outlines_of

_SIDE = 128
_SMALLEST_LESION = 9  # pixels; the whole image stands in for a smaller one
_VARIANCE_OF_A_PIXEL = 1 / 12  # of the positions within it

_ANGLES = 32
_RADII = 24
_RINGS = 6
_REACH = 1.5  # in radii of a disc of the lesion's area
_MASK_CONTRAST = 40  # makes a difference in outline about as large as one in color
# For each of 16 axes, the angle that each angle is mirrored to.
_MIRRORED_ANGLES = (np.arange(0, _ANGLES, 2)[:, np.newaxis] - np.arange(_ANGLES)) % _ANGLES

_LAB_CHANNELS = ("lightness", "redness", "yellowness")
_COLORS = {
    "white": (225, 220, 220),
    "red": (190, 70, 80),
    "pink": (215, 150, 150),
    "light brown": (185, 135, 100),
    "dark brown": (105, 65, 45),
    "blue-gray": (105, 110, 130),
    "black": (35, 30, 30),
}
_COLORS_LAB = cv2.cvtColor(np.array([list(_COLORS.values())], np.uint8), cv2.COLOR_RGB2Lab)[0].astype(np.float32)
_LAB_WEIGHTS = np.array([0.3, 1, 1])  # in the squared distance between two colors
_NOTABLE_SHARE = 0.05


class _Ellipse(NamedTuple):
    """The lesion's area, centroid and variances along its two axes, in pixels."""

    area: float
    centre_x: float
    centre_y: float
    minor_variance: float
    major_variance: float


def abcd(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return the 69 values. Without a mask, the whole image is the lesion."""
    lab = cv2.cvtColor(fit(rgb, _SIDE), cv2.COLOR_RGB2Lab).astype(np.float32)
    lab = cv2.GaussianBlur(lab, (0, 0), sigmaX=1)
    lesion = _lesion_mask(mask, lab.shape)
    ellipse = _fit_ellipse(lesion)
    polar = _unroll(lab, lesion, ellipse)
    lesion_pixels = lab[lesion > 0]
    return np.concatenate(
        [
            _asymmetry(polar),
            _outline(lesion, ellipse),
            _abruptness(polar),
            _named_colors(lesion_pixels),
            _color_spread(lesion_pixels),
            _ring_colors(polar),
            _diameter(lesion, ellipse),
        ]
    )


def _lesion_mask(mask: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    if mask is not None:
        lesion = resize_labels(mask, shape)
        if lesion.sum() >= _SMALLEST_LESION:
            return lesion
    return np.ones(shape[:2], np.uint8)


def _fit_ellipse(lesion: np.ndarray) -> _Ellipse:
    moments = cv2.moments(lesion, binaryImage=True)
    area = moments["m00"]
    scatter = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
    minor_variance, major_variance = np.linalg.eigvalsh(scatter) / area + _VARIANCE_OF_A_PIXEL
    return _Ellipse(area, moments["m10"] / area, moments["m01"] / area, minor_variance, major_variance)


def _unroll(lab: np.ndarray, lesion: np.ndarray, ellipse: _Ellipse) -> np.ndarray:
    """Sample L, a, b and the mask around the centroid, as float32 (angles, radii, 4)."""
    reach = _REACH * np.sqrt(ellipse.area / np.pi)
    radii = reach * (np.arange(_RADII, dtype=np.float32) + 0.5) / _RADII
    angles = np.arange(_ANGLES) * 2 * np.pi / _ANGLES
    x = (ellipse.centre_x + np.outer(np.cos(angles), radii)).astype(np.float32)
    y = (ellipse.centre_y + np.outer(np.sin(angles), radii)).astype(np.float32)
    channels = np.dstack([lab, _MASK_CONTRAST * lesion.astype(np.float32)])
    return cv2.remap(channels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _asymmetry(polar: np.ndarray) -> np.ndarray:
    sample_areas = np.arange(_RADII, dtype=np.float32) + 0.5
    mirrored = polar[_MIRRORED_ANGLES]
    by_axis = (sample_areas @ abs(mirrored - polar)).mean(axis=1)  # (axes, channels)
    by_axis = np.sort(by_axis, axis=0)
    turned = np.roll(polar, _ANGLES // 2, axis=0)
    about_centre = (sample_areas @ abs(turned - polar)).mean(axis=0)
    differences = np.array([by_axis[0], by_axis.mean(axis=0), by_axis[-1], about_centre])
    return np.log(differences.T / sample_areas.sum() + 0.1).ravel()


def _outline(lesion: np.ndarray, ellipse: _Ellipse) -> np.ndarray:
    outline = np.vstack(outlines_of(lesion))
    # The hull runs through the centres of the outline's pixels, and so misses half of each.
    hull_area = cv2.contourArea(cv2.convexHull(outline)) + len(outline) / 2
    width_over_length = np.sqrt(ellipse.minor_variance / ellipse.major_variance)
    solidity = ellipse.area / hull_area
    relative_length = len(outline) / np.sqrt(ellipse.area)
    return np.array([width_over_length, solidity, relative_length])


def _abruptness(polar: np.ndarray) -> np.ndarray:
    outer_lightness = polar[:, _RADII // 3 :, 0]
    steepest_rise = np.diff(outer_lightness, axis=1).max(axis=1).clip(min=0)
    abruptness = np.log(steepest_rise + 1)
    return np.append(np.quantile(abruptness, [0.1, 0.5, 0.9]), abruptness.std())


def _named_colors(pixels: np.ndarray) -> np.ndarray:
    # Of |color − pixel|², the term |pixel|² is the same for every color, and is left out.
    color_norms = (_COLORS_LAB**2 * _LAB_WEIGHTS).sum(axis=1)
    distances = color_norms - 2 * pixels @ (_COLORS_LAB * _LAB_WEIGHTS).T
    shares = np.bincount(distances.argmin(axis=1), minlength=len(_COLORS)) / len(pixels)
    notable_colors = (shares > _NOTABLE_SHARE).sum()
    return np.append(np.sqrt(shares), notable_colors)


def _color_spread(pixels: np.ndarray) -> np.ndarray:
    variances = np.linalg.eigvalsh(np.cov(pixels.T)).clip(min=0)
    return np.log(variances + 0.1)


def _ring_colors(polar: np.ndarray) -> np.ndarray:
    rings = polar[..., :3].reshape(_ANGLES, _RINGS, -1, 3)
    means = rings.mean(axis=(0, 2))  # (rings, channels)
    against_outermost = np.arcsinh((means[:-1] - means[-1]).T / 4)
    spreads = np.log(rings.std(axis=(0, 2)) + 0.3).T
    return np.concatenate([against_outermost.ravel(), spreads.ravel()])


def _diameter(lesion: np.ndarray, ellipse: _Ellipse) -> np.ndarray:
    length = 4 * np.sqrt(ellipse.major_variance)  # of the ellipse's long axis
    return np.array([np.log(ellipse.area / lesion.size), length / _SIDE])


def _features() -> list[Feature]:
    """Name the values, in the order of `abcd`."""
    features = []

    def add(family: str, name: str, meaning: str) -> None:
        features.append(Feature(name, meaning, family))

    for what in (*_LAB_CHANNELS, "outline"):
        for axis in ("its best axis", "a typical axis", "its worst axis", "its centre"):
            meaning = f"How much the {what} differs when mirrored about {axis}"
            add("Asymmetry", f"{what} asymmetry about {axis}", meaning)

    add("Border", "width over length", "1 for a round lesion, less for a long one")
    add("Border", "solidity", "Share of its convex hull that the lesion fills")
    add("Border", "border length", "Length of the outline for the lesion's size")
    for part in ("softest", "median", "sharpest"):
        add("Border", f"{part} border", f"How abruptly pigment ends at the {part} part")
    add("Border", "uneven border", "How much the border's abruptness varies around the lesion")

    for color in _COLORS:
        add("Color", f"{color} share", f"How much of the lesion is {color}")
    add("Color", "number of colors", "Colors that cover over 5% of the lesion")
    for rank in ("third", "second", "first"):
        add("Color", f"{rank} color spread", f"Spread along the {rank} direction in which color varies")
    for channel in _LAB_CHANNELS:
        for ring in range(1, _RINGS):
            meaning = f"The {channel} of ring {ring} of {_RINGS} from the centre, against the outermost"
            add("Color", f"ring {ring} {channel}", meaning)
    for channel in _LAB_CHANNELS:
        for ring in range(1, _RINGS + 1):
            meaning = f"How much the {channel} varies around ring {ring} of {_RINGS}"
            add("Color", f"ring {ring} {channel} spread", meaning)

    add("Diameter", "area", "Share of the image that the lesion covers, on a log scale")
    add("Diameter", "diameter", "The lesion's length as a share of the image's")
    return features


ABCD = Descriptor(
    title="ABCD",
    about="Asymmetry, border, colors and diameter, as in the dermatologists' rule.",
    features=_features(),
    describe=abcd,
    per_channel=False,
    needs_mask=True,
    cost=15,
)
