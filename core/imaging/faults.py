"""What makes a file unusable as an image, whatever its format."""

import numpy as np

from lesionlab.core.errors import UserError
from lesionlab.core.limits import MAX_PIXELS

TOO_LARGE = f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels"
MOST_SENSOR_BITS = 14  # a 16-bit picture that needs no more than these is at most a quarter as bright as white

_8_BITS_TO_16 = 257


class BadImage(UserError):
    """The bytes are not a usable image. The message completes "skipped because ..."."""


def refuse_too_large(width: int, height: int) -> None:
    """Refuse a picture by its stated size, before any of its pixels is decoded."""
    if width * height > MAX_PIXELS:
        raise BadImage(TOO_LARGE)


def refuse_unscaled(values: np.ndarray) -> None:
    """Refuse a sensor's 8 to 14 bits in a 16-bit file. They show nearly black, and nothing says what is white."""
    largest = int(values.max())
    bits = largest.bit_length()
    if bits > MOST_SENSOR_BITS:
        return
    is_scaled_from_8_bits = not (values % _8_BITS_TO_16).any()
    if not is_scaled_from_8_bits:
        raise BadImage(
            f"it holds {bits}-bit values (at most {largest:,}) in a 16-bit file, and so shows nearly black; "
            "save it scaled to the full 16 bits, or with 8"
        )
