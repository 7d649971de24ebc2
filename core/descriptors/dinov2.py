"""Frozen DINOv2-small. Its middle layers keep the texture and color that its last one has abstracted away.

Formula
    The network (see `embedding`) turns the image into a summary token and 16 × 16 patch tokens, of 384 units each.
    After layers 4, 6, 8, 10 and 12, each token is standardised over its units, and three vectors are kept: the
    summary token, the mean of all patches, and the mean of the central 8 × 8.

Values
    5,760: 5 layers × 3 vectors × 384 units. A single one has no plain meaning.

Source
    The weights are `facebook/dinov2-small` on huggingface.co. The choice of layers and the pooling are this project's
    own design. docs/best.md measures what it adds.
"""

import math

from lesionlab.core.descriptors import embedding
from lesionlab.core.descriptors.embedding import Tensor

WEIGHTS = "facebook/dinov2-small"
_LAYERS = (4, 6, 8, 10, 12)
_UNITS = 384


def _pool(states: list[Tensor]) -> list[Tensor]:
    from torch.nn.functional import layer_norm

    vectors = []
    for layer in _LAYERS:
        tokens = layer_norm(states[layer], (_UNITS,))
        summary = tokens[0]
        patches = tokens[1:]
        side = math.isqrt(len(patches))
        maps = patches.T.reshape(_UNITS, side, side)
        vectors += [summary, patches.mean(dim=0), embedding.centre_mean(maps)]
    return vectors


DINOV2 = embedding.descriptor(
    title="DINOv2",
    about="A frozen, self-supervised vision transformer's view of the image. It needs the deep extra.",
    weights=WEIGHTS,
    features=[
        embedding.feature(f"layer {layer} {part} {unit}", part)
        for layer in _LAYERS
        for part in ("summary", "average", "centre")
        for unit in range(_UNITS)
    ],
    pool=_pool,
    cost=1900,
    fusion_weight=5,
)
