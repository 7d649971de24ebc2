"""One set of colors, safe for color-blind readers (Okabe and Ito's), fixed for each color space and class."""

from collections.abc import Sequence
from itertools import cycle

from lesionlab.core.imaging import color

BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW, GRAY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#C9BC1F",
    "#8C8C8C",
)
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, YELLOW, GRAY, RED)
SCALE = [[0, "#00224E"], [0.25, "#434E6C"], [0.5, "#7D7C78"], [0.75, "#BCAE6C"], [1, "#FEE838"]]  # cividis
_SPACES = dict(zip(color.COLOR_SPACES, cycle((GRAY, PINK, ORANGE, GREEN, BLUE, YELLOW))))


def of_space(choice: str) -> str:
    return _SPACES.get(choice.partition(":")[0], SKY)


def of_classes(classes: Sequence[str], positive: str | None = None) -> dict[str, str]:
    """The positive class is always vermilion, and the others follow in alphabetical order."""
    others = cycle(SERIES[:-1] if positive else SERIES)
    return {name: RED if name == positive else next(others) for name in sorted(classes)}
