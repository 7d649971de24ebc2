"""Recipes and studies: frozen values that pages, study files, presets and scripts all build."""

from itertools import product
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import asdict, replace

from lesionlab.core import descriptors
from lesionlab.core.errors import UserError
from lesionlab.core.imaging import color
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.settings import Learning, Params
from lesionlab.core.registry import Pins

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
    plugins: Pins = ()  # the revision of each part that is not built in
    imported: str = ""  # the name of another tool's predictions, which have no descriptor and no classifier

    def flat(self) -> dict[str, Any]:
        """Return every setting as one plain value, for a row of a table."""
        fields = asdict(self)
        preparation = asdict(fields.pop("preparation"))
        learning = asdict(fields.pop("learning"))
        fields["params"] = ", ".join(f"{name}={value}" for name, value in self.params)
        fields["plugins"] = ", ".join(f"{pin.name} {pin.short_revision}" for pin in self.plugins)
        return fields | preparation | learning

    @property
    def title(self) -> str:
        """Its main choices, such as "HSV · LBP · SVM (RBF)"."""
        if self.imported:
            return self.imported
        parts = []
        if self.color_space:
            parts.append(color.title(self.color_space))
        parts.append(descriptors.title(self.descriptor))
        if self.selection:
            parts.append("RFE")
        parts.append(CLASSIFIERS.title(self.classifier))
        return " · ".join(parts)


class Splitting(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a dataset is divided into training and test rows."""

    split: Literal["auto", "given", "kfold", "holdout"] = "auto"
    folds: Annotated[int, msgspec.Meta(ge=2, le=100)] = 5
    repeats: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1
    test_fraction: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.2


Names = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class Study(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A grid of recipes, and the splitting that scores them."""

    name: str = ""
    color_spaces: tuple[str, ...] = ()
    descriptors: Names
    classifiers: Names
    selections: Annotated[tuple[Literal["none", "rfe"], ...], msgspec.Meta(min_length=1)] = ("none",)
    also: tuple[tuple[str, str], ...] = ()  # pairs of color space and descriptor beyond the grid
    paper: str = ""  # the preset whose published figures are shown beside the results
    preparation: Preparation = Preparation()
    learning: Learning = Learning()
    splitting: Splitting = msgspec.field(default=Splitting(), name="protocol")  # its name in stored studies
    params: dict[str, Params] = {}

    def recipes(self, pins: Pins = ()) -> list[Recipe]:
        """List the grid's cells, each once. A plugin that `pins` does not name is taken as it is now."""
        feature_choices = [*product(self.color_spaces or [None], self.descriptors), *self.also]
        recipes = [
            self._recipe(color_space, descriptor, selection, classifier, pins)
            for color_space, descriptor in feature_choices
            for selection in self.selections
            for classifier in self.classifiers
        ]
        return list(dict.fromkeys(recipes))

    def _recipe(self, color_space: str | None, descriptor: str, selection: str, classifier: str, pins: Pins) -> Recipe:
        """Make one cell's recipe, without the settings that do not apply to it."""
        descriptor = descriptors.canonical(descriptor, pins)
        if color_space:
            color_space = color.canonical(color_space, pins)
        kind = CLASSIFIERS.find(classifier, pins)
        learning = self.learning

        if kind.network:
            descriptor = "pixels"
            selection = "none"
            learning = replace(learning, scaling="none", balance="none" if learning.balance == "none" else "weights")
        elif "pixels" in descriptors.parts_of(descriptor):
            raise UserError(f"{classifier} needs a descriptor. Only the networks read pixels.")
        if selection != "rfe":
            learning = replace(learning, keep=0)

        plugins = descriptors.pins_of(descriptor, pins) + CLASSIFIERS.pins(classifier, pins)
        if not descriptors.uses_color_space(descriptor, pins):
            color_space = None
        elif color_space:
            plugins = color.pins_of(color_space, pins) + plugins
        else:
            raise UserError(f"{descriptor} needs a color space. Choose from {', '.join(color.COLOR_SPACES)}.")

        return Recipe(
            color_space=color_space,
            descriptor=descriptor,
            classifier=classifier,
            selection="rfe" if selection == "rfe" else None,
            params=tuple(kind.resolve(self.params.get(classifier, {})).items()),
            preparation=self.preparation,
            learning=learning,
            plugins=plugins,
        )

    def resolved(self, working_size: int) -> "Study":
        """Record every default, so that a later change of defaults does not change the study."""
        size = self.preparation.size
        square = self.preparation.square
        if square is None:
            square = size == PAPER_A_SIZE
        if size == "auto":
            size = working_size
        preparation = replace(self.preparation, size=size, square=square and size != "native")
        params = {name: CLASSIFIERS.find(name).resolve(self.params.get(name, {})) for name in self.classifiers}
        return replace(self, preparation=preparation, params=params)


def study_of(recipe: Recipe, splitting: Splitting, name: str = "") -> Study:
    """Return the study whose one cell is this recipe, with its plugins as they are when it is run."""
    return Study(
        name=name,
        color_spaces=(recipe.color_space,) if recipe.color_space else (),
        descriptors=(recipe.descriptor,),
        classifiers=(recipe.classifier,),
        selections=(recipe.selection or "none",),
        preparation=recipe.preparation,
        learning=recipe.learning,
        splitting=splitting,
        params={recipe.classifier: dict(recipe.params)},
    )
