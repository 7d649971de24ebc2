"""Moving NumPy arrays in and out of DuckDB through Arrow, which is far quicker than row by row."""

import numpy as np
import pyarrow as pa

from lesionlab.store.duckfile import Cursor


def insert(cursor: Cursor, table: str, rows: pa.Table) -> None:
    """Append rows to a table, matching their columns by name."""
    cursor.register("incoming", rows)
    cursor.execute(f"INSERT INTO {table} BY NAME FROM incoming")


def select(cursor: Cursor, query: str, *parameters: object) -> pa.Table:
    """Return the result of a query as an Arrow table."""
    return cursor.sql(query, params=list(parameters)).to_arrow_table()


def nullable(values: np.ndarray) -> pa.Array:
    """Make a column in which NaN is NULL. DuckDB would sort a NaN above every number."""
    return pa.array(values, from_pandas=True)


def from_matrix(matrix: np.ndarray) -> pa.Array:
    """Make a column that holds each row of a matrix as a list of float32."""
    return pa.FixedSizeListArray.from_arrays(matrix.astype(np.float32).ravel(), matrix.shape[1])


def to_matrix(column: pa.ChunkedArray) -> np.ndarray:
    """Stack a column of equally long lists."""
    values = column.combine_chunks().flatten().to_numpy(zero_copy_only=False)
    return values.reshape(len(column), -1)
