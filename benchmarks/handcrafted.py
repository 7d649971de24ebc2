"""`best-handcrafted` on HAM10000, from files to five folds, against one plain pass over its images.

Usage: python benchmarks/handcrafted.py HAM10000_FOLDER
"""

import sys
import tempfile
from pathlib import Path

from common import lesionlab, plain_pass

with tempfile.TemporaryDirectory() as home:
    imported = lesionlab(home, "import", sys.argv[1], "--name", "ham")
    run = lesionlab(home, "run", "best-handcrafted", "--dataset", "ham")
plain = min(plain_pass(Path(sys.argv[1], "images")) for _ in range(2))
print(f"Import {imported.seconds:.1f} s. Study {run.seconds:.1f} s in {run.gigabytes:.2f} GB.")
print(f"A plain pass takes {plain:.1f} s: {run.seconds / plain:.1f}×", run.json["cells"][0]["balanced_accuracy"])
