"""The commands that train models, use them and look after them."""

from argparse import Namespace

import pandas as pd

from lesionlab.api.models import Model, check_sensitivity
from lesionlab.commands import Output
from lesionlab.commands.lab import open_lab
from lesionlab.commands.output import listing, per_file, written
from lesionlab.commands.results import chosen_cell
from lesionlab.core.datasets.naming.diagnoses import with_full_name
from lesionlab.core.errors import UserError
from lesionlab.core.percent import percent


def _described(model: Model) -> Output:
    return Output(model.to_dict(), str(model))


def _saved(model: Model, file: str | None = None) -> Output:
    if file:
        model.save(file)
    return Output(model.to_dict(), f"Saved {model}")


def train(args: Namespace) -> Output:
    """`train`."""
    check_sensitivity(args.sensitivity, "--sensitivity")
    with open_lab(args) as lab:
        model = lab.train(args.study, args.dataset, args.name, sensitivity=args.sensitivity)
    return _saved(model, args.out)


def train_cell(args: Namespace) -> Output:
    """`train-cell`."""
    check_sensitivity(args.sensitivity, "--sensitivity")
    with open_lab(args) as lab:
        model = chosen_cell(lab, args).train(args.name, sensitivity=args.sensitivity)
    return _saved(model, args.out)


def _line(answer: dict, model: Model) -> str:
    if answer["unfamiliar"]:
        return f"{answer['file']}: unfamiliar. It is unlike the training images, so there is no verdict."
    probability = answer["probabilities"][answer["label"]]
    lines = [f"{answer['file']}: {with_full_name(answer['label'])} ({percent(probability, 0)})"]
    if probability < max(answer["probabilities"].values()):
        lines.append(f"  That is not the likeliest class. {model.rule}")
    if answer["trained_on"]:
        lines.append("  The model trained on this image.")
    return "\n".join(lines)


def predict(args: Namespace) -> Output:
    """`predict`. In a table, each class's probability has a column."""
    if bool(args.images) == bool(args.dataset):
        raise UserError("Name either image files or a dataset (--dataset NAME).")
    with open_lab(args) as lab:
        model = lab.model(args.model)
        images = args.images or lab.dataset(args.dataset)
        answers = model.answers(images, age=args.age, sex=args.sex, site=args.site)
    output = per_file(answers, lambda answer: _line(answer, model))
    if not args.out:
        return output
    table = pd.json_normalize(answers, sep=" ")
    return written(table, args.out)._replace(error=output.error)


def listed(args: Namespace) -> Output:
    """`models`."""
    with open_lab(args) as lab:
        return listing(lab.models(), ["name", "recipe", "dataset", "images", "error"])


def show(args: Namespace) -> Output:
    """`model`."""
    with open_lab(args) as lab:
        return _described(lab.model(args.model))


def add(args: Namespace) -> Output:
    """`import-model`."""
    with open_lab(args) as lab:
        return _saved(lab.add_model(args.file, args.name))


def export(args: Namespace) -> Output:
    """`export-model`."""
    with open_lab(args) as lab:
        lab.model(args.model).save(args.out)
    return Output({"file": args.out}, f"Wrote {args.out}.")


def rename(args: Namespace) -> Output:
    """`rename-model`."""
    with open_lab(args) as lab:
        model = lab.model(args.model)
        model.rename(args.name)
    return _described(model)


def threshold(args: Namespace) -> Output:
    """`threshold`. It changes a model of the workspace, never a file."""
    check_sensitivity(args.sensitivity, "--sensitivity")
    with open_lab(args) as lab:
        model = lab.model(args.model)
        if not model.in_workspace:
            raise UserError(f"{args.model} is a file. Import it with `lesionlab import-model` to set its threshold.")
        model.set_sensitivity(args.sensitivity)
    return _described(model)


def measure(args: Namespace) -> Output:
    """`measure`."""
    with open_lab(args) as lab:
        model = lab.model(args.model)
        model.measure()
    return _described(model)


def delete(args: Namespace) -> Output:
    """`delete-model`."""
    with open_lab(args) as lab:
        lab.delete_model(args.model)
    return Output({"deleted": args.model}, f"Deleted {args.model}.")
