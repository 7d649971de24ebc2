"""Content digests, the keys of everything cached."""

import hashlib
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import fields

# Format 1 put these fields into every key, also at their defaults. Never add to the list.
_FORMAT_1_FIELDS = frozenset({
    "color_space", "descriptor", "classifier", "selection", "params", "preparation", "learning",
    "size", "square", "hair", "denoise", "sharpen", "constancy", "masks", "lesion_only", "blank", "crop",
    "scaling", "fusion", "balance", "threshold", "keep", "trials", "inner_folds", "seed",
})  # fmt: skip


def digest_bytes(data: bytes) -> str:
    """Return the first 32 hexadecimal digits of the SHA-256."""
    return hashlib.sha256(data).hexdigest()[:32]


def _as_json(value: np.ndarray | np.generic) -> Any:
    if not isinstance(value, np.ndarray):
        return value.item()
    if value.dtype.kind in "OU":
        return value.tolist()
    return [value.dtype.str, value.shape, digest_bytes(value.tobytes())]


def digest(*parts: Any) -> str:
    """Digest JSON-like values, structs and arrays."""
    return digest_bytes(msgspec.json.encode(parts, enc_hook=_as_json, order="sorted"))


def keyed_fields(settings: msgspec.Struct) -> dict[str, Any]:
    """Return the fields of some settings that enter a key, so that a new option at its default changes no key."""
    keyed = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.name not in _FORMAT_1_FIELDS and value == field.default:
            continue
        keyed[field.name] = keyed_fields(value) if isinstance(value, msgspec.Struct) else value
    return keyed
