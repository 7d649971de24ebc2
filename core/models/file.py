"""The model file: a zip of one JSON manifest and plain NumPy arrays. Loading it runs no code."""

import io
import zipfile

import msgspec
import numpy as np
from msgspec.structs import replace

from lesionlab.core.errors import UserError
from lesionlab.core.features.blocks import features_of
from lesionlab.core.limits import MAX_MODEL_BYTES
from lesionlab.core.models import familiarity
from lesionlab.core.models.evidence import evidence
from lesionlab.core.models.model import FORMAT, Arrays, Manifest, Model
from lesionlab.core.registry import is_known
from lesionlab.core.study.cellkey import recipe_fields
from lesionlab.core.study.parts import blocks_of, layout_of, why_unavailable
from lesionlab.core.study.spec import Splitting, study_of

EXTENSION = "lesionmodel"
_MANIFEST = "lesionlab-model.json"
_AGE_FEATURE = "Age, sex and site: age"
_FORMAT_1_AGE = 50  # what stood in for a missing age; a missing sex or site was all zeros


def dumps(model: Model) -> bytes:
    """Write a model file."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST, msgspec.json.encode(model.manifest))
        for name, array in model.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
    return buffer.getvalue()


def _fields(archive: zipfile.ZipFile) -> dict:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
        raise UserError(f"This model is larger than the limit of {MAX_MODEL_BYTES >> 20} MB.")
    return msgspec.json.decode(archive.read(_MANIFEST))


def read_name(archive: zipfile.ZipFile) -> str:
    """Read a model's name, also from a file that this release cannot use."""
    return str(_fields(archive)["name"])


class LacksPlugin(UserError):
    """The model's file is sound, but one of its plugins is missing or has been edited."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(f"The model '{manifest.name}' cannot be used. {why_unavailable(manifest.recipe)}")


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    fields = _fields(archive)
    if fields["format"] > FORMAT:
        raise UserError("This model was saved by a newer Lesion Lab. Upgrade to use it.")
    manifest = msgspec.convert(fields, Manifest)
    if not all(map(is_known, manifest.recipe.plugins)):
        raise LacksPlugin(manifest)
    [recipe] = study_of(manifest.recipe, Splitting()).recipes(
        manifest.recipe.plugins
    )  # with any parameter that has been added since
    if recipe_fields(recipe) != recipe_fields(manifest.recipe):
        raise ValueError("no study makes this recipe")
    return replace(manifest, recipe=recipe)


def _from_format_1(model: Model) -> Model:
    """Keep the probabilities. The label then comes from the pipeline, and `evidence` waits for a new measurement."""
    features = features_of(blocks_of(model.manifest.recipe))
    is_age = [feature.name == _AGE_FEATURE for feature in features]
    arrays = model.arrays | {"scaler.usual_": np.where(is_age, _FORMAT_1_AGE, 0).astype(np.float32)}
    del arrays["decision_weights"]
    manifest = replace(model.manifest, format=FORMAT)
    if manifest.threshold is not None:
        of_positives = arrays["held_out"][arrays["labels"] == model.positive, model.positive]
        manifest = replace(manifest, sensitivity=float(np.mean(of_positives >= manifest.threshold)))
    return Model(manifest, arrays)


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check_evidence(model: Model) -> None:
    classes = len(model.manifest.classes)
    for measured in evidence(model).values():
        _require(measured.probabilities.shape[1] == classes, "the measured classes disagree")
        _require(len(measured.y) == len(measured.groups) == len(measured.decided), "the measured rows disagree")
        _require(np.isin([measured.y, measured.decided], range(classes)).all(), "the measured labels are no classes")


def _try_out(model: Model) -> None:
    """Use every part once, so that a file whose parts do not fit together is refused when it is opened."""
    arrays = model.arrays
    blocks = [np.ones((1, span.width), np.float32) for span in layout_of(model.manifest.recipe)]
    [probabilities] = model.outputs(blocks).probabilities
    appearance = np.zeros((1, len(familiarity.BLOCK.descriptor.features)))
    [strangeness] = familiarity.strangeness(arrays, appearance)
    _require(np.isfinite([*probabilities, strangeness, model.positive]).all(), "the arrays give no numbers")

    row_counts = {len(arrays[name]) for name in ("labels", "held_out", "map.points", "digests")}
    _require(len(row_counts) == 1, "the numbers of rows disagree")
    names = model.manifest.classes
    class_counts = {len(set(names)), len(probabilities), arrays["held_out"].shape[1], arrays["labels"].max() + 1}
    _require(class_counts == {len(names)}, "the numbers of classes disagree")
    _require(arrays["scaler.usual_"].shape == arrays["scaler.mean_"].shape, "the numbers of features disagree")
    _check_evidence(model)


def _read_arrays(archive: zipfile.ZipFile) -> Arrays:
    arrays = {}
    for name in archive.namelist():
        if name != _MANIFEST:
            arrays[name.removesuffix(".npy")] = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    return arrays


def _read(data: bytes) -> Model:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        manifest = _read_manifest(archive)
        model = Model(manifest, _read_arrays(archive))
    if [block.key for block in blocks_of(manifest.recipe)] != manifest.blocks:
        raise UserError("This model was trained on other versions of its descriptors or weights. Train it again.")
    if manifest.format == 1:
        model = _from_format_1(model)
    _try_out(model)
    return model


def loads(data: bytes) -> Model:
    """Open a model file of this or an earlier format."""
    try:
        return _read(data)
    except UserError:
        raise
    except Exception:  # a foreign file can fail in any way, and each means the same to the user
        raise UserError("This is not a Lesion Lab model, or the file is damaged.") from None
