"""Frozen DINOv2-small. Its middle layers keep the texture and color that its last one has abstracted away."""

from typing import Any

from lesionlab.core.descriptors import embedding
from lesionlab.core.descriptors.base import Feature

WEIGHTS = "facebook/dinov2-small"
_LAYERS, _WIDTH = (4, 6, 8, 10, 12), 384


def _pool(states: list[Any]) -> list[Any]:
    from torch.nn.functional import layer_norm

    vectors = []
    for tokens in (layer_norm(states[layer], (_WIDTH,)) for layer in _LAYERS):
        side = round((len(tokens) - 1) ** 0.5)
        vectors += [tokens[0], tokens[1:].mean(0), embedding.centre(tokens[1:].T.reshape(_WIDTH, side, side))]
    return vectors


DINOV2 = embedding.descriptor(
    "DINOv2",
    "A frozen, self-supervised vision transformer's view of the image. It needs the deep extra.",
    WEIGHTS,
    [
        Feature(f"layer {layer} {part} {unit}", f"A learned feature of the image's {part}, with no plain meaning")
        for layer in _LAYERS
        for part in ("summary", "average", "centre")
        for unit in range(_WIDTH)
    ],
    _pool,
    cost=1900,
    fusion_weight=5,
)
