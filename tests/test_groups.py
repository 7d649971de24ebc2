"""What is said of a dataset's groups, and how users split and join them."""

import shutil
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support import import_folder, put

from lesionlab.core.datasets import groups, regrouping
from lesionlab.core.datasets.corrections import corrected
from lesionlab.core.datasets.dataset import COLUMNS, Edit, Record, View, build
from lesionlab.core.datasets.group_notes import grouping_notes
from lesionlab.core.errors import UserError
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.checks import check_dataset
from lesionlab.core.study.plan import make_plan
from lesionlab.core.study.spec import Splitting
from lesionlab.service import datasets, grouping, results, versions

_numbers = count()


def table(names, **columns):
    """A scan of images with one letter for a name. A column given as a text has a letter for each, or - for none."""
    names = list(names)
    given_columns = {
        name: [value.replace("-", "") for value in values] if isinstance(values, str) else values
        for name, values in columns.items()
    }
    images = pd.DataFrame(dict.fromkeys(COLUMNS, "") | {"name": names, "digest": names, "label": "x"})
    images = images.assign(bytes=0, modified=0, mask_bytes=0, mask_modified=0, mask_corrected=False)
    images = images.assign(height=450, width=600).assign(**given_columns)
    images["copy"] = given_columns.get("copy", images["digest"])
    images["lookalike"] = given_columns.get("lookalike", images["copy"])
    return build(Record(""), groups.grouped(images)).images


def dataset_of(names, searched=True, **columns):
    return build(Record("set", searched=searched), table(names, **columns))


def stored(lab, names, **columns):
    scanned = dataset_of(names, **columns)
    with lab.database.write():
        lab.datasets.save_version(scanned)
        return versions.save(lab, Record(f"grouped {next(_numbers)}", scanned=scanned.version, searched=True))


def grouping_of(dataset):
    """Write the groups as "abc d"."""
    return " ".join(sorted("".join(sorted(names)) for _, names in dataset.images.groupby("group")["name"]))


def findings(dataset):
    return {finding.title: finding for finding in check_dataset(dataset)}


def flagged(dataset, title):
    return "".join(sorted(dataset.images["name"][findings(dataset)[title].rows]))


def test_an_import_counts_copies_photographs_and_conflicts():
    images = table("abcdefg", copy="1122345", lookalike="1122334", label="xyxyxyx", split=["train"] * 6 + ["test"])
    assert [note.partition(". ")[0] for note in grouping_notes(images)] == [
        "2 images are copies of others",
        "1 lesion appears in several pictures: second photographs, or cropped or rotated copies",
        "2 pictures carry two labels or more",
        "1 lesion carries two labels or more",
    ]


def test_an_import_of_distinct_images_says_nothing_of_groups():
    assert grouping_notes(table("abcd", label="xyxy", lesion="1234")) == []


def test_an_import_names_groups_across_the_split():
    [_, note] = grouping_notes(table("abc", copy="112", split=["train", "test", "test"]))
    assert note.startswith("1 group lies across the given split")


@pytest.mark.parametrize(
    "columns, expected",
    [
        ({"copy": "1123", "label": "xyxy"}, "ab"),
        ({"lookalike": "1123", "label": "xyxy"}, "ab"),
        ({"copy": "1112", "label": "x-yy"}, "ac"),
        ({"copy": "1123", "label": "x-xy"}, ""),
        ({"lesion": "11--", "label": "xyxy"}, "ab"),
        ({"lesion": "1122", "patient": "pqrr", "label": "xyxy"}, "cd"),
        ({"patient": "pppp", "label": "xyxy"}, ""),
    ],
)
def test_labels_conflict_only_within_one_lesion(columns, expected):
    assert flagged(dataset_of("abcd", **columns), "Conflicting labels") == expected


def test_copies_and_second_photographs_are_told_apart():
    dataset = dataset_of("abcde", copy="11234", lookalike="11223")
    assert flagged(dataset, "Near duplicates") == "ab"
    assert flagged(dataset, "Second photographs") == "cd"


def test_checks_need_no_labels():
    assert "Class balance" not in findings(dataset_of("abc", label="---"))
    assert "gives 66.7% accuracy" in findings(dataset_of("abcde", label="xxy--"))["Class balance"].text


@pytest.mark.parametrize(
    "side, words", [(450, "most second photographs of a lesion, but not all"), (28, "misses many")]
)
def test_the_reach_of_the_search_is_stated(side, words):
    dataset = dataset_of("abcd", label="xxyy", height=side)
    assert words in findings(dataset)["Lesion ids"].text
    assert words in results.unknown_lesions(dataset, make_plan(dataset, Splitting(), 0).outline)


def test_an_earlier_study_does_not_claim_a_later_search():
    before = dataset_of("abcd", label="xxyy", searched=False)
    outline = replace(make_plan(before, Splitting(), 0).outline, notes=[])
    assert "A rescan would" in results.unknown_lesions(before, outline)
    assert results.unknown_lesions(dataset_of("abcd", label="xxyy"), outline).endswith("could be kept together")


def with_large_group(size, **columns):
    rows = np.arange(100)
    labels = np.where(rows % 2, "x", "y")
    return dataset_of(map(str, rows), label=labels, lookalike=np.maximum(rows, size - 1), **columns)


def test_a_large_group_is_reported_everywhere():
    dataset = with_large_group(30)
    assert "One group holds 30 of the 100" in grouping_notes(dataset.images)[-1]
    assert len(findings(dataset)["Group sizes"].rows) == 30
    assert "One group holds 30 of the 100" in make_plan(dataset, Splitting(), 0).outline.notes[0]
    assert findings(with_large_group(20))["Group sizes"].fine


def test_a_split_that_loses_most_of_its_training_images_says_so():
    [note] = make_plan(with_large_group(70), Splitting(), 0).outline.notes
    assert "trains on only 30 of the 100 images" in note


@pytest.mark.parametrize("split", ["-" * 100, ["test"] * 10 + ["train"] * 90])
def test_a_split_with_next_to_no_training_images_is_refused(split):
    with pytest.raises(UserError, match="trains on only 6 of the 100 images"):
        make_plan(with_large_group(94, split=split), Splitting(), 0)


def test_the_most_doubtful_groups_are_reviewed_first():
    dataset = dataset_of(
        "abcdefghijkl",
        copy="112345667890",
        lookalike="112223445567",
        label="xxxxxxxxxyxx",
        lesion="----------11",
        split=["train"] * 7 + ["test"] + ["train"] * 4,
    )
    listed = grouping.groups_to_review(dataset)
    assert "".join(listed["file"]) == "ijghcdeab"
    assert listed["reason"].unique().tolist() == [
        "conflicting labels, second photographs",
        "across the given split, copies",
        "second photographs",
        "copies",
    ]
    assert grouping.groups_to_review(dataset_of("ab")).empty


def test_images_are_found_by_group_number_and_by_name():
    dataset = dataset_of(["A (1).jpg", "b.jpg", "c.jpg"], lookalike="122")
    assert grouping.find(dataset, " 1").tolist() == [1, 2, 0]
    assert grouping.find(dataset, "a (").tolist() == [0]


@pytest.mark.parametrize(
    "steps, expected",
    [
        ("split a", "a bc de f"),
        ("split ab", "ab c de f"),
        ("split abc", "a b c de f"),
        ("split ad", "a bc d e f"),
        ("split ab, split a", "a b c de f"),
        ("join af", "abcf de"),
        ("join af, join df", "abcdef"),
        ("join ad, split a", "a bcde f"),
        ("join af, split f", "abc de f"),
        ("join ad, split be", "acd be f"),
        ("split a, join af", "af bc de"),
        ("split ab, undo a", "abc de f"),
        ("join adf, undo d", "abcf de"),
    ],
)
def test_splits_and_joins_do_what_the_user_sees(lab, steps, expected):
    dataset = stored(lab, "abcdef", lookalike="111223")
    actions = {"split": grouping.split, "join": grouping.join}
    actions["undo"] = lambda lab, shown, files: datasets.undo(lab, shown.record, files[0])
    for step in steps.split(", "):
        action, files = step.split()
        dataset = actions[action](lab, dataset, list(files))
    assert grouping_of(dataset) == expected


def test_a_step_and_its_reverse_leave_no_correction(lab):
    dataset = stored(lab, "abc", copy="112")
    assert grouping.join(lab, grouping.split(lab, dataset, ["a"]), ["a", "b"]).record.edits == {}
    assert grouping.split(lab, grouping.join(lab, dataset, ["a", "c"]), ["c"]).record.edits == {}
    assert datasets.undo(lab, grouping.join(lab, dataset, ["a", "c"]).record, "c").record.edits == {}


@given(st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from("abcdefg"), min_size=1, max_size=3)), max_size=5))
def test_any_order_of_splits_and_joins_changes_only_the_named_groups(steps):
    scanned = table("abcdefg", copy="1123456", lookalike="1112234")
    expected = {frozenset(names) for names in ("abc", "de", "f", "g")}
    edits = {}
    for is_join, files in steps:
        named = {group for group in expected if group & files}
        if is_join and len(named) > 1:
            edits = regrouping.joining(scanned, edits, files)
            expected = expected - named | {frozenset().union(*named)}
        elif not is_join and all(len(group) > 1 for group in named):
            edits = regrouping.splitting(scanned, edits, files, scanned["name"])
            expected -= named
            for group in named:
                expected |= set(map(frozenset, group)) if group <= files else {group & files, group - files}
    found = grouping_of(corrected(Record("", edits=edits), scanned))
    assert set(map(frozenset, found.split())) == expected


@pytest.mark.parametrize("files", [["a"], ["a", "b"]])
@pytest.mark.parametrize(
    "column, why", [("digest", "identical"), ("lesion", "lesion id"), ("patient", "patient id"), ("tie", "a table")]
)
def test_only_found_links_can_be_split(lab, column, why, files):
    with pytest.raises(UserError, match=f"a and b .*{why}"):
        grouping.split(lab, stored(lab, "abc", **{column: "112"}), files)


@pytest.mark.parametrize(
    "action, files, message",
    [
        (grouping.split, "c", "alone in its group"),
        (grouping.split, "", "Choose some"),
        (grouping.join, "ab", "one group already"),
        (grouping.join, "az", "no image called 'z'"),
    ],
)
def test_a_pointless_request_is_refused(lab, action, files, message):
    with pytest.raises(UserError, match=message):
        action(lab, stored(lab, "abc", copy="112"), list(files))


def test_a_group_that_has_changed_since_it_was_shown_is_left_alone(lab):
    shown = stored(lab, "abcde", lookalike="11233")
    grouping.join(lab, shown, ["a", "c"])
    with pytest.raises(UserError, match="changed meanwhile"):
        grouping.split(lab, shown, ["a"])
    assert grouping_of(grouping.split(lab, shown, ["d"])) == "abc d e"


def test_an_excluded_image_still_holds_its_group_together(lab):
    dataset = grouping.join(lab, stored(lab, "abc", lookalike="112"), ["b", "c"])
    assert grouping_of(datasets.correct(lab, dataset, "b", excluded=True)) == "ac"


@pytest.mark.parametrize("files", [["a"], ["a", "c"]])
def test_a_split_in_a_view_reaches_its_parent_with_the_hidden_copies(lab, files):
    parent = stored(lab, "abcd", copy="1123", lookalike="1112", label="xzyy")
    view = datasets.add_view(lab, f"view {next(_numbers)}", View(parent.record.name, {"x": "x", "y": "y"}))
    assert grouping_of(grouping.split(lab, view, files)) == "a c d"
    assert grouping_of(lab.datasets.get(parent.record.name)) == "ab c d"


def test_images_that_were_split_no_longer_conflict(lab):
    dataset = grouping.split(lab, stored(lab, "ab", copy="11", label="xy"), ["a"])
    assert flagged(dataset, "Conflicting labels") == ""


def test_a_new_copy_goes_with_the_picture_that_was_split_off():
    scanned = table("abcd", copy="1223", lookalike="1111")
    edits = regrouping.with_new_copies({"b": Edit(digest="b", apart="mark")}, scanned, earlier=["a", "b"])
    assert grouping_of(corrected(Record("", edits=edits), scanned)) == "ad bc"


def test_a_split_does_not_cut_the_links_that_a_later_search_finds():
    edits = {"b": Edit(digest="b", apart="mark")}
    earlier = regrouping.files_of_splits(edits, table("abc", copy="112"))
    rescanned = table("abc", lookalike="122")
    edits = regrouping.with_new_copies(edits, rescanned, earlier)
    assert grouping_of(corrected(Record("", edits=edits), rescanned)) == "a bc"


def test_a_join_survives_a_rescan_and_a_new_name(lab, tmp_path):
    dataset = import_folder(lab, put(tmp_path, "x/1.png", "x/2.png", "y/3.png"))
    grouping.join(lab, dataset, ["x/1.png", "y/3.png"])
    shutil.move(tmp_path / "y/3.png", tmp_path / "y/4.png")
    listed = grouping.groups_to_review(datasets.rescan(lab, Job(), dataset.record))
    assert sorted(listed["file"]) == ["x/1.png", "y/4.png"]
    assert set(listed["reason"]) == {"joined by a user"}


def test_many_labels_are_corrected_in_one_spelling():
    edits = {"a": Edit(label="X "), "b": Edit(label="new"), "c": Edit(label="NEW"), "d": Edit(label="")}
    dataset = corrected(Record("", edits=edits), table("abcde"))
    assert dataset.images["label"].tolist() == ["x", "new", "new", "", "x"]
