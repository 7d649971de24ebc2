"""Seeded synthetic lesions with masks.

A hidden severity, whose ranges overlap between the classes, sets how ragged a lesion is and how much blue-gray
veil and red blush it has. The blush and the veil's grain barely change brightness, so color spaces beat gray.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from lesionlab.core.datasets.probe import Mapper
from lesionlab.core.imaging.decode import encode

LESIONS = 240
_ROWS, _COLS = 168, 224
_Y, _X = np.mgrid[:_ROWS, :_COLS].astype(np.float32)


def _noise(rng: np.random.Generator, grain: float) -> np.ndarray:
    coarse = rng.standard_normal((int(_ROWS / grain) + 3, int(_COLS / grain) + 3), np.float32)
    return cv2.resize(coarse, (_COLS, _ROWS), interpolation=cv2.INTER_CUBIC)


def _soft(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x)


def _lesion(rng: np.random.Generator, severity: float) -> tuple[np.ndarray, np.ndarray]:
    """Return float Lab pixels and a depth that is positive inside the lesion."""

    def trait(spread: float) -> float:
        return float(np.clip(severity + rng.normal(0, spread), 0.02, 1.3))

    x, y = _X - _COLS / 2 - rng.normal(0, 7), _Y - _ROWS / 2 - rng.normal(0, 5)
    angle, radius = np.arctan2(y, x), rng.uniform(36, 54) + 6 * trait(0.4)
    ragged = 0.04 + 0.11 * trait(0.3)
    outline = 1 + sum(rng.normal(0, ragged / k**0.7) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(2, 9))
    depth = 1 - np.hypot(x / rng.uniform(1, 1.25), y) / (radius * outline) + 0.025 * _noise(rng, 5)
    body, core = _soft(depth * rng.uniform(7, 14)), _soft((depth - 0.35 + 0.25 * trait(0.35) * _noise(rng, 30)) * 4)

    network = np.exp(-((_noise(rng, 2.4 + 2.6 * trait(0.2)) / 0.4) ** 2)) * _soft(_noise(rng, 35) + 0.7)
    dots = _soft((_noise(rng, 3.5) - 2.3 + 0.5 * trait(0.4)) * 5)
    veil = min(trait(0.22), 1) * _soft((_noise(rng, 28) - 0.2) * 2) * _soft((depth - 0.25) * 6)
    blush = trait(0.12) * body
    pigment = body * (
        rng.uniform(12, 22) + 10 * network + 14 * dots + (1 + 5 * trait(0.2)) * _noise(rng, 9)
    ) + core * rng.uniform(8, 22)
    light = rng.uniform(68, 80) + 1.2 * _noise(rng, 45) + 0.7 * _noise(rng, 2.5) - pigment * (1 - 0.25 * veil)
    red = rng.uniform(9, 17) + 1.2 * _noise(rng, 22) + 7 * body - 9 * veil + 3.6 * blush * _noise(rng, 4.5)
    yellow = rng.uniform(8, 18) + _noise(rng, 40) + 13 * body - 6 * core - 26 * veil + 3 * blush * _noise(rng, 6)
    return np.dstack([light, red, yellow]).astype(np.float32), depth.astype(np.float32)


def _photograph(rng: np.random.Generator, lab: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """View a lesion from some angle, with hair, uneven light and sensor noise."""
    turn = cv2.getRotationMatrix2D((_COLS / 2, _ROWS / 2), rng.uniform(0, 360), rng.uniform(0.95, 1.15))
    lab = cv2.warpAffine(lab, turn, (_COLS, _ROWS), borderMode=cv2.BORDER_REFLECT)
    depth = cv2.warpAffine(depth, turn, (_COLS, _ROWS), borderValue=-1)
    hair, t = np.zeros((_ROWS, _COLS), np.uint8), np.linspace(0, 1, 30)[:, None]
    for _ in range(rng.integers(1, 7) * (rng.random() < 0.35)):
        a, b, c = rng.uniform((-30, -30), (_COLS + 30, _ROWS + 30), (3, 2))
        curve = (1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c
        cv2.polylines(hair, [(16 * curve).astype(np.int32)], False, int(rng.integers(70, 170)), 1, cv2.LINE_AA, 4)
    off_centre = np.hypot(_X - _COLS / 2, _Y - _ROWS / 2) / (_COLS / 2)
    corners = _soft((rng.choice([1.08, 2, 2, 2]) - off_centre) * 16)
    light = rng.uniform(240, 262) * (1 - 0.1 * off_centre**2) * corners * (1 - hair / 255)
    rgb = cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) * light[..., None] + 1.2 * rng.standard_normal(lab.shape, np.float32)
    return rgb.clip(0, 255).astype(np.uint8), (depth > -0.06).astype(np.uint8)


def draw(number: int, seed: int = 0) -> tuple[dict[str, object], list[tuple[np.ndarray, np.ndarray]]]:
    """Return a lesion's label and metadata, and one or two photographs of it with their masks."""
    rng = np.random.default_rng([seed, number])
    melanoma = number % 5 < 2
    lab, depth = _lesion(rng, rng.normal(0.7 if melanoma else 0.28, 0.15))
    row = {
        "lesion_id": f"lesion_{number:04}",
        "label": "melanoma" if melanoma else "nevus",
        "age": int(np.clip(rng.normal(58 if melanoma else 46, 15), 15, 90)) // 5 * 5,
        "sex": rng.choice(["female", "male"]),
        "site": rng.choice(["torso", "lower extremity", "upper extremity", "head/neck"], p=[0.45, 0.25, 0.2, 0.1]),
    }
    return row, [_photograph(rng, lab, depth) for _ in range(1 + (number % 4 == 0))]


def write_lesion(task: tuple[Path, int, int]) -> list[dict[str, object]]:
    folder, number, seed = task
    row, photographs = draw(number, seed)
    names = [f"synthetic_{number:04}{letter}" for letter in "ab"[: len(photographs)]]
    for name, (rgb, mask) in zip(names, photographs):
        (folder / f"{name}.jpg").write_bytes(encode(rgb, ".jpg"))
        (folder / f"{name}_mask.png").write_bytes(encode(255 * mask))
    return [{"image": name} | row for name in names]


def write(folder: Path, lesions: int = LESIONS, seed: int = 0, mapper: Mapper = map) -> None:
    """Write images, masks and a table into an existing folder."""
    tasks = [(folder, number, seed) for number in range(lesions)]
    pd.DataFrame([row for rows in mapper(write_lesion, tasks) for row in rows]).to_csv(
        folder / "labels.csv", index=False
    )


def sample_image() -> np.ndarray:
    """Return one synthetic lesion as uint8 RGB, always the same."""
    return draw(0)[1][0][0]
