"""A self-contained HTML report, with all that is needed to repeat it."""

import base64
import platform
from collections.abc import Iterable, Sequence
from html import escape
from importlib.metadata import packages_distributions, version

import pandas as pd

from core import descriptors
from core.datasets.dataset import Dataset
from core.imaging import color
from core.imaging.prepare import STEPS
from core.keys import digest
from core.learning.classifiers import CLASSIFIERS
from core.learning.metrics import METRICS, REPLICATES
from core.study import studyfile
from core.study.plan import Outline
from core.study.spec import Study
from lesionlab import __version__
from service import results
from service.export import figures, tables

_LIBRARIES = ("numpy", "scipy", "numba", "cv2", "PIL", "sklearn", "xgboost", "imblearn", "torch", "transformers")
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


def methods(cells: pd.DataFrame, outline: Outline, dataset: Dataset) -> str:
    classes = ", ".join(f"{name} ({count:,})" for name, count in dataset.counts.items())
    steps = _listed(
        title.lower() + " (some cells)" * (not cells[step].all())
        for step, (title, _) in STEPS.items()
        if cells[step].any()
    )
    unknown = results.unknown_lesions(dataset)
    sentences = [
        (
            f"We used {len(dataset.y):,} {'synthetic ' * dataset.record.synthetic}images of {dataset.record.name}: "
            f"{classes}."
        ),
        f"Images were used at {_listed(map(_size, cells['size'], cells['square']))}"
        + (f", with {steps}." if steps else "."),
        f"The descriptors were {_listed(map(descriptors.title, cells['descriptor']))}"
        + (f", in {spaces}." if (spaces := _listed(map(color.title, filter(None, cells["color_space"])))) else "."),
        (
            f"The classifiers were {_listed(CLASSIFIERS[name].title for name in cells['classifier'])}, with "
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
        *outline.notes,
        (
            f"Intervals are 95% percentile intervals from {REPLICATES:,} resamples of the test groups; they cover "
            "the choice of test lesions, for the models as fitted."
        ),
        "Cells were compared by a paired test on the same resamples, corrected for all pairs of cells.",
        "Where there were several folds, the variance across them was a floor for that test's.",
    ]
    return " ".join(filter(None, sentences))


def html(
    cells: pd.DataFrame, metric: str, outline: Outline, dataset: Dataset, studies: Sequence[Study], flattery: float
) -> bytes:
    drawn = [
        figures.render(draw(cells, metric), dataset.title, "svg")
        for draw in (figures.leaderboard, figures.color_spaces)
    ]
    installed, scored = packages_distributions(), int(cells[metric].count())
    versions = [f"{name} {version(name)}" for module in _LIBRARIES for name in dict.fromkeys(installed.get(module, []))]
    provenance = {
        "Software": ", ".join([f"Lesion Lab {__version__}", f"Python {platform.python_version()}", *versions]),
        "Data digest": digest(dataset.images[["digest", "label", "group", "split"]].to_numpy()),
        "Folds digest": outline.key,
        "Credit": dataset.record.credit,
    }
    parts = [
        (
            "<!doctype html><html lang=en><meta "
            f"charset=utf-8><title>{escape(dataset.title)}</title><style>{_STYLE}</style>"
        ),
        f"<h1>Results on {escape(dataset.title)}</h1>",
        (
            f"<p>{METRICS[metric][0]} decides the top cell. Scores are in percent. Always naming the largest "
            f"class gives {outline.baseline:.1%} accuracy. "
        ),
        f"As the best of {scored} cells, the top score flatters itself by about {100 * flattery:.1f} points."
        * (scored > 1),
        "</p>",
        tables.for_print(cells, metric).to_html(index=False, border=0),
        *(
            f'<p><img alt="The scores as a chart" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
            for svg in drawn
        ),
        *(
            f"<h2>Why do these figures differ from the paper's?</h2><p>{escape(gap)}</p>"
            for gap in results.gaps_to_papers(cells)
        ),
        f"<h2>Methods</h2><p>{escape(methods(cells, outline, dataset))}</p><h2>Provenance</h2>",
        *(f"<p><b>{name}:</b> {escape(text)}</p>" for name, text in provenance.items() if text),
        "<h2>Study files</h2>",
        *(f"<pre>{escape(studyfile.dumps(study).decode())}</pre>" for study in studies),
        "<p>For research, not diagnosis.</p></html>",
    ]
    return "\n".join(parts).encode()
