"""From the color space that a file declares to sRGB, by Little CMS."""

import io
import struct
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from lesionlab.core.imaging.faults import BadImage

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_TEST_LEVELS = range(0, 256, 17)
_MOST_MEAN_CHANGE = 0.5  # in levels of 255. Profiles of sRGB differ from each other by less.

# HEIF and AVIF may name a color space by the numbers of ITU-T H.273. These primaries are red, green and blue in XYZ
# under D50, as a profile holds them.
_PRIMARIES = {
    9: ((0.67348, 0.27904, -0.00193), (0.16566, 0.67534, 0.02998), (0.12505, 0.04562, 0.79684)),  # BT.2020
    12: ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)),  # Display P3
}
_HDR_TRANSFERS = (16, 18)  # PQ and HLG
_PRIMARY_TAGS = (b"rXYZ", b"gXYZ", b"bXYZ")
_TAG_HEADER_BYTES = 8
_FIXED_POINT_ONE = 2**16


@lru_cache
def named_profile(primaries: int, transfer: int) -> bytes | None:
    """Return an ICC profile for a color space given by its numbers, or None for one that viewers show as sRGB."""
    if transfer in _HDR_TRANSFERS:
        raise BadImage("it is an HDR picture, which every screen shows differently; export it in standard range")
    if primaries not in _PRIMARIES:
        return None
    from PIL import ImageCms

    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in zip(_PRIMARY_TAGS, _PRIMARIES[primaries]):
        [offset] = struct.unpack_from(">I", profile, profile.index(tag) + len(tag))
        numbers = [round(value * _FIXED_POINT_ONE) for value in xyz]
        struct.pack_into(">3i", profile, offset + _TAG_HEADER_BYTES, *numbers)
    return bytes(profile)


def _changes_colors(transform: "ImageCmsTransform") -> bool:
    """Judge a profile by what it does to a chart of colors. Its name says little."""
    if transform.input_mode == "CMYK":
        return True
    colors = np.array([list(product(_TEST_LEVELS, repeat=3))], np.uint8)
    chart = Image.fromarray(colors).convert(transform.input_mode)
    before = np.asarray(chart.convert("RGB"), int)
    after = np.asarray(transform.apply(chart), int)
    return bool(np.abs(after - before).mean() > _MOST_MEAN_CHANGE)


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    flags = ImageCms.Flags.NOOPTIMIZE if mode == "L" else ImageCms.Flags.NONE  # else dark grays are off by 10 levels
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB", flags=flags)
    except ImageCms.PyCMSError:
        return None
    return transform if _changes_colors(transform) else None


def conversion_of(image: Image.Image) -> "ImageCmsTransform | None":
    """Return what takes an image's colors to sRGB.

    That is None without a profile, and for one that is sRGB in effect, broken, or made for other channels.
    """
    profile = image.info.get("icc_profile")
    if not profile or not isinstance(profile, bytes):
        return None
    if image.mode == "CMYK":
        return _transform(profile, "CMYK")
    is_gray = Image.getmodebase(image.mode) == "L"
    return _transform(profile, "L" if is_gray else "RGB")
