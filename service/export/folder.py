"""Writing several files into a folder, so that an error leaves none of them."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from lesionlab.core.errors import UserError


def write_all_or_none(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Write files by name, over any of those names, and list them. After an error the folder is as it was."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder.")
    missing_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as staging:
            for name, content in files.items():
                Path(staging, name).write_bytes(content)
            _move_in(Path(staging), list(files), folder)
    except BaseException:
        for path in missing_folders:
            with suppress(OSError):
                path.rmdir()
        raise
    return [folder / name for name in files]


def _move_in(staging: Path, names: list[str], folder: Path) -> None:
    """Move files into the folder. If one cannot go, as on Windows while Excel has it open, undo the other moves."""
    with ExitStack() as undo:
        for name in names:
            target = folder / name
            if target.exists():
                set_aside = target.replace(staging / f"{name}.earlier")
                undo.callback(set_aside.replace, target)
            (staging / name).replace(target)
            undo.callback(target.unlink)
        undo.pop_all()
