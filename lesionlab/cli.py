"""The `lesionlab` command: its arguments, and how results and errors are printed."""

import argparse
import os
import sys
from importlib import import_module

import msgspec

from lesionlab import __version__
from lesionlab.core.errors import explain


def _add_source_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--labels", metavar="FILE", help="a table of labels")
    command.add_argument("--masks", metavar="DIR", help="a folder of masks")
    for role in ("label", "id", "group", "split"):
        command.add_argument(f"--{role}-column", metavar="C")


def _parser() -> argparse.ArgumentParser:
    about = "Compare color spaces, descriptors and classifiers on dermoscopy images. For research, not diagnosis."
    parser = argparse.ArgumentParser(
        "lesionlab", description=about, epilog="LESIONLAB_HOME names the workspace folder."
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, handler: str, text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=text)
        sub.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON document")
        sub.set_defaults(handler=handler)
        return sub

    def study_command(name: str, handler: str, text: str) -> argparse.ArgumentParser:
        sub = command(name, handler, text)
        sub.add_argument("study", help="a study file, or a preset such as paper-a-kaggle, paper-b or best-handcrafted")
        sub.add_argument("--dataset", required=True, help="an imported dataset, or demo")
        sub.add_argument("--scheduler", help="the address of a Dask scheduler to run on")
        return sub

    sub = command("serve", "serve.serve", "Start the dashboard (the default)")
    sub.add_argument("--port", type=int)
    sub.add_argument("--share", action="store_true", help="serve the network by HTTPS, with LESIONLAB_PASSWORD or OIDC")
    sub.add_argument("--certificate", metavar="FILE", help="share with this PEM certificate, not a self-signed one")
    sub.add_argument("--key", metavar="FILE", help="the certificate's private key")
    sub.add_argument("--behind-proxy", action="store_true", help="share by plain HTTP, for a proxy that serves HTTPS")
    sub.add_argument("--address", metavar="IP", help="share on this address (default: all; behind a proxy, 127.0.0.1)")
    sub.add_argument(
        "--allow", action="append", default=[], metavar="DIR", help="a folder that browser users may import from"
    )
    sub.add_argument("--scheduler", help="the address of a Dask scheduler to run studies on")

    sub = command("import", "datasets.add", "Register a folder, zip or array file as a dataset")
    sub.add_argument("path")
    sub.add_argument("--name", help="defaults to the folder's name")
    _add_source_options(sub)
    command("datasets", "datasets.show", "List the datasets")
    sub = command("rescan", "datasets.rescan", "Read a dataset's source again, keeping its corrections")
    sub.add_argument("name")
    sub.add_argument("--path", help="where its folder or archive is now")
    _add_source_options(sub)

    sub = study_command("run", "studies.run", "Run a study")
    sub.add_argument("--external", metavar="NAME", help="also train on all of the dataset and test on this one")
    sub.add_argument(
        "--map", action="append", default=[], metavar="THEIRS=OURS", help="map an external class; THEIRS= drops it"
    )
    sub = study_command("audit", "studies.audit", "Score a one-cell study honestly and with each kind of leak")
    sub.add_argument(
        "--only",
        nargs="+",
        default=[],
        choices=["honest", "smote-first", "selection-after", "selection-first", "ignore-lesions"],
    )
    sub.add_argument("--no-controls", action="store_true", help="skip the shuffled-label controls")
    sub = study_command("train", "models.train", "Choose a study's best cell by CV and save it as a model")
    sub.add_argument("--name", required=True)
    sub.add_argument("--sensitivity", type=float, help="set the threshold to find this share of the positives")
    sub.add_argument("--out", metavar="FILE", help="also write the model to this file")

    sub = command("predict", "models.predict", "Classify images")
    sub.add_argument("model", help="a model's name, or a model file")
    sub.add_argument("images", nargs="+", metavar="IMAGE")
    for fact in ("age", "sex", "site"):
        sub.add_argument(f"--{fact}", help="for models with the clinical block")

    sub = command("features", "images.features", "Print raw descriptor values of whole images at their own size")
    sub.add_argument("images", nargs="+", metavar="IMAGE")
    sub.add_argument("--descriptor", required=True)
    sub.add_argument("--color-space", default="gray")
    sub.add_argument("--lesion", choices=["auto", "kmeans"], help="measure only the lesion that this method finds")
    sub = command("segment", "images.segment", "Write a lesion mask for each image")
    sub.add_argument("images", nargs="+", metavar="IMAGE")
    sub.add_argument("--out", required=True, metavar="DIR")
    sub.add_argument("--method", choices=["auto", "kmeans"], default="auto")

    command("workspace", "workspace.show", "Show the workspace's place and size").add_argument(
        "--drop-features", action="store_true", help="delete the cached features; results stay"
    )
    command("backup", "workspace.backup", "Write the workspace to a zip").add_argument("file")
    command("restore", "workspace.restore", "Unpack a backup into a workspace that holds no work").add_argument("file")
    return parser


def _with_default_command(words: list[str]) -> list[str]:
    """Put `serve` before no words at all, and before options that are not the program's own."""
    rest = [word for word in words if word not in ("-h", "--help", "--version", "--json")]
    starts_with_option = bool(rest) and rest[0].startswith("-")
    if not words or starts_with_option:
        return ["serve", *words]
    return words


def main() -> None:
    parser, words = _parser(), sys.argv[1:]
    args = parser.parse_args(_with_default_command(words))
    if "handler" not in args:
        parser.error("name a command")
    module, function = args.handler.split(".")
    try:
        output = getattr(import_module(f"lesionlab.commands.{module}"), function)(args)
        if output:
            text = output.text.encode(sys.stdout.encoding, "replace")
            sys.stdout.buffer.writelines([msgspec.json.encode(output.data) if args.json else text, b"\n"])
            sys.stdout.flush()
            sys.exit(f"lesionlab: {output.error}" if output.error else 0)
    except KeyboardInterrupt:
        print("\nlesionlab: Stopped. Finished work is kept; the same command resumes.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        os._exit(1)
    except Exception as error:
        sys.exit(f"lesionlab: {explain(error)}")
