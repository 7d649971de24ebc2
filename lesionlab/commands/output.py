"""From what the API returns to what a command prints or writes."""

import codecs
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lesionlab.commands import Output


def per_file(answers: Sequence[dict], line: Callable[[dict], str]) -> Output:
    """Report the files that worked, and fail with those that did not."""
    good = [answer for answer in answers if "error" not in answer]
    bad = [f"Skipped {answer['file']} because {answer['error']}." for answer in answers if "error" in answer]
    return Output(good, "\n".join(map(line, good)), "\n".join(bad))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Turn rows into plain values, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def listing(table: pd.DataFrame, shown: Sequence[str] | None = None) -> Output:
    """Give all of a table as data, and the columns that are `shown` as text."""
    if table.empty:
        return Output([], "None.")
    visible = table[list(shown or table.columns)]
    text = visible.astype(object).where(visible.notna(), "").to_string(index=False, float_format="{:.4g}".format)
    return Output(records(table), text)


def written(table: pd.DataFrame, file: str) -> Output:
    """Write a table as Parquet or Excel if the file's name says so, and else as CSV."""
    from lesionlab.service.export import tables

    path = Path(file).expanduser()
    if path.suffix.lower() == ".parquet":
        table.to_parquet(path, index=False)
    elif path.suffix.lower() == ".xlsx":
        path.write_bytes(tables.to_excel(table))
    else:
        path.write_bytes(tables.to_csv(table).removeprefix(codecs.BOM_UTF8))  # the mark trips other programs
    return Output({"file": file, "rows": len(table)}, f"Wrote {len(table):,} rows to {file}.")
