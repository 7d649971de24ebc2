"""Paper A's 44 cells against the plain script, from JPEG files and an empty cache.

Usage: python benchmarks/paper_a.py KAGGLE_FOLDER
"""

import csv
import tempfile
from collections import defaultdict
from pathlib import Path

from common import REFERENCE, parser_for, run_command, run_python


def reference_accuracies() -> dict[tuple[str, ...], float]:
    """Return the plain script's accuracy by color space, descriptor and classifier."""
    with (REFERENCE / "paper_a_kaggle.csv").open() as file:
        _header, *rows = csv.reader(file)
    return {tuple(recipe): float(reference) for *recipe, _paper, reference in rows}


def print_accuracies(cells: list[dict]) -> None:
    """Print the paper's, the reference's and our accuracy for each cell, and each classifier's largest gap."""
    reference = reference_accuracies()
    gaps = defaultdict(list)
    for cell in cells:
        recipe = (cell["color_space"], cell["descriptor"], cell["classifier"])
        print(*recipe, cell["paper"], reference[recipe], f"{cell['accuracy']:.4f}", sep=",")
        gaps[cell["classifier"]].append(abs(cell["accuracy"] - reference[recipe]))
    for classifier, its_gaps in gaps.items():
        print(f"{classifier}: at most {100 * max(its_gaps):.1f} points from the reference", flush=True)


def main(folder: Path) -> None:
    """Time the preset from an empty cache and from a full one, and then the plain script."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        imported = run_command(home, "import", folder, "--name", "kaggle")
        ours = run_command(home, "run", "paper-a-kaggle", "--dataset", "kaggle")
        again = run_command(home, "run", "paper-a-kaggle", "--dataset", "kaggle")
    print(
        f"Import {imported.seconds:.1f} s, study {ours.seconds:.1f} s in {ours.gigabytes:.2f} GB, "
        f"again {again.seconds:.1f} s"
    )
    print_accuracies(ours.json["cells"])

    plain = run_python(REFERENCE / "plain_grid.py", folder)
    against_study = plain.seconds / ours.seconds
    against_both = plain.seconds / (ours.seconds + imported.seconds)
    print(f"Plain script {plain.seconds:.0f} s: {against_study:.1f}× the study, {against_both:.1f}× with the import")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("kaggle_folder", type=Path)
    main(parser.parse_args().kaggle_folder)
