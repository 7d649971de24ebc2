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
_GROUPS: dict[str, type[msgspec.Struct]] = {"preparation": Preparation, "learning": Learning, "protocol": Splitting}
_GROUP_OF = {key: group for group, struct in _GROUPS.items() for key in struct.__struct_fields__}
_KEYS = [key for key in Study.__struct_encode_fields__ if key not in _GROUPS] + list(_GROUP_OF)
_LISTS = ("color_spaces", "descriptors", "classifiers", "selections")


def from_keys(keys: Mapping[str, Any]) -> Study:
    """Build and check a study from the keys of a study file."""
    nested: dict[str, Any] = {group: {} for group in _GROUPS}
    for key, value in keys.items():
        if key not in _KEYS:
            near = difflib.get_close_matches(key, _KEYS, 1)
            raise UserError(
                f"A study has no key '{key}'. "
                + (f"Did you mean {near[0]}?" if near else f"It has {', '.join(_KEYS)}.")
            )
        if key in _LISTS and isinstance(value, str | list | tuple):
            value = [str(name).strip().lower() for name in ([value] if isinstance(value, str) else value)]
        nested.get(_GROUP_OF.get(key, ""), nested)[key] = value
    try:
        study = msgspec.convert(nested, Study)
    except msgspec.ValidationError as error:
        problem = re.sub(rf"\$\.(({'|'.join(_GROUPS)})\.)?", "", str(error)).replace(
            "Object missing required field", "It lacks the key"
        )
        raise UserError(f"The study is not valid. {problem}.") from None
    for name, params in study.params.items():
        CLASSIFIERS.find(name).resolve(params)
    study.recipes()
    return study


def to_keys(study: Study) -> dict[str, Any]:
    keys = asdict(study)
    for group in ("preparation", "learning", "splitting"):
        keys |= asdict(keys.pop(group))
    return {key: value for key, value in keys.items() if value is not None}


def changed(study: Study, **keys: Any) -> Study:
    return from_keys(to_keys(study) | keys)


def loads(data: bytes) -> Study:
    try:
        return from_keys(msgspec.toml.decode(data.decode("utf-8-sig")))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"The study file is not valid TOML in UTF-8: {error}") from None


def dumps(study: Study) -> bytes:
    return msgspec.toml.encode(to_keys(study))


def load(name: str) -> Study:
    """Load a preset by its name, or a study file by its path."""
    path = PRESETS.get(name, Path(name).expanduser())
    if not path.is_file():
        raise UserError(f"'{name}' is neither a study file nor a preset. The presets are {', '.join(PRESETS)}.")
    study = loads(path.read_bytes())
    return study if study.name else changed(study, name=path.stem)


def about(preset: str) -> str:
    """A preset's opening comment."""
    return PRESETS[preset].read_text("utf-8").partition("\n")[0].removeprefix("# ")
