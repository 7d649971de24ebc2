"""From a decoded image to what descriptors see: resize, clean, segment, mask and crop."""

from functools import cached_property
from typing import Annotated, Literal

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

STEPS = {
    "hair": ("Hair removal", "Paint over thin, long, dark structures."),
    "denoise": ("Denoising", "A 3 × 3 median filter."),
    "sharpen": ("Sharpening", "An unsharp mask."),
    "constancy": ("Color constancy", "Remove the color cast of the light (Shades of Gray)."),
    "lesion_only": ("Lesion only", "Histograms count the lesion's pixels alone."),
    "blank": ("Masking", "Paint everything outside the lesion black."),
    "crop": ("Cropping", "Cut the image down to the lesion."),
}
_CLEANERS = {
    "hair": clean.remove_hair,
    "denoise": clean.denoise,
    "sharpen": clean.sharpen,
    "constancy": clean.color_constancy,
}


class Preparation(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    size: Size = "auto"
    square: bool | None = None  # unless set, true for paper A's 28 alone
    hair: bool = False
    denoise: bool = False
    sharpen: bool = False
    constancy: bool = False
    masks: Literal["auto", "kmeans", "dataset"] = "auto"
    lesion_only: bool = False
    blank: bool = False
    crop: bool = False


class Prepared:
    """One image under one preparation. Each stage is computed when first asked for.

    With a `given_mask`, the lesion is not segmented.
    """

    def __init__(self, rgb: np.ndarray, preparation: Preparation, given_mask: np.ndarray | None = None) -> None:
        self.preparation = preparation
        self._given_mask = given_mask
        self._channels: dict[color.ColorSpace, dict[str, np.ndarray]] = {}
        if isinstance(size := preparation.size, int):
            rgb = resize(rgb, (size, size)) if preparation.square else fit(rgb, size)
        self.stages = {"Working size": rgb}
        for step, cleaner in _CLEANERS.items():
            if getattr(preparation, step):
                rgb = self.stages[STEPS[step][0]] = cleaner(rgb)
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
        if not self.preparation.crop:
            return slice(None), slice(None)
        left, top, width, height = cv2.boundingRect(self._usable_mask)

        def span(start: int, length: int, limit: int) -> slice:
            wide = max(length, MIN_SIDE)
            first = min(max(start - (wide - length) // 2, 0), limit - wide)
            return slice(first, first + wide)

        return span(top, height, self.cleaned.shape[0]), span(left, width, self.cleaned.shape[1])

    @cached_property
    def mask(self) -> np.ndarray:
        """The lesion in `rgb`. The whole image stands in for an empty mask."""
        return np.ascontiguousarray(self._usable_mask[self._window])

    @cached_property
    def rgb(self) -> np.ndarray:
        rgb = np.ascontiguousarray(self.cleaned[self._window])
        return rgb * self.mask[..., None] if self.preparation.blank else rgb

    def channel(self, name: str, pins: Pins = ()) -> np.ndarray:
        """Return a channel of `rgb`, such as `hsv.h`. Each color space is converted once."""
        space_name = name.partition(".")[0]
        space = color.COLOR_SPACES.find(space_name, pins)
        if space not in self._channels:
            self._channels[space] = color.split(self.rgb, space_name, pins)
        return self._channels[space][name]
