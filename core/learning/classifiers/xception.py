"""Chollet's Xception, up to its pooling. Layers carry the names that timm's `legacy_xception` weights use."""

from collections import OrderedDict
from itertools import pairwise
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from lesionlab.core.errors import UserError

WIDTH = 2048  # channels of the last layer
_MIDDLE_BLOCKS = 8


def _separable(before: int, after: int) -> nn.Module:
    """Filter each channel on its own, then mix the channels pixel by pixel."""
    depthwise = nn.Conv2d(before, before, kernel_size=3, padding=1, groups=before, bias=False)
    pointwise = nn.Conv2d(before, after, kernel_size=1, bias=False)
    return nn.Sequential(OrderedDict(conv1=depthwise, pointwise=pointwise))


class _Block(nn.Module):
    """Separable convolutions through the given widths, with a shortcut. A block that widens also halves the size."""

    def __init__(self, *widths: int, starts_with_relu: bool = True) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise(widths):
            layers += [nn.ReLU(), _separable(before, after), nn.BatchNorm2d(after)]
        if not starts_with_relu:
            del layers[0]
        self.rep = nn.Sequential(*layers)
        if widths[0] == widths[-1]:
            self.skip = nn.Identity()
            self.skipbn = nn.Identity()
        else:
            self.rep.append(nn.MaxPool2d(kernel_size=3, stride=2, padding=1))
            self.skip = nn.Conv2d(widths[0], widths[-1], kernel_size=1, stride=2, bias=False)
            self.skipbn = nn.BatchNorm2d(widths[-1])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.rep(x) + self.skipbn(self.skip(x))


def _unit(number: int, convolution: nn.Module, width: int) -> dict[str, nn.Module]:
    return {f"conv{number}": convolution, f"bn{number}": nn.BatchNorm2d(width), f"act{number}": nn.ReLU()}


def body() -> nn.Module:
    """Make the layers, with random weights. What a seed gives depends on the order in which they are made."""
    middle_flow = [_Block(728, 728, 728, 728) for _ in range(_MIDDLE_BLOCKS)]
    entry_flow = [_Block(64, 128, 128, starts_with_relu=False), _Block(128, 256, 256), _Block(256, 728, 728)]
    exit_flow = [_Block(728, 728, 1024)]

    layers: OrderedDict[str, nn.Module] = OrderedDict()
    layers |= _unit(1, nn.Conv2d(3, 32, kernel_size=3, stride=2, bias=False), 32)
    layers |= _unit(2, nn.Conv2d(32, 64, kernel_size=3, bias=False), 64)
    for number, block in enumerate(entry_flow + middle_flow + exit_flow, start=1):
        layers[f"block{number}"] = block
    layers |= _unit(3, _separable(1024, 1536), 1536)
    layers |= _unit(4, _separable(1536, WIDTH), WIDTH)
    return nn.Sequential(layers)


def load(network: nn.Module, path: Path) -> None:
    """Load every layer from a file, leaving out its ImageNet head."""
    try:
        tensors = {name: tensor for name, tensor in load_file(path).items() if not name.startswith("fc.")}
        network.load_state_dict(tensors)
    except (RuntimeError, SafetensorError):
        raise UserError(f"{path} does not hold the weights of timm's legacy_xception.") from None
