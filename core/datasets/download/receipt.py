"""What a download has to tell an import: the images that did not arrive, and notes. It lies hidden in their folder."""

from pathlib import Path

import msgspec

from lesionlab.core.datasets.dataset import Skipped
from lesionlab.core.errors import UserError

RECEIPT = ".lesionlab-download.json"


class Receipt(msgspec.Struct, frozen=True):
    """The additions to a dataset's `skipped` and `notes`."""

    skipped: list[Skipped] = []
    notes: list[str] = []


def read_receipt(folder: Path) -> Receipt:
    """Return a folder's receipt. It is empty unless the folder is a download."""
    path = folder / RECEIPT
    if not path.is_file():
        return Receipt()
    try:
        return msgspec.json.decode(path.read_bytes(), type=Receipt)
    except ValueError:
        raise UserError(f"{path} is damaged. Delete it, or download the images again.") from None
