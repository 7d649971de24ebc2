"""Rough time and memory of a cell, known before it starts: to order work, to show time left, and to refuse early."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from core import deep
from core.errors import UserError
from core.imaging.prepare import Preparation
from core.learning.classifiers import kind_of
from core.learning.selection import shortlist
from core.limits import MAX_KERNEL_ROWS
from core.study.blocks import Block, layout_of
from core.study.spec import Recipe

MEMORY = psutil.virtual_memory().total
SHARED_MEMORY = MEMORY / 4  # what the fits that run side by side may hold together
_DECODE, _CLEAN, _SEGMENT = 8e-9, 12e-9, 0.003  # seconds: per source pixel, per working pixel and step, per image


class Cost(NamedTuple):
    seconds: float  # of one core, for one fold
    memory: float  # bytes


def _working_pixels(preparation: Preparation, images: pd.DataFrame) -> np.ndarray:
    height, width = images["height"].to_numpy(float), images["width"].to_numpy(float)
    if not isinstance(preparation.size, int):
        return height * width
    return preparation.size**2 * np.minimum(height / width, width / height)


def block_seconds(block: Block, images: pd.DataFrame) -> np.ndarray:
    pixels = np.full(len(images), 224**2) if block.descriptor.deep else _working_pixels(block.preparation, images)
    return 3e-5 + 1e-9 * block.descriptor.cost * pixels


def preparation_seconds(blocks: Sequence[Block], images: pd.DataFrame) -> np.ndarray:
    seconds = 2e-4 + _DECODE * (images["height"] * images["width"]).to_numpy()
    for p in {block.preparation for block in blocks}:
        steps, segmented = (
            p.hair + p.denoise + p.sharpen + p.constancy,
            any(b.segmented for b in blocks if b.preparation == p),
        )
        seconds = seconds + _CLEAN * steps * _working_pixels(p, images) + _SEGMENT * segmented
    return seconds


def fit_cost(recipe: Recipe, counts: np.ndarray) -> Cost:
    """Estimate one fold from the training rows of each class, or refuse a cell that cannot run here."""
    kind, learning = kind_of(recipe.classifier), recipe.learning
    if kind.network:
        deep.require()
    given, width = int(counts.sum()), sum(span.width for span in layout_of(recipe))
    real, pairwise = counts.astype(float), kind.kernel_rows == 2
    counts = np.full_like(counts, counts.max()) if learning.balance == "smote" else np.sort(counts)
    rows = int(counts.sum())
    spanned = 0 if kind.kernel_rows is None else int(counts[-kind.kernel_rows :].sum())
    memory = 4.0 * width * (2 * given + 1.5 * rows) + (
        10 * spanned**2 + 4 * real @ real if pairwise else 4 * spanned**2
    )
    instead = "Use logistic or xgboost, a smaller descriptor, or a view with a sample of the images."
    if spanned > MAX_KERNEL_ROWS:
        raise UserError(
            f"{kind.title} would need a kernel matrix of {spanned:,} rows, past the limit of "
            f"{MAX_KERNEL_ROWS:,}. {instead}"
        )
    if memory > 0.8 * MEMORY:
        raise UserError(
            f"This cell needs about {memory / 2**30:.0f} GB of memory, of {MEMORY / 2**30:.0f} GB in all. {instead}"
        )
    widths = [width]
    if recipe.selection:
        widths = [learning.keep] if learning.keep else [width, *shortlist(width) * learning.inner_folds]
    widths += widths[:1] * learning.inner_folds * learning.trials
    share = (given / rows) ** 2 if pairwise else 1  # an SVM multiplies the features of real rows only
    seconds = sum(0.002 + kind.seconds(rows, round(d * share), len(counts)) for d in widths)
    return Cost(given * width * 2e-8 + seconds, memory)
