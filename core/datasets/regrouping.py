"""A user's splits and joins of groups: how they are kept as corrections of single files, and what they do.

`Edit.apart` cuts the links that the picture search found, and `Edit.joined` adds a link. Ids, ties and identical
content link images whatever a user says.
"""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from msgspec.structs import replace

from lesionlab.core.datasets.dataset import Edit
from lesionlab.core.datasets.groups import LINKING_COLUMNS, sharing_any
from lesionlab.core.errors import UserError

_WHY_INSEPARABLE = {
    "digest": "are identical files",
    "lesion": "have the same lesion id",
    "patient": "have the same patient id",
    "tie": "are tied by a table or by their file names",
}
_SEARCH_COLUMNS = ("copy", "lookalike")
_MARK_BYTES = 8


def _new_mark() -> str:
    return secrets.token_hex(_MARK_BYTES)


def _with_marks(scanned: pd.DataFrame, edits: Mapping[str, Edit]) -> pd.DataFrame:
    """Add the columns `apart` and `joined`, which are empty for most files."""
    file_edits = [edits.get(name, Edit()) for name in scanned["name"].tolist()]
    return scanned.assign(apart=[edit.apart for edit in file_edits], joined=[edit.joined for edit in file_edits])


def _linked(marked: pd.DataFrame) -> pd.DataFrame:
    """Divide what the search found by `apart`, and form the groups anew."""
    divided = marked.assign(**{name: marked.groupby([name, "apart"]).ngroup() for name in _SEARCH_COLUMNS})
    return divided.assign(group=sharing_any(divided[name] for name in (*LINKING_COLUMNS, "joined")))


def regrouped(scanned: pd.DataFrame, edits: Mapping[str, Edit]) -> pd.DataFrame:
    """Apply splits and joins to all images of a scan. Excluded images are among them, and still link others."""
    if not any(edit.apart or edit.joined for edit in edits.values()):
        return scanned
    return _linked(_with_marks(scanned, edits))[scanned.columns]


def tidied(edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """Drop each join that has only one file left, and the corrections that say nothing."""
    files_of_join = Counter(edit.joined for edit in edits.values())
    kept = {}
    for name, edit in edits.items():
        needed = edit if files_of_join[edit.joined] > 1 else replace(edit, joined="")
        if needed != Edit(digest=edit.digest):
            kept[name] = needed
    return kept


def _as_edits(marked: pd.DataFrame, edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """Write the marks of some images into the corrections of their files."""
    new_edits = dict(edits)
    for name, digest, apart, joined in marked[["name", "digest", "apart", "joined"]].itertuples(index=False):
        new_edits[name] = replace(edits.get(name, Edit(digest=digest)), apart=apart, joined=joined)
    return tidied(new_edits)


def _members(scanned: pd.DataFrame, edits: Mapping[str, Edit], files: Collection[str]) -> pd.DataFrame:
    """Return the marked images of the groups that hold these files. `copy` and `lookalike` are as they were found."""
    marked = _with_marks(scanned, edits)
    marked["group"] = _linked(marked)["group"]
    named_groups = marked["group"][marked["name"].isin(files)]
    return marked[marked["group"].isin(named_groups)]


def _as_one_group(marked: pd.DataFrame) -> pd.DataFrame:
    """Join these images by marking one of each part that nothing else links. Their earlier joins become this one."""
    parts = _linked(marked)["group"]
    if parts.nunique() == 1:
        return marked
    is_joined = ~parts.duplicated() | (marked["joined"] != "")
    return marked.assign(joined=np.where(is_joined, _new_mark(), ""))


def joining(scanned: pd.DataFrame, edits: Mapping[str, Edit], files: Collection[str]) -> dict[str, Edit]:
    """Return the corrections after making one group of the groups of these files. That takes back splits among them."""
    members = _members(scanned, edits, files)
    if members["group"].nunique() < 2:
        raise UserError("These images are in one group already. Choose images of two or more groups.")
    first_mark = members.groupby("lookalike")["apart"].transform("min")  # the empty one, if any has it
    named_first = members.assign(apart=first_mark).sort_values("name", key=lambda names: ~names.isin(files))
    return _as_edits(_as_one_group(named_first), edits)


def _refuse_inseparable(members: pd.DataFrame, is_leaving: pd.Series, is_shown: pd.Series) -> None:
    """Name two images, one that would leave and one that would stay, and the link that no split cuts."""
    for column, why in _WHY_INSEPARABLE.items():
        keys = members[column]
        staying = members[~is_leaving & keys.isin(keys[is_leaving]) & (keys != "")]
        if staying.empty:
            continue
        stays = staying.loc[is_shown[staying.index].idxmax()]  # a shown one, if there is any
        leaves = members[is_leaving & (keys == stays[column])].iloc[0]
        raise UserError(
            f"{leaves['name']} and {stays['name']} {why}, so they cannot be split. Only what the picture search or a "
            "user has linked can be."
        )


def _following(keys: pd.Series, is_leaving: pd.Series, is_shown: pd.Series) -> pd.Series:
    """Mark the images whose key only leaving images have, as far as the user sees."""
    return keys.isin(keys[is_leaving]) & ~keys.isin(keys[is_shown & ~is_leaving])


def _parts(members: pd.DataFrame, files: Collection[str], shown: Collection[str]) -> pd.Series:
    """Number the parts that one group is split into. Part 0 stays as the search found it."""
    is_named = members["name"].isin(files)
    is_shown = members["name"].isin(shown)
    inseparable = pd.Series(sharing_any(members[name] for name in _WHY_INSEPARABLE), members.index)
    if is_named.sum() == is_shown.sum():
        return _all_parts(members, inseparable, is_shown)

    is_leaving = is_named | _following(inseparable, is_named, is_shown)
    _refuse_inseparable(members, is_leaving, is_shown)
    return (is_leaving | _following(_pictures(members, inseparable), is_leaving, is_shown)).astype(int)


def _pictures(members: pd.DataFrame, inseparable: pd.Series) -> pd.Series:
    """Number the images so that copies share a number, and so do those that cannot be split."""
    return pd.Series(sharing_any([inseparable, _linked(members)["copy"]]), members.index)


def _all_parts(members: pd.DataFrame, inseparable: pd.Series, is_shown: pd.Series) -> pd.Series:
    """Set each shown image apart, as far as can be. One that is not shown follows a shown copy, or else stays."""
    shown_parts = inseparable[is_shown]
    if shown_parts.nunique() == 1:
        is_first = pd.Series(members.index == shown_parts.index[0], members.index)
        if len(shown_parts) > 1:
            _refuse_inseparable(members, is_first, is_shown)
        raise UserError(f"{members['name'][is_first].item()} is alone in its group, so there is nothing to split.")
    parts = inseparable.where(inseparable.isin(shown_parts))
    part_of_a_copy = parts.groupby(_pictures(members, inseparable)).transform("first")
    parts = parts.fillna(part_of_a_copy).fillna(shown_parts.min())
    return (parts - shown_parts.min()).astype(int)


def _split_into(members: pd.DataFrame, parts: pd.Series) -> pd.DataFrame:
    """Mark one group's images so that each of the parts becomes one group."""
    is_cut = parts.groupby([members["lookalike"], members["apart"]]).transform("nunique") > 1
    marks = parts.map({part: _new_mark() for part in parts.unique()})
    has_joins = members["joined"] != ""
    marked = members.assign(
        apart=members["apart"].mask(is_cut & (parts != 0), marks),
        joined=members["joined"].mask(has_joins, marks),
    )
    return pd.concat(_as_one_group(part) if len(part) > 1 else part for _, part in marked.groupby(parts))


def splitting(
    scanned: pd.DataFrame, edits: Mapping[str, Edit], files: Collection[str], shown: Collection[str]
) -> dict[str, Edit]:
    """Return the corrections after these files have left their groups.

    Files that leave one group stay together, and so does the rest. If all of a group's `shown` files are named, each
    goes its own way. A file that the user does not see, such as an excluded one, follows its copies.
    """
    groups = _members(scanned, edits, files).groupby("group")
    marked = [_split_into(members, _parts(members, files, shown)) for _, members in groups]
    return _as_edits(pd.concat(marked), edits)


def undoing(edits: Mapping[str, Edit], file: str) -> dict[str, Edit]:
    """Return the corrections without those of one file.

    The files that were split off with it go back too, as nobody asked to part them from it.
    """
    mark = edits[file].apart
    others = {name: edit for name, edit in edits.items() if name != file}
    return tidied({name: replace(edit, apart="") if edit.apart == mark else edit for name, edit in others.items()})


def files_of_splits(edits: Mapping[str, Edit], scanned: pd.DataFrame) -> list[str]:
    """Name the files on either side of a user's splits: those that the search had linked to one that was split off."""
    is_split_off = scanned["name"].isin([name for name, edit in edits.items() if edit.apart])
    return scanned["name"][scanned["lookalike"].isin(scanned["lookalike"][is_split_off])].tolist()


def with_new_copies(edits: Mapping[str, Edit], scanned: pd.DataFrame, earlier: Collection[str]) -> dict[str, Edit]:
    """Return the corrections after a rescan, in which what is newly linked to a file that was split off goes with it.

    `earlier` gives the `files_of_splits` of the scan before, by their present names.
    """
    if not any(edit.apart for edit in edits.values()):
        return dict(edits)
    marked = _with_marks(scanned, edits)
    is_new = ~marked["name"].isin(earlier) & (marked["apart"] == "")
    known = marked[~is_new]
    new = marked[is_new]
    marks = pd.Series(index=new.index, dtype=str)
    for column in ("digest", *_SEARCH_COLUMNS):  # the closest kind of link first
        mark_of_key = known.groupby(column)["apart"].min()  # empty unless all that have the key were split off
        marks = marks.fillna(new[column].map(mark_of_key))
    return _as_edits(new.assign(apart=marks)[marks > ""], edits)
