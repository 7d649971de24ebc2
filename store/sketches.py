"""The sketches by which pictures of the same skin are found. They lie among the cached features, and go with them."""

from collections.abc import Iterable, Mapping

import duckdb
import pyarrow as pa

from lesionlab.store import schema
from lesionlab.store.database import Database

_ROWS_PER_INSERT = 10_000  # so that the copy which Arrow needs stays small


class SketchStore:
    """The `SketchCache` of a workspace."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def read(self, detail: str, digests: Iterable[str]) -> dict[str, bytes]:
        """Return the sketches that it has of these images."""
        wanted = pa.table({"image": pa.array(digests, pa.string())})
        with self.database.read() as cursor:
            try:
                stored = cursor.table("sketches")
            except duckdb.CatalogException:
                return {}
            of_detail = stored.filter(duckdb.ColumnExpression("detail") == duckdb.ConstantExpression(detail))
            return dict(of_detail.join(cursor.from_arrow(wanted), "image", "semi").select("image, content").fetchall())

    def write(self, detail: str, sketches: Mapping[str, bytes]) -> None:
        """Keep some sketches, by the digests of their images."""
        all_digests = list(sketches)
        for start in range(0, len(all_digests), _ROWS_PER_INSERT):
            digests = all_digests[start : start + _ROWS_PER_INSERT]
            contents = [sketches[digest] for digest in digests]
            rows = pa.table({"detail": [detail] * len(digests), "image": digests, "content": contents})
            with self.database.write() as cursor:
                cursor.execute(schema.SKETCHES)
                cursor.from_arrow(rows).insert_into("sketches")
