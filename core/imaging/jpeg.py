"""Decoding JPEG quickly, and telling damage from the harmless irregularities that cameras leave.

JPEG has no checksum. libjpeg paints whatever it is given, and at most complains that the data ended before the
picture did, or that bytes were left over. The first is damage. The second is damage only along with a run of zeros.
A run that is longer than the file's way of coding can give is damage even without a complaint.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from lesionlab.core.imaging.faults import BadImage

_START = b"\xff\xd8"
_END = b"\xff\xd9"
_HUFFMAN_TABLES = b"\xff\xc4"
_SCAN = b"\xff\xda"
_FIRST_METADATA = b"\xff\xe0"  # this marker and all higher ones
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # but for those that restart a scan
_COEFFICIENTS = 64  # of a block
_CODE_LENGTHS = 16
_NO_CHANGE = 0  # the symbol for the same mean as the last block's, and for no more detail in this one

# Runs of zeros, in bytes
_SHORT_RUN = 12  # more than libjpeg reads ahead
_LONG_RUN = 32  # more than the 24 of a block that holds nothing but the shortest code
_LONG_REFINING_RUN = 256  # libjpeg puts a code between any 125 bytes of refining bits
_ZEROS = bytes(_LONG_RUN)
_ZERO_RUN = re.compile(rb"(?P<zeros>\x00{%d,})(?P<marker>\xff[^\x00]|\Z)?" % _SHORT_RUN)
_LOST_DATA = re.compile("premature end|bad Huffman code|bad arithmetic code|instead of RST|Inconsistent progression")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes")

_TRUNCATED = "the file is truncated or damaged (a part of its picture is lost)"
_ZEROED = "the file is damaged (a part of its picture is overwritten with zeros)"


class _Segment(NamedTuple):
    marker: bytes
    length: bytes
    content: bytes
    coded: bytes  # the picture's data, which follows the header of a scan


class _Scan(NamedTuple):
    """One pass over the picture. A progressive file has several, each for some bits of some coefficients."""

    coded: bytes
    coefficients: int  # of a block, times the channels
    is_of_means: bool  # it holds only the first coefficient of each block
    refines: bool  # it adds a bit to what an earlier scan gave
    is_final: bool  # it holds the lowest bit
    zeros_mean_blank: bool  # zeros are its code for a blank area


def _segments(data: bytes) -> Iterator[_Segment]:
    """Go through the first picture of a file, without its metadata and any stray bytes between segments."""
    marker = _MARKER.search(data)
    while marker and marker[0] != _END:
        start = marker.end()
        length = data[start : start + 2]
        end = start + int.from_bytes(length)
        following = _MARKER.search(data, end)
        coded = b""
        if marker[0] == _SCAN:
            coded = data[end : following.start() if following else None]
        if marker[0] < _FIRST_METADATA:
            yield _Segment(marker[0], length, data[start + 2 : end], coded)
        marker = following


def _strictly(data: bytes, mode: str, size: tuple[int, int]) -> np.ndarray:
    """Decode to at least (width, height), or raise a `ValueError` with libjpeg's first complaint."""
    width, height = size
    color_space = "CMYK" if mode == "CMYK" else "RGB"
    return simplejpeg.decode_jpeg(data, color_space, min_height=height, min_width=width)


def _complaint_of_picture(segments: list[_Segment], mode: str) -> str:
    """Ask libjpeg about the picture alone, so that a complaint about metadata cannot hide a worse one."""
    bare = b"".join(part for segment in segments for part in segment)
    try:
        _strictly(_START + bare + _END, mode, size=(1, 1))
    except ValueError as complaint:
        return str(complaint)
    return ""


def _first_symbols(tables: bytes) -> Iterator[int]:
    """Give what a code of zero bits means in each Huffman table of a segment."""
    while tables:
        symbol_count = sum(tables[1 : 1 + _CODE_LENGTHS])
        symbols = tables[1 + _CODE_LENGTHS :]
        if symbol_count:
            yield symbols[0]
        tables = symbols[symbol_count:]


def _scans(segments: list[_Segment]) -> Iterator[_Scan]:
    tables = b""  # an encoder that fits its tables to the picture puts them before each scan
    for segment in segments:
        if segment.marker == _HUFFMAN_TABLES:
            tables += segment.content
        elif segment.marker == _SCAN:
            first, last, bits = segment.content[-3:]
            earlier_lowest_bit, lowest_bit = divmod(bits, 16)
            yield _Scan(
                coded=segment.coded,
                coefficients=segment.content[0] * (last - first + 1),
                is_of_means=last == 0,
                refines=earlier_lowest_bit > 0,
                is_final=lowest_bit == 0,
                zeros_mean_blank=all(symbol == _NO_CHANGE for symbol in _first_symbols(tables)),
            )
            tables = b""


def _impossible_run(scan: _Scan) -> float:
    """Return the length from which a run of zeros cannot be a part of a sound scan."""
    if scan.refines:
        return math.inf if scan.is_of_means else _LONG_REFINING_RUN
    return math.inf if scan.zeros_mean_blank else _LONG_RUN


def _longest_painted_run(scan: _Scan, left_over: int) -> int:
    """Measure the longest run of zeros that went into the picture. Padding before a marker is left over instead."""
    longest = 0
    for run in _ZERO_RUN.finditer(scan.coded):
        padding = 0 if run["marker"] is None else left_over
        longest = max(longest, len(run["zeros"]) - padding)
    return longest


def _is_zeroed(scan: _Scan, left_over: int) -> bool:
    """Weigh two signs: a run of zeros that a sound file could hold counts only if bytes were left over too."""
    run = _longest_painted_run(scan, left_over)
    if run >= _impossible_run(scan):
        return True
    if scan.refines or scan.zeros_mean_blank:
        return run >= _LONG_RUN and left_over >= _LONG_RUN
    return run >= _SHORT_RUN and left_over > 0


def _refuse_damage(image: JpegImageFile, data: bytes, is_regular: bool) -> None:
    is_progressive = "progressive" in image.info
    assert image.fp, "Pillow has read up to the first scan"
    if is_regular and not is_progressive and data.find(_ZEROS, image.fp.tell()) < 0:
        return
    segments = list(_segments(data))
    complaint = "" if is_regular else _complaint_of_picture(segments, image.mode)
    if _LOST_DATA.search(complaint):
        raise BadImage(_TRUNCATED)

    scans = list(_scans(segments))
    stated = _LEFT_OVER.search(complaint)
    left_over = int(stated[1]) if stated else 0
    if any(_is_zeroed(scan, left_over) for scan in scans):
        raise BadImage(_ZEROED)
    finished = sum(scan.coefficients for scan in scans if scan.is_final)
    if is_progressive and finished < image.layers * _COEFFICIENTS:
        raise BadImage(_TRUNCATED)


def pixels(image: JpegImageFile, data: bytes, checked: bool) -> np.ndarray | None:
    """Decode a file that Pillow has just opened to RGB, at the size that `image` has been drafted to.

    These are Pillow's pixels without its copies, in a quarter of the time at 24 megapixels. An irregular or CMYK file
    gives None, and is left to Pillow. If `checked`, a damaged one raises `BadImage`.
    """
    ended = data if data.endswith(_END) else data + _END  # a whole picture needs no end marker
    try:
        decoded = _strictly(ended, image.mode, image.size)
    except ValueError:
        decoded = None
    if checked:
        _refuse_damage(image, data, is_regular=decoded is not None)
    return None if image.mode == "CMYK" else decoded
