"""The results as LaTeX tables that fit a page. Users' text stays text."""

import re

import pandas as pd

from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.percent import percent
from lesionlab.service.export.tables import for_print
from lesionlab.service.results import NO_WINNER
from lesionlab.service.subjects import Subject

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


def _caption(subject: Subject, has_paper: bool, has_ties: bool) -> str:
    outline = subject.outline
    sentences = [
        f"Scores in percent on {subject.dataset.title}: {outline.title}, with {outline.tested:,} test images.",
        "In brackets is the 95% interval over lesions.",
        f"Positive class: {outline.positive}.",
        f"Always naming the largest class gives {percent(outline.baseline)} accuracy.",
    ]
    if subject.external:
        sentences += [*subject.notes, NO_WINNER]
    if has_paper:
        sentences.append("Paper: the published accuracy, under that paper's own protocol.")
    caption = _escaped(" ".join(sentences))
    if has_ties:
        caption += r" $^\dagger$Cannot be told apart from the top cell, in bold, by a corrected paired test."
    return caption


def tables(cells: pd.DataFrame, metric: str, subject: Subject) -> bytes:
    """Write ranked cells as as many tables as their pages need."""
    done = cells[cells["error"] == ""]
    verdicts = done["verdict"]
    table = for_print(done, metric).drop(columns="Against the top", errors="ignore")
    header = _line(["Cell", METRICS[metric][0], *(_SHORT.get(name, name) for name in table.columns[2:])])
    caption = _caption(subject, "Paper's accuracy" in table, (verdicts == "Cannot be told apart").any())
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
