"""Recipes and studies: frozen values that pages, study files and presets all build."""

from itertools import product
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import asdict, replace

from core import descriptors
from core.errors import UserError
from core.imaging import color
from core.imaging.prepare import Preparation
from core.learning import classifiers
from core.learning.settings import Learning, Params

PAPER_A_SIZE = 28


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How one result is made. `Study.recipes` builds them, and spells equal recipes alike."""

    color_space: str | None
    descriptor: str
    classifier: str
    selection: Literal["rfe"] | None = None
    params: tuple[tuple[str, float | int | str], ...] = ()
    preparation: Preparation = Preparation()
    learning: Learning = Learning()

    def flat(self) -> dict[str, Any]:
        fields = asdict(self)
        groups = asdict(fields.pop("preparation")) | asdict(fields.pop("learning"))
        return fields | groups | {"params": ", ".join(f"{key}={value}" for key, value in self.params)}

    @property
    def title(self) -> str:
        space = [color.title(self.color_space)] if self.color_space else []
        selection = ["RFE"] if self.selection else []
        return " · ".join(
            [*space, descriptors.title(self.descriptor), *selection, classifiers.kind_of(self.classifier).title]
        )


class Protocol(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    split: Literal["auto", "given", "kfold", "holdout"] = "auto"
    folds: Annotated[int, msgspec.Meta(ge=2, le=100)] = 5
    repeats: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1
    test_fraction: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.2


Names = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class Study(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A grid of recipes and the protocol that scores them."""

    name: str = ""
    color_spaces: tuple[str, ...] = ()
    descriptors: Names
    classifiers: Names
    selections: Annotated[tuple[Literal["none", "rfe"], ...], msgspec.Meta(min_length=1)] = ("none",)
    also: tuple[tuple[str, str], ...] = ()  # pairs of color space and descriptor beyond the grid
    paper: str = ""  # the preset whose published figures are shown beside the results
    preparation: Preparation = Preparation()
    learning: Learning = Learning()
    protocol: Protocol = Protocol()
    params: dict[str, Params] = {}

    def recipes(self) -> list[Recipe]:
        pairs = [*product(self.color_spaces or [None], self.descriptors), *self.also]
        grid = product(pairs, self.selections, self.classifiers)
        return list(dict.fromkeys(_recipe(self, *pair, selection, classifier) for pair, selection, classifier in grid))

    def resolved(self, working_size: int) -> "Study":
        """Record every default, so that a later change of defaults does not change the study."""
        size = working_size if self.preparation.size == "auto" else self.preparation.size
        square = self.preparation.size == PAPER_A_SIZE if self.preparation.square is None else self.preparation.square
        params = {name: classifiers.resolve(name, self.params.get(name, {})) for name in self.classifiers}
        return replace(
            self, preparation=replace(self.preparation, size=size, square=square and size != "native"), params=params
        )


def _recipe(study: Study, space: str | None, descriptor: str, selection: str, classifier: str) -> Recipe:
    learning, descriptor = study.learning, "+".join(descriptors.parts_of(descriptor))
    space = color.canonical(space) if space else None
    if classifiers.kind_of(classifier).network:
        descriptor, selection = "pixels", "none"
        learning = replace(learning, scaling="none", balance="none" if learning.balance == "none" else "weights")
    elif "pixels" in descriptors.parts_of(descriptor):
        raise UserError(f"{classifier} needs a descriptor. Only the networks read pixels.")
    if not descriptors.uses_color_space(descriptor):
        space = None
    elif space is None:
        raise UserError(f"{descriptor} needs a color space. Choose from {', '.join(color.COLOR_SPACES)}.")
    return Recipe(
        color_space=space,
        descriptor=descriptor,
        classifier=classifier,
        selection="rfe" if selection == "rfe" else None,
        params=tuple(classifiers.resolve(classifier, study.params.get(classifier, {})).items()),
        preparation=study.preparation,
        learning=learning if selection == "rfe" else replace(learning, keep=0),
    )


def study_of(recipe: Recipe, protocol: Protocol, name: str = "") -> Study:
    """The study whose one cell is this recipe."""
    return Study(
        name=name,
        color_spaces=(recipe.color_space,) if recipe.color_space else (),
        descriptors=(recipe.descriptor,),
        classifiers=(recipe.classifier,),
        selections=(recipe.selection or "none",),
        preparation=recipe.preparation,
        learning=recipe.learning,
        protocol=protocol,
        params={recipe.classifier: dict(recipe.params)},
    )
