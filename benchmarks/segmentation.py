"""Mean Dice of both methods, on the half of each set that `auto` was tuned on and on the rest.

Usage: python benchmarks/segmentation.py DATASET...   (imported, with masks, in $LESIONLAB_HOME)
"""

import sys
from contextlib import closing

from common import development_half

from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import masks
from lesionlab.service.lab import Lab

with closing(Lab()) as lab:
    for name in sys.argv[1:]:
        dataset = lab.datasets.get(name)
        for method in ("auto", "kmeans"):
            preparation = Preparation(size=dataset.working_size, square=False, masks=method)
            masks.check(lab, Job(), dataset, preparation)
            found, tuned = masks.stored(lab, masks.key_of(dataset, preparation)), development_half(dataset.images)
            dice, flagged = found["dice"], found["doubt"] != ""
            print(
                f"{name} {method}: all {dice.mean():.3f}, tuning half {dice[tuned].mean():.3f}, the rest "
                f"{dice[~tuned].mean():.3f}; {flagged.mean():.1%} flagged, with {dice[flagged].mean():.3f}"
            )
