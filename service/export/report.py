"""A self-contained HTML report, with all that is needed to repeat it."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd

from lesionlab.core import descriptors
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging import color
from lesionlab.core.imaging.prepare import STEPS
from lesionlab.core.keys import digest
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.metrics import METRICS, REPLICATES
from lesionlab.core.percent import percent, points
from lesionlab.core.study import studyfile
from lesionlab.service import results
from lesionlab.service.export import figures, tables
from lesionlab.service.subjects import Subject
from lesionlab.store.studies import Request

_BALANCES = {"weights": "class weights", "smote": "SMOTE", "none": "no correction"}
_STYLE = (
    "body{font:14px/1.5 system-ui;max-width:72rem;margin:2rem auto;padding:0 1rem}table{border-collapse:collapse}"
    "td,th{padding:.2rem .7rem;border-bottom:1px solid #ccc;text-align:left}td+td{white-space:nowrap}"
    "td:first-child{min-width:15rem}pre{background:#f4f4f4;padding:1rem}img{max-width:100%}"
)


def _listed(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values))


def _size(size: str, square: bool) -> str:
    if size == "native":
        return "their own size"
    return f"{size} × {size} pixels" if square else f"{size} pixels on the longer side"


def _counted(dataset: Dataset) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in dataset.counts.items())


def _data(subject: Subject) -> str:
    trained = subject.learned_from
    images = f"{len(trained.y):,} {'synthetic images' if trained.record.synthetic else 'images'}"
    if not subject.external:
        return f"We used {images} of {trained.record.name}: {_counted(trained)}."
    return (
        f"We trained on {images} of {trained.record.name}: {_counted(trained)}. We tested on "
        f"{len(subject.scored.y):,} images of {subject.external.dataset}: {_counted(subject.scored)}."
    )


def _comparisons(subject: Subject) -> str:
    if subject.external:
        return results.NO_WINNER
    return (
        "Cells were compared by a paired test on the same resamples, allowing for one more lesion on which they "
        "disagree, and corrected for all pairs of cells. Where there were several folds, the variance across them "
        "was a floor for that test's."
    )


def methods(cells: pd.DataFrame, subject: Subject) -> str:
    """Write the methods paragraph of some cells."""
    outline = subject.outline
    steps = _listed(
        title.lower() + " (some cells)" * (not cells[step].all())
        for step, (title, _) in STEPS.items()
        if cells[step].any()
    )
    unknown = results.unknown_lesions(subject.scored)
    sentences = [
        _data(subject),
        f"Images were used at {_listed(map(_size, cells['size'], cells['square']))}"
        + (f", with {steps}." if steps else "."),
        f"The descriptors were {_listed(map(descriptors.title, cells['descriptor']))}"
        + (f", in {spaces}." if (spaces := _listed(map(color.title, filter(None, cells["color_space"])))) else "."),
        (
            f"The classifiers were {_listed(CLASSIFIERS.title(name) for name in cells['classifier'])}, with "
            f"{_listed(map(_BALANCES.__getitem__, cells['balance']))} for class imbalance."
        ),
        "Some or all cells selected features by recursive elimination with a linear SVM."
        * (cells["selection"] == "rfe").any().item(),
        (
            f"Evaluation: {outline.title}, with {outline.tested:,} test images in {outline.groups:,} groups and "
            f"{outline.positive} as the positive class."
        ),
        (
            "Images with one lesion or patient id, and duplicate images, stayed on one side of every split, and "
            "every fitted step saw training rows only."
        ),
        unknown and f"{unknown}.",
        *subject.notes,
        (
            f"Intervals are 95% intervals of Clopper and Pearson's type, from the variance of {REPLICATES:,} resamples "
            "of the test groups and one imagined worst-case lesion; they cover the choice of test lesions, for the "
            "models as fitted."
        ),
        _comparisons(subject),
    ]
    return " ".join(filter(None, sentences))


def study_file(request: Request) -> bytes:
    """Write a study's file. It names no dataset, so a comment states any external test."""
    content = studyfile.dumps(request.study)
    if request.external:
        return f"# Also tested on {request.external.dataset}. {request.external.in_words()}\n".encode() + content
    return content


def _software(cells: pd.DataFrame) -> str:
    """Name the versions that computed the cells, with the number of cells where they differ."""
    counts = cells.loc[cells["error"] == "", "software"].replace("", "not recorded").value_counts()
    if len(counts) == 1:
        return counts.index[0]
    return "; ".join(f"{versions} ({count:,} of the cells)" for versions, count in counts.items())


def _lead(cells: pd.DataFrame, metric: str, subject: Subject, flattery: float) -> str:
    lead = f"Scores are in percent. Always naming the largest class gives {percent(subject.outline.baseline)} accuracy."
    if subject.external:
        return f"{lead} {results.NO_WINNER}"
    lead += f" {METRICS[metric][0]} decides the top cell."
    if (scored := cells[metric].count()) > 1:
        lead += f" As the best of {scored} cells, the top score flatters itself by about {points(flattery)} points."
    return lead


def html(cells: pd.DataFrame, metric: str, subject: Subject, studies: Sequence[Request], flattery: float) -> bytes:
    """Write the report on ranked cells."""
    dataset = subject.dataset
    drawn = [
        figures.render(draw(cells, metric), subject.title, "svg")
        for draw in (figures.leaderboard, figures.color_spaces)
    ]
    provenance = {
        "Software, when the cells were computed": _software(cells),
        "Data digest": digest(dataset.images[["digest", "label", "group", "split"]].to_numpy()),
        "Folds digest": subject.outline.key,
        "Credit": dataset.record.credit,
        "Credit for the external set": subject.external_credit,
    }
    parts = [
        f"<!doctype html><html lang=en><meta charset=utf-8><title>{escape(subject.title)}</title>",
        f"<style>{_STYLE}</style>",
        f"<h1>Results on {escape(subject.title)}</h1>",
        f"<p>{escape(_lead(cells, metric, subject, flattery))}</p>",
        tables.for_print(cells, metric).to_html(index=False, border=0),
        *(
            f'<p><img alt="The scores as a chart" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
            for svg in drawn
        ),
        *(
            f"<h2>Why do these figures differ from the paper's?</h2><p>{escape(gap)}</p>"
            for gap in results.gaps_to_papers(cells)
        ),
        f"<h2>Methods</h2><p>{escape(methods(cells, subject))}</p><h2>Provenance</h2>",
        *(f"<p><b>{name}:</b> {escape(text)}</p>" for name, text in provenance.items() if text),
        "<h2>Study files</h2>",
        *(f"<pre>{escape(study_file(request).decode())}</pre>" for request in studies),
        "<p>For research, not diagnosis.</p></html>",
    ]
    return "\n".join(parts).encode()
