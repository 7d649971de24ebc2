"""The choices that shape learning, apart from the classifier."""

from typing import Annotated, Literal

import msgspec

Params = dict[str, float | int | str]


class Learning(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    scaling: Literal["standard", "hellinger", "none"] = "standard"
    fusion: Literal["concatenate", "kernel"] = "concatenate"
    balance: Literal["weights", "smote", "none"] = "weights"
    threshold: Literal["default", "balanced"] = "default"
    keep: Annotated[int, msgspec.Meta(ge=0)] = 0  # features that RFE keeps; 0 lets the inner CV choose
    trials: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0  # parameter sets that the inner CV tries
    inner_folds: Annotated[int, msgspec.Meta(ge=2, le=20)] = 3
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
