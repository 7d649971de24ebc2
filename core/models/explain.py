"""Why a model gave its answer: what changes when one feature at a time is set to its training mean."""

from collections.abc import Sequence

import cv2
import numpy as np

from lesionlab.core.descriptors import pixels
from lesionlab.core.features.pictures import Picture
from lesionlab.core.models.model import Model
from lesionlab.core.study.parts import blocks_of, feature_matrix


def lead(scores: np.ndarray, label: int) -> np.ndarray:
    """How far a class's score is ahead of the others' mean."""
    return scores[:, label] - np.delete(scores, label, 1).mean(1)


def contributions(model: Model, blocks: Sequence[np.ndarray], label: int) -> np.ndarray:
    """Return each feature's push towards `label`. Features that RFE dropped have none."""
    pipeline, x = model.pipeline, feature_matrix(model.manifest.recipe, blocks)
    row, neutral = pipeline.inputs(x)[0], pipeline.inputs(pipeline.scaler.mean_[None])[0]
    without = lead(pipeline.apply_rule(pipeline.classifier.ablated(row, neutral)), label)
    pushes = np.zeros(x.shape[1])
    pushes[pipeline.columns_] = lead(pipeline.class_scores(x), label) - without
    return pushes


def evidence_map(model: Model, picture: Picture, pushes: np.ndarray) -> np.ndarray | None:
    """Spread each feature's push over the pixels that it counts, scaled to ±1. None if no descriptor allows it."""
    image, start = model.prepared(picture), 0
    evidence, located = np.zeros(image.rgb.shape[:2], np.float32), False
    for block in blocks_of(model.manifest.recipe):
        own = pushes[start : (start := start + len(block.descriptor.features))]
        if block.name == "pixels":
            located, evidence = True, cv2.resize(own.reshape(pixels.SIDE, pixels.SIDE, 3).sum(2), evidence.shape[::-1])
        elif block.descriptor.bins:
            located, bins = True, block.bins(image) + 1
            evidence += (np.r_[0, own] / np.bincount(bins.ravel(), minlength=len(own) + 1).clip(1))[bins].sum(0)
    if not located:
        return None
    smooth = cv2.GaussianBlur(evidence, (0, 0), max(evidence.shape) / 50)
    return smooth / (abs(smooth).max() or 1)


def nearest(model: Model, blocks: Sequence[np.ndarray], count: int = 6) -> np.ndarray:
    """Return the positions of the most similar training images."""
    arrays, z = model.arrays, model.pipeline.embedding(feature_matrix(model.manifest.recipe, blocks))
    point = (z - arrays["map.centre"]) @ arrays["map.axes"]
    return np.argsort(np.square(arrays["map.points"] - point).sum(1), kind="stable")[:count]
