"""Turning a zip, an array file or an upload into a folder inside the workspace."""

import io
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from lesionlab.core.datasets.probe import stamp
from lesionlab.core.datasets.scratch import filling
from lesionlab.core.datasets.unpacking.arrays import unpack_npz, unpack_pixel_table
from lesionlab.core.datasets.unpacking.zips import (
    Progress,
    declared_directory,
    extract,
    mend_names,
    safe_parts,
    unpacked_bytes,
    whole_zip,
    write_file,
)
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.dicom import copy_without_identity
from lesionlab.core.keys import digest, digest_bytes
from lesionlab.core.limits import MAX_ARCHIVE_BYTES, MAX_FILES, MAX_IMAGE_BYTES

_DIRECTORY_BYTES_PER_FILE = 400  # generous; it stops a zip that declares fewer entries than it has


def unzip(path: Path, folder: Path, progress: Progress) -> None:
    """Unpack a zip of images, within the stated limits on input."""
    too_large = UserError(
        f"{path.name} is past the limit of {MAX_FILES:,} files and {MAX_ARCHIVE_BYTES >> 30} GB unpacked."
    )
    directory = declared_directory(path)
    if directory.entries > MAX_FILES or directory.size > _DIRECTORY_BYTES_PER_FILE * MAX_FILES:
        raise too_large
    with whole_zip(path) as archive:
        entries = archive.infolist()
        if len(entries) > MAX_FILES or unpacked_bytes(archive) > MAX_ARCHIVE_BYTES:
            raise too_large
        for entry in entries:
            if entry.file_size > MAX_IMAGE_BYTES:
                raise UserError(f"The entry '{entry.filename}' is past the limit of {MAX_IMAGE_BYTES >> 20} MB a file.")
        mend_names(archive)
        extract(archive, folder, progress, copy_without_identity)


_UNPACKERS: dict[str, Callable[[Path, Path, Progress], None]] = {
    ".zip": unzip,
    ".npz": unpack_npz,
    ".csv": unpack_pixel_table,
}


def as_folder(path: Path, imports: Path, progress: Progress) -> Path:
    """Return `path` if it is a folder, and otherwise the folder under `imports` that it unpacks to."""
    if path.is_dir():
        return path
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    unpacker = _UNPACKERS.get(path.suffix.casefold())
    if unpacker is None:
        raise UserError(f"{path.name} is not a folder, a zip, a MedMNIST .npz or a .csv of pixels.")
    folder = imports / digest(str(path), stamp(str(path)))
    if folder.exists():
        return folder
    try:
        with filling(folder) as scratch:
            unpacker(path, scratch, progress)
    except UnicodeDecodeError:
        raise UserError(f"The text in {path.name} is not UTF-8.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError) as error:
        raise UserError(f"{path.name} cannot be unpacked: {error}") from None
    return folder


def save_upload(files: list[tuple[str, bytes]], imports: Path) -> Path:
    """Keep uploaded files, each a name and its content. Return the path of a single file, and else their folder."""
    paths = [safe_parts(name) for name, _ in files]
    if not all(paths):
        raise UserError("An uploaded file has no name.")
    contents = [content for _, content in files]
    folder = imports / digest(paths, [digest_bytes(content) for content in contents])
    with filling(folder) as scratch:
        for parts, content in zip(paths, contents):
            write_file(io.BytesIO(content), scratch, parts, copy_without_identity)
    if len(files) == 1:
        return folder.joinpath(*paths[0])
    return folder
