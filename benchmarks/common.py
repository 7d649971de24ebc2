"""What the benchmarks share: running the command line in a scratch workspace, and timing."""

import json
import os
import sys
import tempfile
import time
import timeit
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "tests" / "reference"
sys.path[:0] = [str(ROOT), str(REFERENCE), str(ROOT / "tests")]


class Run(NamedTuple):
    output: str
    seconds: float
    gigabytes: float  # the peak resident memory of the process and its children together

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def measure(*command: object, home: object = "") -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        environment = os.environ | {"LESIONLAB_HOME": str(home), "PYTHONPATH": str(ROOT)}
        process = psutil.Popen([sys.executable, *map(str, command)], stdout=output, env=environment)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.1):
                    raise SystemExit(f"Failed: {command}")
                break
        output.seek(0)
        return Run(output.read(), time.perf_counter() - start, peak / 2**30)


def lesionlab(home: object, *words: object) -> Run:
    return measure("-m", "lesionlab", *words, "--json", home=home)


def best_time(function: Callable[[], object], repeat: int = 5) -> float:
    return min(timeit.repeat(function, number=1, repeat=repeat))


def plain_pass(*folders: Path) -> float:
    """Time one single-threaded pass that reads and decodes every image in the folders."""
    import cv2

    cv2.setNumThreads(1)
    start = time.perf_counter()
    for path in (path for folder in folders for path in folder.rglob("*") if path.suffix in (".jpg", ".png")):
        cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return time.perf_counter() - start


def development_half(images: Any) -> Any:
    """Mark the images on which settings may be chosen: those whose lesion id, or else ISIC id, has an even CRC-32."""
    ids = images["lesion"].str.upper().where(images["lesion"] != "", images["name"].str.extract(r"(ISIC_\d{7})")[0])
    return ids.map(lambda text: zlib.crc32(text.encode()) % 2 == 0).to_numpy(bool)
