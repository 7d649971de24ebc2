"""Paper A on the full HAM10000, from JPEG files and an empty cache: the 40 cells, then the audits of two of them.

Usage: python benchmarks/ham10000.py HAM10000_FOLDER EMPTY_WORKSPACE
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from common import lesionlab
from support import until

from lesionlab.core.study import studyfile
from lesionlab.store.workspace import Workspace

PRESET = "paper-a-ham10000"
folder, home = map(Path, sys.argv[1:])
lesionlab(home, "import", folder, "--name", "ham")
with ThreadPoolExecutor() as pool:
    start, running = time.perf_counter(), pool.submit(lesionlab, home, "run", PRESET, "--dataset", "ham")
    with closing(Workspace(home)) as workspace:
        until(lambda: time.sleep(1) or any(row.ended for row in workspace.studies.list()), 600)
    print(f"First cell after {time.perf_counter() - start:.0f} s", flush=True)
run = running.result()
for cell in run.json["cells"]:
    print(*(cell[key] for key in ("color_space", "descriptor", "classifier", "paper", "accuracy", "balanced_accuracy")))
print(f"{len(run.json['cells'])} cells in {run.seconds:.0f} s and {run.gigabytes:.1f} GB", flush=True)

for descriptor, only in {"ldn": [], "mbc": ["--only", "honest", "smote-first", "--no-controls"]}.items():
    one = studyfile.changed(studyfile.load(PRESET), color_spaces="hsv", descriptors=descriptor, classifiers="xgboost")
    (path := home / f"{descriptor}.toml").write_bytes(studyfile.dumps(one))
    audit = lesionlab(home, "audit", path, "--dataset", "ham", *only)
    print(
        *audit.json,
        f"Audit of {descriptor} in {audit.seconds:.0f} s and {audit.gigabytes:.1f} GB",
        sep="\n",
        flush=True,
    )
