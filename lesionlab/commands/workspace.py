"""The commands on a workspace as a whole. They load no more of the API than that takes."""

from argparse import Namespace
from pathlib import Path

from lesionlab.api.workspace import Workspace
from lesionlab.commands import Output
from lesionlab.commands.output import listing
from lesionlab.service import upkeep

_MEGABYTE = 2**20


def show(args: Namespace) -> Output:
    """Give the workspace's place and sizes, after dropping the cached features if asked."""
    with Workspace() as workspace:
        if args.drop_features:
            workspace.drop_features()
        sizes = workspace.sizes()
    lines = [str(workspace.home), *(f"  {name}: {size / _MEGABYTE:,.1f} MB" for name, size in sizes.items())]
    return Output({"home": str(workspace.home), "bytes": sizes}, "\n".join(lines))


def plugins(args: Namespace) -> Output:
    """List the plugins, and the files and entry points that are broken."""
    with Workspace() as workspace:
        return listing(workspace.plugins())


def backup(args: Namespace) -> Output:
    """Back up the workspace. Unlike other commands, this one never starts a new workspace."""
    upkeep.require_results(upkeep.default_home())
    with Workspace() as workspace:
        workspace.backup(args.file)
    return Output({"file": args.file}, f"Wrote {args.file}.")


def restore(args: Namespace) -> Output:
    """Unpack a backup into the workspace, which must hold none of the user's work. It runs none of its plugins."""
    home = upkeep.default_home()
    upkeep.restore(Path(args.file), home)
    text = f"Restored to {home}. {upkeep.note_on_restored_plugins(home)}"
    return Output({"home": str(home)}, text.rstrip())
