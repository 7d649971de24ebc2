"""A fitted recipe with its calibration, threshold and measured scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pandas as pd
from scipy.special import softmax

from core.descriptors import clinical
from core.imaging.prepare import Prepared
from core.keys import digest_bytes
from core.learning import calibration, metrics
from core.models import familiarity
from core.study.blocks import Picture, blocks_of
from core.study.fitting import learner_for, matrix
from core.study.spec import Recipe

if TYPE_CHECKING:
    from core.learning.classifiers.simple import Logistic
    from core.learning.pipeline import Learner

FORMAT = 1
Arrays = dict[str, np.ndarray]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    recipe: Recipe
    classes: list[str]
    positive: str
    threshold: float | None = None  # on the positive class's probability; None names the likeliest class
    dataset: str
    synthetic: bool
    images: int
    sides: tuple[int, int]  # the shortest and the longest of the training images' longer sides
    validation: str  # how its out-of-fold scores were made
    blocks: list[str]  # the keys of its feature blocks, which change when the code that shapes them does


class Answer(msgspec.Struct, frozen=True):
    label: str
    probabilities: dict[str, float]
    unfamiliar: bool


def parts_of(learner: "Learner", calibrator: "Logistic") -> dict[str, object]:
    """Name every object that holds fitted arrays."""
    parts = {
        "learner": learner,
        "scaler": learner.scaler,
        "classifier": learner.model,
        "thresholds": learner.thresholds,
    }
    return {name: part for name, part in (parts | {"calibrator": calibrator}).items() if part}


@dataclass(frozen=True, eq=False)
class Model:
    manifest: Manifest
    arrays: Arrays

    @cached_property
    def _fitted(self) -> tuple["Learner", "Logistic"]:
        from core.learning.classifiers.simple import Logistic

        fitted = learner_for(self.manifest.recipe, len(self.manifest.classes)), Logistic()
        parts = parts_of(*fitted)
        for name, array in self.arrays.items():
            part, _, attribute = name.partition(".")
            if part in parts and attribute.endswith("_") and not attribute.startswith("_"):
                setattr(parts[part], attribute, array)
        return fitted

    @property
    def learner(self) -> "Learner":
        return self._fitted[0]

    @property
    def positive(self) -> int:
        return self.manifest.classes.index(self.manifest.positive)

    def prepared(self, picture: Picture) -> Prepared:
        """Prepare an image as in training. At native size, one outside the training sizes is scaled to fit."""
        preparation, (low, high), side = (
            self.manifest.recipe.preparation,
            self.manifest.sides,
            max(picture.rgb.shape[:2]),
        )
        if preparation.size == "native" and not low <= side <= high:
            preparation = msgspec.structs.replace(preparation, size=min(max(side, low), high))
        return picture.under(preparation)

    def blocks(self, picture: Picture, patient: dict[str, str] | None = None) -> list[np.ndarray]:
        """Return one row of each feature block, by the code that training used."""
        return [
            block.compute(self.prepared(picture)).astype(np.float32)[None]
            if block.descriptor.describe
            else clinical.encode(pd.DataFrame([patient or {}], dtype=str))
            for block in blocks_of(self.manifest.recipe)
        ]

    def probabilities(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        scores = self.learner.decision_function(matrix(self.manifest.recipe, blocks))
        return softmax(self._fitted[1].logits(calibration.tamed(scores)), axis=1)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Name a class for each row: by the threshold if there is one, and otherwise the likeliest."""
        weighted = probabilities * self.arrays["decision_weights"]
        if self.manifest.threshold is not None:
            weighted[:, self.positive] = np.where(
                probabilities[:, self.positive] >= self.manifest.threshold, np.inf, -1
            )
        return weighted.argmax(1)

    def with_sensitivity(self, target: float | None) -> "Model":
        """Set the threshold that finds this share of the positives among the out-of-fold scores."""
        scores, positives = self.arrays["held_out"][:, self.positive], self.arrays["labels"] == self.positive
        threshold = None if target is None else calibration.threshold_for(scores, positives, target)
        return Model(msgspec.structs.replace(self.manifest, threshold=threshold), self.arrays)

    def _measured(self, probabilities: np.ndarray, y: np.ndarray) -> dict[str, float]:
        rows, none = np.arange(len(y)), np.zeros(len(y), int)
        decided, ranked = (
            dict(
                zip(
                    metrics.METRICS,
                    metrics.by_fold(metrics.Predictions(rows, none, none, scores), y, self.positive)[:, 0].tolist(),
                )
            )
            for scores in (np.eye(probabilities.shape[1])[self.decide(probabilities)], probabilities)
        )
        return decided | {
            "auc": ranked["auc"],
            "calibration_error": calibration.calibration_error(probabilities, y, self.positive),
        }

    def scores(self) -> dict[str, dict[str, float]]:
        """Score the model's own decisions, at its present threshold, on each set of rows that it was not fitted on."""
        found = {self.manifest.validation: self._measured(self.arrays["held_out"], self.arrays["labels"])}
        if "test.labels" in self.arrays:
            found["The dataset's own test set"] = self._measured(
                self.arrays["test.probabilities"], self.arrays["test.labels"]
            )
        return found

    def trained_on(self, data: bytes) -> bool:
        return digest_bytes(data).encode() in self.arrays["digests"]

    def answer(self, picture: Picture, blocks: Sequence[np.ndarray]) -> Answer:
        p, classes = self.probabilities(blocks), self.manifest.classes
        unfamiliar = familiarity.strangeness(self.arrays, picture.values(familiarity.BLOCK)[None])[0] > 1
        return Answer(classes[self.decide(p)[0]], dict(zip(classes, p[0].tolist())), bool(unfamiliar))
