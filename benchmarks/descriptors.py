"""Each descriptor against the plain reference, on one 224 × 224 channel and one thread.

Usage: python benchmarks/descriptors.py KAGGLE_FOLDER
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import common
import cv2
import numpy as np
import plain_descriptors as plain
from skimage.feature import local_binary_pattern

from lesionlab.core.descriptors import DESCRIPTORS
from lesionlab.core.imaging.decode import decode, read

Describe = Callable[[np.ndarray], np.ndarray]


def sample_channels(folder: Path) -> list[np.ndarray]:
    """Return nine channels of every hundredth image."""
    channels = []
    for path in sorted(folder.rglob("*.jpg"))[::100]:
        rgb = decode(read(path))
        for space in ("hsv", "ycbcr", "lab"):
            channels += plain.channels(rgb, space)
    return channels


def ours(name: str) -> Describe:
    """Return a built-in descriptor's function, for whole images."""
    return partial(DESCRIPTORS[name].describe, mask=None)


def scikit_image_lbp(channel: np.ndarray) -> np.ndarray:
    """Count LBP codes as a user of scikit-image would."""
    codes = local_binary_pattern(channel, P=8, R=1)
    return np.bincount(codes.astype(int).ravel())


def milliseconds(describe: Describe, channels: list[np.ndarray], repeat: int) -> float:
    """Time one channel, as the mean over every tenth."""
    timed = channels[::10]
    seconds = common.best_time(lambda: list(map(describe, timed)), repeat)
    return 1000 * seconds / len(timed)


def speeds(name: str, peer: Describe, channels: list[np.ndarray]) -> str:
    """Say how long ours and a peer take."""
    our_time = milliseconds(ours(name), channels, repeat=20)
    peer_time = milliseconds(peer, channels, repeat=3)
    return f"{name:5} {our_time:6.3f} ms against {peer_time:6.2f} ms: {peer_time / our_time:4.0f}×"


def distance(values: np.ndarray, expected: np.ndarray) -> float:
    """Return the L1 distance as a share of the expected total."""
    return abs(values - expected).sum() / max(expected.sum(), 1)


def main(folder: Path) -> None:
    """Print a line for each descriptor, and one for scikit-image's LBP."""
    cv2.setNumThreads(1)
    np.ones(2**21).sum()  # freeing one large array stops the allocator from handing each smaller one back to the system
    channels = sample_channels(folder)
    for name, reference in plain.DESCRIPTORS.items():
        timing = speeds(name, reference, channels)
        describe = ours(name)
        largest = max(distance(describe(channel), reference(channel)) for channel in channels)
        print(timing, f"largest L1 distance {largest:.3%} in {len(channels)} channels")
    print(speeds("lbp", scikit_image_lbp, channels), "scikit-image")


if __name__ == "__main__":
    parser = common.parser_for(__doc__)
    parser.add_argument("kaggle_folder", type=Path)
    main(parser.parse_args().kaggle_folder)
