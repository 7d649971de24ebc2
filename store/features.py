"""Feature blocks, in a file of their own that can be thrown away. Each block is a table with a row for each image."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lesionlab.core.errors import UserError
from lesionlab.store import duckfile, schema
from lesionlab.store.database import Database


class FeatureStore:
    def __init__(self, path: Path) -> None:
        # A checkpoint rewrites a table's last row group, so small groups keep a long extraction linear.
        self.database = Database(path, schema.FEATURES, row_group=2048)

    def _select(self, block: str, columns: str) -> pa.Table | None:
        with self.database.read() as cursor:
            try:
                return cursor.sql(f"SELECT {columns} FROM block_{block}").to_arrow_table()
            except duckdb.CatalogException:
                return None

    def held(self, block: str) -> list[str]:
        table = self._select(block, "image")
        return table["image"].to_pylist() if table else []

    def read(self, block: str, images: Sequence[str]) -> np.ndarray:
        table = self._select(block, "image, type, content")
        places = pc.index_in(pa.array(images), table["image"]) if table else None
        if table is None or places is None or places.null_count:
            raise UserError("The cached features were dropped meanwhile. Run it again.")
        table = table.take(places)
        kinds, matrix = pc.unique(table["type"]).to_pylist(), np.empty(0)
        for kind in kinds:
            rows = pc.equal(table["type"], kind).to_numpy()
            content = (
                (table["content"] if rows.all() else table["content"].filter(rows))
                .cast(pa.large_binary())
                .combine_chunks()
            )
            values = np.frombuffer(content.buffers()[2][: content.total_values_length], kind).reshape(len(content), -1)
            if rows.all():
                return values
            if not matrix.size:
                matrix = np.empty((len(rows), values.shape[1]), np.result_type(*kinds))
            matrix[rows] = values
        return matrix

    def write(self, chunks: Sequence[tuple[str, Sequence[str], np.ndarray]]) -> None:
        with self.database.write() as cursor:
            for block, images, x in chunks:
                content = pa.Array.from_buffers(
                    pa.binary(x[0].nbytes), len(x), [None, pa.py_buffer(np.ascontiguousarray(x))]
                )
                cursor.execute(schema.BLOCK.format(block))
                rows = pa.table({"image": images, "type": [x.dtype.str] * len(x), "content": content})
                cursor.from_arrow(rows).insert_into(f"block_{block}")

    def drop(self) -> None:
        """Remove all cached features."""
        with self.database.closed():
            for file in (*duckfile.gather_logs(self.database.path), self.database.path):
                file.unlink(missing_ok=True)
