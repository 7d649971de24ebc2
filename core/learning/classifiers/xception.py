"""Chollet's Xception, up to its pooling. Layers carry the names that timm's `legacy_xception` weights use."""

from collections import OrderedDict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from lesionlab.core.errors import UserError

WIDTH = 2048


def _separable(before: int, after: int) -> nn.Module:
    depthwise = nn.Conv2d(before, before, 3, padding=1, groups=before, bias=False)
    return nn.Sequential(OrderedDict(conv1=depthwise, pointwise=nn.Conv2d(before, after, 1, bias=False)))


class _Block(nn.Module):
    """Separable convolutions through the given widths, with a shortcut. A block that widens also halves the size."""

    def __init__(self, *widths: int, first: bool = False) -> None:
        super().__init__()
        layers = [
            layer for a, b in zip(widths, widths[1:]) for layer in (nn.ReLU(), _separable(a, b), nn.BatchNorm2d(b))
        ]
        widens = widths[0] != widths[-1]
        self.rep = nn.Sequential(*layers[first:], *[nn.MaxPool2d(3, 2, 1)] * widens)
        self.skip = nn.Conv2d(widths[0], widths[-1], 1, 2, bias=False) if widens else nn.Identity()
        self.skipbn = nn.BatchNorm2d(widths[-1]) if widens else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.rep(x) + self.skipbn(self.skip(x))


def body() -> nn.Module:
    def unit(number: int, convolution: nn.Module, width: int) -> dict[str, nn.Module]:
        return {f"conv{number}": convolution, f"bn{number}": nn.BatchNorm2d(width), f"act{number}": nn.ReLU()}

    middle = [_Block(728, 728, 728, 728) for _ in range(8)]
    blocks = [
        _Block(64, 128, 128, first=True),
        _Block(128, 256, 256),
        _Block(256, 728, 728),
        *middle,
        _Block(728, 728, 1024),
    ]
    layers = unit(1, nn.Conv2d(3, 32, 3, 2, bias=False), 32) | unit(2, nn.Conv2d(32, 64, 3, bias=False), 64)
    layers |= {f"block{number}": block for number, block in enumerate(blocks, 1)}
    return nn.Sequential(
        OrderedDict(layers | unit(3, _separable(1024, 1536), 1536) | unit(4, _separable(1536, WIDTH), WIDTH))
    )


def load(network: nn.Module, path: Path) -> None:
    """Load every layer from a file, leaving out its ImageNet head."""
    try:
        network.load_state_dict(
            {name: tensor for name, tensor in load_file(path).items() if not name.startswith("fc.")}
        )
    except (RuntimeError, SafetensorError):
        raise UserError(f"{path} does not hold the weights of timm's legacy_xception.") from None
