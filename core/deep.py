"""What the optional `deep` extra shares: its presence, its device, and weights from the model hub or a folder."""

import hashlib
import os
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from core.errors import UserError

INSTALL = 'This needs the deep extra. In Lesion Lab\'s source folder, run: pip install ".[deep]"'


def installed() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers"))


def require() -> None:
    if not installed():
        raise UserError(INSTALL)


def device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


@lru_cache
def _downloaded(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        files = [
            cached if isinstance(cached := try_to_load_from_cache(name, file), str) else hf_hub_download(name, file)
            for file in ("config.json", "model.safetensors")
        ]
    except Exception as error:  # the hub's client raises errors of many families
        raise UserError(
            f"The weights {name} cannot be downloaded ({type(error).__name__}). "
            f"Put their config.json and model.safetensors in $LESIONLAB_WEIGHTS/{name}."
        ) from None
    return Path(files[0]).parent


def weights_folder(name: str) -> Path:
    """Find a model's folder under $LESIONLAB_WEIGHTS, or else in the model hub."""
    require()
    root = os.environ.get("LESIONLAB_WEIGHTS")
    return Path(root, name) if root and Path(root, name, "model.safetensors").is_file() else _downloaded(name)


@lru_cache
def _file_digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def weights_digest(name: str) -> str:
    path = weights_folder(name) / "model.safetensors"
    return _file_digest(path, path.stat().st_size, path.stat().st_mtime_ns)
