"""Frozen ResNet-50. Its last stage is left out: it has specialised in ImageNet's objects.

Formula
    Each of the network's first three stages (see `embedding`) gives maps that are nowhere negative. Two values are
    kept of each map: the root of its mean, and the root of its mean over the middle half of each side.

Values
    3,584: two for each of 256, 512 and 1,024 maps. A single one has no plain meaning.

Source
    The weights are `microsoft/resnet-50` on huggingface.co. The choice of stages and the pooling are this project's
    own design.
"""

from lesionlab.core.descriptors import embedding
from lesionlab.core.descriptors.embedding import Tensor

WEIGHTS = "microsoft/resnet-50"
_UNITS_OF_STAGE = {1: 256, 2: 512, 3: 1024}


def _pool(states: list[Tensor]) -> list[Tensor]:
    vectors = []
    for stage in _UNITS_OF_STAGE:
        maps = states[stage]
        vectors += [maps.mean(dim=(1, 2)).sqrt(), embedding.centre_mean(maps).sqrt()]
    return vectors


RESNET = embedding.descriptor(
    title="ResNet-50",
    about="A frozen ImageNet network's view of the image. It needs the deep extra.",
    weights=WEIGHTS,
    features=[
        embedding.feature(f"stage {stage} {part} {unit}", part)
        for stage, units in _UNITS_OF_STAGE.items()
        for part in ("average", "centre")
        for unit in range(units)
    ],
    pool=_pool,
    cost=1500,
    fusion_weight=2,
)
