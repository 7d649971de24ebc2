"""`workspace`, `backup` and `restore`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from lesionlab.commands import Output
from store import workspace
from store.workspace import Workspace, default_home


def show(args: Namespace) -> Output:
    with closing(Workspace(default_home())) as store:
        if args.drop_features:
            store.features.drop()
        sizes = store.sizes()
    lines = [str(store.home), *(f"  {name}: {size / 2**20:,.1f} MB" for name, size in sizes.items())]
    return Output({"home": str(store.home), "bytes": sizes}, "\n".join(lines))


def backup(args: Namespace) -> Output:
    with closing(Workspace(default_home())) as store:
        store.backup(Path(args.file))
    return Output({"file": args.file}, f"Wrote {args.file}.")


def restore(args: Namespace) -> Output:
    workspace.restore(Path(args.file), default_home())
    return Output({"home": str(default_home())}, f"Restored to {default_home()}.")
