"""Paper A's 44 cells against the plain script, from JPEG files and an empty cache.

Usage: python benchmarks/paper_a.py KAGGLE_FOLDER
"""

import csv
import sys
import tempfile

from common import REFERENCE, lesionlab, measure

with tempfile.TemporaryDirectory() as home:
    imported = lesionlab(home, "import", sys.argv[1], "--name", "kaggle")
    ours = lesionlab(home, "run", "paper-a-kaggle", "--dataset", "kaggle")
    again = lesionlab(home, "run", "paper-a-kaggle", "--dataset", "kaggle")
print(
    f"Import {imported.seconds:.1f} s, study {ours.seconds:.1f} s in {ours.gigabytes:.2f} GB, again "
    f"{again.seconds:.1f} s"
)

with (REFERENCE / "paper_a_kaggle.csv").open() as file:
    reference = {tuple(row[:3]): float(row[4]) for row in list(csv.reader(file))[1:]}
cells = {(cell["color_space"], cell["descriptor"], cell["classifier"]): cell for cell in ours.json["cells"]}
for key, cell in cells.items():
    print(*key, cell["paper"], reference[key], f"{cell['accuracy']:.4f}", sep=",")
for classifier in ("svm-rbf", "xgboost"):
    gap = max(abs(cell["accuracy"] - reference[key]) for key, cell in cells.items() if key[2] == classifier)
    print(f"{classifier}: at most {100 * gap:.1f} points from the reference", flush=True)

plain = measure(REFERENCE / "plain_grid.py", sys.argv[1])
with_import = plain.seconds / (ours.seconds + imported.seconds)
print(
    f"Plain script {plain.seconds:.0f} s: {plain.seconds / ours.seconds:.1f}× the study, {with_import:.1f}× with "
    "the import"
)
