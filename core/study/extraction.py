"""One pass over a dataset's images that fills in every missing feature block."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from core.datasets.dataset import Dataset
from core.descriptors import clinical
from core.study import costs
from core.study.blocks import Block, extract, files_of, image_keys
from core.study.cache import Features
from core.study.jobs import Job
from core.study.workers import Workers, stream

_BATCH_SECONDS = 0.25
_FLUSH_BYTES, _FLUSH_SECONDS = 24 * 2**20, 10


class Extraction:
    """The rows that the cache lacks of some blocks, and the estimated seconds to compute them."""

    def __init__(self, features: Features, dataset: Dataset, blocks: Iterable[Block]) -> None:
        self.features, self.dataset = features, dataset
        self.blocks = {block.key: block for block in blocks if block.descriptor.describe}
        self.refresh()

    def refresh(self) -> None:
        images = self.dataset.images
        self.wanted, self.seconds = np.zeros((len(images), len(self.blocks)), bool), np.zeros(len(images))
        for i, (key, block) in enumerate(self.blocks.items()):
            keys, held = image_keys(block, images), set(self.features.held(key))
            self.wanted[:, i] = np.array([each not in held for each in keys.tolist()]) & ~keys.duplicated()
            self.seconds += self.wanted[:, i] * costs.block_seconds(block, images)
        self.seconds += self.wanted.any(1) * costs.preparation_seconds(list(self.blocks.values()), images)

    def run(self, workers: Workers, job: Job) -> None:
        rows = np.flatnonzero(self.wanted.any(1))
        if not len(rows):
            return
        images, blocks = self.dataset.images, list(self.blocks.values())
        files, keys = files_of(images), [image_keys(block, images).to_numpy() for block in blocks]
        span = min(_BATCH_SECONDS, self.seconds.sum() / (8 * workers.width))
        batches = np.split(rows, np.flatnonzero(np.diff(self.seconds[rows].cumsum() // span)) + 1)
        calls = ((blocks, [files[row] for row in batch], self.wanted[batch]) for batch in batches)
        held: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        size, flushed, count = 0, time.monotonic(), 0

        def flush() -> None:
            names, parts = list(self.blocks), {i: list(zip(*held.pop(i))) for i in list(held)}
            self.features.write(
                [(names[i], np.concatenate(ids).tolist(), np.vstack(values)) for i, (ids, values) in parts.items()]
            )

        job.text = f"Describing {len(rows):,} images"
        try:
            for batch, results in zip(batches, stream(workers, job, extract, calls)):
                for i, values in enumerate(results):
                    if values is not None:
                        held[i].append((keys[i][batch[self.wanted[batch, i]]], values))
                        size += values.nbytes
                count += len(batch)
                job.done += self.seconds[batch].sum()
                job.text = f"Describing images: {count:,} of {len(rows):,}"
                if size > _FLUSH_BYTES or time.monotonic() > flushed + _FLUSH_SECONDS:
                    flush()
                    size, flushed = 0, time.monotonic()
        finally:
            flush()


def read_blocks(features: Features, dataset: Dataset, blocks: Sequence[Block]) -> list[np.ndarray]:
    """Return each block's rows in the dataset's order."""
    return [
        features.read(block.key, image_keys(block, dataset.images).tolist())
        if block.descriptor.describe
        else clinical.encode(dataset.patients)
        for block in blocks
    ]
