"""Feature blocks, in a file of their own that can be thrown away. A chunk holds one block's rows for some images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.errors import UserError
from store import schema
from store.database import Database


class FeatureStore:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, schema.FEATURES)

    def held(self, block: str) -> list[str]:
        return [
            key for (keys,) in self.database.rows("SELECT images FROM chunks WHERE block = ?", block) for key in keys
        ]

    def read(self, block: str, images: Sequence[str]) -> np.ndarray:
        with self.database.read() as cursor:
            chunks = cursor.sql(
                "SELECT images, type, content FROM chunks WHERE block = ?", params=[block]
            ).to_arrow_table()
        keys = chunks["images"].to_pylist()
        held = pd.Index([key for each in keys for key in each])
        first = np.flatnonzero(~held.duplicated())
        positions = held[first].get_indexer(images)
        if (positions < 0).any():
            raise UserError("The cached features were dropped meanwhile. Run it again.")
        parts = zip(keys, chunks["type"].to_pylist(), chunks["content"])
        return np.vstack([np.frombuffer(data.as_buffer(), kind).reshape(len(each), -1) for each, kind, data in parts])[
            first[positions]
        ]

    def write(self, chunks: Sequence[tuple[str, Sequence[str], np.ndarray]]) -> None:
        if chunks:
            rows = [
                {"block": block, "images": keys, "type": x.dtype.str, "content": x.tobytes()}
                for block, keys, x in chunks
            ]
            with self.database.write() as cursor:
                cursor.from_arrow(pa.Table.from_pylist(rows)).insert_into("chunks")

    def drop(self) -> None:
        with self.database.closed():
            for suffix in ("", ".wal"):
                Path(f"{self.database.path}{suffix}").unlink(missing_ok=True)
