"""The commands that label a dataset's images, review their groups and correct them."""

from argparse import Namespace

import pandas as pd

from lesionlab.commands import Output
from lesionlab.commands.datasets import described
from lesionlab.commands.lab import open_lab
from lesionlab.commands.output import records
from lesionlab.core.datasets.naming.diagnoses import with_full_name


def label(args: Namespace) -> Output:
    """`label`."""
    with open_lab(args) as lab:
        dataset = lab.dataset(args.dataset)
        dataset.set_labels(dict.fromkeys(args.files, args.label))
        return described(dataset)


def add_labels(args: Namespace) -> Output:
    """`add-labels`."""
    with open_lab(args) as lab:
        dataset = lab.dataset(args.dataset)
        dataset.set_labels(args.table, id_column=args.id_column, label_column=args.label_column)
        return described(dataset)


def _group_lines(found: pd.DataFrame) -> list[str]:
    lines = []
    for image in records(found.assign(is_first=~found["group"].duplicated())):
        if image["is_first"]:
            lines.append(f"Group {image['group']}: {image['reason']}")
        facts = [image["file"], with_full_name(image["label"]), image["split"]]
        lines.append("  " + " · ".join(fact for fact in facts if fact))
    return lines


def groups(args: Namespace) -> Output:
    """`groups`."""
    with open_lab(args) as lab:
        found = lab.dataset(args.dataset).found_groups()
    return Output(records(found), "\n".join(_group_lines(found)) or "None.")


def split_group(args: Namespace) -> Output:
    """`split-group`."""
    with open_lab(args) as lab:
        dataset = lab.dataset(args.dataset)
        dataset.split_group(args.files)
        return described(dataset)


def join_groups(args: Namespace) -> Output:
    """`join-groups`."""
    with open_lab(args) as lab:
        dataset = lab.dataset(args.dataset)
        dataset.join_groups(args.files)
        return described(dataset)


def correct(args: Namespace) -> Output:
    """`correct`."""
    with open_lab(args) as lab:
        dataset = lab.dataset(args.dataset)
        dataset.correct(args.file, label=args.label, mask=args.mask, exclude=args.exclude)
        return described(dataset)


def undo(args: Namespace) -> Output:
    """`undo`."""
    with open_lab(args) as lab:
        dataset = lab.dataset(args.dataset)
        dataset.undo(args.file)
        return described(dataset)
