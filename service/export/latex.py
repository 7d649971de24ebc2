"""The results as LaTeX tables that fit a page. Users' text stays text."""

import re

import pandas as pd

from core.datasets.dataset import Dataset
from core.learning.metrics import METRICS
from core.study.plan import Outline
from service.export.tables import for_print

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "·": r"$\cdot$",
    "→": r"$\to$",
}
_SHORT = {"Accuracy": "Acc.", "Recall": "Rec.", "Specificity": "Spec.", "Paper's accuracy": "Paper"}
_LINES, _LETTERS = 46, 34  # what fits a page and the first column, at \footnotesize in the article class


def _escaped(text: str) -> str:
    return re.sub(r"[\\~^<>|·→&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text).replace("–", "--")


def _line(texts: list[str], verdict: str = "") -> str:
    label, score, *others = map(_escaped, texts)
    score = {"Top": rf"\textbf{{{score}}}", "Cannot be told apart": rf"$^\dagger${score}"}.get(verdict, score)
    return " & ".join([rf"\raggedright {label}", score, *others]) + r" \\"


def tables(cells: pd.DataFrame, metric: str, outline: Outline, dataset: Dataset) -> bytes:
    table = for_print(cells[cells["error"] == ""], metric)
    verdicts = table.pop("Against the top")
    header = _line(["Cell", METRICS[metric][0], *(_SHORT.get(name, name) for name in table.columns[2:])])
    caption = _escaped(
        f"Scores in percent on {dataset.title}: {outline.title}. In brackets is the 95% interval from resampling "
        f"lesions. Positive class: {outline.positive}. Always naming the largest class gives {outline.baseline:.1%} "
        "accuracy." + " Paper: the published accuracy, under that paper's own protocol." * ("Paper's accuracy" in table)
    )
    caption += r" $^\dagger$Cannot be told apart from the top cell, in bold, by a corrected paired test." * bool(
        (verdicts == "Cannot be told apart").any()
    )
    lines = [r"% Needs \usepackage{booktabs}"]
    for page, rows in table.groupby(((table["Cell"].str.len() // _LETTERS + 1).cumsum() - 1) // _LINES):
        lines += [
            r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{'The table before, continued.' if page else caption}}}",
            rf"\begin{{tabular}}{{@{{}}p{{0.4\linewidth}}{'r' * (table.shape[1] - 1)}@{{}}}}",
            *(r"\toprule", header, r"\midrule"),
            *map(_line, rows.to_numpy().tolist(), verdicts[rows.index]),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table*}"),
        ]
    return "\n".join([*lines, ""]).encode()
