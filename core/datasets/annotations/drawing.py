"""Drawing outlines as mask files. A file is named by what it shows, so it is drawn only once."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from lesionlab.core.datasets.annotations.shapes import BadShape, Polygon, Shape, Size
from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.datasets.listing.files import File
from lesionlab.core.datasets.scratch import scratch_folder
from lesionlab.core.datasets.unpacking.zips import Progress
from lesionlab.core.imaging.decode import BadImage, shown_shape
from lesionlab.core.keys import digest
from lesionlab.core.limits import MAX_PAINTED_PIXELS, MAX_SHAPES

_LONGEST_SIDE = 2048


class Outline(NamedTuple):
    """The shapes that one annotator gave a lesion, and the size of the picture under them, if it is known."""

    shapes: list[Shape]
    size: Size | None


class Drawn(NamedTuple):
    """The paths of masks by the position of their image, and the outlines that could not be drawn."""

    masks: dict[int, str]
    skipped: list[Skipped]


def _mask_size(image: File, outlines: list[Outline]) -> Size:
    """Keep the declared shape, by which `decode_mask` knows a mask that was drawn on a sideways photo as stored."""
    size = outlines[0].size or Size(*shown_shape(image.path))
    size.check()
    scale = min(1, _LONGEST_SIDE / max(size))
    return Size(*(max(1, round(side * scale)) for side in size))


def _refuse_past_limits(shapes: list[Shape]) -> None:
    if len(shapes) > MAX_SHAPES:
        raise BadShape(f"it has more than the limit of {MAX_SHAPES:,} shapes")
    sizes = [shape.size for shape in shapes if not isinstance(shape, Polygon)]
    for size in sizes:
        size.check()
    if sum(size.rows * size.columns for size in sizes) > MAX_PAINTED_PIXELS:
        raise BadShape(f"its shapes declare more than the limit of {MAX_PAINTED_PIXELS // 10**6} megapixels together")


def _mask(outlines: list[Outline], size: Size) -> np.ndarray:
    """Mark the pixels that at least half of the annotators have marked."""
    _refuse_past_limits([shape for outline in outlines for shape in outline.shapes])
    votes = np.zeros(size, np.uint16)
    for outline in outlines:
        marked = np.zeros(size, np.uint8)
        for shape in outline.shapes:
            marked |= shape.pixels(size)
        votes += marked
    mask = votes >= (len(outlines) + 1) // 2
    if not mask.any():
        raise BadShape("it covers no pixel, or its annotators agree on none")
    return mask


def _png(mask: np.ndarray) -> bytes:
    content = io.BytesIO()
    Image.fromarray(mask).save(content, "PNG")
    return content.getvalue()


def _draw(image: File, outlines: list[Outline], folder: Path, scratch: Path) -> Path:
    size = _mask_size(image, outlines)
    path = folder / f"{digest([outline.shapes for outline in outlines], size)}.png"
    if not path.is_file() or path.stat().st_size == 0:
        partial = scratch / path.name
        partial.write_bytes(_png(_mask(outlines, size)))
        partial.replace(path)
    return path


def draw_masks(images: list[File], outlines: Mapping[int, list[Outline]], folder: Path, progress: Progress) -> Drawn:
    """Draw a mask into `folder` for each image that has outlines. Images go by their position."""
    drawn = Drawn({}, [])
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder.parent) as scratch:
        for done, (position, own_outlines) in enumerate(outlines.items()):
            progress(done, len(outlines))
            image = images[position]
            try:
                drawn.masks[position] = str(_draw(image, own_outlines, folder, scratch))
            except BadImage:  # the image itself is listed when the files are checked
                continue
            except BadShape as error:
                drawn.skipped.append(Skipped(f"The outline of {image.name}", str(error)))
    return drawn
