"""Tables as CSV and Excel, and for print. Users' text stays text in each."""

import io

import numpy as np
import pandas as pd

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.features.blocks import features_of
from lesionlab.core.learning.metrics import METRICS, Predictions
from lesionlab.core.learning.statistics import ENDS
from lesionlab.core.percent import points
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.parts import blocks_of
from lesionlab.core.study.spec import Recipe
from lesionlab.service.lab import Lab
from lesionlab.service.results import FIELDS, with_intervals
from lesionlab.service.subjects import Subject


def scores(cells: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    """A row for each ranked cell, with its scores as fractions, its recipe, and what it was tested on."""
    measured = [name + end for name in METRICS for end in ENDS]
    table = cells[["label", *measured, "paper", "verdict", "p", "seconds", "study_name", *FIELDS]].assign(
        dataset=subject.dataset.title,
        protocol=subject.outline.title,
        test_images=subject.outline.tested,
        external_dataset=subject.external.dataset if subject.external else "",
        mapping=subject.external.in_words() if subject.external else "",
        software=cells["software"],
    )
    return table.rename(
        columns={"label": "cell", "paper": "paper_accuracy", "verdict": "against_top", "p": "p_against_top"}
    )


def predictions(found: Predictions, dataset: Dataset) -> pd.DataFrame:
    table = dataset.images.iloc[found.row][["name", "digest", "group", "label"]].reset_index(drop=True)
    table = table.assign(predicted=np.array(dataset.classes)[found.predicted], repeat=found.repeat, fold=found.fold)
    return table.join(pd.DataFrame(found.scores, columns=[f"score {name}" for name in dataset.classes]))


def predictions_of_cells(lab: Lab, cells: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Stack the `predictions` of those ranked cells that are done, each under its label in the column `cell`."""
    done = cells[cells["error"] == ""]
    stacked = []
    for key, label in zip(done["key"], done["label"]):
        table = predictions(lab.cells.predictions(key), dataset)
        table.insert(0, "cell", label)
        stacked.append(table)
    return pd.concat(stacked, ignore_index=True)


def features(lab: Lab, dataset: Dataset, recipe: Recipe) -> pd.DataFrame:
    """Raw feature values, before any scaling."""
    blocks = blocks_of(recipe)
    names = pd.Series([feature.name for feature in features_of(blocks)])
    names = names.mask(names.duplicated(keep=False), names + " " + names.index.astype(str))
    values = pd.DataFrame(np.hstack(lab.runner.blocks(Job(), dataset, blocks)), columns=names)
    return dataset.images[["name", "digest", "group", "split", "label"]].join(values)


def answers(found: list[dict], models: list[str]) -> pd.DataFrame:
    """Lay out `models.classify` results. An unfamiliar image keeps its probabilities and gets no label."""
    rows = []
    for result, model in zip(found, models):
        row = {"file": result["file"], "model": model, "note": "", "label": ""}
        if "error" in result:
            row["note"] = f"Skipped: {result['error']}"
        else:
            row |= {"note": "Unfamiliar"} if result["unfamiliar"] else {"label": result["label"]}
            row |= {f"p {name}": p for name, p in result["probabilities"].items()}
            row |= {"threshold": result["threshold"], "trained_on": result["trained_on"]}
        rows.append(row)
    return pd.DataFrame(rows)


def to_csv(table: pd.DataFrame) -> bytes:
    """A text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = table.select_dtypes(["str", "object"])
    safe = texts.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return table.assign(**{name: safe[name] for name in texts}).to_csv(index=False).encode("utf-8-sig")


def to_excel(table: pd.DataFrame) -> bytes:
    buffer, options = io.BytesIO(), {"strings_to_formulas": False, "strings_to_urls": False}
    table.to_excel(
        buffer,
        sheet_name="Results",
        index=False,
        freeze_panes=(1, 1),
        engine="xlsxwriter",
        engine_kwargs={"options": options},
    )
    return buffer.getvalue()


def for_print(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The few columns that a paper's table has, as text in percent. An external test has no top to be against."""
    columns = {"Cell": cells["label"], f"{METRICS[metric][0]} (95% interval)": with_intervals(cells, metric)}
    for name in ("accuracy", "recall", "specificity", "auc"):
        if name != metric:
            columns[METRICS[name][0]] = cells[name].map(points)
    if cells["paper"].notna().any():
        columns["Paper's accuracy"] = cells["paper"].map(points)
    if not cells["external"].any():
        columns["Against the top"] = cells["verdict"]
    return pd.DataFrame(columns)
