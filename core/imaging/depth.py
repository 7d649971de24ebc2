"""Pictures with more than 8 bits a channel."""

import cv2
import numpy as np
from PIL import ExifTags, Image

from lesionlab.core.imaging.faults import MOST_SENSOR_BITS, BadImage, refuse_unscaled

_WHITE_16_BITS = 65535
_PNG_DEPTH_AT = 24  # the place in the file of the bits a channel


def _is_deep_gray(image: Image.Image) -> bool:
    return image.mode.startswith("I")


def _is_deep_color(image: Image.Image, data: bytes) -> bool:
    """Pillow gives no sign of it: such an image has the mode of an 8-bit one, and the high byte of each value."""
    if image.format == "PNG":
        return data[_PNG_DEPTH_AT] == 16
    if image.format == "TIFF" and image.mode in ("RGB", "RGBA"):
        return 16 in np.ravel(image.getexif().get(ExifTags.Base.BitsPerSample, ()))
    return False


def refuse_unscaled_file(image: Image.Image, data: bytes) -> None:
    """Refuse a 16-bit file that holds values of fewer bits."""
    if _is_deep_gray(image):
        refuse_unscaled(np.asarray(image))
    elif _is_deep_color(image, data):
        highest_byte = int(np.asarray(image.convert("RGB")).max())
        if 8 + highest_byte.bit_length() <= MOST_SENSOR_BITS:
            values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
            if values is None:
                raise BadImage("the file is truncated or damaged")
            refuse_unscaled(values)


def in_8_bits(image: Image.Image) -> Image.Image:
    """Scale 16-bit gray down. Pillow's own conversion would clip it to white."""
    if image.mode == "F":
        raise BadImage("its pixels are floating-point numbers of unknown range; save it with 8 or 16 bits")
    if not _is_deep_gray(image):
        return image
    levels = np.asarray(image).clip(0, _WHITE_16_BITS) / (_WHITE_16_BITS // 255)
    return Image.fromarray(np.rint(levels).astype(np.uint8))
