"""The results as LaTeX tables that fit a page. Users' text stays text."""

import pandas as pd

from lesionlab.core.percent import percent
from lesionlab.service.export.methods import imported_in_words
from lesionlab.service.export.tables import PAPER_COLUMN, VERDICT_COLUMN, for_print
from lesionlab.service.results import NO_WINNER, TIED, TOP, metric_title
from lesionlab.service.subjects import Subject

_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "·": r"$\cdot$",
        "→": r"$\to$",
        "–": "--",
        **{character: "\\" + character for character in "&%$#_{}"},
    }
)
_SHORT_HEADINGS = {"Accuracy": "Acc.", "Recall": "Rec.", "Specificity": "Spec.", PAPER_COLUMN: "Paper"}

# What fits at \footnotesize in the article class.
_LINES_PER_PAGE = 46
_LETTERS_PER_LINE = 34  # of the first column


def tables(cells: pd.DataFrame, metric: str, subject: Subject) -> bytes:
    """Write ranked cells as as many tables as their pages need."""
    done = cells[cells["error"] == ""]
    table = for_print(done, metric).drop(columns=VERDICT_COLUMN, errors="ignore")
    other_headings = [_SHORT_HEADINGS.get(name, name) for name in table.columns[2:]]
    headings = ["Cell", metric_title(metric), *other_headings]

    lines = [r"% Needs \usepackage{booktabs}"]
    for page, rows in table.groupby(_pages(table["Cell"])):
        caption = "The table before, continued." if page else _caption(done, subject)
        verdicts = done["verdict"][rows.index]
        body = [_row(texts, verdict) for texts, verdict in zip(rows.to_numpy().tolist(), verdicts)]
        lines += _table(caption, headings, body)
    return "".join(f"{line}\n" for line in lines).encode()


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def _pages(labels: pd.Series) -> pd.Series:
    """Number the page of each row from 0. A long label takes several lines."""
    line_counts = labels.str.len() // _LETTERS_PER_LINE + 1
    last_lines = line_counts.cumsum() - 1
    return last_lines // _LINES_PER_PAGE


def _table(caption: str, headings: list[str], body: list[str]) -> list[str]:
    columns = r"@{}p{0.4\linewidth}" + "r" * (len(headings) - 1) + "@{}"
    return [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        _row(headings),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]


def _row(texts: list[str], verdict: str = "") -> str:
    label, score, *others = map(_escaped, texts)
    if verdict == TOP:
        score = rf"\textbf{{{score}}}"
    elif verdict == TIED:
        score = rf"$^\dagger${score}"
    return " & ".join([rf"\raggedright {label}", score, *others]) + r" \\"


def _caption(cells: pd.DataFrame, subject: Subject) -> str:
    outline = subject.outline
    sentences = [
        f"Scores in percent on {subject.dataset.title}: {outline.title}, with {outline.tested:,} test images.",
        "In brackets is the 95% interval over lesions.",
        f"Positive class: {outline.positive}.",
        f"Always naming the largest class gives {percent(outline.baseline)} accuracy.",
    ]
    if subject.external:
        sentences += [*subject.notes, NO_WINNER]
    if (cells["imported"] != "").any():
        sentences.append(imported_in_words(cells))
    if cells["paper"].notna().any():
        sentences.append("Paper: the published accuracy, under that paper's own protocol.")
    caption = _escaped(" ".join(sentences))
    if (cells["verdict"] == TIED).any():
        caption += r" $^\dagger$Cannot be told apart from the top cell, in bold, by a corrected paired test."
    return caption
