"""What frozen pretrained networks share as descriptors."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature
from lesionlab.core.imaging.decode import resize
from lesionlab.core.runtime import deep
from lesionlab.core.runtime.threads import limit_threads

_SIDE = 224
_MEAN, _DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)  # ImageNet's


@lru_cache(2)
def _network(weights: str, digest: str) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = transformers.AutoModel.from_pretrained(deep.weights_folder(weights), use_safetensors=True)
    limit_threads()
    return network.eval().to(deep.device())


def centre(maps: Any) -> Any:
    """Average (channels, rows, columns) over the middle half of each side, where the lesion lies."""
    margin = maps.shape[1] // 4
    return maps[:, margin:-margin, margin:-margin].mean((1, 2))


def descriptor(
    title: str, about: str, weights: str, features: Sequence[Feature], pool: Callable, **more: Any
) -> Descriptor:
    """Build a descriptor from a model's name and a function that pools its hidden states into vectors."""

    def describe(rgb: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        network = _network(weights, deep.weights_digest(weights))
        import torch

        pixels = torch.from_numpy((resize(rgb, (_SIDE, _SIDE)) - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
        with torch.inference_mode():
            states = network(pixels.to(network.device), output_hidden_states=True).hidden_states
            return torch.cat(pool([state[0] for state in states])).cpu().numpy()

    return Descriptor(
        title,
        about,
        features,
        describe,
        per_channel=False,
        deep=True,
        version=lambda: f"1 {deep.weights_digest(weights)}",
        **more,
    )
