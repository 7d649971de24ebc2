"""Content digests, the keys of everything cached."""

import hashlib
from typing import Any

import msgspec
import numpy as np


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OU":
            return value.tolist()
        return [value.dtype.str, value.shape, digest_bytes(value.tobytes())]
    return value.item()


def digest(*parts: Any) -> str:
    """Digest JSON-like values, structs and arrays."""
    return digest_bytes(msgspec.json.encode(parts, enc_hook=_plain, order="sorted"))
