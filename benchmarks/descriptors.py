"""Each descriptor against the plain reference, on one 224 × 224 channel and one thread.

Usage: python benchmarks/descriptors.py KAGGLE_FOLDER
"""

import sys
from pathlib import Path

import common
import cv2
import numpy as np
import plain_descriptors as plain
from skimage.feature import local_binary_pattern

from lesionlab.core.descriptors import DESCRIPTORS
from lesionlab.core.imaging.decode import decode, read

cv2.setNumThreads(1)
np.ones(2**21).sum()  # freeing one large array stops the allocator from handing each smaller one back to the system
images = [decode(read(path)) for path in sorted(Path(sys.argv[1]).rglob("*.jpg"))[::100]]
channels = [channel for rgb in images for space in ("hsv", "ycbcr", "lab") for channel in plain.channels(rgb, space)]
peers = [*plain.DESCRIPTORS.items(), ("lbp", lambda c: np.bincount(local_binary_pattern(c, 8, 1).astype(int).ravel()))]
for number, (name, peer) in enumerate(peers):
    describe = DESCRIPTORS[name].describe
    ours, theirs = (
        common.best_time(lambda f=f: list(map(f, channels[::10])), n) / len(channels[::10])
        for f, n in ((lambda c, d=describe: d(c, None), 20), (peer, 3))
    )
    line = f"{name:5} {1000 * ours:6.3f} ms against {1000 * theirs:6.2f} ms: {theirs / ours:4.0f}×"
    if number < len(plain.DESCRIPTORS):
        pairs = [(describe(channel, None), peer(channel)) for channel in channels]
        print(
            line,
            (
                f"largest L1 distance {max(abs(a - b).sum() / max(b.sum(), 1) for a, b in pairs):.3%} in "
                f"{len(pairs)} channels"
            ),
        )
    else:
        print(line, "scikit-image")
