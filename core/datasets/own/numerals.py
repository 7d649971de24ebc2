"""Reading columns of text as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

_BLANKS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—", "?", "."]
_TEXTS_PER_NUMBER = 9  # with more numbers than that, a column is not dropped as text
_TRUTH_VALUES = {"true": "1", "false": "0"}
_NUMBER = r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)"
_PLAIN_NUMERAL = re.compile(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?")


def _in_thousands(separator: str) -> str:
    """Return the pattern of a whole number such as 1,234,567."""
    return rf"[+-]?[1-9][0-9]{{0,2}}([{separator}][0-9]{{3}})+"


_DECIMALS_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE_IN_THOUSANDS = re.compile(_in_thousands(".,"))


class Numbers(NamedTuple):
    """A column as numbers."""

    values: np.ndarray  # float64, with NaN for a blank and for text
    is_text: np.ndarray  # marks the cells that are neither a number nor blank

    @property
    def known(self) -> np.ndarray:
        """The values that are there."""
        return self.values[~np.isnan(self.values)]

    @property
    def mostly_text(self) -> bool:
        """Whether this is a column of text, and not one of numbers of which some cannot be read."""
        return bool(self.is_text.sum() > _TEXTS_PER_NUMBER * len(self.known))

    @property
    def whole(self) -> bool:
        """Whether no value has a fraction."""
        return bool(np.all(self.known == np.round(self.known)))


def decimal_mark(cells: Iterable[str]) -> str:
    """Return the mark that most of a table's cells prove, or nothing if none does. `0,5` does and `1,234` does not."""
    proofs = []
    for cell in cells:
        numeral = cell.strip().rstrip(" %")
        last_mark = max(numeral.rfind("."), numeral.rfind(","))
        if last_mark < 0 or not _PLAIN_NUMERAL.fullmatch(numeral) or _DECIMALS_OR_THOUSANDS.fullmatch(numeral):
            continue
        mark = numeral[last_mark]
        if numeral.count(mark) == 1:
            proofs.append(mark)
        elif _WHOLE_IN_THOUSANDS.fullmatch(numeral):
            proofs.append("." if mark == "," else ",")
    return max(".,", key=proofs.count) if proofs else ""


def _with_decimal_point(text: pd.Series, mark: str) -> pd.Series:
    """Drop the separators of thousands, and turn a decimal comma into a point. What is in doubt stays text."""
    separators = " '’" + {".": ",", ",": ".", "": ""}[mark]
    grouped = text.str.fullmatch(_in_thousands(separators) + r"([.,][0-9]*)?")
    if grouped.any():
        whole_part = text.str.extract(f"^({_in_thousands(separators)})")[0].fillna("")
        rest = text.str.replace(f"^{_in_thousands(separators)}", "", regex=True)
        text = text.mask(grouped, whole_part.str.replace(f"[{separators}]", "", regex=True) + rest)
    in_doubt = text.str.fullmatch(_in_thousands(",")) & (mark != ",")
    return text.where(in_doubt, text.str.replace(",", "."))


def _cast(text: pd.Series | pa.Array) -> np.ndarray:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _read_with_care(column: pd.Series, mark: str) -> Numbers:
    text = column
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("−", "-").str.replace("∞", "inf")
    text = text.str.strip().str.lower()
    for word, digit in _TRUTH_VALUES.items():
        text = text.mask(text == word, digit)
    is_blank = text.isin(_BLANKS).to_numpy()
    is_percent = text.str.endswith("%").to_numpy()
    text = _with_decimal_point(text.str.removesuffix("%").str.rstrip(), mark)
    is_number = text.str.fullmatch(_NUMBER).to_numpy()
    values = _cast(text.where(is_number))
    return Numbers(np.where(is_percent, values / 100, values), ~is_number & ~is_blank)


def read_numbers(column: pd.Series, mark: str) -> Numbers:
    """Read a column of text or of numbers. `mark` is its table's `decimal_mark`."""
    no_text = np.zeros(len(column), bool)
    if pd.api.types.is_numeric_dtype(column):
        return Numbers(column.to_numpy(float, na_value=np.nan), no_text)
    plain = column
    if mark == ",":
        if column.str.contains(".", regex=False).any():
            return _read_with_care(column, mark)
        plain = column.str.replace(",", ".")
    try:
        return Numbers(_cast(plain.where(plain != "")), no_text)
    except pa.ArrowInvalid:
        return _read_with_care(column, mark)
