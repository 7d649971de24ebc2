"""Telling masks from photos by a glance at a few files, where their names leave it open."""

from collections.abc import Iterator
from typing import NamedTuple

from lesionlab.core.datasets.listing.file import File
from lesionlab.core.imaging.decode import BadImage, decode_reduced, read

_SAMPLED_PICTURES = 3
_SAMPLE_SIDE = 128
_NOISE = 8  # levels by which JPEG may move a flat area
_WHITE = 255
_FLAT_SHARE = 0.8  # of a mask's pixels, at least so many are at its darkest or its brightest
_PURE_SHARE = 0.97


class Look(NamedTuple):
    """What a picture seems to be."""

    may_be_mask: bool  # it has hardly more than two levels
    is_colored: bool
    is_black_and_white: bool  # it has both, and hardly anything else


def _look(file: File) -> Look:
    rgb = decode_reduced(read(file.path), _SAMPLE_SIDE).rgb
    brightness = rgb.max(axis=2)
    darkest = int(brightness.min())
    brightest = int(brightness.max())
    flat_share = ((brightness <= darkest + _NOISE) | (brightness >= brightest - _NOISE)).mean()
    is_one_color = darkest > _NOISE and brightest - darkest <= _NOISE
    is_colored = (brightness - rgb.min(axis=2)).max() > _NOISE
    spans_all_levels = darkest <= _NOISE and brightest >= _WHITE - _NOISE
    return Look(
        may_be_mask=bool(flat_share >= _FLAT_SHARE and not is_one_color),
        is_colored=bool(is_colored),
        is_black_and_white=bool(flat_share >= _PURE_SHARE and spans_all_levels and not is_colored),
    )


def sampled_looks(files: list[File]) -> Iterator[Look]:
    """Look at the first few files, one at a time. Those that cannot be decoded say nothing."""
    for file in files[:_SAMPLED_PICTURES]:
        try:
            yield _look(file)
        except BadImage:
            continue


def all_black_and_white(files: list[File]) -> bool:
    """Tell whether files are surely masks. Of photos, only one is decoded."""
    seen = False
    for look in sampled_looks(files):
        if not look.is_black_and_white:
            return False
        seen = True
    return seen
