"""Choosing the columns of lesion and patient ids, and reading them."""

from typing import NamedTuple

import pandas as pd

from lesionlab.core.datasets import questions
from lesionlab.core.datasets.label_tables import columns
from lesionlab.core.datasets.label_tables.columns import FOLDER_CASE, MOST_ARMS
from lesionlab.core.datasets.label_tables.evidence import Evidence
from lesionlab.core.datasets.naming.spelling import one_spelling, words
from lesionlab.core.datasets.naming.vocabulary import NO_VALUE
from lesionlab.core.datasets.questions import Candidate, Question, Undecided
from lesionlab.core.datasets.reading import titles

_NO_ID = NO_VALUE | {"missing", "not available", "unk"}
_LEAST_IMAGES_OF_AN_ARM = 3  # on average
_MOST_IMAGES_OF_A_LESION = 20  # on average


class GroupColumns(NamedTuple):
    """The columns of the ids. Either may be an empty text."""

    lesion: str
    patient: str


class GroupIds(NamedTuple):
    """Each image's ids. An empty text joins nothing."""

    lesion: pd.Series
    patient: pd.Series


def _ids(evidence: Evidence, name: str) -> pd.Series:
    """Read ids in one spelling. A placeholder such as NA is no id."""
    if not name:
        return pd.Series("", index=evidence.offered.index, dtype=str)
    column = evidence.offered[name]
    ids = {}
    for value, spelled in one_spelling(column.tolist()).items():
        ids[value] = "" if words(value) in _NO_ID or spelled == "-1" else spelled.casefold()
    return column.map(ids)


def _fullest(evidence: Evidence, names: list[str]) -> list[str]:
    """Order the filled columns: the plainest title first, then the fullest, then one that is called an id."""
    counts = {name: len(columns.filled(evidence.offered[name])) for name in names}
    filled = [name for name in names if counts[name]]
    return sorted(filled, key=lambda name: (len(titles.subject(name)), -counts[name], not words(name).endswith("id")))


def _holds_lesions(evidence: Evidence, name: str, patient: str, notes: list[str]) -> bool:
    """Tell ids from categories in a column such as Group or Case, which may hold study arms or diagnoses."""
    if titles.is_numbering(name) and titles.names_groups(name) and titles.subject(name) != {"group"}:
        return True
    ids = columns.filled(_ids(evidence, name))
    count = ids.nunique()
    has_digits = ids.str.contains(r"\d").any()
    if titles.names_lesions(name) and patient and has_digits:  # the patient's first, second and so on
        return True
    size = len(ids) / max(count, 1)
    are_few = count <= MOST_ARMS and size > 1 and (size >= _LEAST_IMAGES_OF_AN_ARM or not has_digits)
    if columns.holds_diagnoses(ids) or (are_few and not titles.is_numbering(name)):
        notes.append(f"The column {name} has only {count} values, so it is not taken for lesion ids (--group-column).")
        return False
    are_repeated_words = not has_digits and size >= _LEAST_IMAGES_OF_AN_ARM
    if size > _MOST_IMAGES_OF_A_LESION or are_repeated_words or (are_few and titles.names_cases(name)):
        text = f"The column {name} makes {count:,} large groups. It may hold ids, or something like study arms."
        instead = questions.group_candidate(patient, _ids(evidence, patient), evidence.images) if patient else None
        candidates = [questions.group_candidate(name, _ids(evidence, name), evidence.images)]
        raise Undecided(Question("group", text, [*candidates, instead or Candidate("", "No groups from ids", [])]))
    return True


def _key_of_labels(evidence: Evidence, label: str) -> list[str]:
    """Images that get their label through one key, whatever it is called, are of one case."""
    origin = evidence.stack.origins.get(label)
    keys = [table.id_column for table in origin.tables if table.is_lookup] if origin else []
    keys = [key for key in keys if key in evidence.offered]
    return [key for key in keys if not titles.names_patients(key) and not titles.mentions_label(key)]


def choose_columns(evidence: Evidence, label: str, wanted: str | None, notes: list[str]) -> GroupColumns:
    """Choose the columns. One of the user's own choosing replaces both, unless it is the one that was inferred."""
    names = [name for name in evidence.metadata if name != label]
    of_patients = _fullest(evidence, list(filter(titles.names_patients, names)))
    of_lesions = _fullest(evidence, list(filter(titles.names_lesions, names)))
    of_cases = _fullest(evidence, list(filter(titles.names_cases, names)))
    if of_lesions:  # a case then holds lesions, as a patient does
        of_patients += [name for name in of_cases if titles.is_numbering(name) and "group" not in titles.subject(name)]
    of_lesions += of_cases
    if not of_lesions and FOLDER_CASE in evidence.offered:
        of_patients.append(FOLDER_CASE)
    patient = next(iter(of_patients), "")
    if wanted is not None:
        group = evidence.named(wanted, "group")
        if group and group in of_lesions[:1]:
            return GroupColumns(group, patient)
        if group and group == patient and not of_lesions:
            return GroupColumns("", patient)
        return GroupColumns(group, "")
    for name in dict.fromkeys(of_lesions + _key_of_labels(evidence, label)):
        if _holds_lesions(evidence, name, patient, notes):
            return GroupColumns(name, patient)
    return GroupColumns("", patient)


def read_ids(evidence: Evidence, chosen: GroupColumns, notes: list[str]) -> GroupIds:
    """Read the ids. A lesion id that several patients have is unique only with the patient's."""
    lesions = _ids(evidence, chosen.lesion)
    patients = _ids(evidence, chosen.patient)
    with_both = (lesions != "") & (patients != "")
    patients_per_lesion = patients[with_both].groupby(lesions[with_both]).nunique()
    shared = patients_per_lesion.index[patients_per_lesion > 1]
    if len(shared):
        lesions = lesions.mask(lesions.isin(shared), patients + "/" + lesions)
        notes.append(
            f"The same {chosen.lesion} occurs under more than one {chosen.patient}, so a lesion is known by both."
        )
    return GroupIds(lesions, patients)
