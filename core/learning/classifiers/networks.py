"""Paper A's deep baselines, on the `pixels` block. The paper describes neither, so both are the usual forms."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from lesionlab.core.descriptors.pixels import SIDE
from lesionlab.core.learning.classifiers import xception
from lesionlab.core.learning.classifiers.base import Classifier, RandomState, margins
from lesionlab.core.runtime import deep
from lesionlab.core.runtime.threads import limit_threads

_COLORS = 3
_MID_GRAY = 127.5
_BATCH = 32  # images
_DROPOUT = 0.3
_PATCH = 24  # the side of the squares that an explanation hides, in pixels
_CNN_WIDTHS = (24, 32, 64, 128)  # the channels after each convolution


def _images(x: np.ndarray) -> torch.Tensor:
    """Turn rows of 8-bit pixels into (images, colors, rows, columns) from -1 to 1, on the device."""
    values = torch.tensor(x / _MID_GRAY - 1, dtype=torch.float32)
    images = values.reshape(-1, SIDE, SIDE, _COLORS).permute(0, 3, 1, 2)
    return images.to(deep.device())


def _augmented(images: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Give a batch one of its eight turns and mirror images at random. A lesion has no up or left."""
    images = images.rot90(int(rng.integers(4)), dims=(2, 3))
    if rng.integers(2):
        images = images.flip(dims=[3])
    return images.contiguous(memory_format=torch.channels_last)


def _run(layers: nn.Module, x: np.ndarray) -> np.ndarray:
    """Pass rows of pixels through some layers, a batch at a time."""
    outputs = []
    with torch.no_grad():
        for start in range(0, len(x), _BATCH):
            outputs.append(layers(_images(x[start : start + _BATCH])).cpu().numpy())
    return np.vstack(outputs)


class _Network(Classifier):
    """Convolutions, average pooling and a linear layer, trained by AdamW on a one-cycle schedule."""

    def __init__(self, *, epochs: int = 15, learning_rate: float = 0.002, random_state: RandomState = 0) -> None:
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _body(self, pretrained: bool) -> tuple[nn.Module, int]:
        """Return the layers before the pooling, and their number of channels."""
        raise NotImplementedError

    def _assembled(self, pretrained: bool) -> nn.Sequential:
        body, width = self._body(pretrained)
        network = nn.Sequential(
            body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(_DROPOUT), nn.Linear(width, len(self.classes_))
        )
        return network.to(deep.device(), memory_format=torch.channels_last)

    def _learn(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        if x.shape[1] != SIDE * SIDE * _COLORS:
            raise ValueError(f"A network reads {SIDE} × {SIDE} RGB pixels in each row, not {x.shape[1]} feature(s).")
        if weights is None:
            weights = np.ones(len(y))
        limit_threads()
        seed = self._draw_seed()
        torch.manual_seed(seed)
        network = self._assembled(pretrained=True)
        self._train(network, x, y, weights, np.random.default_rng(seed))
        tensors = network.state_dict().values()
        self.weights_ = np.concatenate([tensor.cpu().float().numpy().ravel() for tensor in tensors])
        self._network = network.eval()

    def _train(
        self, network: nn.Module, x: np.ndarray, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        labels = torch.tensor(y, device=deep.device())
        row_weights = torch.tensor(weights, dtype=torch.float32, device=deep.device())
        batches = max(1, len(y) // _BATCH)
        optimizer = torch.optim.AdamW(network.parameters(), self.learning_rate)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.learning_rate, self.epochs * batches + 1)
        network.train()
        for _ in range(self.epochs):
            for rows in np.array_split(rng.permutation(len(y)), batches):
                logits = network(_augmented(_images(x[rows]), rng))
                losses = nn.functional.cross_entropy(logits, labels[rows], reduction="none")
                (losses * row_weights[rows]).mean().backward()
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()

    def to_arrays(self) -> dict[str, np.ndarray]:
        """In a model file, a network's `classes_` is the number of classes, which sizes its last layer."""
        return {"classes_": np.asarray(len(self.classes_)), **super().to_arrays()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Rebuild the layers, and deal the flat `weights_` out to them."""
        self.classes_ = np.arange(int(arrays["classes_"]))
        self.weights_ = arrays["weights_"]
        network = self._assembled(pretrained=False)
        start = 0
        for tensor in network.state_dict().values():
            end = start + tensor.numel()
            tensor.copy_(torch.tensor(self.weights_[start:end]).reshape(tensor.shape))
            start = end
        self._network = network.eval()

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Return each class's log-odds against the rest."""
        return margins(_run(self._network, x))

    def embedding(self, x: np.ndarray) -> np.ndarray:
        """Return the pooled channels: what the dropout and the last layer would get."""
        return _run(self._network[:-2], x)

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """One pixel changes nothing, so neutralise square patches and give each pixel its patch's scores."""
        band = np.arange(SIDE) // _PATCH
        bands = band[-1] + 1
        patch_of_pixel = band[:, None] * bands + band
        patch_of_feature = patch_of_pixel.repeat(_COLORS)
        is_hidden = patch_of_feature == np.arange(bands**2)[:, None]  # (patches, features)
        scores = self.class_scores(np.where(is_hidden, neutral, row))
        return scores[patch_of_feature]


class Cnn(_Network):
    """Four rounds of a 3 × 3 convolution, batch normalisation, ReLU and pooling, trained from scratch."""

    def _body(self, pretrained: bool) -> tuple[nn.Module, int]:
        layers: list[nn.Module] = []
        for before, after in pairwise((_COLORS, *_CNN_WIDTHS)):
            stride = 1 if layers else 2  # the first convolution halves the image
            layers.append(nn.Conv2d(before, after, kernel_size=3, stride=stride, padding=1, bias=False))
            layers += [nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)]
        return nn.Sequential(*layers), _CNN_WIDTHS[-1]


class Xception(_Network):
    """Xception with a new last layer. It starts from `weights`, which is a model hub name or "random"."""

    def __init__(
        self, *, weights: str = "random", epochs: int = 15, learning_rate: float = 0.002, random_state: RandomState = 0
    ) -> None:
        super().__init__(epochs=epochs, learning_rate=learning_rate, random_state=random_state)
        self.weights = weights

    def _body(self, pretrained: bool) -> tuple[nn.Module, int]:
        body = xception.body()
        if pretrained and self.weights != "random":
            xception.load(body, deep.weights_folder(self.weights) / "model.safetensors")
        return body, xception.WIDTH
