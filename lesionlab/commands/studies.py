"""`run` and `audit`."""

from argparse import Namespace
from contextlib import closing

import pandas as pd
from msgspec.structs import replace

from lesionlab.commands import Output, follow, wait_for
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.datasets.external import External, suggest_external
from lesionlab.core.datasets.vocabulary import spelled_as
from lesionlab.core.errors import UserError
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.percent import percent
from lesionlab.core.study import papers, studyfile
from lesionlab.service import datasets, leakage, results, studies
from lesionlab.service.lab import Lab
from lesionlab.service.subjects import Subject


def _external(dataset: Dataset, other: Dataset, mappings: list[str]) -> External:
    external = suggest_external(dataset, other)
    test = dict(external.test)
    for theirs, equals, ours in (mapping.partition("=") for mapping in mappings):
        theirs = spelled_as(theirs, other.classes)
        if not equals or theirs not in other.classes:
            raise UserError(f"--map needs THEIRS=OURS, where THEIRS is one of {', '.join(other.classes)}.")
        test[theirs] = external.train.get(spelled_as(ours, dataset.classes), ours)
    return replace(external, test={theirs: ours for theirs, ours in test.items() if ours}).respelled()


def _as_data(part: studies.Part, cells: pd.DataFrame, cached: set[str], paper: str) -> list[dict]:
    rows = cells.drop_duplicates("key").set_index("key")
    return [
        {
            **{field: getattr(recipe, field) for field in ("color_space", "descriptor", "classifier", "selection")},
            "status": "failed" if rows.at[key, "error"] else "done",
            "error": rows.at[key, "error"] or None,
            "cached": key in cached,
            "left_out": part.plan.outline.left_out,
            **{metric: float(rows.at[key, metric]) for metric in METRICS},
            "interval": [float(rows.at[key, f"balanced_accuracy_{end}"]) for end in ("low", "high")],
            "paper": papers.published(paper, recipe),
        }
        for key, recipe in part.recipes.items()
    ]


def _as_text(ranked: pd.DataFrame, subject: Subject) -> str:
    outline = subject.outline
    shown = pd.DataFrame({"Cell": ranked["label"], "Balanced": ranked["balanced_accuracy"].map(percent)})
    ends = [ranked[f"balanced_accuracy_{end}"].map(percent) for end in ("low", "high")]
    shown["95% interval"] = (ends[0] + "–" + ends[1]).where(ranked["error"] == "", "")
    shown["Accuracy"] = ranked["accuracy"].map(percent)
    if ranked["paper"].notna().any():
        shown["Paper"] = ranked["paper"].map(percent)
    shown["AUC"] = ranked["auc"].map(percent)
    shown[""] = ranked["verdict"]
    lines = [
        f"{subject.dataset.title}: {outline.title}. Positive class: {outline.positive}. Majority baseline: "
        f"{percent(outline.baseline)}.",
        *subject.notes,
    ]
    if subject.external and len(ranked) > 1:
        lines.append(results.NO_WINNER)
    return "\n".join([*lines, shown.to_string(index=False)])


def run(args: Namespace) -> Output:
    study = studyfile.load(args.study)
    with closing(Lab(scheduler=args.scheduler)) as lab:
        dataset = wait_for(lambda job: datasets.fresh(lab, job, args.dataset))
        external = None
        if args.external:
            external = _external(dataset, wait_for(lambda job: datasets.fresh(lab, job, args.external)), args.map)
        job = studies.start(lab, dataset, study, studies.COMMAND_LINE, external)
        outcome = follow(job)
        stored = results.table(lab, dataset.record.name)
        reports, texts = [], []
        for (part, cached), mapping in zip(outcome, (None, external)):
            outline = part.plan.outline
            cells = stored[(stored["study"] == job.key) & (stored["plan"] == outline.key)]
            reports.append(_as_data(part, cells, cached, study.paper))
            texts.append(_as_text(results.rank(lab, cells, outline).cells, Subject(dataset, outline, mapping)))
    outlines = [part.plan.outline for part, _ in outcome]
    data = {"cells": reports[0], "protocol": outlines[0], "synthetic": dataset.record.synthetic, "mapping": external}
    if external:
        data["external_protocol"] = outlines[1]
        for cell, other in zip(*reports):
            cell["external"] = {key: other[key] for key in ("error", "interval", *METRICS)}
            cell["external"]["shared_images"] = outlines[1].shared_images
    failure = reports[0][0]["error"] if all(cell["error"] for cell in reports[0]) else ""
    return Output(data, "\n\n".join(texts), failure)


def audit(args: Namespace) -> Output:
    study = studyfile.load(args.study)
    if len(study.recipes()) > 1:
        raise UserError(f"The audit takes a study of one cell, and this has {len(study.recipes())}.")
    with closing(Lab(scheduler=args.scheduler)) as lab:
        dataset = wait_for(lambda job: datasets.fresh(lab, job, args.dataset))
        [recipe] = study.resolved(dataset.working_size).recipes()
        asked = leakage.Audit(lab, dataset, recipe, args.only, not args.no_controls)
        rows, refused = wait_for(asked.run), asked.remaining()[1]
    heading = (
        f"{recipe.title} on {dataset.title}, in percent with 95% intervals. Guessing gives a balanced accuracy of "
        f"{percent(asked.plan.outline.chance)}.\n"
    )
    return Output(rows, heading + leakage.for_print(rows).to_string(index=False) if rows else "", refused)
