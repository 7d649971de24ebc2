"""`best-handcrafted` on HAM10000, from files to five folds, against one plain pass over its images.

Usage: python benchmarks/handcrafted.py HAM10000_FOLDER
"""

import tempfile
from pathlib import Path

from common import parser_for, plain_pass, run_command


def main(folder: Path) -> None:
    """Print the times, and last the balanced accuracy."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        imported = run_command(home, "import", folder, "--name", "ham")
        run = run_command(home, "run", "best-handcrafted", "--dataset", "ham")
    [cell] = run.json["cells"]
    plain_seconds = min(plain_pass(folder / "images") for _ in range(2))
    print(f"Import {imported.seconds:.1f} s. Study {run.seconds:.1f} s in {run.gigabytes:.2f} GB.")
    print(f"A plain pass takes {plain_seconds:.1f} s: {run.seconds / plain_seconds:.1f}×", cell["balanced_accuracy"])


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("ham10000_folder", type=Path, help="with the images in its folder `images`")
    main(parser.parse_args().ham10000_folder)
