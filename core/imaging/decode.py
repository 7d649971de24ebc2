"""The one decoder: file bytes in, the 8-bit RGB picture that a viewer shows out."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps

from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_IMAGE_BYTES, MAX_PIXELS, MIN_SIDE

EXTENSIONS = ("jpg", "jpeg", "png", "bmp", "tif", "tiff", "webp", "gif")
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF")
_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels"
_WHITE_16_BITS = 65535
_COLOR_MASK_MODES = ("P", "LA", "RGB", "RGBA", "CMYK")

# EXIF orientations. Those that swap rows and columns come with the turn that sets them upright.
_UPRIGHT = 1
_SIDEWAYS = {
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit


class BadImage(UserError):
    """The bytes are not a usable image. The message completes "skipped because ..."."""


class Reduced(NamedTuple):
    """A small version of a picture, and the (rows, columns) of the picture itself."""

    rgb: np.ndarray
    full_shape: tuple[int, int]


def read(path: str | Path) -> bytes:
    """Return a file's content, or raise `BadImage` with the reason why it cannot be had."""
    file = Path(path)
    if not file.is_file():
        raise BadImage("it is not a file" if file.exists() else "the file does not exist")
    try:
        if file.stat().st_size > MAX_IMAGE_BYTES:
            raise BadImage(f"the file is larger than the limit of {MAX_IMAGE_BYTES >> 20} MB")
        return file.read_bytes()
    except OSError as error:
        raise BadImage(f"the file cannot be read ({error.strerror})") from None


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Open an image. Any fault of it, found now or while its pixels are read, raises `BadImage`."""
    if not data:
        raise BadImage("the file is empty")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise BadImage(_TOO_LARGE)
            yield image
    except Image.UnidentifiedImageError:
        raise BadImage("the file is not an image") from None
    except Image.DecompressionBombError:
        raise BadImage(_TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise BadImage(f"the file is truncated or damaged ({error})") from None


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, _UPRIGHT)


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scale 16-bit gray down. Pillow's own conversion would clip it to white."""
    levels = np.asarray(image).clip(0, _WHITE_16_BITS) / (_WHITE_16_BITS // 255)
    return Image.fromarray(np.rint(levels).astype(np.uint8))


def _upright_rgb(image: Image.Image) -> np.ndarray:
    if min(image.size) < MIN_SIDE:
        raise BadImage(f"it is {image.width} × {image.height}, under the {MIN_SIDE} pixels that each side needs")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F":
        raise BadImage("its pixels are floating-point numbers of unknown range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        image = _to_8_bits(image)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.asarray(image)


def decode(data: bytes) -> np.ndarray:
    """Return the upright picture as uint8 (rows, columns, 3). Transparency shows white."""
    with _opened(data) as image:
        is_plain_jpeg = image.format == "JPEG" and image.mode == "RGB" and _orientation(image) == _UPRIGHT
        if is_plain_jpeg and min(image.size) >= MIN_SIDE:
            # The same pixels without Pillow's copies, in a quarter of the time at 24 megapixels. It stops at any
            # irregularity, and Pillow then tells a harmless one from damage.
            with suppress(ValueError):
                return simplejpeg.decode_jpeg(data)
        return _upright_rgb(image)


def decode_reduced(data: bytes, side: int) -> Reduced:
    """Decode quickly, to a picture of at least `side` pixels a side where the image has that many.

    Reduced JPEG decoding changes pixels, so this serves thumbnails and duplicate search only.
    """
    with _opened(data) as image:
        is_sideways = _orientation(image) in _SIDEWAYS
        full_shape = (image.width, image.height) if is_sideways else (image.height, image.width)
        image.draft("RGB", (side, side))
        return Reduced(_upright_rgb(image), full_shape)


def _turned_with_photo(mask: Image.Image, photo_data: bytes) -> Image.Image:
    with _opened(photo_data) as photo:
        # The product is positive if both are wide or both are tall.
        shaped_as_stored = (photo.width - photo.height) * (mask.width - mask.height) > 0
        if shaped_as_stored and _orientation(photo) in _SIDEWAYS:
            return mask.transpose(_SIDEWAYS[_orientation(photo)])
    return mask


def _mask_levels(mask: Image.Image) -> np.ndarray:
    """Return one number for each pixel that is high where the mask is painted, in whatever color."""
    if mask.mode == "1":
        return np.asarray(mask.convert("L"))
    if mask.mode not in _COLOR_MASK_MODES:
        return np.asarray(mask)
    rgba = np.asarray(mask.convert("RGBA"))
    brightness = rgba[..., :3].max(axis=2).astype(np.uint16)
    opacity = rgba[..., 3]
    if brightness.any():
        return brightness * opacity
    if opacity.min() == 0:  # black paint on a clear sheet
        return opacity
    return np.zeros_like(opacity)


def decode_mask(data: bytes, image_data: bytes | None = None) -> np.ndarray:
    """Return a mask as uint8 (rows, columns) of 0 and 1, at its own size.

    A mask drawn on the stored pixels of a sideways photo, `image_data`, is turned with the photo.
    """
    with _opened(data) as mask:
        ImageOps.exif_transpose(mask, in_place=True)
        if image_data:
            mask = _turned_with_photo(mask, image_data)
        levels = _mask_levels(mask)
    return (levels > levels.max() // 2).view(np.uint8)


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize to (rows, columns) by area interpolation."""
    if image.shape[:2] == shape[:2]:
        return image
    rows, columns = shape[:2]
    return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)


def resize_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize a mask of 0 and 1. A new pixel is inside if most of its area was."""
    coverage = resize(mask * np.uint8(255), shape)
    return (coverage > 127).view(np.uint8)


def fit(image: np.ndarray, side: int) -> np.ndarray:
    """Resize so that the longer side is `side`, keeping the aspect."""
    scale = side / max(image.shape[:2])
    shape = tuple(max(MIN_SIDE, round(length * scale)) for length in image.shape[:2])
    return resize(image, shape)


def encode(image: np.ndarray, extension: str = ".png") -> bytes:
    """Encode an RGB or gray array as PNG or JPEG."""
    if image.ndim == 3:
        image = image[..., ::-1]  # OpenCV expects blue first
    _, encoded = cv2.imencode(extension, image)
    return encoded.tobytes()
