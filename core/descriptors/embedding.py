"""What frozen pretrained networks share as descriptors.

The image is resized to 224 × 224, whatever its aspect, and standardised by ImageNet's mean and deviation. PyTorch is
imported only when an image is described: it is slow to load, and comes with the deep extra.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.imaging.decode import resize
from lesionlab.core.runtime import deep
from lesionlab.core.runtime.threads import limit_threads

Tensor: TypeAlias = Any  # PyTorch's

_SIDE = 224
_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)


@lru_cache(maxsize=2)
def _network(weights: str, digest: str) -> Any:
    """Load a network. The digest is there for the cache, so that changed weights are loaded again."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = transformers.AutoModel.from_pretrained(deep.weights_folder(weights), use_safetensors=True)
    limit_threads()
    return network.eval().to(deep.device())


def centre_mean(maps: Tensor) -> Tensor:
    """Average (channels, rows, columns) over the middle half of each side, where the lesion lies."""
    margin = maps.shape[1] // 4
    return maps[:, margin:-margin, margin:-margin].mean(dim=(1, 2))


def feature(name: str, part: str) -> Feature:
    """Name one unit of a network, pooled over a part of the image."""
    return Feature(name, f"A learned feature of the image's {part}, with no plain meaning")


def descriptor(
    title: str,
    about: str,
    weights: str,
    features: Sequence[Feature],
    pool: Callable[[list[Tensor]], list[Tensor]],
    cost: float,
    fusion_weight: float,
) -> Descriptor:
    """Build a descriptor from a network's name, and a function that pools one image's hidden states into vectors."""

    def describe(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        network = _network(weights, deep.weights_digest(weights))  # first, because it explains a missing extra
        import torch

        standardised = (resize(rgb, (_SIDE, _SIDE)) - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
        batch = torch.from_numpy(standardised).permute(2, 0, 1).unsqueeze(0)
        with torch.inference_mode():
            output = network(batch.to(network.device), output_hidden_states=True)
            states = [batch_state[0] for batch_state in output.hidden_states]
            return torch.cat(pool(states)).cpu().numpy()

    def version() -> str:
        return f"1 {deep.weights_digest(weights)}"

    return Descriptor(
        title=title,
        about=about,
        features=features,
        describe=describe,
        per_channel=False,
        deep=True,
        version=version,
        cost=cost,
        fusion_weight=fusion_weight,
    )
