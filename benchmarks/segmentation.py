"""Mean Dice of both methods, on the half of each set that `auto` was tuned on and on the rest.

Usage: python benchmarks/segmentation.py DATASET...
"""

from contextlib import closing

from common import development_half, parser_for

from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import masks
from lesionlab.service.lab import Lab


def print_dice(lab: Lab, name: str, method: str) -> None:
    """Segment a dataset at its working size, and print how well that agrees with its own masks."""
    dataset = lab.datasets.get(name)
    preparation = Preparation(size=dataset.working_size, square=False, masks=method)
    masks.check(lab, Job(), dataset, preparation)
    checked = masks.stored(lab, masks.key_of(dataset, preparation))
    dice = checked["dice"]
    is_flagged = checked["doubt"] != ""
    is_tuned_on = development_half(dataset.images)
    print(
        f"{name} {method}: all {dice.mean():.3f}, tuning half {dice[is_tuned_on].mean():.3f}, "
        f"the rest {dice[~is_tuned_on].mean():.3f}; "
        f"{is_flagged.mean():.1%} flagged, with {dice[is_flagged].mean():.3f}"
    )


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("datasets", nargs="+", help="names of datasets with masks, imported in $LESIONLAB_HOME")
    names = parser.parse_args().datasets
    with closing(Lab()) as lab:
        for name in names:
            print_dice(lab, name, "auto")
            print_dice(lab, name, "kmeans")
