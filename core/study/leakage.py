"""The leakage audit: the only place where the papers' leaky protocols run. Its scores make no cell and no model."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from core.errors import UserError
from core.learning.breakdown import Outcomes
from core.learning.classifiers import kind_of
from core.learning.scaling import imputed
from core.learning.splits import holdout
from core.learning.statistics import ENDS
from core.study.fitting import lean, learner_for, matrix
from core.study.spec import Recipe

_KEEP = 20
PROTOCOLS = {
    "honest": ("Honest", "Split by lesion first. Every fitted step sees training rows only."),
    "smote-first": ("SMOTE before the split", "Synthetic rows made from training rows land in the test set."),
    "selection-after": (
        "Honest selection",
        f"RFE keeps {_KEEP} features, or the recipe's number, by training rows only.",
    ),
    "selection-first": ("Selection before the split", "The same RFE, with the test labels in view."),
    "ignore-lesions": ("A split that ignores lesions", "Other photos of a test lesion are in the training part."),
}


def under(protocol: str, recipe: Recipe) -> Recipe:
    """The recipe that a protocol fits: with RFE for the two that are about selection."""
    if not protocol.startswith("selection"):
        return recipe
    if kind_of(recipe.classifier).network:
        raise UserError("A network reads pixels and selects no features.")
    return replace(recipe, selection="rfe", learning=replace(recipe.learning, keep=recipe.learning.keep or _KEEP))


def report(outcomes: Outcomes) -> dict[str, float]:
    """Both accuracies, each with its `_low` and `_high`."""
    found = outcomes.overall()
    return {name + end: number for name in found for end, number in zip(ENDS, found[name])}


def leaky_scores(
    recipe: Recipe, blocks: Sequence[np.ndarray], y: np.ndarray, groups: np.ndarray, protocol: str, shuffled: bool
) -> dict[str, float]:
    """Score one 80/20 split under a protocol. The control first gives each lesion the label of a random other."""
    from core.learning.oversampling import blended, smote_shares
    from core.learning.pipeline import rankings

    recipe = under(protocol, recipe)
    learning, x = recipe.learning, matrix(recipe, blocks)
    if shuffled:
        _, first, lesion = np.unique(groups, return_index=True, return_inverse=True)
        y = np.random.default_rng(learning.seed).permutation(y[first])[lesion]
    with lean():
        ranks = None
        if protocol == "smote-first":
            x = imputed(x)
            shares, y = smote_shares(x, y, learning.seed)
            x = blended(shares, x)
            groups = groups[shares.argmax(axis=1)]  # a synthetic row is of the lesion that it is mostly made from
        lesions = groups  # the interval knows them, also where the split does not
        if protocol in ("smote-first", "ignore-lesions"):
            groups = np.arange(len(y))
        train, test = holdout(y, groups, 0.2, (learning.seed, 0))
        if protocol == "selection-first":
            ranks = np.repeat(
                rankings(x, y, groups, replace(learning, trials=0, threshold="default")), learning.inner_folds + 1, 0
            )
        elif recipe.selection:
            ranks = rankings(x[train], y[train], groups[train], learning)
        x, held_out = x[train], x[test]
        learner = learner_for(recipe, int(y.max()) + 1).fit(x, y[train], groups[train], ranks)
        predicted = learner.decision_function(held_out).argmax(1)
    return report(Outcomes(y[test], predicted, lesions[test], int(y.max()) + 1))
