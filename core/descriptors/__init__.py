"""The registry of descriptors. A name such as `lbp+mbc` is a hybrid, which concatenates its parts."""

from core.descriptors import (
    abcd,
    appearance,
    bands,
    clinical,
    cross,
    dinov2,
    glcm,
    lbp,
    ldip,
    ldn,
    ldp,
    mbc,
    moments,
    phog,
    pixels,
    resnet,
    rilbp,
    shape,
    zones,
)
from core.descriptors.base import Descriptor
from core.errors import UserError

DESCRIPTORS: dict[str, Descriptor] = {
    "lbp": lbp.LBP,
    "ldn": ldn.LDN,
    "phog": phog.PHOG,
    "ldip": ldip.LDIP,
    "ldp": ldp.LDP,
    "mbc": mbc.MBC,
    "glcm": glcm.GLCM,
    "moments": moments.MOMENTS,
    "shape": shape.SHAPE,
    "rilbp": rilbp.RILBP,
    "cross": cross.CROSS,
    "bands": bands.BANDS,
    "zones": zones.COLOR_ZONES,
    "abcd": abcd.ABCD,
    "dinov2": dinov2.DINOV2,
    "resnet": resnet.RESNET,
    "clinical": clinical.CLINICAL,
    "pixels": pixels.PIXELS,
    "appearance": appearance.APPEARANCE,
}
# Named hybrids that bring their own channels: title, meaning, and each part with its channel.
UNIONS: dict[str, tuple[str, str, list[tuple[str, str | None]]]] = {
    "tcs": (
        "TCS",
        "Paper B's 93 texture, color and shape features.",
        [("glcm", "gray.gray"), ("moments", None), ("shape", None)],
    ),
}
CHOICES = [name for name, descriptor in DESCRIPTORS.items() if descriptor.listed] + list(UNIONS)


def parts_of(hybrid: str) -> list[str]:
    parts = list(dict.fromkeys(hybrid.lower().replace(" ", "").split("+")))
    if unknown := [part for part in parts if part not in DESCRIPTORS and part not in UNIONS]:
        raise UserError(f"Unknown descriptor '{unknown[0]}'. Choose from {', '.join(CHOICES)}, or join several with +.")
    return parts


def uses_color_space(hybrid: str) -> bool:
    return any(part in DESCRIPTORS and DESCRIPTORS[part].per_channel for part in parts_of(hybrid))


def title(hybrid: str) -> str:
    return " + ".join(UNIONS[part][0] if part in UNIONS else DESCRIPTORS[part].title for part in parts_of(hybrid))


def about(name: str) -> str:
    return UNIONS[name][1] if name in UNIONS else DESCRIPTORS[name].about
