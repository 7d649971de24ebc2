"""What another tool says of each image: finding the truth, the predicted label and the scores among its columns."""

from collections.abc import Sequence
from string import ascii_lowercase, digits
from typing import NamedTuple

import numpy as np
import pandas as pd

from lesionlab.core.datasets.naming.diagnoses import diagnosis_of
from lesionlab.core.datasets.naming.spelling import some_of, words
from lesionlab.core.datasets.naming.vocabulary import NO_VALUE
from lesionlab.core.datasets.own.joining import Joined
from lesionlab.core.datasets.reading import layouts
from lesionlab.core.errors import UserError
from lesionlab.core.study.plan import Outline

_PREDICTION_WORDS = {"pred", "preds", "predict", "predicted", "prediction", "predictions", "ypred", "yhat", "hat"}
_SCORE_WORDS = {"p", "prob", "probs", "proba", "probability", "probabilities", "score", "scores", "logit", "logits"}
_FILLER_WORDS = {"y", "of", "class", "label", "positive", "pos"}
_TRUTH_WORDS = {"true", "truth", "actual", "gt", "ytrue", "groundtruth", "reference"}
_LABEL_WORDS = layouts.LABEL_WORDS | {"y", "ground", "name", "benign"}
_ROUNDING = 0.022  # how far the sums of two probabilities with two decimals can differ
_LEAST_AGREEMENT = 0.9  # of a score with the labels that it led to; below 1, as each fold may have its own threshold


class Verdicts(NamedTuple):
    """Another tool's answers, as a cell stores them."""

    scores: np.ndarray  # float32 (rows, classes); the largest is the prediction
    graded: bool  # False for labels alone, from which no AUC follows
    reading: str  # tells the user how the columns were understood


class _ClassNames:
    """The ways in which a table names the classes: by any spelling, or by the codes that its true labels explain."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = list(classes)
        self.codes: dict[str, int] = {}

    def spelled(self, text: str) -> int | None:
        """Return the one class that a text spells, in any case or by another name of its diagnosis."""
        for reduce in (str, str.casefold, words, diagnosis_of):
            wanted = reduce(text.removeprefix("'"))
            found = [label for label, name in enumerate(self.classes) if wanted and reduce(name) == wanted]
            if len(found) == 1:
                return found[0]
        return None

    def find(self, text: str) -> int | None:
        """Return the class that a text spells or codes."""
        label = self.spelled(text)
        return self.codes.get(text.casefold()) if label is None else label


def _is_truth(column: str) -> bool:
    """Tell whether a column is called something like `label`, `y_true` or `benign_malignant`."""
    spelled = words(column)
    if spelled in ("", "benign", "malignant", "name"):
        return False
    return set(spelled.split()) <= _TRUTH_WORDS | _LABEL_WORDS


def _check_truth(joined: Joined, column: str, y: np.ndarray, names: _ClassNames) -> None:
    """Refuse true labels that are not the dataset's. Learn what their codes, such as 0 and 1, stand for."""
    texts = joined.texts(column).to_numpy()
    meanings = {}
    for text in set(texts):
        label = names.spelled(text)
        if label is not None:
            meanings[text] = label
        elif text.casefold() not in NO_VALUE:
            meanings[text] = int(np.bincount(y[texts == text]).argmax())
    wrong = np.array([meanings.get(text, label) != label for text, label in zip(texts, y)])
    if wrong.any():
        remedy = (
            f"The dataset has '{names.classes[y[wrong.argmax()]]}' there, and differs in {wrong.sum():,} rows in all. "
            "If this column is the tool's answer, call it 'predicted'. If not, the tool had other labels or images."
        )
        raise joined.cell_error(column, wrong, remedy)
    names.codes = {text.casefold(): label for text, label in meanings.items()} | names.codes


def _subject(column: str) -> str:
    """Return what is left of a column's name without words such as "probability of"."""
    skipped = _PREDICTION_WORDS | _SCORE_WORDS | _FILLER_WORDS
    return " ".join(word for word in words(column).split() if word not in skipped)


def _after_first_word(text: str) -> str:
    _, _, rest = text.partition(" ")
    return rest


def _class_of(column: str, names: _ClassNames) -> int | None:
    """Return the class that a column is named after, as `melanoma`, `score melanoma`, `p_MEL` or `prob1` is."""
    subject = _subject(column)
    spellings = [column, subject]
    if _announces(column, _SCORE_WORDS | _PREDICTION_WORDS):
        # A class's name may itself hold a word that `_subject` drops, as in `score positive`.
        spellings += [_after_first_word(column), _after_first_word(words(column))]
    if subject.rstrip(digits) in _SCORE_WORDS:
        spellings.append(subject.lstrip(ascii_lowercase))
    labels = [names.find(spelling) for spelling in spellings]
    return next((label for label in labels if label is not None), None)


def _announces(column: str, vocabulary: set[str]) -> bool:
    return any(word.rstrip(digits) in vocabulary for word in words(column).split())


class _Columns(NamedTuple):
    """The columns that could be a tool's answer."""

    predicted: list[str]
    by_class: dict[int, str]
    unnamed: list[str]  # scores that do not say of which class


def _sort_columns(joined: Joined, columns: Sequence[str], names: _ClassNames) -> _Columns:
    found = _Columns([], {}, [])
    for column in columns:
        numbers = joined.numbers(column)
        says_score = _announces(column, _SCORE_WORDS)
        says_prediction = _announces(column, _PREDICTION_WORDS)
        label = _class_of(column, names)
        is_numeric = len(numbers.known) > 0 and not numbers.mostly_text
        if label is not None and is_numeric:
            only_flags = np.isin(numbers.known, [0, 1]).all()
            if only_flags and not (says_score or says_prediction):  # the true labels, as ISIC writes them
                continue
            if label in found.by_class:
                raise UserError(
                    f"Both {found.by_class[label]} and {column} of {joined.title} could be the score of "
                    f"'{names.classes[label]}'. Keep one."
                )
            found.by_class[label] = column
        elif says_prediction and not says_score and (numbers.whole or not is_numeric):
            found.predicted.append(column)
        elif (says_score or says_prediction) and is_numeric:
            found.unnamed.append(column)
    return found


def _predicted(joined: Joined, columns: Sequence[str], names: _ClassNames) -> np.ndarray | None:
    if not columns:
        return None
    if len(columns) > 1:
        raise UserError(f"Several columns of {joined.title} could be the prediction: {some_of(columns)}. Keep one.")
    texts = joined.texts(columns[0])
    labels = texts.map({text: names.find(text) for text in texts.unique()})
    if labels.isna().any():
        remedy = f"Write one of the classes {', '.join(names.classes)}, or add the true labels in the same code."
        raise joined.cell_error(columns[0], labels.isna().to_numpy(), remedy)
    return labels.to_numpy(int)


def _finite(joined: Joined, column: str) -> np.ndarray:
    values = joined.numbers(column).values
    unusable = ~(np.abs(values) <= np.finfo(np.float32).max)
    if unusable.any():
        raise joined.cell_error(column, unusable, "Every test image needs a finite number there.")
    return values


def _of_each_class(joined: Joined, by_class: dict[int, str]) -> np.ndarray:
    scores = np.column_stack([_finite(joined, by_class[label]) for label in sorted(by_class)])
    if len(by_class) == 2 and np.ptp(scores.sum(axis=1)) > _ROUNDING:
        return scores - scores.mean(axis=1, keepdims=True)  # of two logits, only the difference ranks the images
    return scores


def _of_one_class(joined: Joined, column: str, label: int, has_labels: bool) -> np.ndarray:
    """Give both classes a score from that of one."""
    values = _finite(joined, column)
    no_probability = (values < 0) | (values > 1)
    if no_probability.any() and not has_labels:
        remedy = "A probability lies between 0 and 1. With any other score, add the label in a column 'predicted'."
        raise joined.cell_error(column, no_probability, remedy)
    opposite = -values if no_probability.any() else 1 - values
    return np.column_stack([values, opposite] if label == 0 else [opposite, values])


def _class_of_unnamed(joined: Joined, column: str, names: _ClassNames, positive: int) -> int:
    """A lone probability is the positive class's, unless the table suggests that the tool saw it otherwise."""
    if _subject(column) or names.find("1") not in (None, positive):
        raise UserError(
            f"It is not clear which class the column {column} of {joined.title} is the probability of. "
            f"Call it 'score {names.classes[positive]}' or 'score {names.classes[1 - positive]}'."
        )
    return positive


def _with_own_threshold(values: np.ndarray, called: np.ndarray, positive: int) -> np.ndarray:
    """Keep the positive class's scores, which AUC reads, and set the other's so that the tool's labels win."""
    threshold = np.quantile(values, 1 - called.mean())
    mirrored = (2 * threshold - values).astype(np.float32)
    just_below = np.nextafter(values, np.float32(-np.inf))
    just_above = np.nextafter(values, np.float32(np.inf))
    others = np.where(called, np.minimum(mirrored, just_below), np.maximum(mirrored, just_above))
    return np.column_stack([values, others] if positive == 0 else [others, values])


def _agreeing(joined: Joined, scores: np.ndarray, predicted: np.ndarray, positive: int) -> np.ndarray:
    """Make the predicted class the largest score of each row, which is how a cell stores it."""
    scores = scores.astype(np.float32)
    rows = np.flatnonzero(scores.argmax(axis=1) != predicted)
    if len(rows) and scores.shape[1] == 2:
        return _with_own_threshold(scores[:, positive], predicted == positive, positive)
    largest = scores[rows].max(axis=1)
    outscored = rows[scores[rows, predicted[rows]] < largest]
    if len(outscored):
        raise UserError(
            f"In {joined.place(outscored[0])} of {joined.title}, the predicted class does not have the largest score. "
            "Keep either the labels or the scores."
        )
    scores[rows, predicted[rows]] = np.nextafter(largest, np.float32(np.inf))  # a tie, as after rounding
    return scores


def _refuse_opposite(joined: Joined, column: str, values: np.ndarray, called: np.ndarray, name: str) -> None:
    """Refuse a lone score that is not higher where the tool names the class, such as its confidence in any label."""
    if called.all() or not called.any():
        return
    ranks = pd.Series(values).rank().to_numpy()
    agreement = 0.5 + (ranks[called].mean() - ranks[~called].mean()) / len(values)  # the AUC for the tool's own labels
    if agreement < _LEAST_AGREEMENT:
        raise UserError(
            f"The column {column} of {joined.title} does not rise with the prediction '{name}', so it is not the "
            "score of that class. Name it after its class, as in 'score CLASS', or remove it."
        )


def _no_answer(joined: Joined, found: _Columns, classes: Sequence[str]) -> UserError:
    wanted = some_of([f"'score {name}'" for name in classes])
    lacking = [name for label, name in enumerate(classes) if label not in found.by_class]
    cause = f"No column of {joined.title} is clearly a prediction"
    if found.by_class:
        cause = f"There is no score in {joined.title} for {some_of(lacking)}"
    return UserError(
        f"{cause}. Call the predicted label 'predicted', or give each class a column: {wanted}. "
        f"The columns are: {some_of(list(joined.cells), 12)}."
    )


def _lone_score(joined: Joined, found: _Columns, names: _ClassNames, positive: int) -> tuple[int, str] | None:
    """Return the class and the column of the one score that is enough for two classes."""
    if len(names.classes) != 2:
        return None
    if found.by_class and found.unnamed:  # such as prob_0 and prob_1, where the classes are 1 and 2
        return None
    if found.by_class:
        return next(iter(found.by_class.items()))
    if len(found.unnamed) == 1:
        return _class_of_unnamed(joined, found.unnamed[0], names, positive), found.unnamed[0]
    return None


def read_verdicts(joined: Joined, columns: Sequence[str], y: np.ndarray, outline: Outline) -> Verdicts:
    """Read a tool's answers from some columns of its table. `y` is the true class of each row."""
    classes = outline.classes
    positive = classes.index(outline.positive)
    names = _ClassNames(classes)
    truths = [column for column in columns if _is_truth(column)]
    for column in truths:
        _check_truth(joined, column, y, names)
    found = _sort_columns(joined, [column for column in columns if column not in truths], names)
    predicted = _predicted(joined, found.predicted, names)
    readings = [f"the labels from the column {column}" for column in found.predicted]

    has_every_score = len(found.by_class) == len(classes)
    lone = None if has_every_score else _lone_score(joined, found, names, positive)
    if has_every_score:
        scores = _of_each_class(joined, found.by_class)
        readings.append(f"the scores from {some_of(list(found.by_class.values()))}")
    elif lone:
        label, column = lone
        scores = _of_one_class(joined, column, label, has_labels=predicted is not None)
        readings.append(f"the column {column} as the score of {classes[label]}")
        if predicted is None:
            predicted = np.where(scores[:, label] >= 0.5, label, 1 - label)
            readings[-1] += ", which is named from 0.5"
        _refuse_opposite(joined, column, scores[:, label], predicted == label, classes[label])
    elif predicted is not None and not found.by_class:
        scores = np.eye(len(classes))[predicted]
    else:
        raise _no_answer(joined, found, classes)

    graded = not np.isin(scores, [0, 1]).all()
    reading = f"Read: {' and '.join(readings)}."
    if not graded:
        reading += " With labels alone, AUC is undefined."
    if predicted is not None:
        scores = _agreeing(joined, scores, predicted, positive)
    return Verdicts(scores.astype(np.float32), graded, reading)
