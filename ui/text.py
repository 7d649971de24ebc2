"""Keeping users' text as text."""

import re
from pathlib import Path


def plain(text: object) -> str:
    """Escape text for anything that Streamlit renders as Markdown.

    Emoji codes, icons and bare links are found after escapes are read, so an invisible joiner breaks those up.
    """
    escaped = re.sub(r"([\\`*_{}\[\]<>()#+\-!|~$&=:.@])", r"\\\1", str(text))
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)


def typed_path(text: str) -> str | None:
    """Read a path as people paste it, with spaces or quotes around it. A blank is no path."""
    bare = text.strip().strip("\"'")
    return str(Path(bare).expanduser().resolve()) if bare else None


def size(count: float) -> str:
    return f"{count / 2**30:.1f} GB" if count >= 2**30 else f"{count / 2**20:.1f} MB"
