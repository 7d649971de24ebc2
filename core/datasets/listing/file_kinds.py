"""What kind of file a name stands for. Only a file whose extension is missing or vague is opened."""

import codecs
import re
import stat
from enum import Enum, auto
from pathlib import Path

from lesionlab.core.imaging.decode import EXTENSIONS
from lesionlab.core.imaging.dicom import is_dicom_file

TABLE_EXTENSIONS = ("csv", "tsv", "tab", "txt", "xlsx", "json", "jsonl", "ndjson", "parquet")
SETTINGS_EXTENSIONS = ("yaml", "yml", "names", "labels", "data")  # where a YOLO export may name its classes
_DOCUMENT_EXTENSIONS = ("md", "rst", "pdf", "doc", "docx", "html", "py", "ipynb")
_ARCHIVE_EXTENSIONS = ("zip", "tar", "gz", "tgz", "7z", "rar", "npz")
_UNREAD_WORKBOOK_EXTENSIONS = ("xls", "xlsb", "ods", "numbers")
_CLOUD_EXTENSION = "icloud"  # macOS leaves a hidden `.a.jpg.icloud` for a file that it has not downloaded
_PROSE_EXTENSIONS = ("", "txt", "md")
_VAGUE_EXTENSIONS = ("", "ima", "dic", "jfif", "jpe")  # the first bytes of such a file say what it is
_READ_EXTENSIONS = frozenset({*_VAGUE_EXTENSIONS, *EXTENSIONS, *TABLE_EXTENSIONS, *SETTINGS_EXTENSIONS})

_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir", "__pycache__", "icon\r"}
_CREDITS = re.compile(r"licen[sc]e|attribution|^cc-", re.IGNORECASE)
_README = re.compile(r"read[ _-]?me", re.IGNORECASE)
_UNUSABLE_CHARACTER = re.compile("[\0-\x1f\x7f\ud800-\udfff]")  # surrogates stand for bytes that are not UTF-8

_HEAD_BYTES = 512
_PICTURE_MARKS = (b"\xff\xd8\xff", b"\x89PNG")  # JPEG and PNG
_BINARY_TABLE_MARKS = (b"PAR1", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # Parquet, and Excel's Unicode Text


class Kind(Enum):
    """What an import can do with a file."""

    PICTURE = auto()
    TABLE = auto()
    SETTINGS = auto()
    CREDIT = auto()
    DOCUMENT = auto()
    ARCHIVE = auto()
    UNREAD_WORKBOOK = auto()
    IN_THE_CLOUD = auto()
    OTHER = auto()


_KIND_OF_EXTENSION = (
    dict.fromkeys(EXTENSIONS, Kind.PICTURE)
    | dict.fromkeys(TABLE_EXTENSIONS, Kind.TABLE)
    | dict.fromkeys(SETTINGS_EXTENSIONS, Kind.SETTINGS)
    | dict.fromkeys(_DOCUMENT_EXTENSIONS, Kind.DOCUMENT)
    | dict.fromkeys(_ARCHIVE_EXTENSIONS, Kind.ARCHIVE)
    | dict.fromkeys(_UNREAD_WORKBOOK_EXTENSIONS, Kind.UNREAD_WORKBOOK)
    | {_CLOUD_EXTENSION: Kind.IN_THE_CLOUD}
)


def is_junk(name: str) -> bool:
    """Tell whether a file or folder is hidden, or is one that a system or an office program leaves behind."""
    is_hidden = name.startswith((".", "~$")) and extension_of(name) != _CLOUD_EXTENSION
    return is_hidden or name.casefold() in _JUNK


def is_usable(path: str) -> bool:
    """Tell whether a path can be stored and shown. Any script and any kind of space can; control characters cannot."""
    return not _UNUSABLE_CHARACTER.search(path)


def extension_of(filename: str) -> str:
    """Return the extension in lower case. The last number of a name such as DICOM's `1.2.840.7` is none."""
    _, dot, extension = filename.rpartition(".")
    if not dot or extension.isdecimal():
        return ""
    return extension.casefold()


def may_be_read(filename: str) -> bool:
    """Tell, by its name alone, whether a file can give images, masks or labels."""
    return extension_of(filename) in _READ_EXTENSIONS


def _kind_by_content(path: Path) -> Kind:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(_PICTURE_MARKS) or is_dicom_file(str(path)):
        return Kind.PICTURE
    is_text = bool(head) and b"\0" not in head
    return Kind.TABLE if is_text or head.startswith(_BINARY_TABLE_MARKS) else Kind.OTHER


def kind_of(path: str, filename: str) -> Kind:
    """Tell a file's kind. A broken link or a closed file may raise `OSError`."""
    extension = extension_of(filename)
    kind = _KIND_OF_EXTENSION.get(extension, Kind.OTHER)
    if kind is Kind.PICTURE:
        return kind
    if not stat.S_ISREG(Path(path).stat().st_mode):  # opening a pipe would wait for ever
        return Kind.OTHER
    if extension in _VAGUE_EXTENSIONS:
        kind = _kind_by_content(Path(path))
    if kind is Kind.PICTURE or extension not in _PROSE_EXTENSIONS:
        return kind
    if _CREDITS.search(filename):
        return Kind.CREDIT
    return Kind.DOCUMENT if _README.search(filename) else kind
