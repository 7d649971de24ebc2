"""Turning a zip, an array file or an upload into a folder inside the workspace."""

import errno
import lzma
import math
import re
import shutil
import stat
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
from filelock import FileLock

from lesionlab.core.datasets.files import is_junk
from lesionlab.core.datasets.probe import stamp
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import encode
from lesionlab.core.keys import digest, digest_bytes
from lesionlab.core.limits import MAX_ARCHIVE_BYTES, MAX_ARRAY_BYTES, MAX_FILES, MAX_IMAGE_BYTES, MAX_TABLE_BYTES

Progress = Callable[[int, int], None]
_ENTRIES, _DIRECTORY_BYTES = 4, 5  # fields of a zip's end record
_SCRATCH = re.compile(r"\.partial-[0-9a-f]{32}")


def safe_parts(name: str) -> tuple[str, ...]:
    """Split an untrusted relative path, refusing any that could lead out of its folder."""
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or "\0" in name:
        raise UserError(f"The entry '{name}' points outside its folder, so nothing was unpacked.")
    return path.parts


@contextmanager
def _owning(scratch: Path, seconds: float) -> Iterator[None]:
    """Hold the lock that marks a scratch folder as in use, and then remove both."""
    lock_file = Path(f"{scratch}.lock")
    with FileLock(lock_file, timeout=seconds):
        try:
            yield
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # Windows refuses, but there filelock removes the file on release
                lock_file.unlink()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Give a private, hidden folder that is removed afterwards, or after a kill by `clear_scratch`."""
    clear_scratch(parent)
    scratch = parent / f".partial-{uuid.uuid4().hex}"
    with _owning(scratch, seconds=10):
        scratch.mkdir(0o700)
        yield scratch


def clear_scratch(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose process has ended."""
    names = {path.name.removesuffix(".lock") for path in parent.glob(".partial-*")}
    for name in filter(_SCRATCH.fullmatch, names):
        with suppress(OSError), _owning(parent / name, seconds=0):  # the timeout is an OSError too
            pass


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Give a scratch folder that becomes `folder` only when it is complete. Of two at once, the first stays."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder.parent) as scratch:
        content = scratch / "content"
        content.mkdir()
        yield content
        try:
            content.rename(folder)
        except OSError:
            if not folder.exists():
                raise


def _end_record(path: Path) -> list[int] | None:
    with path.open("rb") as file:
        return zipfile._EndRecData(file)  # type: ignore[attr-defined]


@contextmanager
def whole_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip. Damage of any kind, found now or while its entries are read, raises `BadZipFile`."""
    try:
        with zipfile.ZipFile(path) as archive:
            end = _end_record(path)
            if not end or end[_ENTRIES] != len(archive.infolist()):  # a wrong length can hide the entries after it
                raise zipfile.BadZipFile("Entries are missing")
            yield archive
    except (zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise zipfile.BadZipFile(error) from None
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # an entry names the wrong method, or an offset before the start
            raise zipfile.BadZipFile(error) from None
        raise


def extract(archive: zipfile.ZipFile, folder: Path, progress: Progress) -> None:
    """Write an archive's files into `folder`, however many they are. Links and paths that lead out are refused."""
    entries = archive.infolist()
    for entry in entries:
        safe_parts(entry.filename)
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise UserError(f"The entry '{entry.filename}' is a link, so nothing was unpacked.")
    total = sum(entry.file_size for entry in entries)
    if total > shutil.disk_usage(folder).free:
        name = Path(str(archive.filename)).name
        raise UserError(f"{name} unpacks to {total / 2**30:.1f} GB, more than the workspace's disk has free.")
    for done, entry in enumerate(entries):
        progress(done, len(entries))
        parts = safe_parts(entry.filename)
        if not entry.filename.endswith(("/", "\\")) and not any(map(is_junk, parts)):
            target = folder.joinpath(*parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)


def unzip(path: Path, folder: Path, progress: Progress) -> None:
    """Unpack a zip of images, within the stated limits on input."""
    too_large = UserError(
        f"{path.name} is past the limit of {MAX_FILES:,} files and {MAX_ARCHIVE_BYTES >> 30} GB unpacked."
    )
    end = _end_record(path)  # ZipFile holds every entry in memory before it can count them
    if end and (end[_ENTRIES] > MAX_FILES or end[_DIRECTORY_BYTES] > 400 * MAX_FILES):
        raise too_large
    with zipfile.ZipFile(path, metadata_encoding="utf-8") as archive:
        entries = archive.infolist()
        total = sum(entry.file_size for entry in entries)
        if len(entries) > MAX_FILES or total > MAX_ARCHIVE_BYTES:
            raise too_large
        for entry in entries:
            if entry.file_size > MAX_IMAGE_BYTES:
                raise UserError(f"The entry '{entry.filename}' is past the limit of {MAX_IMAGE_BYTES >> 20} MB a file.")
        extract(archive, folder, progress)


def _write_arrays(parts: Iterable[tuple[str, np.ndarray, np.ndarray]], folder: Path, progress: Progress) -> None:
    rows: list[tuple[str, str, str]] = []
    for split, images, labels in parts:
        pictures = images.ndim == 3 or (images.ndim == 4 and images.shape[3] == 3)
        if (
            not pictures
            or images.dtype.kind not in "iuf"
            or images.min() < 0
            or images.max() > 255
            or (images.dtype != np.uint8 and (images % 1).any())
        ):
            raise UserError("The images must be gray or RGB, with whole numbers from 0 to 255.")
        if labels.size != len(images) or len(rows) + len(images) > MAX_FILES:
            raise UserError(f"Each image needs exactly one label, and the limit is {MAX_FILES:,} images.")
        for done, (image, label) in enumerate(zip(images, labels.ravel())):
            progress(done, len(images))
            rows.append((f"image_{len(rows):06}.png", str(label), split))
            (folder / rows[-1][0]).write_bytes(encode(image.astype(np.uint8)))
    pd.DataFrame(rows, columns=["image", "label", "split"]).to_csv(folder / "labels.csv", index=False)


def _medmnist(path: Path, folder: Path, progress: Progress) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_ARRAY_BYTES:
            raise UserError(f"{path.name} unpacks to more than the limit of {MAX_ARRAY_BYTES >> 20} MB for arrays.")
    with np.load(path) as arrays:
        prefixes = [prefix for prefix in ("train_", "val_", "test_", "") if f"{prefix}images" in arrays]
        if not prefixes:
            raise UserError(f"{path.name} needs arrays named as MedMNIST does: train_images, train_labels and so on.")
        _write_arrays(((p.rstrip("_"), arrays[f"{p}images"], arrays[f"{p}labels"]) for p in prefixes), folder, progress)


def _hmnist(path: Path, folder: Path, progress: Progress) -> None:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table.")
    with path.open(encoding="utf-8-sig") as text:
        header = text.readline()
    separator = max(",;\t", key=header.count)
    width = header.count(separator)
    planes = 3 if math.isqrt(width // 3) ** 2 * 3 == width else 1
    side = math.isqrt(width // planes)
    if "label" not in header or width < 64 or side * side * planes != width:
        raise UserError(
            f"{path.name} is not a table of pixels with a label column. Import the folder of images instead."
        )
    table = pd.read_csv(path, sep=separator, converters={"label": str}, encoding="utf-8-sig")
    pixels = table.drop(columns="label").to_numpy().reshape(len(table), side, side, *[3] * (planes == 3))
    _write_arrays([("", pixels, table["label"].to_numpy())], folder, progress)


_UNPACKERS: dict[str, Callable[[Path, Path, Progress], None]] = {".zip": unzip, ".npz": _medmnist, ".csv": _hmnist}


def as_folder(path: Path, imports: Path, progress: Progress) -> Path:
    """Return `path` if it is a folder, and otherwise the folder under `imports` that it unpacks to."""
    if path.is_dir():
        return path
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if path.suffix.casefold() not in _UNPACKERS:
        raise UserError(f"{path.name} is not a folder, a zip, a MedMNIST .npz or a .csv of pixels.")
    folder = imports / digest(str(path), stamp(str(path)))
    if not folder.exists():
        try:
            with filling(folder) as scratch:
                _UNPACKERS[path.suffix.casefold()](path, scratch, progress)
        except UnicodeDecodeError:
            raise UserError(
                f"The text or file names in {path.name} are not UTF-8. Unpack it and import the folder."
            ) from None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError) as error:
            raise UserError(f"{path.name} cannot be unpacked: {error}") from None
    return folder


def save_upload(files: list[tuple[str, bytes]], imports: Path) -> Path:
    """Keep uploaded files. Return the one archive among them, or else their folder."""
    paths = [safe_parts(name) for name, _ in files]
    folder = imports / digest(paths, [digest_bytes(data) for _, data in files])
    with filling(folder) as scratch:
        for parts, (_, data) in zip(paths, files):
            scratch.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
            scratch.joinpath(*parts).write_bytes(data)
    return folder.joinpath(*paths[0]) if len(files) == 1 else folder
