"""The model file: a zip of one JSON manifest and plain NumPy arrays. Loading it runs no code."""

import io
import zipfile

import msgspec
import numpy as np

from core.errors import UserError
from core.limits import MAX_MODEL_BYTES
from core.models import familiarity
from core.models.model import FORMAT, Manifest, Model
from core.study.blocks import blocks_of, layout_of
from core.study.spec import Protocol, study_of

EXTENSION = "lesionmodel"
_MANIFEST = "lesionlab-model.json"


def dumps(model: Model) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST, msgspec.json.encode(model.manifest))
        for name, array in model.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
    return buffer.getvalue()


def read_manifest(archive: zipfile.ZipFile) -> Manifest:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
        raise UserError(f"This model is larger than the limit of {MAX_MODEL_BYTES >> 20} MB.")
    fields = msgspec.json.decode(archive.read(_MANIFEST))
    if fields["format"] > FORMAT:
        raise UserError("This model was saved by a newer Lesion Lab. Upgrade to use it.")
    return msgspec.convert(fields, Manifest)


def _try_out(model: Model) -> None:
    """Use every part once, so that a file whose parts do not fit together is refused when it is opened."""
    manifest, arrays, layout = model.manifest, model.arrays, layout_of(model.manifest.recipe)
    p = model.probabilities([np.ones((1, span.width), np.float32) for span in layout])
    strange = familiarity.strangeness(arrays, np.zeros((1, len(familiarity.BLOCK.descriptor.features))))
    rows = {len(arrays[name]) for name in ("labels", "held_out", "map.points", "digests")}
    classes = {p.shape[1], arrays["held_out"].shape[1], len(set(manifest.classes)), arrays["labels"].max() + 1}
    if (
        len(rows) > 1
        or len(classes) > 1
        or not np.isfinite([*p[0], *strange, model.decide(p)[0], model.positive]).all()
    ):
        raise ValueError("the arrays disagree")


def loads(data: bytes) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            manifest = read_manifest(archive)
            names = [name for name in archive.namelist() if name != _MANIFEST]
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False) for name in names
            }
        if study_of(manifest.recipe, Protocol()).recipes() != [manifest.recipe]:
            raise ValueError("no study makes this recipe")
        if [block.key for block in blocks_of(manifest.recipe)] != manifest.blocks:
            raise UserError("This model was trained on other versions of its descriptors or weights. Train it again.")
        model = Model(manifest, arrays)
        _try_out(model)
    except UserError:
        raise
    except Exception:  # a foreign file can fail in any way, and each means the same to the user
        raise UserError("This is not a Lesion Lab model, or the file is damaged.") from None
    return model
