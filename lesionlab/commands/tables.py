"""The commands that exchange tables with other tools: features, folds and predictions."""

from argparse import Namespace

from lesionlab.commands import Output
from lesionlab.commands.lab import open_lab
from lesionlab.commands.output import listing, records, written


def add_features(args: Namespace) -> Output:
    """`add-features`."""
    with open_lab(args) as lab:
        row = lab.add_features(args.table, args.name, args.dataset, id_column=args.id_column)
    [kept] = records(row.to_frame().T)
    heading = f"Kept {kept['features']:,} features of {kept['images']:,} images as the descriptor {kept['name']}."
    return Output(kept, "\n".join([heading, *kept["notes"]]))


def listed(args: Namespace) -> Output:
    """`feature-tables`."""
    with open_lab(args) as lab:
        return listing(lab.feature_tables(), ["name", "features", "images"])


def remove_features(args: Namespace) -> Output:
    """`remove-features`."""
    with open_lab(args) as lab:
        lab.remove_features(args.name)
    return Output({"removed": args.name}, f"Removed {args.name}. The cells that used it keep their scores.")


def folds(args: Namespace) -> Output:
    """`folds`."""
    with open_lab(args) as lab:
        return written(lab.folds(args.study, args.dataset), args.out)


def add_predictions(args: Namespace) -> Output:
    """`add-predictions`: what `run` prints, for the one new cell."""
    with open_lab(args) as lab:
        result = lab.add_predictions(args.table, args.name, args.dataset, args.study, id_column=args.id_column)
        return Output(result.to_dict(), str(result))
