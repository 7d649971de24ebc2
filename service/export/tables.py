"""Tables as CSV and Excel, and for print. Users' text stays text in each."""

import io

import numpy as np
import pandas as pd

from core.datasets.dataset import Dataset
from core.learning.metrics import METRICS, Predictions
from core.learning.statistics import ENDS
from core.study.blocks import blocks_of, features_of
from core.study.jobs import Job
from core.study.spec import Recipe
from service.lab import Lab
from service.results import FIELDS, with_intervals


def scores(cells: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    measured = [name + end for name in METRICS for end in ENDS]
    table = cells[["label", *measured, "paper", "verdict", "p", "seconds", "study_name", *FIELDS]].assign(
        dataset=dataset.title
    )
    return table.rename(
        columns={"label": "cell", "paper": "paper_accuracy", "verdict": "against_top", "p": "p_against_top"}
    )


def predictions(found: Predictions, dataset: Dataset) -> pd.DataFrame:
    table = dataset.images.iloc[found.row][["name", "digest", "group", "label"]].reset_index(drop=True)
    table = table.assign(predicted=np.array(dataset.classes)[found.predicted], repeat=found.repeat, fold=found.fold)
    return table.join(pd.DataFrame(found.scores, columns=[f"score {name}" for name in dataset.classes]))


def features(lab: Lab, dataset: Dataset, recipe: Recipe) -> pd.DataFrame:
    """Raw feature values, before any scaling."""
    blocks = blocks_of(recipe)
    names = pd.Series([feature.name for feature in features_of(blocks)])
    names = names.mask(names.duplicated(keep=False), names + " " + names.index.astype(str))
    values = pd.DataFrame(np.hstack(lab.runner.blocks(Job(), dataset, blocks)), columns=names)
    return dataset.images[["name", "digest", "group", "split", "label"]].join(values)


def answers(found: list[dict], models: list[str]) -> pd.DataFrame:
    """Lay out `models.classify` results. An unfamiliar image gets neither a label nor probabilities."""
    rows = []
    for result, model in zip(found, models):
        note = f"Skipped: {result['error']}" if "error" in result else "Unfamiliar" * result["unfamiliar"]
        verdict = (
            {} if note else {"label": result["label"]} | {f"p {name}": p for name, p in result["probabilities"].items()}
        )
        rows.append({"file": result["file"], "model": model, "note": note, "label": ""} | verdict)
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
    """The few columns that a paper's table has, as text in percent."""

    def text(column: str) -> pd.Series:
        return cells[column].map(lambda value: "–" if pd.isna(value) else f"{100 * value:.1f}")

    columns = {
        "Cell": cells["label"],
        f"{METRICS[metric][0]} (95% interval)": with_intervals(cells, metric),
    }
    columns |= {METRICS[name][0]: text(name) for name in ("accuracy", "recall", "specificity", "auc") if name != metric}
    if cells["paper"].notna().any():
        columns["Paper's accuracy"] = text("paper")
    return pd.DataFrame(columns | {"Against the top": cells["verdict"]})
