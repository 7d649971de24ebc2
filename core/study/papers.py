"""The accuracies that the two papers print, and why ours differ."""

import csv
from functools import cache
from pathlib import Path

from lesionlab.core.study.spec import Recipe

GAPS = {
    "paper-a-kaggle": (
        "The figures are paper A's Tables 1, 3, 4 and 5, on its Kaggle set. On that set ours differ by a point or two: "
        "the paper rounds to whole percents, its color conversions are MATLAB's, XGBoost runs here with 32 histogram "
        "bins, and training images that are copies of test images are left out."
    ),
    "paper-a-ham10000": (
        "The figures are paper A's Tables 2 and 6, on HAM10000. They come back only when SMOTE runs before the split. "
        "The test set then holds synthetic rows made from training rows, and even shuffled labels score above 90%. "
        "Here the split comes first and keeps each lesion on one side. The leakage audit of any cell shows both ways. "
        "The paper's 14.17% cells are a constant prediction."
    ),
    "paper-b": (
        "The figures are paper B's Tables 1 and 2, on its own 400 ISIC images, which it does not list. It seems "
        "to rank features on all images before scoring them, and does not say how it scales them. Here features are "
        "standardised and ranked inside each training part."
    ),
}


@cache
def _accuracies() -> dict[tuple[str, ...], float]:
    """Read the table whose columns are the paper, color space, descriptor, classifier, selection and accuracy."""
    with (Path(__file__).parent / "presets" / "published.csv").open() as file:
        _, *rows = csv.reader(file)
    return {tuple(names): float(accuracy) for *names, accuracy in rows}


def published(paper: str, recipe: Recipe) -> float | None:
    """Return the accuracy that a paper prints for a recipe, as a fraction, if it has one."""
    names = (paper, recipe.color_space or "", recipe.descriptor, recipe.classifier, recipe.selection or "")
    return _accuracies().get(names)
