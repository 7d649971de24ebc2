"""Opening and unpacking a zip that may be huge, damaged or hostile."""

import errno
import filecmp
import lzma
import os
import shutil
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from lesionlab.core.datasets.listing.file_kinds import is_junk
from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_NAMESAKES

Progress = Callable[[int, int], None]  # takes how many are done, and of how many
Copy = Callable[[IO[bytes], IO[bytes]], None]  # takes a source and a target

# A zip ends with its directory, a record that sums the directory up, and a comment. A large zip has a wider "zip64"
# record and a locator just before that record. The formats skip all but the number of entries and the directory's size.
_END_MARK = b"PK\x05\x06"
_END = struct.Struct("<10xHI6x")
_ZIP64_END_MARK = b"PK\x06\x06"
_ZIP64_END = struct.Struct("<32xQQ8x")
_LOCATOR_MARK = b"PK\x06\x07"
_LOCATOR_BYTES = 20
_LONGEST_COMMENT = 2**16
_NO_COMMENT = b"\0\0"  # the last field of the end record is the comment's length
_UNIX_MODE_SHIFT = 16
_NAME_ERRORS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ)
_UTF8_FLAG = 0x800
_UNFLAGGED_ENCODINGS = ["utf-8", "cp850"]  # of the names that macOS and Windows write


class Directory(NamedTuple):
    """What a zip declares of its list of entries: how many they are, and the bytes that the list takes."""

    entries: int
    size: int


def _tail(path: Path, length: int) -> bytes:
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - length))
        return file.read()


def declared_directory(path: Path) -> Directory:
    """Read a zip's end records alone, which takes no time. `ZipFile` loads every entry before it can count them."""
    tail = _tail(path, _ZIP64_END.size + _LOCATOR_BYTES + _END.size + _LONGEST_COMMENT)
    end = len(tail) - _END.size
    if not (tail.startswith(_END_MARK, end) and tail.endswith(_NO_COMMENT)):
        end = tail.rfind(_END_MARK)
    if not 0 <= end <= len(tail) - _END.size:
        raise zipfile.BadZipFile("File is not a zip file")
    locator = end - _LOCATOR_BYTES
    zip64_end = locator - _ZIP64_END.size
    if zip64_end >= 0 and tail.startswith(_LOCATOR_MARK, locator) and tail.startswith(_ZIP64_END_MARK, zip64_end):
        return Directory(*_ZIP64_END.unpack_from(tail, zip64_end))
    return Directory(*_END.unpack_from(tail, end))


@contextmanager
def whole_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip. Damage of any kind, found now or while its entries are read, raises `BadZipFile`."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A wrong length in one entry can hide the entries after it.
            if declared_directory(path).entries != len(archive.infolist()):
                raise zipfile.BadZipFile("Entries are missing")
            yield archive
    except (zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise zipfile.BadZipFile(error) from None
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # an entry names the wrong method, or an offset before the start
            raise zipfile.BadZipFile(error) from None
        raise


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    """Add up the sizes of an archive's files. `ZipFile` gives no more of a file than its stated size."""
    return sum(entry.file_size for entry in archive.infolist())


def _decoded(name: bytes) -> str:
    from bs4 import UnicodeDammit

    return UnicodeDammit(name, known_definite_encodings=_UNFLAGGED_ENCODINGS).unicode_markup or ""


def mend_names(archive: zipfile.ZipFile) -> None:
    """Decode the names whose encoding the zip does not state. `ZipFile` has read them as code page 437."""
    for entry in archive.infolist():
        if not entry.flag_bits & _UTF8_FLAG and not entry.filename.isascii():
            entry.filename = _decoded(entry.filename.encode("cp437"))


def safe_parts(name: str) -> tuple[str, ...]:
    """Split an untrusted relative path, refusing any that could lead out of its folder."""
    path = PureWindowsPath(name)  # knows both kinds of slash, and drive letters
    if path.anchor or ".." in path.parts or "\0" in name:
        raise UserError(f"The entry '{name}' points outside its folder, so nothing was unpacked.")
    return path.parts


def _refuse_unsafe(entry: zipfile.ZipInfo) -> None:
    safe_parts(entry.filename)
    if stat.S_ISLNK(entry.external_attr >> _UNIX_MODE_SHIFT):
        raise UserError(f"The entry '{entry.filename}' is a link, so nothing was unpacked.")


def _free_path(wanted: Path) -> Path:
    """Return `wanted`, or else `name (2).jpg` and so on."""
    if not wanted.exists():
        return wanted
    for number in range(2, MAX_NAMESAKES + 1):
        path = wanted.with_stem(f"{wanted.stem} ({number})")
        if not path.exists():
            return path
    raise UserError(f"More than the limit of {MAX_NAMESAKES} files in one folder are called '{wanted.name}'.")


def write_file(content: IO[bytes], folder: Path, parts: tuple[str, ...], copy: Copy) -> None:
    """Write a file under `folder`. If another has its name, as `A.jpg` has that of `a.jpg` on a Mac, both stay."""
    wanted = folder.joinpath(*parts)
    try:
        wanted.parent.mkdir(parents=True, exist_ok=True)
        target = _free_path(wanted)
        with target.open("xb") as file:
            copy(content, file)
    except OSError as error:
        if error.errno not in _NAME_ERRORS:
            raise
        raise UserError(f"No file can be called '{'/'.join(parts)}' here ({error.strerror}). Rename it.") from None
    if target != wanted and filecmp.cmp(target, wanted, shallow=False):
        target.unlink()


def extract(archive: zipfile.ZipFile, folder: Path, progress: Progress, copy: Copy = shutil.copyfileobj) -> None:
    """Write an archive's files into `folder`, however many they are. Links and paths that lead out are refused."""
    entries = archive.infolist()
    for entry in entries:
        _refuse_unsafe(entry)
    needed = unpacked_bytes(archive)
    if needed > shutil.disk_usage(folder).free:
        name = Path(str(archive.filename)).name
        raise UserError(f"{name} unpacks to {needed / 2**30:.1f} GB, more than the workspace's disk has free.")

    for done, entry in enumerate(entries):
        progress(done, len(entries))
        parts = safe_parts(entry.filename)
        is_folder = entry.filename.endswith(("/", "\\"))
        if is_folder or not parts or any(is_junk(part) for part in parts):
            continue
        with archive.open(entry) as content:
            write_file(content, folder, parts, copy)
