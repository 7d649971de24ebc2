"""The registry of color spaces. A channel is named like `hsv.h`, and a choice of channels like `ycbcr:cb,cr`."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.errors import UserError


@dataclass(frozen=True)
class ColorSpace:
    title: str
    about: str
    conversion: int | None
    channels: dict[str, int]  # title -> position in OpenCV's result


COLOR_SPACES = {
    "gray": ColorSpace("Gray", "Brightness alone.", cv2.COLOR_RGB2GRAY, {"Gray": 0}),
    "rgb": ColorSpace("RGB", "Red, green and blue, as stored.", None, {"R": 0, "G": 1, "B": 2}),
    "hsv": ColorSpace("HSV", "Hue, saturation and value.", cv2.COLOR_RGB2HSV_FULL, {"H": 0, "S": 1, "V": 2}),
    "lab": ColorSpace("Lab", "Lightness, green to red, blue to yellow.", cv2.COLOR_RGB2Lab, {"L": 0, "a": 1, "b": 2}),
    "ycbcr": ColorSpace("YCbCr", "Luma, blue and red difference.", cv2.COLOR_RGB2YCrCb, {"Y": 0, "Cb": 2, "Cr": 1}),
}
CHANNEL_TITLES = {f"{name}.{title.lower()}": title for name, space in COLOR_SPACES.items() for title in space.channels}


def channels_of(choice: str) -> list[str]:
    """List the channels of `hsv` or `ycbcr:cb,cr`, in the color space's own order."""
    name, _, chosen = choice.lower().replace(" ", "").partition(":")
    if name not in COLOR_SPACES:
        raise UserError(f"Unknown color space '{name}'. Choose from {', '.join(COLOR_SPACES)}.")
    known = [title.lower() for title in COLOR_SPACES[name].channels]
    wanted = chosen.split(",") if chosen else known
    if unknown := set(wanted) - set(known):
        raise UserError(f"{name} has no channel '{min(unknown)}'. Choose from {', '.join(known)}.")
    return [f"{name}.{channel}" for channel in known if channel in wanted]


def canonical(choice: str) -> str:
    """Spell a choice of channels one way, so that equal choices share results."""
    channels = [channel.split(".") for channel in channels_of(choice)]
    name = channels[0][0]
    whole = len(channels) == len(COLOR_SPACES[name].channels)
    return name if whole else f"{name}:{','.join(letter for _, letter in channels)}"


def title(choice: str | None) -> str:
    if choice is None:
        return "Own channels"
    name, _, chosen = choice.partition(":")
    channels = ", ".join(CHANNEL_TITLES[channel] for channel in channels_of(choice))
    return f"{COLOR_SPACES[name].title} ({channels})" if chosen else COLOR_SPACES[name].title


def split(rgb: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """Split uint8 RGB into the uint8 (rows, columns) channels of a color space."""
    space = COLOR_SPACES[name]
    planes = cv2.split(rgb if space.conversion is None else cv2.cvtColor(rgb, space.conversion))
    return {f"{name}.{title.lower()}": planes[position] for title, position in space.channels.items()}
