"""Opening a file of any format as a Pillow image. Its content decides the format, and its name never does."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from lesionlab.core.imaging import dicom
from lesionlab.core.imaging.faults import TOO_LARGE, BadImage, refuse_too_large
from lesionlab.core.imaging.profiles import named_profile

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF")
_HEIF_FAMILY = re.compile(rb".{4}ftyp", re.DOTALL)
_NAMED_COLORS = re.compile(rb"colrnclx(?P<primaries>..)(?P<transfer>..)", re.DOTALL)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit


def _named_profile(image: Image.Image, data: bytes) -> bytes | None:
    """Return a profile for the color space that a HEIF or AVIF file names in place of one."""
    if named := image.info.get("nclx_profile"):
        return named_profile(named["color_primaries"], named["transfer_characteristics"])
    if image.format == "AVIF" and (box := _NAMED_COLORS.search(data)):  # Pillow does not pass it on
        return named_profile(int.from_bytes(box["primaries"]), int.from_bytes(box["transfer"]))
    return None


def _open_heif(data: bytes) -> Image.Image:
    """libheif turns the picture upright, and pillow-heif then resets the EXIF tag that would turn it again."""
    from pillow_heif import register_heif_opener

    register_heif_opener()
    image = Image.open(io.BytesIO(data), formats=("AVIF", "HEIF"))
    if not image.info.get("icc_profile"):
        image.info["icc_profile"] = _named_profile(image, data)
    return image


def _open(data: bytes) -> tuple[Image.Image, bytes]:
    if dicom.is_dicom(data):
        return dicom.first_frame(data)
    if _HEIF_FAMILY.match(data):
        return _open_heif(data), data
    return Image.open(io.BytesIO(data), formats=_FORMATS), data


@contextmanager
def opened(data: bytes) -> Iterator[tuple[Image.Image, bytes]]:
    """Give an image within the limit of pixels, and the bytes that it is read from, which DICOM wraps in its own.

    Any fault of it, found now or while its pixels are read, raises `BadImage`.
    """
    if not data:
        raise BadImage("the file is empty")
    try:
        image, source = _open(data)
        with image:
            refuse_too_large(*image.size)
            yield image, source
    except (BadImage, ImportError, MemoryError):
        raise
    except Image.UnidentifiedImageError:
        raise BadImage("the file is not an image") from None
    except Image.DecompressionBombError:
        raise BadImage(TOO_LARGE) from None
    except Exception as error:  # on damaged bytes, the decoders raise errors of every kind
        raise BadImage(f"the file is truncated or damaged ({str(error).strip()})") from None
