"""Importing HAM10000 against one plain pass, and the search for near duplicates.

Usage: python benchmarks/importing.py HAM10000_FOLDER UDA1_FOLDER
"""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser_for, plain_pass, run_command
from PIL import Image

from lesionlab.service.lab import Lab

RESAMPLINGS = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS]


def time_import(home: Path, folder: Path) -> None:
    """Import a folder as `ham`, and print the time against a plain pass."""
    run = run_command(home, "import", folder, "--name", "ham")
    plain_seconds = plain_pass(folder)
    counts = {key: run.json[key] for key in ("images", "groups", "masks")}
    print(
        f"Import {run.seconds:.1f} s in {run.gigabytes:.2f} GB; "
        f"a plain pass {plain_seconds:.1f} s: {run.seconds / plain_seconds:.2f}× {counts}"
    )


def plant_copies(images: Path, folder: Path) -> None:
    """Fill a folder with each image and with a copy of it, shrunk and compressed at random."""
    originals = shutil.copytree(images, folder / "original", copy_function=shutil.copyfile)
    copies = folder / "copy"
    copies.mkdir()
    rng = np.random.default_rng(1)
    for path in sorted(originals.iterdir()):
        scale = rng.uniform(0.2, 1)
        resampling = rng.choice(RESAMPLINGS)
        quality = int(rng.integers(40, 96))
        with Image.open(path) as image:
            size = (int(image.width * scale), int(image.height * scale))
            image.resize(size, resampling).save(copies / path.name, quality=quality)


def found_copies(images: pd.DataFrame) -> pd.Series:
    """Tell of each planted pair whether the importer took it for one picture."""
    file_names = images["name"].map(lambda name: Path(name).name)
    return images.groupby(file_names)["copy"].nunique() == 1


def joined_lesions(images: pd.DataFrame) -> int:
    """Count the lesions that share their group with another."""
    lesions_in_group = images.groupby("group")["lesion"].transform("nunique")
    return images["lesion"][lesions_in_group > 1].nunique()


def main(ham_folder: Path, uda_folder: Path) -> None:
    """Print the import's time, how many planted copies are found, and how many lesions are joined."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        planted = Path(scratch, "set")
        time_import(home, ham_folder)
        plant_copies(uda_folder / "images", planted)
        run_command(home, "import", planted, "--name", "planted")
        with closing(Lab(home)) as lab:
            found = found_copies(lab.datasets.get("planted").images)
            joined = joined_lesions(lab.datasets.get("ham").images)
    print(f"Planted copies found: {found.mean():.1%} of {len(found)}. HAM10000 lesions joined to another: {joined}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("ham10000_folder", type=Path)
    parser.add_argument("uda1_folder", type=Path, help="with the images in its folder `images`")
    arguments = parser.parse_args()
    main(arguments.ham10000_folder, arguments.uda1_folder)
