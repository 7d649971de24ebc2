"""A zip's end records: they are read as `zipfile` reads them, and a zip past the limits is never loaded."""

import zipfile

import pytest

from lesionlab.core.datasets.unpacking import unpack
from lesionlab.core.datasets.unpacking.zips import Directory, declared_directory, whole_zip
from lesionlab.core.errors import UserError

BYTES_PER_ENTRY = 46 + len("00000")
MORE_THAN_16_BITS = 2**16 + 1  # so many entries take the zip64 records


def zip_of_empty_files(path, count, comment=b""):
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = comment
        for number in range(count):
            archive.writestr(f"{number:05}", b"")
    return path


def unpacked(path):
    return unpack.as_folder(path, path.parent / "imports", progress=lambda done, total: None)


@pytest.fixture(scope="module")
def zip64(tmp_path_factory):
    longest_comment = b"c" * (2**16 - 1)
    return zip_of_empty_files(tmp_path_factory.mktemp("zip64") / "many.zip", MORE_THAN_16_BITS, longest_comment)


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("comment", [b"", b"Scans of 2026", b"ends like a record\0\0"])
def test_the_declared_directory_is_found(tmp_path, count, comment):
    path = zip_of_empty_files(tmp_path / "few.zip", count, comment)
    assert declared_directory(path) == Directory(entries=count, size=count * BYTES_PER_ENTRY)


def test_a_zip64_with_a_comment_is_whole(zip64):
    assert declared_directory(zip64) == Directory(MORE_THAN_16_BITS, MORE_THAN_16_BITS * BYTES_PER_ENTRY)
    with whole_zip(zip64) as archive:
        assert len(archive.infolist()) == MORE_THAN_16_BITS


def test_a_zip_of_too_many_files_is_refused_without_being_opened(zip64, monkeypatch):
    monkeypatch.setattr(unpack, "MAX_FILES", MORE_THAN_16_BITS - 1)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(UserError, match="past the limit"):
        unpacked(zip64)


def test_a_zip_that_understates_its_files_is_refused_by_the_size_of_its_directory(tmp_path, monkeypatch):
    path = zip_of_empty_files(tmp_path / "understated.zip", 100)
    content = bytearray(path.read_bytes())
    content[-14:-10] = b"\1\0\1\0"  # the end record's two counts of entries
    path.write_bytes(content)
    assert declared_directory(path).entries == 1

    monkeypatch.setattr(unpack, "MAX_FILES", 10)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(UserError, match="past the limit"):
        unpacked(path)


@pytest.mark.parametrize("kept_bytes", [0, 4, 60, -5])
def test_a_zip_that_was_cut_short_is_refused(tmp_path, kept_bytes):
    path = zip_of_empty_files(tmp_path / "cut.zip", 3)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(UserError, match="cut.zip cannot be unpacked: File is not a zip file"):
        unpacked(path)
