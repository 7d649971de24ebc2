"""What the benchmarks share: running the command line in a workspace of its own, and timing.

Importing this module also makes the checkout, the tests' helpers and the plain reference importable.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
import timeit
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
import psutil

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "tests" / "reference"
sys.path[:0] = [str(ROOT), str(REFERENCE), str(ROOT / "tests")]

_SAMPLE_SECONDS = 0.1  # between two readings of the memory


class Run(NamedTuple):
    """What a process printed, and what it took."""

    output: str
    seconds: float
    gigabytes: float  # the peak resident memory of the process and its children together

    @property
    def json(self) -> Any:
        """The output, parsed."""
        return json.loads(self.output)


def parser_for(docstring: str) -> argparse.ArgumentParser:
    """Start a script's arguments, with its docstring as the help."""
    return argparse.ArgumentParser(description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_info().rss for member in family)
    except psutil.Error:  # one of them has just ended
        return 0


def run_python(*words: object, home: Path | None = None) -> Run:
    """Run Python with these arguments, and end the benchmark if that fails."""
    environment = os.environ | {"LESIONLAB_HOME": str(home or ""), "PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = psutil.Popen([sys.executable, *map(str, words)], stdout=output, env=environment)
        peak_bytes = 0
        status = None
        while status is None:
            peak_bytes = max(peak_bytes, _resident_bytes(process))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - start
        if status != 0:
            raise SystemExit(f"Failed: {words}")
        output.seek(0)
        return Run(output.read(), seconds, gigabytes=peak_bytes / 2**30)


def run_command(home: Path, *words: object) -> Run:
    """Run a `lesionlab` command on the workspace `home`, with JSON as its output."""
    return run_python("-m", "lesionlab", *words, "--json", home=home)


def best_time(function: Callable[[], object], repeat: int) -> float:
    """Return the seconds of the quickest of several calls."""
    return min(timeit.repeat(function, number=1, repeat=repeat))


def plain_pass(folder: Path) -> float:
    """Time one single-threaded pass that reads and decodes every image under a folder."""
    cv2.setNumThreads(1)
    np.ones(2**24, np.uint8)  # once glibc has freed so large a block it reuses memory, which halves a pass
    start = time.perf_counter()
    for path in folder.rglob("*"):
        if path.suffix in (".jpg", ".png"):
            cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return time.perf_counter() - start


def renamed_copy(paths: Iterable[Path], folder: Path) -> list[str]:
    """Copy image files into a new folder under random names, and return those."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    return [shutil.copyfile(path, folder / f"{rng.bytes(8).hex()}{path.suffix}").name for path in paths]


def development_half(images: pd.DataFrame) -> np.ndarray:
    """Mark the images on which settings may be chosen: those whose lesion id, or else ISIC id, has an even CRC-32."""
    isic_ids = images["name"].str.extract(r"(ISIC_\d{7})", expand=False)
    ids = images["lesion"].str.upper().where(images["lesion"] != "", isic_ids)
    return np.array([zlib.crc32(text.encode()) % 2 == 0 for text in ids])
