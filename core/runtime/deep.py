"""What the optional `deep` extra shares: its presence, its device, and weights from the model hub or a folder."""

import hashlib
import os
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from lesionlab.core.errors import UserError

INSTALL = 'This needs the deep extra. In Lesion Lab\'s source folder, run: pip install ".[deep]"'
_WEIGHTS_FILE = "model.safetensors"


def installed() -> bool:
    """Tell whether the extra is there, without importing it."""
    return all(find_spec(package) for package in ("torch", "transformers"))


def require() -> None:
    """Refuse to go on without the extra."""
    if not installed():
        raise UserError(INSTALL)


def device() -> str:
    """Name the fastest device that PyTorch can use here."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    return "cpu"


def _hub_file(model: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, file)
    if isinstance(cached, str):
        return Path(cached)
    return Path(hf_hub_download(model, file))


@lru_cache
def _downloaded(name: str) -> Path:
    try:
        config = _hub_file(name, "config.json")
        _hub_file(name, _WEIGHTS_FILE)
    except Exception as error:  # the hub's client raises errors of many families
        raise UserError(
            f"The weights {name} cannot be downloaded ({type(error).__name__}). "
            f"Put their config.json and {_WEIGHTS_FILE} in $LESIONLAB_WEIGHTS/{name}."
        ) from None
    return config.parent


def weights_folder(name: str) -> Path:
    """Find a model's folder under $LESIONLAB_WEIGHTS, or else in the model hub."""
    require()
    root = os.environ.get("LESIONLAB_WEIGHTS")
    if root and Path(root, name, _WEIGHTS_FILE).is_file():
        return Path(root, name)
    return _downloaded(name)


@lru_cache
def _file_digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def weights_digest(name: str) -> str:
    """Digest a model's weights. The file is read again only when it has changed."""
    path = weights_folder(name) / _WEIGHTS_FILE
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_mtime_ns)
