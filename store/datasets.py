"""Datasets and their versions. A version never changes, so a result always finds the rows that it ran on."""

import os
from functools import lru_cache
from pathlib import Path

import msgspec
import pandas as pd
import pyarrow as pa

from core.datasets.dataset import COLUMNS, META, Dataset, Record
from core.errors import UserError
from store.database import Database

_HOME = "<workspace>"  # stands for the workspace folder in stored paths, so that a workspace can move


class DatasetStore:
    def __init__(self, database: Database, home: Path) -> None:
        self.database, self._home = database, f"{home}{os.sep}"
        self._home_json = msgspec.json.encode(self._home).decode()[1:-1]
        self.images = lru_cache(8)(self._images)
        self._dataset = lru_cache(8)(self._decoded)

    def save_version(self, dataset: Dataset) -> None:
        with self.database.write() as cursor:
            if cursor.execute("SELECT 1 FROM versions WHERE version = ?", [dataset.version]).fetchall():
                return
            images = dataset.images[list(COLUMNS)].assign(version=dataset.version, position=dataset.images.index)
            for column in ("path", "mask"):
                inside = images[column].str.startswith(self._home)
                images[column] = images[column].mask(inside, _HOME + images[column].str.removeprefix(self._home))
            metadata = pa.array(dataset.metadata.to_numpy().tolist(), pa.list_(pa.string()))
            cursor.register(
                "incoming", pa.Table.from_pandas(images, preserve_index=False).append_column("metadata", metadata)
            )
            cursor.execute("INSERT INTO images BY NAME FROM incoming")
            cursor.execute("INSERT INTO versions VALUES (?, ?)", [dataset.version, list(dataset.metadata)])

    def save(self, dataset: Dataset) -> None:
        self.save_version(dataset)
        name, record = (
            dataset.record.name,
            msgspec.json.encode(dataset.record).decode().replace(f'"{self._home_json}', f'"{_HOME}'),
        )
        with self.database.write() as cursor:
            cursor.execute("DELETE FROM datasets WHERE name = ?", [name])
            cursor.execute("INSERT INTO datasets VALUES (?, ?, ?, now())", [name, record, dataset.version])

    def remove(self, name: str) -> None:
        self.database.run("DELETE FROM datasets WHERE name = ?", name)

    def names(self) -> list[str]:
        """List the datasets, the latest saved first."""
        return [name for (name,) in self.database.rows("SELECT name FROM datasets ORDER BY saved DESC, name")]

    def views_of(self, name: str) -> list[Record]:
        records = [self._record(text) for (text,) in self.database.rows("SELECT record FROM datasets ORDER BY name")]
        return [record for record in records if record.view and record.view.parent == name]

    def get(self, name: str, version: str | None = None) -> Dataset:
        found = self.database.rows("SELECT record, version FROM datasets WHERE name = ?", name)
        if not found:
            raise UserError(
                f"There is no dataset '{name}'. There are: {', '.join(dict.fromkeys([*self.names(), 'demo']))}."
            )
        return self._dataset(found[0][0], version or found[0][1])

    def _record(self, text: str) -> Record:
        return msgspec.json.decode(text.replace(f'"{_HOME}', f'"{self._home_json}'), type=Record)

    def _decoded(self, record: str, version: str) -> Dataset:
        return Dataset(self._record(record), self.images(version), version)

    def _images(self, version: str) -> pd.DataFrame:
        with self.database.read() as cursor:
            [(names,)] = cursor.execute("SELECT metadata FROM versions WHERE version = ?", [version]).fetchall()
            table = cursor.sql(
                "SELECT * EXCLUDE (version) FROM images WHERE version = ?", params=[version]
            ).to_arrow_table()
        table = table.sort_by("position")
        images, values = table.select(COLUMNS).to_pandas(), table["metadata"].combine_chunks().flatten()
        for column in ("path", "mask"):
            inside = images[column].str.startswith(_HOME)
            images[column] = images[column].mask(inside, self._home + images[column].str.removeprefix(_HOME))
        return images.assign(**{META + name: values[i :: len(names)].to_pandas() for i, name in enumerate(names)})
