"""`workspace`, `backup` and `restore`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from lesionlab.commands import Output
from lesionlab.service import upkeep
from lesionlab.service.lab import Lab
from lesionlab.service.upkeep import default_home


def show(args: Namespace) -> Output:
    """Give the workspace's place and sizes, after dropping the cached features if asked."""
    with closing(Lab(default_home())) as store:
        if args.drop_features:
            upkeep.drop_features(store)
        sizes = store.sizes()
    lines = [str(store.home), *(f"  {name}: {size / 2**20:,.1f} MB" for name, size in sizes.items())]
    return Output({"home": str(store.home), "bytes": sizes}, "\n".join(lines))


def backup(args: Namespace) -> Output:
    """Back up the workspace. Unlike other commands, this one never starts a new workspace."""
    home = default_home()
    upkeep.require_results(home)
    with closing(Lab(home)) as store:
        store.backup(Path(args.file))
    return Output({"file": args.file}, f"Wrote {args.file}.")


def restore(args: Namespace) -> Output:
    """Unpack a backup into the workspace, which must hold none of the user's work."""
    upkeep.restore(Path(args.file), default_home())
    return Output({"home": str(default_home())}, f"Restored to {default_home()}.")
