"""The one decoder: file bytes in, the 8-bit sRGB picture that a viewer shows out."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from lesionlab.core.imaging import depth, digests, jpeg, profiles
from lesionlab.core.imaging.faults import BadImage
from lesionlab.core.imaging.formats import opened
from lesionlab.core.limits import MAX_IMAGE_BYTES, MIN_SIDE

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

EXTENSIONS = ("jpg", "jpeg", "png", "bmp", "tif", "tiff", "webp", "gif", "heic", "heif", "hif", "avif", "dcm", "dicom")
_COLOR_MASK_MODES = ("P", "LA", "RGB", "RGBA", "CMYK")

# EXIF orientations, and the turn that sets each upright.
_UPRIGHT = 1
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)


class Reduced(NamedTuple):
    """A small version of a picture, the (rows, columns) of the picture itself, and whether a profile changed it."""

    rgb: np.ndarray
    full_shape: tuple[int, int]
    converted: bool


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


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, _UPRIGHT)


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _srgb(image: Image.Image, conversion: "ImageCmsTransform | None") -> Image.Image:
    image = depth.in_8_bits(image)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    if conversion:
        return conversion.apply(image.convert(conversion.input_mode))
    return image if image.mode == "RGB" else image.convert("RGB")


def _stored_pixels(image: Image.Image, source: bytes, checked: bool) -> np.ndarray | None:
    """Decode an opened image. Return its RGB pixels if there is a quick way to them, and else leave them in it."""
    if isinstance(image, JpegImageFile):
        return jpeg.pixels(image, source, checked)
    if checked:
        depth.refuse_unscaled_file(image, source)
    image.load()
    return None


def _decode(data: bytes, side: int | None, imported_as: str) -> Reduced:
    is_new = not imported_as
    with opened(data) as (image, source):
        width, height = image.size
        if min(width, height) < MIN_SIDE:
            raise BadImage(f"it is {width} × {height}, under the {MIN_SIDE} pixels that each side needs")
        may_hide_damage = is_new and image.format == "HEIF"  # its draft is a thumbnail that is stored apart
        if side and not may_hide_damage:
            image.draft(None, (side, side))
        rgb = _stored_pixels(image, source, checked=is_new)

        orientation = _orientation(image)  # not sooner, because Pillow turns a TIFF itself as it loads it
        follows_profile = is_new or digests.is_marked(imported_as)
        conversion = profiles.conversion_of(image) if follows_profile else None
        if rgb is None or conversion or orientation in _TURNS:
            stored = image if rgb is None else Image.fromarray(rgb)
            rgb = np.asarray(_srgb(_upright(stored, orientation), conversion))
    full_shape = (width, height) if orientation in _SIDEWAYS else (height, width)
    return Reduced(rgb, full_shape, converted=conversion is not None)


def decode(data: bytes, imported_as: str = "") -> np.ndarray:
    """Return the upright picture in sRGB, as uint8 (rows, columns, 3). Transparency shows white.

    For an image of a dataset, `imported_as` is its digest. It then gives the picture that it gave at import, even if
    that was by a release that ignored profiles and noticed less damage.
    """
    return _decode(data, None, imported_as).rgb


def decode_reduced(data: bytes, side: int, imported_as: str = "") -> Reduced:
    """Decode like `decode`, but halve a JPEG's sides up to three times while both keep `side` pixels.

    Reduced decoding changes pixels, so this serves thumbnails and duplicate search only.
    """
    return _decode(data, side, imported_as)


def _upright_shape(image: Image.Image) -> tuple[int, int]:
    is_turned_already = image.format == "TIFF"  # Pillow states its upright size
    if _orientation(image) in _SIDEWAYS and not is_turned_already:
        return image.width, image.height
    return image.height, image.width


def shown_shape(path: str | Path) -> tuple[int, int]:
    """Return the (rows, columns) that `decode` gives a file. For most formats, the header alone tells."""
    with opened(read(path)) as (image, _):
        return _upright_shape(image)


def _turned_with_photo(mask: Image.Image, photo_data: bytes) -> Image.Image:
    with opened(photo_data) as (photo, _):
        rows, columns = _upright_shape(photo)
        orientation = photo.info.get("original_orientation") or _orientation(photo)  # pillow-heif has reset the tag
    # The product is negative if one is wide and the other is tall.
    shaped_as_stored = (columns - rows) * (mask.width - mask.height) < 0
    if shaped_as_stored and orientation in _SIDEWAYS:
        return _upright(mask, orientation)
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


def check_mask(data: bytes) -> None:
    """Raise `BadImage` if a mask is damaged. This takes a fraction of the time of `decode_mask`."""
    with opened(data) as (mask, source):
        if isinstance(mask, JpegImageFile):
            jpeg.pixels(mask, source, checked=True)
        mask.load()


def decode_mask(data: bytes, image_data: bytes | None = None) -> np.ndarray:
    """Return a mask as uint8 (rows, columns) of 0 and 1, at its own size. Its color profile is ignored.

    A mask drawn on the stored pixels of a sideways photo, `image_data`, is turned with the photo.
    """
    with opened(data) as (stored, _):
        stored.load()
        mask = _upright(stored, _orientation(stored))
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
