"""`run` and `audit`."""

from argparse import Namespace
from contextlib import closing

import pandas as pd
from msgspec.structs import replace

from core.datasets.dataset import Dataset
from core.datasets.derive import External, suggest_external
from core.errors import UserError
from core.learning.metrics import METRICS
from core.study import papers, studyfile
from lesionlab.commands import Output, follow, wait_for
from service import datasets, leakage, results, studies
from service.lab import Lab


def _external(dataset: Dataset, other: Dataset, mappings: list[str]) -> External:
    external = suggest_external(dataset, other)
    test = dict(external.test)
    for theirs, equals, ours in (mapping.partition("=") for mapping in mappings):
        if not equals or theirs not in other.classes:
            raise UserError(f"--map needs THEIRS=OURS, where THEIRS is one of {', '.join(other.classes)}.")
        test[theirs] = external.train.get(ours, ours)
    return replace(external, test={theirs: ours for theirs, ours in test.items() if ours})


def _percent(value: float | None) -> str:
    return "" if value is None or pd.isna(value) else f"{value:.1%}"


def run(args: Namespace) -> Output:
    study = studyfile.load(args.study)
    with closing(Lab(scheduler=args.scheduler)) as lab:
        dataset = wait_for(lambda job: datasets.fresh(lab, job, args.dataset))
        external = _external(dataset, datasets.get(lab, args.external), args.map) if args.external else None
        job = studies.start(lab, dataset, study, studies.COMMAND_LINE, external)
        outcome, stored = follow(job), results.table(lab, dataset.record.name)
        stored, reports, lines = stored[stored["study"] == job.key], [], []
        for part, cached in outcome:
            outline, cells = part.plan.outline, stored[stored["plan"] == part.plan.outline.key]
            rows = cells.drop_duplicates("key").set_index("key")
            reports.append(
                [
                    {
                        **{
                            field: getattr(recipe, field)
                            for field in ("color_space", "descriptor", "classifier", "selection")
                        },
                        "status": "failed" if rows.at[key, "error"] else "done",
                        "error": rows.at[key, "error"] or None,
                        "cached": key in cached,
                        "left_out": outline.left_out,
                        **{metric: float(rows.at[key, metric]) for metric in METRICS},
                        "interval": [float(rows.at[key, f"balanced_accuracy_{end}"]) for end in ("low", "high")],
                        "paper": papers.published(study.paper, recipe),
                    }
                    for key, recipe in part.recipes.items()
                ]
            )
            ranked = results.rank(lab, cells, outline).cells
            shown = {
                "Cell": ranked["label"],
                "Balanced": ranked["balanced_accuracy"].map(_percent),
                "95% interval": ranked["balanced_accuracy_low"].map(_percent)
                + "–"
                + ranked["balanced_accuracy_high"].map(_percent),
                "Accuracy": ranked["accuracy"].map(_percent),
                **({"Paper": ranked["paper"].map(_percent)} if ranked["paper"].notna().any() else {}),
                "AUC": ranked["auc"].map(_percent),
                "": ranked["verdict"],
            }
            heading = (
                f"{dataset.title}: {outline.title}. Positive class: {outline.positive}. Majority baseline: "
                f"{outline.baseline:.1%}."
            )
            lines += [heading, *outline.notes, pd.DataFrame(shown).to_string(index=False), ""]
    cells_out, outline = reports[0], outcome[0][0].plan.outline
    if external:
        for cell, other in zip(cells_out, reports[1]):
            shared = {"shared_images": outcome[1][0].plan.outline.shared_images}
            cell["external"] = {key: other[key] for key in ("error", "interval", *METRICS)} | shared
    failure = cells_out[0]["error"] if all(cell["error"] for cell in cells_out) else ""
    data = {"cells": cells_out, "protocol": outline, "synthetic": dataset.record.synthetic, "mapping": external}
    return Output(data, "\n".join(lines).rstrip(), str(failure))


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
        f"{asked.plan.outline.chance:.1%}.\n"
    )
    return Output(rows, heading + leakage.for_print(rows).to_string(index=False) if rows else "", refused)
