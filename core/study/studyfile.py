"""Study files: flat TOML, with one table for each classifier's parameters. Presets are such files."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from lesionlab.core.errors import UserError
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.settings import Learning
from lesionlab.core.study.spec import Splitting, Study

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}

# A `Study` nests these settings in groups. A file has them side by side with its other keys.
_GROUPS: dict[str, type[msgspec.Struct]] = {"preparation": Preparation, "learning": Learning, "protocol": Splitting}
_GROUP_OF = {key: group for group, struct in _GROUPS.items() for key in struct.__struct_fields__}
_KEYS = [key for key in Study.__struct_encode_fields__ if key not in _GROUPS] + list(_GROUP_OF)
_LISTS_OF_NAMES = ("color_spaces", "descriptors", "classifiers", "selections")


def _refuse_unknown(key: str) -> None:
    if key in _KEYS:
        return
    near = difflib.get_close_matches(key, _KEYS, n=1)
    hint = f"Did you mean {near[0]}?" if near else f"It has {', '.join(_KEYS)}."
    raise UserError(f"A study has no key '{key}'. {hint}")


def _as_names(value: Any) -> Any:
    """Take one name for a list of one, in any case. What is neither is left for the check of types."""
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, list | tuple):
        return value
    return [str(name).strip().lower() for name in value]


def _in_the_files_terms(error: msgspec.ValidationError) -> str:
    groups = "|".join(_GROUPS)
    without_paths = re.sub(rf"\$\.(({groups})\.)?", "", str(error))
    return without_paths.replace("Object missing required field", "It lacks the key")


def from_keys(keys: Mapping[str, Any], check_names: bool = True) -> Study:
    """Build and check a study from the keys of a study file.

    Without `check_names`, its color spaces, descriptors and classifiers need not be registered yet.
    """
    nested: dict[str, Any] = {group: {} for group in _GROUPS}
    for key, value in keys.items():
        _refuse_unknown(key)
        if key in _GROUP_OF:
            nested[_GROUP_OF[key]][key] = value
        elif key in _LISTS_OF_NAMES:
            nested[key] = _as_names(value)
        else:
            nested[key] = value
    try:
        study = msgspec.convert(nested, Study)
    except msgspec.ValidationError as error:
        raise UserError(f"The study is not valid. {_in_the_files_terms(error)}.") from None
    if check_names:
        for classifier, params in study.params.items():
            CLASSIFIERS.find(classifier).resolve(params)
        study.recipes()
    return study


def to_keys(study: Study) -> dict[str, Any]:
    """Return a study as the keys of a study file."""
    keys = asdict(study)
    for group in ("preparation", "learning", "splitting"):
        keys |= asdict(keys.pop(group))
    return {key: value for key, value in keys.items() if value is not None}


def changed(study: Study, **keys: Any) -> Study:
    """Return a study with some keys of its file changed."""
    return from_keys(to_keys(study) | keys)


def loads(data: bytes) -> Study:
    """Read the content of a study file."""
    try:
        return from_keys(msgspec.toml.decode(data.decode("utf-8-sig")))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"The study file is not valid TOML in UTF-8: {error}") from None


def dumps(study: Study) -> bytes:
    """Write the content of a study file."""
    return msgspec.toml.encode(to_keys(study))


def load(name: str) -> Study:
    """Load a preset by its name, or a study file by its path."""
    path = PRESETS.get(name, Path(name).expanduser())
    if not path.is_file():
        raise UserError(f"'{name}' is neither a study file nor a preset. The presets are {', '.join(PRESETS)}.")
    study = loads(path.read_bytes())
    if study.name:
        return study
    return changed(study, name=path.stem)


def about(preset: str) -> str:
    """Return a preset's opening comment."""
    first_line = PRESETS[preset].read_text("utf-8").partition("\n")[0]
    return first_line.removeprefix("# ")
