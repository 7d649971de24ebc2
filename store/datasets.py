"""Datasets and their versions. A version never changes, so a result always finds the rows that it ran on."""

import os
from functools import lru_cache
from pathlib import Path

import msgspec
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from lesionlab.core.datasets.corrections import by_file
from lesionlab.core.datasets.dataset import COLUMNS, META, Dataset, Record
from lesionlab.core.errors import UserError
from lesionlab.store.database import Database

HOME_MARK = "<workspace>"  # stands for the workspace folder in stored paths, so that a workspace can move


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
                images[column] = images[column].mask(inside, HOME_MARK + images[column].str.removeprefix(self._home))
            metadata = pa.array(dataset.metadata.to_numpy().tolist(), pa.list_(pa.string()))
            cursor.register(
                "incoming", pa.Table.from_pandas(images, preserve_index=False).append_column("metadata", metadata)
            )
            cursor.execute("INSERT INTO images BY NAME FROM incoming")
            cursor.execute("INSERT INTO versions VALUES (?, ?)", [dataset.version, list(dataset.metadata)])

    def save(self, dataset: Dataset) -> None:
        name = dataset.record.name
        record = msgspec.json.encode(dataset.record).decode().replace(f'"{self._home_json}', f'"{HOME_MARK}')
        with self.database.write() as cursor:
            self.save_version(dataset)
            cursor.execute("DELETE FROM datasets WHERE name = ?", [name])
            cursor.execute("INSERT INTO datasets VALUES (?, ?, ?, now())", [name, record, dataset.version])

    def remove(self, name: str) -> None:
        self.database.run("DELETE FROM datasets WHERE name = ?", name)

    def names(self) -> list[str]:
        """List the datasets, the latest saved first."""
        return [name for (name,) in self.database.rows("SELECT name FROM datasets ORDER BY saved DESC, name")]

    def views_of(self, name: str) -> list[Record]:
        """List the records of the views that are made from a dataset."""
        records = [self._record(text) for (text,) in self.database.rows("SELECT record FROM datasets ORDER BY name")]
        return [self.get(record.name).record for record in records if record.view and record.view.parent == name]

    def get(self, name: str, version: str | None = None) -> Dataset:
        found = self.database.rows("SELECT record, version FROM datasets WHERE name = ?", name)
        if not found:
            raise UserError(
                f"There is no dataset '{name}'. There are: {', '.join(dict.fromkeys([*self.names(), 'demo']))}."
            )
        [(record, latest)] = found
        return self._dataset(record, latest, version or latest)

    def _record(self, text: str) -> Record:
        return msgspec.json.decode(text.replace(f'"{HOME_MARK}', f'"{self._home_json}'), type=Record)

    def _upgraded(self, record: Record, latest: str) -> Record:
        """Format 1 keyed corrections by digest, and did not list the files of a sample."""
        if any(not edit.digest for edit in record.edits.values()):
            return replace(record, edits=by_file(record.edits, self.images(record.scanned)))
        if record.view and record.view.per_class and not record.view.drawn:
            return replace(record, view=replace(record.view, drawn=self.images(latest)["name"].tolist()))
        return record

    def _decoded(self, record: str, latest: str, version: str) -> Dataset:
        return Dataset(self._upgraded(self._record(record), latest), self.images(version), version)

    def _images(self, version: str) -> pd.DataFrame:
        with self.database.read() as cursor:
            [(names,)] = cursor.execute("SELECT metadata FROM versions WHERE version = ?", [version]).fetchall()
            table = cursor.sql(
                "SELECT * EXCLUDE (version) FROM images WHERE version = ?", params=[version]
            ).to_arrow_table()
        table = table.sort_by("position")
        images, values = table.select(COLUMNS).to_pandas(), table["metadata"].combine_chunks().flatten()
        for column in ("path", "mask"):
            inside = images[column].str.startswith(HOME_MARK)
            images[column] = images[column].mask(inside, self._home + images[column].str.removeprefix(HOME_MARK))
        return images.assign(**{META + name: values[i :: len(names)].to_pandas() for i, name in enumerate(names)})
