"""Paper A's deep baselines, on the `pixels` block. The paper describes neither, so both are the usual forms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import nn

from lesionlab.core.descriptors.pixels import SIDE
from lesionlab.core.learning.classifiers import xception
from lesionlab.core.learning.classifiers.base import Classifier, margins
from lesionlab.core.runtime import deep
from lesionlab.core.runtime.threads import limit_threads

_BATCH, _PATCH = 32, 24


@dataclass(kw_only=True)
class _Network(Classifier):
    epochs: int = 15
    learning_rate: float = 0.002

    def _body(self, pretrained: bool) -> tuple[nn.Module, int]:
        """Return the layers before the pooling, and their number of channels."""
        raise NotImplementedError

    def _assembled(self, pretrained: bool) -> nn.Sequential:
        body, width = self._body(pretrained)
        head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.3), nn.Linear(width, int(self.classes_))
        return nn.Sequential(body, *head).to(deep.device(), memory_format=torch.channels_last)

    @cached_property
    def _network(self) -> nn.Sequential:
        network, sizes = self._assembled(False), 0
        for tensor in network.state_dict().values():
            tensor.copy_(torch.tensor(self.weights_[sizes : (sizes := sizes + tensor.numel())]).reshape(tensor.shape))
        return network.eval()

    @staticmethod
    def _images(x: np.ndarray) -> torch.Tensor:
        return (
            torch.tensor(x / 127.5 - 1, dtype=torch.float32)
            .reshape(-1, SIDE, SIDE, 3)
            .permute(0, 3, 1, 2)
            .to(deep.device())
        )

    def fit(self, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        limit_threads()
        torch.manual_seed(self.seed)
        self.classes_, rng, steps = y.max() + 1, np.random.default_rng(self.seed), max(1, len(y) // _BATCH)
        network = self._assembled(True).train()
        labels = torch.tensor(y, device=deep.device())
        weights = torch.tensor(
            np.ones(len(y)) if sample_weight is None else sample_weight, dtype=torch.float32, device=deep.device()
        )
        optimizer = torch.optim.AdamW(network.parameters(), self.learning_rate)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, self.learning_rate, self.epochs * steps + 1)
        for _ in range(self.epochs):
            for rows in np.array_split(rng.permutation(len(y)), steps):
                turned = self._images(x[rows]).rot90(int(rng.integers(4)), (2, 3)).flip([3] * int(rng.integers(2)))
                losses = nn.functional.cross_entropy(
                    network(turned.contiguous(memory_format=torch.channels_last)), labels[rows], reduction="none"
                )
                optimizer.zero_grad()
                (losses * weights[rows]).mean().backward()
                optimizer.step()
                schedule.step()
        self.weights_ = np.concatenate(
            [tensor.cpu().float().numpy().ravel() for tensor in network.state_dict().values()]
        )
        return self

    def _through(self, layers: nn.Module, x: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return np.vstack(
                [layers(self._images(x[at : at + _BATCH])).cpu().numpy() for at in range(0, len(x), _BATCH)]
            )

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        return margins(self._through(self._network, x))

    def embedding(self, x: np.ndarray) -> np.ndarray:
        return self._through(self._network[:-2], x)

    def ablated(self, row: np.ndarray, neutral: np.ndarray) -> np.ndarray:
        """One pixel changes nothing, so neutralise square patches and give each pixel its patch's scores."""
        line = np.arange(SIDE) // _PATCH
        patch = (line[:, None] * (line[-1] + 1) + line).repeat(3)
        return self.class_scores(np.where(patch == np.unique(patch)[:, None], neutral, row))[patch]


@dataclass(kw_only=True)
class Cnn(_Network):
    def _body(self, pretrained: bool) -> tuple[nn.Module, int]:
        widths, layers = (3, 24, 32, 64, 128), []
        for before, after in zip(widths, widths[1:]):
            layers += [
                nn.Conv2d(before, after, 3, 2 if before == 3 else 1, 1, bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(),
                nn.MaxPool2d(2),
            ]
        return nn.Sequential(*layers), widths[-1]


@dataclass(kw_only=True)
class Xception(_Network):
    weights: str = "random"

    def _body(self, pretrained: bool) -> tuple[nn.Module, int]:
        body = xception.body()
        if pretrained and self.weights != "random":
            xception.load(body, deep.weights_folder(self.weights) / "model.safetensors")
        return body, xception.WIDTH
