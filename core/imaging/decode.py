"""The one decoder: file bytes in, the 8-bit RGB picture that a viewer shows out."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps

from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_IMAGE_BYTES, MAX_PIXELS, MIN_SIDE

EXTENSIONS = ("jpg", "jpeg", "png", "bmp", "tif", "tiff", "webp", "gif")
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF")
_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels"
_SIDEWAYS = {
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class BadImage(UserError):
    """The bytes are not a usable image. The message completes "skipped because ..."."""


def read(path: str | Path) -> bytes:
    if not Path(path).is_file():
        raise BadImage("it is not a file" if Path(path).exists() else "the file does not exist")
    try:
        if Path(path).stat().st_size > MAX_IMAGE_BYTES:
            raise BadImage(f"the file is larger than the limit of {MAX_IMAGE_BYTES >> 20} MB")
        return Path(path).read_bytes()
    except OSError as error:
        raise BadImage(f"the file cannot be read ({error.strerror})") from None


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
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


def _rgb(image: Image.Image) -> np.ndarray:
    if min(image.size) < MIN_SIDE:
        raise BadImage(f"it is {image.width} × {image.height}, under the {MIN_SIDE} pixels that each side needs")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        image = Image.fromarray(np.rint(np.asarray(image).clip(0, 65535) / 257).astype(np.uint8))
    elif image.mode == "F":
        raise BadImage("its pixels are floating-point numbers of unknown range; save it with 8 or 16 bits")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def decode(data: bytes) -> np.ndarray:
    """Return the upright picture as uint8 (rows, columns, 3). Transparency shows white."""
    with _opened(data) as image:
        if (image.format, image.mode, _orientation(image)) == ("JPEG", "RGB", 1) and min(image.size) >= MIN_SIDE:
            # The same pixels without Pillow's copies, in a quarter of the time at 24 megapixels. It stops at any
            # irregularity, and Pillow then tells a harmless one from damage.
            with suppress(ValueError):
                return simplejpeg.decode_jpeg(data)
        return _rgb(image)


def decode_reduced(data: bytes, side: int) -> tuple[np.ndarray, tuple[int, int]]:
    """Return a picture of at least `side` pixels where it can, quickly, with the full (rows, columns).

    Reduced JPEG decoding changes pixels, so this serves thumbnails and duplicate search only.
    """
    with _opened(data) as image:
        shape = image.size if _orientation(image) in _SIDEWAYS else image.size[::-1]
        image.draft("RGB", (side, side))
        return _rgb(image), (shape[0], shape[1])


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def decode_mask(data: bytes, image_data: bytes | None = None) -> np.ndarray:
    """Return a mask as uint8 (rows, columns) of 0 and 1, at its own size.

    A mask drawn on the stored pixels of a sideways photo, `image_data`, is turned with the photo.
    """
    with _opened(data) as mask:
        ImageOps.exif_transpose(mask, in_place=True)
        if image_data:
            with _opened(image_data) as photo:
                as_stored = (photo.width - photo.height) * (mask.width - mask.height) > 0
                if as_stored and _orientation(photo) in _SIDEWAYS:
                    mask = mask.transpose(_SIDEWAYS[_orientation(photo)])
        if mask.mode in ("P", "LA", "RGB", "RGBA", "CMYK"):
            rgba = np.asarray(mask.convert("RGBA"))
            brightness = rgba[..., :3].max(2).astype(np.uint16)
            levels = brightness * rgba[..., 3] if brightness.any() else rgba[..., 3] * (rgba[..., 3].min() == 0)
        else:
            levels = np.asarray(mask.convert("L") if mask.mode == "1" else mask)
    return (levels > levels.max() // 2).view(np.uint8)


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize to (rows, columns) by area interpolation."""
    if image.shape[:2] == shape[:2]:
        return image
    return cv2.resize(image, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)


def resize_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return (resize(mask * np.uint8(255), shape) > 127).view(np.uint8)


def fit(image: np.ndarray, side: int) -> np.ndarray:
    """Resize so that the longer side is `side`, keeping the aspect."""
    scale = side / max(image.shape[:2])
    return resize(image, tuple(max(MIN_SIDE, round(n * scale)) for n in image.shape[:2]))


def encode(image: np.ndarray, extension: str = ".png") -> bytes:
    """Encode an RGB or gray array as PNG or JPEG."""
    return cv2.imencode(extension, image[..., ::-1] if image.ndim == 3 else image)[1].tobytes()
