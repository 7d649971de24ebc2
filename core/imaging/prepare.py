"""From a decoded image to what descriptors see: resize, clean, segment, mask and crop."""

from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import cv2
import msgspec
import numpy as np

from lesionlab.core.imaging import clean, color
from lesionlab.core.imaging.decode import fit, resize, resize_mask
from lesionlab.core.imaging.segment import segment
from lesionlab.core.limits import MIN_SIDE
from lesionlab.core.registry import Pins

VERSION = 1  # raise it when decoding, cleaning or segmentation changes any pixel
Size = Annotated[int, msgspec.Meta(ge=MIN_SIDE, le=8192)] | Literal["native", "auto"]


class Step(NamedTuple):
    """How a switch of `Preparation` is shown to a user."""

    title: str
    about: str


STEPS = {
    "hair": Step("Hair removal", "Paint over thin, long, dark structures."),
    "denoise": Step("Denoising", "A 3 × 3 median filter."),
    "sharpen": Step("Sharpening", "An unsharp mask."),
    "constancy": Step("Color constancy", "Remove the color cast of the light (Shades of Gray)."),
    "lesion_only": Step("Lesion only", "Histograms count the lesion's pixels alone."),
    "blank": Step("Masking", "Paint everything outside the lesion black."),
    "crop": Step("Cropping", "Cut the image down to the lesion."),
}
_CLEANERS = {  # in the order in which they run
    "hair": clean.remove_hair,
    "denoise": clean.denoise,
    "sharpen": clean.sharpen,
    "constancy": clean.color_constancy,
}


class Preparation(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is done to every image before it is described. `STEPS` explains the switches."""

    size: Size = "auto"  # of the longer side
    square: bool | None = None  # unless set, true for paper A's 28 alone
    hair: bool = False
    denoise: bool = False
    sharpen: bool = False
    constancy: bool = False
    masks: Literal["auto", "kmeans", "dataset"] = "auto"
    lesion_only: bool = False
    blank: bool = False
    crop: bool = False


def _at_working_size(rgb: np.ndarray, preparation: Preparation) -> np.ndarray:
    size = preparation.size
    if not isinstance(size, int):
        return rgb
    if preparation.square:
        return resize(rgb, (size, size))
    return fit(rgb, size)


def _widened(start: int, length: int, limit: int) -> slice:
    """Grow a range about its middle to at least MIN_SIDE, and keep it between 0 and `limit`."""
    new_length = max(length, MIN_SIDE)
    new_start = start - (new_length - length) // 2
    new_start = min(max(new_start, 0), limit - new_length)
    return slice(new_start, new_start + new_length)


class Prepared:
    """One image under one preparation.

    It is resized and cleaned at once: `stages` has the picture after each step, by title, and `cleaned` the last.
    Masks and channels are computed when first asked for. With a `given_mask`, the lesion is not segmented.
    """

    def __init__(self, rgb: np.ndarray, preparation: Preparation, given_mask: np.ndarray | None = None) -> None:
        self.preparation = preparation
        self._given_mask = given_mask
        self._channels: dict[color.ColorSpace, dict[str, np.ndarray]] = {}
        rgb = _at_working_size(rgb, preparation)
        self.stages = {"Working size": rgb}
        for step, cleaner in _CLEANERS.items():
            if getattr(preparation, step):
                rgb = cleaner(rgb)
                self.stages[STEPS[step].title] = rgb
        self.cleaned = rgb

    @cached_property
    def found_mask(self) -> np.ndarray:
        """The lesion in the cleaned image. It may be empty."""
        if self._given_mask is not None:
            return resize_mask(self._given_mask, self.cleaned.shape)
        return segment(self.cleaned, self.preparation.masks)

    @cached_property
    def _usable_mask(self) -> np.ndarray:
        return self.found_mask if self.found_mask.any() else np.ones_like(self.found_mask)

    @cached_property
    def _window(self) -> tuple[slice, slice]:
        """The rows and columns of the cleaned image that stay."""
        if not self.preparation.crop:
            return slice(None), slice(None)
        left, top, width, height = cv2.boundingRect(self._usable_mask)
        rows, columns = self.cleaned.shape[:2]
        return _widened(top, height, rows), _widened(left, width, columns)

    @cached_property
    def mask(self) -> np.ndarray:
        """The lesion in `rgb`. The whole image stands in for an empty mask."""
        return np.ascontiguousarray(self._usable_mask[self._window])

    @cached_property
    def rgb(self) -> np.ndarray:
        """The picture after every step, cropping and masking too, as uint8 (rows, columns, 3)."""
        rgb = np.ascontiguousarray(self.cleaned[self._window])
        if self.preparation.blank:
            return rgb * self.mask[..., np.newaxis]
        return rgb

    def channel(self, name: str, pins: Pins = ()) -> np.ndarray:
        """Return a channel of `rgb`, such as `hsv.h`. Each color space is converted once."""
        space_name = name.partition(".")[0]
        space = color.COLOR_SPACES.find(space_name, pins)
        if space not in self._channels:
            self._channels[space] = color.split(self.rgb, space_name, pins)
        return self._channels[space][name]
