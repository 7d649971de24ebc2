"""Seeded synthetic lesions with masks.

A hidden severity, whose ranges overlap between the classes, sets how ragged a lesion is and how much blue-gray
veil and red blush it has. The blush and the veil's grain barely change brightness, so color spaces beat gray.

The numbers here are a painter's choices. Changing one, or the order of two random draws, changes the whole set.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from lesionlab.core.datasets.probe import Mapper
from lesionlab.core.imaging.decode import encode

LESIONS = 240
_ROWS = 168
_COLUMNS = 224
_Y, _X = np.mgrid[:_ROWS, :_COLUMNS].astype(np.float32)
_SITE_SHARES = {"torso": 0.45, "lower extremity": 0.25, "upper extremity": 0.2, "head/neck": 0.1}
_SUBPIXEL_BITS = 4

Row = dict[str, object]


class Photograph(NamedTuple):
    """A picture as uint8 RGB, and its lesion as 0 and 1."""

    rgb: np.ndarray
    mask: np.ndarray


class Lesion(NamedTuple):
    """A lesion's row of the label table, and one or two photographs of it."""

    row: Row
    photographs: list[Photograph]


class _Skin(NamedTuple):
    lab: np.ndarray  # float32 (rows, columns, 3)
    depth: np.ndarray  # 1 at the lesion's centre, 0 on its outline and negative outside


class _Task(NamedTuple):
    folder: Path
    number: int
    seed: int


def _soft_step(x: np.ndarray) -> np.ndarray:
    """Rise smoothly from 0 to 1 as x passes 0."""
    return 0.5 + 0.5 * np.tanh(x)


class _Painter:
    """Paints one lesion of some severity on its skin."""

    def __init__(self, rng: np.random.Generator, severity: float) -> None:
        self.rng = rng
        self.severity = severity

    def noise(self, grain: float) -> np.ndarray:
        """Draw smooth noise whose blobs are about `grain` pixels wide."""
        coarse = self.rng.standard_normal((int(_ROWS / grain) + 3, int(_COLUMNS / grain) + 3), np.float32)
        return cv2.resize(coarse, (_COLUMNS, _ROWS), interpolation=cv2.INTER_CUBIC)

    def trait(self, spread: float) -> float:
        """Draw the strength of one sign. The smaller the spread, the more it tells of the severity."""
        return float(np.clip(self.severity + self.rng.normal(0, spread), 0.02, 1.3))

    def depth(self) -> np.ndarray:
        """Draw the shape: an ellipse near the centre, with waves along its outline."""
        rng = self.rng
        x = _X - _COLUMNS / 2 - rng.normal(0, 7)
        y = _Y - _ROWS / 2 - rng.normal(0, 5)
        angle = np.arctan2(y, x)
        radius = rng.uniform(36, 54) + 6 * self.trait(0.4)
        raggedness = 0.04 + 0.11 * self.trait(0.3)

        waves = np.zeros_like(angle)
        for lobes in range(2, 9):
            height = rng.normal(0, raggedness / lobes**0.7)
            phase = rng.uniform(0, 7)
            waves += height * np.cos(lobes * angle + phase)

        stretch = rng.uniform(1, 1.25)
        distance = np.hypot(x / stretch, y)
        return 1 - distance / (radius * (1 + waves)) + 0.025 * self.noise(5)

    def paint(self) -> _Skin:
        """Draw the shape and its structures, each as a strength at every pixel, and mix their colors."""
        uniform = self.rng.uniform
        noise = self.noise
        trait = self.trait

        depth = self.depth()
        body = _soft_step(depth * uniform(7, 14))
        core = _soft_step((depth - 0.35 + 0.25 * trait(0.35) * noise(30)) * 4)
        mesh = noise(2.4 + 2.6 * trait(0.2))
        network = np.exp(-((mesh / 0.4) ** 2)) * _soft_step(noise(35) + 0.7)
        dots = _soft_step((noise(3.5) - 2.3 + 0.5 * trait(0.4)) * 5)
        veil = min(trait(0.22), 1) * _soft_step((noise(28) - 0.2) * 2) * _soft_step((depth - 0.25) * 6)
        blush = trait(0.12) * body

        body_pigment = uniform(12, 22) + 10 * network + 14 * dots + (1 + 5 * trait(0.2)) * noise(9)
        pigment = body * body_pigment + core * uniform(8, 22)
        light = uniform(68, 80) + 1.2 * noise(45) + 0.7 * noise(2.5) - pigment * (1 - 0.25 * veil)
        red = uniform(9, 17) + 1.2 * noise(22) + 7 * body - 9 * veil + 3.6 * blush * noise(4.5)
        yellow = uniform(8, 18) + noise(40) + 13 * body - 6 * core - 26 * veil + 3 * blush * noise(6)
        return _Skin(np.dstack([light, red, yellow]).astype(np.float32), depth.astype(np.float32))


def _hair(rng: np.random.Generator) -> np.ndarray:
    """Return how much hair hides of each pixel, from 0 to 255. Each hair is a quadratic Bézier curve."""
    hair = np.zeros((_ROWS, _COLUMNS), np.uint8)
    count = rng.integers(1, 7)
    is_hairy = rng.random() < 0.35
    if not is_hairy:
        return hair
    t = np.linspace(0, 1, 30)[:, np.newaxis]
    for _ in range(count):
        start, bend, end = rng.uniform((-30, -30), (_COLUMNS + 30, _ROWS + 30), size=(3, 2))
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
        points = (2**_SUBPIXEL_BITS * curve).astype(np.int32)
        darkness = int(rng.integers(70, 170))
        cv2.polylines(hair, [points], isClosed=False, color=darkness, lineType=cv2.LINE_AA, shift=_SUBPIXEL_BITS)
    return hair


def _light(rng: np.random.Generator) -> np.ndarray:
    """Return the level of white at each pixel. One lens in four leaves the corners dark."""
    off_centre = np.hypot(_X - _COLUMNS / 2, _Y - _ROWS / 2) / (_COLUMNS / 2)
    lens_radius = rng.choice([1.08, 2, 2, 2])
    inside_lens = _soft_step((lens_radius - off_centre) * 16)
    return rng.uniform(240, 262) * (1 - 0.1 * off_centre**2) * inside_lens


def _photograph(rng: np.random.Generator, skin: _Skin) -> Photograph:
    """Picture a lesion from some angle, with hair, uneven light and sensor noise."""
    degrees = rng.uniform(0, 360)
    zoom = rng.uniform(0.95, 1.15)
    turn = cv2.getRotationMatrix2D((_COLUMNS / 2, _ROWS / 2), degrees, zoom)
    lab = cv2.warpAffine(skin.lab, turn, (_COLUMNS, _ROWS), borderMode=cv2.BORDER_REFLECT)
    depth = cv2.warpAffine(skin.depth, turn, (_COLUMNS, _ROWS), borderValue=-1)

    hair = _hair(rng)
    light = _light(rng) * (1 - hair / 255)
    sensor_noise = 1.2 * rng.standard_normal(lab.shape, np.float32)
    rgb = cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) * light[..., np.newaxis] + sensor_noise
    return Photograph(rgb.clip(0, 255).astype(np.uint8), mask=(depth > -0.06).astype(np.uint8))


def draw(number: int, seed: int = 0) -> Lesion:
    """Draw one lesion of a set. Two in five are melanomas, and one in four is photographed twice."""
    rng = np.random.default_rng([seed, number])
    is_melanoma = number % 5 < 2
    severity = rng.normal(0.7 if is_melanoma else 0.28, 0.15)
    skin = _Painter(rng, severity).paint()
    age = np.clip(rng.normal(58 if is_melanoma else 46, 15), 15, 90)
    row = {
        "lesion_id": f"lesion_{number:04}",
        "label": "melanoma" if is_melanoma else "nevus",
        "age": int(age) // 5 * 5,
        "sex": rng.choice(["female", "male"]),
        "site": rng.choice(list(_SITE_SHARES), p=list(_SITE_SHARES.values())),
    }
    photographs = [_photograph(rng, skin)]
    if number % 4 == 0:
        photographs.append(_photograph(rng, skin))
    return Lesion(row, photographs)


def _write_lesion(task: _Task) -> list[Row]:
    """Write a lesion's photographs and masks, and return their rows of the label table."""
    lesion = draw(task.number, task.seed)
    rows = []
    for letter, photograph in zip("ab", lesion.photographs):
        name = f"synthetic_{task.number:04}{letter}"
        (task.folder / f"{name}.jpg").write_bytes(encode(photograph.rgb, ".jpg"))
        (task.folder / f"{name}_mask.png").write_bytes(encode(255 * photograph.mask))
        rows.append({"image": name} | lesion.row)
    return rows


def write(folder: Path, lesions: int = LESIONS, seed: int = 0, mapper: Mapper = map) -> None:
    """Write images, masks and a table into an existing folder."""
    tasks = [_Task(folder, number, seed) for number in range(lesions)]
    rows = []
    for lesion_rows in mapper(_write_lesion, tasks):
        rows += lesion_rows
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)


def sample_image() -> np.ndarray:
    """Return one synthetic lesion as uint8 RGB, always the same."""
    return draw(0).photographs[0].rgb
