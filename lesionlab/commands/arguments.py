"""The commands and their arguments. This loads nothing heavy, so that `--help` answers at once."""

import argparse
from argparse import ArgumentParser
from collections.abc import Iterable

from lesionlab import __version__
from lesionlab.core.errors import UserError

_ABOUT = "Compare color spaces, descriptors and classifiers on dermoscopy images. For research, not diagnosis."
_PROTOCOLS = ["honest", "smote-first", "selection-after", "selection-first", "ignore-lesions"]
_A_STUDY = "a study file, or a preset such as paper-a-kaggle, paper-b or best-handcrafted"
_A_DATASET = "an imported dataset, or demo"
_A_CELL = "its place in the study from 0, its title, or settings such as 'color_space=hsv descriptor=lbp'"
_AN_IMAGE = "an image's name in the dataset, or its path"
_A_TABLE_FILE = "a .csv, .xlsx or .parquet file"


def pairs(words: Iterable[str], advice: str) -> dict[str, str]:
    """Read the values of an option of the form A=B. One without the sign is refused with the `advice`."""
    found = {}
    for word in words:
        left, equals, right = word.partition("=")
        if not equals:
            raise UserError(advice)
        found[left] = right
    return found


class _Commands:
    """Adds commands to a parser, under headings. A handler is a `module.function` of this package."""

    def __init__(self, parser: ArgumentParser) -> None:
        self._parsers = parser.add_subparsers(metavar="COMMAND", help="one of those below; each has its own --help")
        self.overview: list[str] = []

    def heading(self, title: str) -> None:
        self.overview += ["", f"{title}:"]

    def add(self, name: str, handler: str, text: str) -> ArgumentParser:
        self.overview.append(f"  {name:<18}{text}")
        command = self._parsers.add_parser(name, description=text)
        command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON document")
        command.set_defaults(handler=handler, if_stopped="Finished work is kept; the same command resumes.")
        return command

    def on_dataset(self, name: str, handler: str, text: str) -> ArgumentParser:
        command = self.add(name, handler, text)
        command.add_argument("dataset", help=_A_DATASET)
        return command

    def on_study_file(self, name: str, handler: str, text: str) -> ArgumentParser:
        command = self.add(name, handler, text)
        command.add_argument("study", help=_A_STUDY)
        command.add_argument("--dataset", required=True, help=_A_DATASET)
        return command

    def on_recorded_study(self, name: str, handler: str, text: str) -> ArgumentParser:
        command = self.add(name, handler, text)
        command.add_argument("study", help="a name or an id that `lesionlab studies` lists")
        command.add_argument("--dataset", help="its dataset, if several studies have this name")
        return command

    def on_cell(self, name: str, handler: str, text: str) -> ArgumentParser:
        command = self.on_recorded_study(name, handler, text)
        command.add_argument("--cell", help=f"{_A_CELL} (default: the best)")
        command.add_argument("--external", metavar="NAME", help="take the test on this external set")
        return command

    def on_model(self, name: str, handler: str, text: str) -> ArgumentParser:
        command = self.add(name, handler, text)
        command.add_argument("model", help="a model's name")
        return command


def _add_scheduler(command: ArgumentParser) -> None:
    command.add_argument("--scheduler", help="the address of a Dask scheduler to run on")


def _add_label_column(command: ArgumentParser) -> None:
    either = command.add_mutually_exclusive_group()
    either.add_argument("--label-column", metavar="C", help="the column that holds the class")
    about = "take the images without labels, to browse, label or predict on"
    either.add_argument("--no-labels", dest="label_column", action="store_const", const="", help=about)


def _add_source_options(command: ArgumentParser) -> None:
    command.set_defaults(if_stopped="An unfinished scan changes no dataset.")
    command.add_argument("--labels", metavar="FILE", help="a table of labels")
    command.add_argument("--masks", metavar="DIR", help="a folder of masks")
    _add_label_column(command)
    command.add_argument("--id-column", metavar="C", help="the column that names the images")
    command.add_argument("--group-column", metavar="C", help="the column of lesion or patient ids; '' for none")
    command.add_argument("--split-column", metavar="C", help="the column of train, val and test; '' for none")
    command.add_argument("--image-type", metavar="KIND", help="keep one kind of image, such as dermoscopic, or all")


def _add_audit_options(command: ArgumentParser) -> None:
    _add_scheduler(command)
    command.add_argument("--only", nargs="+", default=[], choices=_PROTOCOLS)
    command.add_argument("--no-controls", action="store_true", help="skip the shuffled-label controls")


def _add_training_options(command: ArgumentParser) -> None:
    _add_scheduler(command)
    command.add_argument("--name", required=True)
    command.add_argument("--sensitivity", type=float, help="set the threshold to find this share of the positives")
    command.add_argument("--out", metavar="FILE", help="also write the model to this file")


def _add_metric(command: ArgumentParser) -> None:
    command.add_argument("--metric", default="balanced_accuracy", help="such as auc (default: balanced_accuracy)")


def _add_leaderboard_options(command: ArgumentParser) -> None:
    _add_metric(command)
    command.add_argument("--external", metavar="NAME", help="take the test on this external set")
    command.add_argument(
        "--with", dest="others", action="append", default=[], metavar="STUDY", help="add a study on the same folds"
    )
    command.add_argument("--all-studies", action="store_true", help="add every study on the same folds")


def _dashboard(commands: _Commands) -> None:
    commands.heading("the dashboard")
    command = commands.add("serve", "serve.serve", "Start the dashboard (the default)")
    command.add_argument("--port", type=int)
    command.add_argument(
        "--share", action="store_true", help="serve the network by HTTPS, with LESIONLAB_PASSWORD or OIDC"
    )
    command.add_argument("--certificate", metavar="FILE", help="share with this PEM certificate, not a self-signed one")
    command.add_argument("--key", metavar="FILE", help="the certificate's private key")
    command.add_argument(
        "--behind-proxy", action="store_true", help="share by plain HTTP, for a proxy that serves HTTPS"
    )
    command.add_argument(
        "--address", metavar="IP", help="share on this address (default: all; behind a proxy, 127.0.0.1)"
    )
    command.add_argument(
        "--allow", action="append", default=[], metavar="DIR", help="a folder that browser users may import from"
    )
    command.add_argument("--scheduler", help="the address of a Dask scheduler to run studies on")


def _new_datasets(commands: _Commands) -> None:
    commands.heading("new datasets")
    command = commands.add("import", "datasets.add", "Register a folder, zip or array file as a dataset")
    command.add_argument("path")
    command.add_argument("--name", help="defaults to the folder's name")
    _add_source_options(command)

    command = commands.add("download", "datasets.download", "Fetch images from the ISIC Archive and import them")
    command.add_argument("--name", required=True)
    command.add_argument("--collection", type=int, metavar="ID", help="one that `lesionlab collections` lists")
    command.add_argument("--query", default="", metavar="Q", help="a search in the archive's own syntax")
    command.add_argument("--count", type=int, default=400, metavar="N", help="the most images to fetch (default: 400)")
    _add_label_column(command)
    about = "such as 'clinical: close-up', or all (default: dermoscopic, if the search finds any)"
    command.add_argument("--image-type", metavar="KIND", help=about)
    commands.add("collections", "datasets.collections", "List the ISIC Archive's collections")

    command = commands.on_dataset("view", "datasets.view", "Merge or drop classes, or draw a balanced sample")
    command.add_argument("--name", required=True)
    command.add_argument("--map", action="append", default=[], metavar="OLD=NEW", help="rename a class; OLD= drops it")
    command.add_argument("--keep", nargs="+", action="extend", metavar="CLASS", help="drop all other classes")
    command.add_argument("--per-class", type=int, default=0, metavar="N", help="draw so many images of each class")
    command.add_argument("--seed", type=int, default=0)
    command.add_argument("--positive", metavar="CLASS")


def _datasets(commands: _Commands) -> None:
    commands.heading("datasets")
    commands.add("datasets", "datasets.names", "List the datasets")
    shown = commands.on_dataset("dataset", "datasets.show", "Describe a dataset").add_mutually_exclusive_group()
    shown.add_argument("--images", action="store_true", help="list its images")
    shown.add_argument("--corrections", action="store_true", help="list its corrections")
    shown.add_argument("--skipped", action="store_true", help="list the files that its import left out")
    commands.on_dataset("check", "datasets.check", "Look for duplicates, conflicting labels and shortcuts")
    command = commands.on_dataset("check-masks", "datasets.check_masks", "Segment every image, and name doubtful masks")
    command.add_argument("--method", choices=["auto", "kmeans", "dataset"], default="auto")

    command = commands.add("rescan", "datasets.rescan", "Read a dataset's source again, keeping its corrections")
    command.add_argument("name")
    command.add_argument("--path", help="where its folder or archive is now")
    _add_source_options(command)

    commands.on_dataset("positive", "datasets.positive", "Set the positive class").add_argument("name", metavar="class")
    commands.on_dataset("remove-dataset", "datasets.remove", "Forget a dataset; its files and results stay")


def _corrections(commands: _Commands) -> None:
    commands.heading("labels, groups and corrections")
    command = commands.on_dataset("label", "corrections.label", "Give many images one label")
    command.add_argument("label", metavar="CLASS", help="a class, which may be new; '' takes their labels away")
    command.add_argument("files", nargs="+", metavar="FILE", help=_AN_IMAGE)
    command = commands.on_dataset("add-labels", "corrections.add_labels", "Label many images from a table")
    command.add_argument("table", help=_A_TABLE_FILE)
    command.add_argument("--id-column", metavar="C")
    command.add_argument("--label-column", metavar="C")

    commands.on_dataset("groups", "corrections.groups", "List the groups that were found from the pictures")
    command = commands.on_dataset("split-group", "corrections.split_group", "Take images out of such a group")
    command.add_argument("files", nargs="+", metavar="FILE", help=_AN_IMAGE)
    command = commands.on_dataset("join-groups", "corrections.join_groups", "Make one group of some images' groups")
    command.add_argument("files", nargs="+", metavar="FILE", help=_AN_IMAGE)

    command = commands.on_dataset("correct", "corrections.correct", "Correct an image's label or mask, or exclude it")
    command.add_argument("file", help=_AN_IMAGE)
    command.add_argument("--label", metavar="CLASS")
    command.add_argument("--mask", metavar="FILE")
    command.add_argument("--exclude", action="store_true")
    commands.on_dataset("undo", "corrections.undo", "Take back an image's corrections").add_argument("file")


def _studies(commands: _Commands) -> None:
    commands.heading("studies")
    command = commands.on_study_file("run", "studies.run", "Run a study")
    _add_scheduler(command)
    command.add_argument(
        "--external",
        action="append",
        default=[],
        metavar="NAME",
        help="also train on all of the dataset and test on this one; may be repeated",
    )
    command.add_argument(
        "--map", action="append", default=[], metavar="THEIRS=OURS", help="map an external class; THEIRS= drops it"
    )
    command.add_argument(
        "--own-map", action="append", default=[], metavar="OURS=NEW", help="rename a class for the external tests"
    )
    command = commands.on_study_file("search", "studies.search", "Find a good recipe, from a study's first cell")
    _add_scheduler(command)
    command.add_argument("--trials", type=int, default=20, metavar="N")
    about = "Score a one-cell study honestly and with each kind of leak"
    _add_audit_options(commands.on_study_file("audit", "studies.audit", about))

    command = commands.add("studies", "studies.listed", "List the studies")
    command.add_argument("--dataset", help="only those of this dataset")
    command.add_argument("--trashed", action="store_true", help="those in the trash")
    _add_scheduler(commands.on_recorded_study("resume", "studies.resume", "Finish a study on the data it began on"))
    _add_scheduler(commands.on_recorded_study("run-again", "studies.run_again", "Run a study on today's data"))
    commands.on_recorded_study("rename-study", "studies.rename", "Rename a study").add_argument("name")
    commands.on_recorded_study("annotate", "studies.annotate", "Replace a study's note").add_argument("note")
    commands.on_recorded_study("trash", "studies.trash", "Move a study to the trash")
    commands.on_recorded_study("restore-study", "studies.restore", "Take a study out of the trash")


def _results(commands: _Commands) -> None:
    commands.heading("results")
    commands.on_recorded_study("results", "studies.show", "Print a study's results again")
    command = commands.on_recorded_study("leaderboard", "results.leaderboard", "Rank the cells of one or more studies")
    _add_leaderboard_options(command)

    command = commands.on_cell("compare", "results.compare", "Test one cell against another")
    command.add_argument("--against", metavar="CELL", help="the other cell (default: the best)")
    command.add_argument("--against-study", metavar="STUDY", help="the other cell's study (default: the same)")
    _add_metric(command)

    about = "Test one value of a setting against another"
    command = commands.on_recorded_study("compare-settings", "results.compare_settings", about)
    command.add_argument("setting", help="such as color_space")
    command.add_argument("value", help="such as hsv")
    command.add_argument("base", help="such as gray")
    _add_leaderboard_options(command)

    command = commands.on_recorded_study("importance", "results.importance", "List the features as RFE ranks them")
    command.add_argument("--cell", help=f"{_A_CELL} (default: the best with RFE)")
    _add_audit_options(commands.on_cell("audit-cell", "results.audit_cell", "Audit one cell of a study for leakage"))
    command = commands.on_recorded_study("export", "results.export", "Write a study's tables, figures and report")
    command.add_argument("--out", required=True, metavar="DIR")
    command = commands.on_cell("export-features", "results.export_features", "Write a cell's raw feature values")
    command.add_argument("--out", required=True, metavar="FILE", help=_A_TABLE_FILE)


def _models(commands: _Commands) -> None:
    commands.heading("models")
    about = "Choose a study's best cell by CV and save it as a model"
    _add_training_options(commands.on_study_file("train", "models.train", about))
    _add_training_options(commands.on_cell("train-cell", "models.train_cell", "Save one cell of a study as a model"))

    command = commands.add("predict", "models.predict", "Classify images, or a whole dataset")
    command.add_argument("model", help="a model's name, or a model file")
    images = command.add_argument("images", nargs="+", metavar="IMAGE", help="image files, unless --dataset is given")
    images.required = False  # with nargs="*", images after an option would be refused
    command.add_argument("--dataset", metavar="NAME", help="classify all of this dataset's images")
    command.add_argument("--out", metavar="FILE", help=f"write the answers to {_A_TABLE_FILE}")
    for fact in ("age", "sex", "site"):
        command.add_argument(f"--{fact}", help="for models with the clinical block")

    commands.add("models", "models.listed", "List the models")
    commands.on_model("model", "models.show", "Describe a model, with its scores")
    rule = commands.on_model("threshold", "models.threshold", "Set or drop a model's threshold")
    either = rule.add_mutually_exclusive_group(required=True)
    either.add_argument("--sensitivity", type=float, help="find this share of the positives")
    either.add_argument("--drop", action="store_true", help="label as the model's cell does")
    commands.on_model("measure", "models.measure", "Give scores to a model of an earlier release")

    command = commands.add("import-model", "models.add", "Bring a model file into the workspace")
    command.add_argument("file")
    command.add_argument("--name", help="defaults to the model's own")
    command = commands.on_model("export-model", "models.export", "Write a model to a file")
    command.add_argument("--out", required=True, metavar="FILE")
    commands.on_model("rename-model", "models.rename", "Rename a model").add_argument("name")
    commands.on_model("delete-model", "models.delete", "Delete a model for good")


def _other_tools(commands: _Commands) -> None:
    commands.heading("other tools' tables")
    command = commands.add("add-features", "tables.add_features", "Keep a table of features as a descriptor")
    command.add_argument("table", help=_A_TABLE_FILE)
    command.add_argument("--name", required=True)
    command.add_argument("--dataset", required=True, action="append", help="whose images it describes; may be repeated")
    command.add_argument("--id-column", metavar="C")
    commands.add("feature-tables", "tables.listed", "List the feature tables")
    commands.add("remove-features", "tables.remove_features", "Delete a feature table").add_argument("name")

    command = commands.on_study_file("folds", "tables.folds", "Write a study's folds, for another tool")
    command.add_argument("--out", required=True, metavar="FILE", help=_A_TABLE_FILE)
    command = commands.add("add-predictions", "tables.add_predictions", "Score another tool's predictions as a cell")
    command.add_argument("table", help=_A_TABLE_FILE)
    command.add_argument("--name", required=True)
    command.add_argument("--dataset", required=True, help=_A_DATASET)
    command.add_argument("--study", help="the study file or preset that gave the folds (default: the default folds)")
    command.add_argument("--id-column", metavar="C")


def _images(commands: _Commands) -> None:
    commands.heading("image files")
    about = "Print raw descriptor values of whole images at their own size"
    command = commands.add("features", "images.features", about)
    command.add_argument("images", nargs="+", metavar="IMAGE")
    command.add_argument("--descriptor", required=True)
    command.add_argument("--color-space", default="gray")
    command.add_argument("--lesion", choices=["auto", "kmeans"], help="measure only the lesion that this method finds")

    command = commands.add("segment", "images.segment", "Write a lesion mask for each image")
    command.add_argument("images", nargs="+", metavar="IMAGE")
    command.add_argument("--out", required=True, metavar="DIR")
    command.add_argument("--method", choices=["auto", "kmeans"], default="auto")


def _workspace(commands: _Commands) -> None:
    commands.heading("the workspace")
    command = commands.add("workspace", "workspace.show", "Show the workspace's place and size")
    command.add_argument("--drop-features", action="store_true", help="delete the cached features; results stay")
    commands.add("plugins", "workspace.plugins", "List the plugins, and the errors of broken ones")
    commands.add("backup", "workspace.backup", "Write the workspace to a zip").add_argument("file")
    command = commands.add("restore", "workspace.restore", "Unpack a backup into a workspace that holds no work")
    command.add_argument("file")


def parser() -> ArgumentParser:
    """Build the parser of the `lesionlab` command."""
    main = ArgumentParser("lesionlab", description=_ABOUT, formatter_class=argparse.RawDescriptionHelpFormatter)
    main.add_argument("--version", action="version", version=__version__)
    main.add_argument("--json", action="store_true", help="print one JSON document")
    commands = _Commands(main)
    for add_group in (
        _dashboard,
        _new_datasets,
        _datasets,
        _corrections,
        _studies,
        _results,
        _models,
        _other_tools,
        _images,
        _workspace,
    ):
        add_group(commands)
    main.epilog = "\n".join([*commands.overview, "", "LESIONLAB_HOME names the workspace folder."]).lstrip()
    return main
