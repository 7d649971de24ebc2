"""Learning from a dataset in which some images have no label."""

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.errors import UserError

_HOW_TO_LABEL = "Label images on the Datasets page, or add a label table."


def _one_folder(dataset: Dataset) -> str:
    """Name the only folder, which its user may have meant as a class."""
    folders = dataset.images["name"].str.rpartition("/")[0].unique()
    if len(folders) > 1 or not folders[0]:
        return ""
    return f" Every image lies in the folder '{folders[0]}'."


def to_learn_from(dataset: Dataset) -> Dataset:
    """Return the labelled part of a dataset, or refuse if more labels are needed before anything can be learned."""
    name = dataset.record.name
    if not dataset.classes:
        raise UserError(f"{name} has no labels yet, and this needs two classes.{_one_folder(dataset)} {_HOW_TO_LABEL}")
    if dataset.unlabelled and len(dataset.classes) == 1:
        raise UserError(
            f"Every labelled image of {name} is '{dataset.classes[0]}', and this needs two classes. {_HOW_TO_LABEL}"
        )
    return dataset.labelled


def left_out(dataset: Dataset) -> list[str]:
    """Say in a note how many images have no label, if any."""
    if not dataset.unlabelled:
        return []
    total = len(dataset.images)
    return [f"Left out for having no label: {dataset.unlabelled:,} of the {total:,} images of {dataset.record.name}."]
