"""Feature blocks: one descriptor on one channel under one preparation. Training and prediction both come here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from core.descriptors import DESCRIPTORS, UNIONS, parts_of
from core.descriptors.base import Descriptor, Feature
from core.errors import UserError
from core.imaging import color, prepare
from core.imaging.decode import BadImage, decode, decode_mask, read
from core.imaging.prepare import Preparation, Prepared
from core.keys import digest, digest_bytes
from core.learning.scaling import Span
from core.study.fields import keyed_fields
from core.study.spec import Recipe


class Block(NamedTuple):
    name: str
    channel: str | None
    preparation: Preparation

    @property
    def descriptor(self) -> Descriptor:
        return DESCRIPTORS[self.name]

    @property
    def masked(self) -> bool:
        return self.descriptor.needs_mask or (self.descriptor.histogram and self.preparation.lesion_only)

    @property
    def segmented(self) -> bool:
        return self.masked or self.preparation.blank or self.preparation.crop

    @property
    def key(self) -> str:
        """Digest all that shapes the values, and nothing else."""
        version, masks = self.descriptor.version, self.preparation.masks if self.segmented else "auto"
        preparation = replace(self.preparation, masks=masks, lesion_only=self.masked)
        return digest(
            self.name,
            self.channel,
            keyed_fields(preparation),
            prepare.VERSION,
            version() if callable(version) else version,
        )

    @property
    def features(self) -> list[Feature]:
        title = self.descriptor.title
        channel = color.CHANNEL_TITLES[self.channel] if self.channel else ""
        prefix = f"{title} {channel}" if channel and channel != "Gray" else title
        return [
            f._replace(name=f"{prefix}: {f.name}", family=f.family or title, channel=f.channel or channel)
            for f in self.descriptor.features
        ]

    def _inputs(self, image: Prepared) -> tuple[np.ndarray, np.ndarray | None]:
        return image.channel(self.channel) if self.channel else image.rgb, image.mask if self.masked else None

    def compute(self, image: Prepared) -> np.ndarray:
        assert self.descriptor.describe
        return self.descriptor.describe(*self._inputs(image))

    def bins(self, image: Prepared) -> np.ndarray:
        assert self.descriptor.bins
        return self.descriptor.bins(*self._inputs(image))


def blocks_for(descriptor: str, color_space: str | None, preparation: Preparation) -> list[Block]:
    pairs: list[tuple[str, str | None]] = []
    for part in parts_of(descriptor):
        if part in UNIONS:
            pairs += UNIONS[part][2]
        elif DESCRIPTORS[part].per_channel:
            pairs += [(part, channel) for channel in color.channels_of(color_space or "gray")]
        else:
            pairs.append((part, None))
    return [Block(name, channel, preparation) for name, channel in dict.fromkeys(pairs)]


def blocks_of(recipe: Recipe) -> list[Block]:
    return blocks_for(recipe.descriptor, recipe.color_space, recipe.preparation)


def layout_of(recipe: Recipe) -> list[Span]:
    return [
        Span(b.name, len(b.descriptor.features), b.descriptor.histogram, b.descriptor.weight) for b in blocks_of(recipe)
    ]


def features_of(blocks: Iterable[Block]) -> list[Feature]:
    return [feature for block in blocks for feature in block.features]


def masks_read(block: Block, images: pd.DataFrame) -> pd.Series:
    """Return the digest of the stored mask that a block reads for each image, or "" where it reads none.

    A mask that a user has corrected is read whatever the preparation says.
    """
    wanted = images["mask_corrected"] | (block.preparation.masks == "dataset")
    return images["mask_digest"].where(wanted & block.segmented, "")


def image_keys(block: Block, images: pd.DataFrame) -> pd.Series:
    """What each image contributes to the key of its row in the block."""
    return images["digest"] + masks_read(block, images) if block.segmented else images["digest"]


class Picture:
    """A decoded image, prepared once for each preparation that is asked of it."""

    def __init__(self, rgb: np.ndarray, mask: np.ndarray | None = None, mask_corrected: bool = False) -> None:
        self.rgb = rgb
        self.mask = mask
        self.mask_corrected = mask_corrected
        self._prepared: dict[Preparation, Prepared] = {}

    def under(self, preparation: Preparation) -> Prepared:
        if preparation not in self._prepared:
            given = self.mask if self.mask_corrected or preparation.masks == "dataset" else None
            self._prepared[preparation] = Prepared(self.rgb, preparation, given)
        return self._prepared[preparation]

    def values(self, block: Block) -> np.ndarray:
        return block.compute(self.under(block.preparation))


class Files(NamedTuple):
    path: str
    digest: str
    mask: str
    mask_digest: str
    mask_corrected: bool

    def load(self, with_mask: bool = True) -> Picture:
        data = verified(self.path, self.digest)
        mask = decode_mask(verified(self.mask, self.mask_digest), data) if with_mask and self.mask else None
        return Picture(decode(data), mask, self.mask_corrected)


def files_of(images: pd.DataFrame) -> list[Files]:
    return list(map(Files, *(images[name].tolist() for name in Files._fields)))


def verified(path: str, expected: str) -> bytes:
    try:
        data = read(path)
    except BadImage:
        raise UserError(f"{path} is gone or cannot be read. Put it back, or rescan the dataset.") from None
    if digest_bytes(data) != expected:
        raise UserError(f"{path} has changed since it was imported. Rescan the dataset.")
    return data


def compact(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Stack rows as float32, or as small unsigned integers where that loses nothing."""
    matrix = np.array(rows, np.float32)
    small = matrix.clip(0, 65535).astype(np.uint8 if matrix.max() < 256 else np.uint16)
    return small if np.array_equal(small, matrix) else matrix


def extract(blocks: Sequence[Block], files: Sequence[Files], wanted: np.ndarray) -> list[np.ndarray | None]:
    """Decode each image once. Return each block's rows for the images that `wanted`, (images, blocks), marks."""
    rows: list[list[np.ndarray]] = [[] for _ in blocks]
    sources = {block.preparation.masks for block in blocks if block.segmented}
    for file, marks in zip(files, wanted):
        picture = file.load(with_mask=bool(sources) if file.mask_corrected else "dataset" in sources)
        for i in np.flatnonzero(marks).tolist():
            rows[i].append(picture.values(blocks[i]))
    return [compact(values) if values else None for values in rows]
