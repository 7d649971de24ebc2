"""From a user's arguments to the source of a dataset."""

from msgspec.structs import asdict, replace

from lesionlab.api.paths import AnyPath, absolute
from lesionlab.core.datasets.dataset import Columns, Source


def changed(
    source: Source, labels: AnyPath | None, masks: AnyPath | None, columns: Columns, image_type: str | None
) -> Source:
    """Change what was given of a source, and keep what is None. An empty text means that there is no such thing."""
    if image_type is not None:
        source = replace(source, image_type=image_type or None)
    if labels is not None:
        source = replace(source, labels=_place(labels))
    if masks is not None:
        source = replace(source, masks=_place(masks))
    given_columns = {role: name for role, name in asdict(columns).items() if name is not None}
    return replace(source, columns=replace(source.columns, **given_columns))


def _place(path: AnyPath) -> str:
    if path == "":
        return ""
    return str(absolute(path))
