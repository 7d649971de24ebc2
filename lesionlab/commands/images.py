"""`features` and `segment`: commands on image files, without a workspace."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np

from lesionlab.commands import Output, for_each, per_file
from lesionlab.core.errors import UserError
from lesionlab.core.features.blocks import Block, blocks_for, features_of
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging import color
from lesionlab.core.imaging.decode import BadImage, decode, encode, read
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.imaging.segment import doubt
from lesionlab.core.imaging.segment import segment as find_lesion


def _values(task: tuple[str, list[Block]]) -> dict:
    path, blocks = task
    try:
        rgb = decode(read(path))
    except BadImage as error:
        return {"file": path, "error": str(error)}
    image = Picture(rgb, np.ones(rgb.shape[:2], np.uint8)).prepared(blocks[0].preparation)
    return {"file": path, "values": np.concatenate([block.compute(image) for block in blocks], dtype=float).tolist()}


def features(args: Namespace) -> Output:
    preparation = Preparation(size="native", masks=args.lesion or "dataset", lesion_only=bool(args.lesion))
    blocks = blocks_for(args.descriptor, color.canonical(args.color_space), preparation)
    if not all(block.descriptor.describe for block in blocks):
        raise UserError("The clinical block comes from a dataset's metadata, not from an image.")
    names = [feature.name for feature in features_of(blocks)]
    results = [
        result | {"names": names}
        for result in for_each(_values, [(path, blocks) for path in args.images], "Describing")
    ]
    return per_file(
        results,
        lambda r: "" if args.json else "\n".join(f"{r['file']}\t{n}\t{v:.10g}" for n, v in zip(names, r["values"])),
    )


def _write_mask(task: tuple[str, Path, str]) -> dict:
    path, target, method = task
    try:
        rgb = decode(read(path))
    except BadImage as error:
        return {"file": path, "error": str(error)}
    mask = find_lesion(rgb, method)
    target.write_bytes(encode(255 * mask))
    return {"file": path, "mask": str(target), "doubt": doubt(rgb, mask)}


def segment(args: Namespace) -> Output:
    images = list(dict.fromkeys(args.images))
    targets = [Path(args.out, f"{Path(image).stem}.png") for image in images]
    [(target, count)] = Counter(targets).most_common(1)
    if count > 1:
        raise UserError(f"{count} images would all be written to {target}. Segment them into different folders.")
    if clashes := set(map(Path.resolve, targets)) & {Path(image).resolve() for image in images}:
        raise UserError(f"The mask would overwrite the image {clashes.pop()}. Choose another --out folder.")
    Path(args.out).mkdir(parents=True, exist_ok=True)
    results = for_each(
        _write_mask, [(image, target, args.method) for image, target in zip(images, targets)], "Segmenting"
    )
    return per_file(
        results, lambda result: result["mask"] + f" (doubtful: {result['doubt'].lower()})" * bool(result["doubt"])
    )
