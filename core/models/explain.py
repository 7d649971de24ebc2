"""Why a model gave its answer: what changes when one feature at a time is set to its training mean."""

from collections.abc import Sequence

import cv2
import numpy as np

from lesionlab.core.descriptors import pixels
from lesionlab.core.features.blocks import Block
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.prepare import Prepared
from lesionlab.core.models.model import Model
from lesionlab.core.study.parts import blocks_of, feature_matrix

_BLURS_ACROSS = 50  # the image's longer side, in standard deviations of the blur


def lead(scores: np.ndarray, label: int) -> np.ndarray:
    """Return how far a class's score is ahead of the others' mean, for each row."""
    others = np.delete(scores, label, axis=1)
    return scores[:, label] - others.mean(axis=1)


def contributions(model: Model, blocks: Sequence[np.ndarray], label: int) -> np.ndarray:
    """Return each feature's push towards `label`: the `lead` that is lost without it. What RFE dropped has none."""
    pipeline = model.pipeline
    x = feature_matrix(model.manifest.recipe, blocks)
    [row] = pipeline.inputs(x)
    [neutral] = pipeline.inputs(pipeline.scaler.mean_[None])
    without_each = pipeline.apply_rule(pipeline.classifier.ablated(row, neutral))
    pushes = np.zeros(x.shape[1])
    pushes[pipeline.columns_] = lead(pipeline.class_scores(x), label) - lead(without_each, label)
    return pushes


def _spread_over_bins(block: Block, image: Prepared, pushes: np.ndarray) -> np.ndarray:
    """Share each bin's push equally among the pixels that fall into it."""
    bins = block.bins(image) + 1  # (layers, rows, columns), now with 0 for a pixel that no bin counts
    push_of_bin = np.concatenate([[0], pushes])
    pixels_in_bin = np.bincount(bins.ravel(), minlength=len(push_of_bin))
    push_per_pixel = push_of_bin / pixels_in_bin.clip(min=1)
    return push_per_pixel[bins].sum(axis=0)


def _located(blocks: Sequence[Block], image: Prepared, pushes: np.ndarray) -> np.ndarray | None:
    """Return each pixel's push, summed over the blocks whose features have places."""
    height, width = image.rgb.shape[:2]
    if blocks[0].name == "pixels":  # a network's input, which is never part of a hybrid
        of_pixels = pushes.reshape(pixels.SIDE, pixels.SIDE, 3).sum(axis=2)
        return cv2.resize(of_pixels, (width, height))
    if not any(block.descriptor.bins for block in blocks):
        return None
    total = np.zeros((height, width), np.float32)
    ends = np.cumsum([len(block.descriptor.features) for block in blocks])
    for block, own_pushes in zip(blocks, np.split(pushes, ends[:-1])):
        if block.descriptor.bins:
            total += _spread_over_bins(block, image, own_pushes)
    return total


def evidence_map(model: Model, picture: Picture, pushes: np.ndarray) -> np.ndarray | None:
    """Spread each feature's push over the pixels that it counts, scaled to ±1. None if no descriptor allows it."""
    located = _located(blocks_of(model.manifest.recipe), model.prepared(picture), pushes)
    if located is None:
        return None
    smooth = cv2.GaussianBlur(located, ksize=(0, 0), sigmaX=max(located.shape) / _BLURS_ACROSS)
    strongest = abs(smooth).max()
    if strongest == 0:
        return smooth
    return smooth / strongest


def nearest(model: Model, blocks: Sequence[np.ndarray], count: int = 6) -> np.ndarray:
    """Return the positions of the most similar training images, the nearest first."""
    arrays = model.arrays
    embedding = model.pipeline.embedding(feature_matrix(model.manifest.recipe, blocks))
    point = (embedding - arrays["map.centre"]) @ arrays["map.axes"]
    distances = np.square(arrays["map.points"] - point).sum(axis=1)
    return np.argsort(distances, kind="stable")[:count]
