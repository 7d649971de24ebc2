"""Frozen ResNet-50. Its last stage is left out: it has specialised in ImageNet's objects."""

from typing import Any

from lesionlab.core.descriptors import embedding
from lesionlab.core.descriptors.base import Feature

WEIGHTS = "microsoft/resnet-50"
_WIDTHS = (256, 512, 1024)


def _pool(states: list[Any]) -> list[Any]:
    return [vector.sqrt() for maps in states[1:4] for vector in (maps.mean((1, 2)), embedding.centre(maps))]


RESNET = embedding.descriptor(
    "ResNet-50",
    "A frozen ImageNet network's view of the image. It needs the deep extra.",
    WEIGHTS,
    [
        Feature(f"stage {stage} {part} {unit}", f"A learned feature of the image's {part}, with no plain meaning")
        for stage, width in enumerate(_WIDTHS, 1)
        for part in ("average", "centre")
        for unit in range(width)
    ],
    _pool,
    cost=1500,
    fusion_weight=2,
)
