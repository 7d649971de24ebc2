"""Text between users and pages: what they wrote stays text, and what they paste is read leniently."""

import re
from pathlib import Path

from lesionlab.core.datasets.naming.diagnoses import full_name, with_full_name

MEGABYTE = 2**20
GIGABYTE = 2**30
NO_LABEL = "(no label)"

_MARKDOWN_SIGN = re.compile(r"[\\`*_{}\[\]<>()#+\-!|~$&=:.@]")
_START_OF_CODE_OR_LINK = re.compile(r"(\\[:@]|www)(?=\S)")


def plain(text: object) -> str:
    """Escape text for anything that Streamlit renders as Markdown.

    Emoji codes, icons and bare links are found after escapes are read, so an invisible joiner breaks those up.
    """
    escaped = _MARKDOWN_SIGN.sub(r"\\\g<0>", str(text))
    return _START_OF_CODE_OR_LINK.sub("\\g<0>\N{WORD JOINER}", escaped)


def label_title(label: str) -> str:
    """Word an image's label, which may be empty."""
    return label or NO_LABEL


def class_title(label: str) -> str:
    """Word a label where there is room for the full name beside a code, as in `MEL (melanoma)`."""
    return with_full_name(label) if label else NO_LABEL


def class_with_count(label: str, count: int) -> str:
    """Write `MEL (melanoma, 12)` for a code, and `melanoma (12)` for any other label."""
    if with_full_name(label) == label:
        return f"{label} ({count:,})"
    return f"{label} ({full_name(label)}, {count:,})"


def counted(count: int, noun: str) -> str:
    """Write "1 image" or "1,200 images"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def typed_path(text: str) -> str | None:
    """Read a path as people paste it, with spaces or quotes around it. A blank is no path."""
    bare = text.strip().strip("\"'")
    if not bare:
        return None
    return str(Path(bare).expanduser().resolve())


def size(byte_count: float) -> str:
    """Word a number of bytes in MB or GB."""
    if byte_count >= GIGABYTE:
        return f"{byte_count / GIGABYTE:.1f} GB"
    return f"{byte_count / MEGABYTE:.1f} MB"
