"""Asymmetry, border, color and diameter, after the dermatologists' ABCD rule. Sizes are shares of the image."""

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.descriptors.regions import nearest
from lesionlab.core.imaging.decode import fit
from lesionlab.core.imaging.segment import outlines_of

_SIDE, _ANGLES, _RINGS = 128, 32, 24
_LAB = ("lightness", "redness", "yellowness")
_AXES = ("its best axis", "a typical axis", "its worst axis", "its centre")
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
_MIRRORS = (np.arange(0, _ANGLES, 2)[:, None] - np.arange(_ANGLES)) % _ANGLES


def _asymmetry(polar: np.ndarray) -> np.ndarray:
    """Compare (angles, rings, channels) with its mirror images and its half turn. Return (channels, 4)."""
    area = np.arange(polar.shape[1], dtype=np.float32) + 0.5
    mirrored = np.sort((area @ abs(polar[_MIRRORS] - polar)).mean(1), 0)
    turned = (area @ abs(np.roll(polar, _ANGLES // 2, 0) - polar)).mean(0)
    return np.log(np.array([mirrored[0], mirrored.mean(0), mirrored[-1], turned]).T / area.sum() + 0.1)


def abcd(rgb: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    lab = cv2.GaussianBlur(cv2.cvtColor(fit(rgb, _SIDE), cv2.COLOR_RGB2Lab).astype(np.float32), (0, 0), 1)
    inside = np.ones(lab.shape[:2], np.uint8) if mask is None else nearest(mask, lab.shape)
    if inside.sum() < 9:
        inside = np.ones_like(inside)
    m = cv2.moments(inside, True)
    area, centre = m["m00"], (m["m10"] / m["m00"], m["m01"] / m["m00"])
    minor, major = np.linalg.eigvalsh([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / area + 1 / 12
    outline = np.vstack(outlines_of(inside))
    hull = cv2.contourArea(cv2.convexHull(outline)) + len(outline) / 2

    # Unroll the lesion around its centre, out to 1.5 times its radius.
    reach = 1.5 * np.sqrt(area / np.pi) * (np.arange(_RINGS, dtype=np.float32) + 0.5) / _RINGS
    angles = np.arange(_ANGLES) * 2 * np.pi / _ANGLES
    x, y = (
        (middle + np.outer(wave(angles), reach)).astype(np.float32) for middle, wave in zip(centre, (np.cos, np.sin))
    )
    polar = cv2.remap(
        np.dstack([lab, 40 * inside.astype(np.float32)]), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    rings = polar[..., :3].reshape(_ANGLES, 6, -1, 3)
    profile = rings.mean((0, 2))
    steepest = np.log(np.diff(polar[:, _RINGS // 3 :, 0]).max(1).clip(0) + 1)

    pixels = lab[inside > 0]
    distances = (_COLORS_LAB**2 * [0.3, 1, 1]).sum(1) - 2 * pixels @ (_COLORS_LAB * [0.3, 1, 1]).T
    shares = np.bincount(distances.argmin(1), minlength=len(_COLORS)) / len(pixels)
    return np.concatenate(
        [
            _asymmetry(polar).ravel(),
            [np.sqrt(minor / major), area / hull, len(outline) / np.sqrt(area)],
            np.quantile(steepest, [0.1, 0.5, 0.9]),
            [steepest.std()],
            np.sqrt(shares),
            [(shares > 0.05).sum()],
            np.log(np.linalg.eigvalsh(np.cov(pixels.T)).clip(0) + 0.1),
            np.arcsinh((profile[:-1] - profile[-1]).T / 4).ravel(),
            np.log(rings.std((0, 2)) + 0.3).T.ravel(),
            [np.log(area / inside.size), 4 * np.sqrt(major) / _SIDE],
        ]
    )


ABCD = Descriptor(
    title="ABCD",
    about="Asymmetry, border, colors and diameter, as in the dermatologists' rule.",
    features=[
        *(
            Feature(
                f"{what} asymmetry about {axis}", f"How much the {what} differs when mirrored about {axis}", "Asymmetry"
            )
            for what in (*_LAB, "outline")
            for axis in _AXES
        ),
        Feature("width over length", "1 for a round lesion, less for a long one", "Border"),
        Feature("solidity", "Share of its convex hull that the lesion fills", "Border"),
        Feature("border length", "Length of the outline for the lesion's size", "Border"),
        *(
            Feature(f"{part} border", f"How abruptly pigment ends at the {part} part", "Border")
            for part in ("softest", "median", "sharpest")
        ),
        Feature("uneven border", "How much the border's abruptness varies around the lesion", "Border"),
        *(Feature(f"{name} share", f"How much of the lesion is {name}", "Color") for name in _COLORS),
        Feature("number of colors", "Colors that cover over 5% of the lesion", "Color"),
        *(
            Feature(f"{rank} color spread", f"Spread along the {rank} direction in which color varies", "Color")
            for rank in ("third", "second", "first")
        ),
        *(
            Feature(f"ring {i} {what}", f"The {what} of ring {i} of 6 from the centre, against the outermost", "Color")
            for what in _LAB
            for i in range(1, 6)
        ),
        *(
            Feature(f"ring {i} {what} spread", f"How much the {what} varies around ring {i} of 6", "Color")
            for what in _LAB
            for i in range(1, 7)
        ),
        Feature("area", "Share of the image that the lesion covers, on a log scale", "Diameter"),
        Feature("diameter", "The lesion's length as a share of the image's", "Diameter"),
    ],
    describe=abcd,
    per_channel=False,
    needs_mask=True,
    cost=15,
)
