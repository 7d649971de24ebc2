"""The choices that shape learning, apart from the classifier."""

from typing import Annotated, Literal

import msgspec

Params = dict[str, float | int | str]
LARGEST_SEED = 2**31 - 1


class Learning(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a pipeline scales, balances, selects, tunes and decides. Each field is a key of a study file."""

    scaling: Literal["standard", "hellinger", "none"] = "standard"  # hellinger takes the roots of histograms
    fusion: Literal["concatenate", "kernel"] = "concatenate"  # kernel keeps a wide descriptor from outweighing others
    balance: Literal["weights", "smote", "none"] = "weights"  # how a rare class comes to count as much as a common one
    threshold: Literal["default", "balanced"] = "default"  # balanced fits the decision rule on out-of-fold scores
    keep: Annotated[int, msgspec.Meta(ge=0)] = 0  # features that RFE keeps; 0 lets the inner CV choose
    trials: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0  # parameter sets that the inner CV tries
    inner_folds: Annotated[int, msgspec.Meta(ge=2, le=20)] = 3
    seed: Annotated[int, msgspec.Meta(ge=0, lt=LARGEST_SEED + 1)] = 0
