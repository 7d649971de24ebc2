"""Which table holds the truth, how it reaches the images, and what is asked. A scan opens no image file."""

import io
import json

import openpyxl
import pandas as pd
import pytest

from lesionlab.core.datasets.dataset import Columns, Source
from lesionlab.core.datasets.reading import grids, records
from lesionlab.core.datasets.scan import scan
from lesionlab.core.errors import UserError

NAMES = [f"IMG_{number:02}" for number in range(1, 13)]
FILES = [f"{name}.jpg" for name in NAMES]
NUMBERED = [f"{number}.jpg" for number in range(1, 13)]
LABELS = ["melanoma"] * 4 + ["nevus"] * 8
TRUTH = dict(zip(FILES, LABELS))
LESIONS = [f"L{number // 2}" for number in range(12)]


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


TRUTH_CSV = csv(image=NAMES, label=LABELS)


@pytest.fixture
def look(tmp_path):
    def scanned(tables, images=FILES, image_type=None, given=None, **columns):
        for name, content in (dict.fromkeys(images, "") | tables).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        labels = given and str(tmp_path / given)
        return scan(tmp_path, Source(str(tmp_path), labels, columns=Columns(**columns), image_type=image_type))

    return scanned


def by_name(found, column="label"):
    assert not found.problem
    return dict(zip(found.images["name"], found.images[column]))


def asked(found):
    return found.question.role, [candidate.value for candidate in found.question.candidates]


def reasons(found):
    return {skipped.file: skipped.reason for skipped in found.skipped}


ACCENTED = pd.DataFrame({"image": NAMES, "label": ["mélanome"] * 4 + ["nævus"] * 8})
FORMATS = {
    "excel.csv": ACCENTED.to_csv(index=False, sep=";").encode("cp1252"),
    "unicode.txt": ACCENTED.to_csv(index=False, sep="\t").encode("utf-16"),
    "mac.csv": ACCENTED.to_csv(index=False, lineterminator="\r"),
    "dataverse.tab": ACCENTED.to_csv(index=False, sep="\t"),
    "spaces.txt": ACCENTED.to_csv(index=False, sep=" ", header=False),
    "series.csv": ACCENTED.set_index("image").rename_axis(None).to_csv(),
    "from_r.txt": '"image"\t"label"\n' + ACCENTED.to_csv(sep="\t", header=False),
    "bare": ACCENTED.to_csv(index=False),
    "lines.jsonl": ACCENTED.to_json(orient="records", lines=True),
    "list.json": ACCENTED.to_json(orient="records", indent=2),
    "wrapped.json": ACCENTED.to_json(orient="table"),
    "mapping.json": ACCENTED.set_index("image")["label"].to_json(),
    "columns.json": ACCENTED.to_json(),
    "table.parquet": ACCENTED.to_parquet(),
    "embedded.parquet": ACCENTED.assign(image=[{"bytes": b"\xff", "path": name} for name in FILES]).to_parquet(),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_labels(look, name):
    assert by_name(look({name: FORMATS[name]})) == dict(zip(FILES, ACCENTED["label"]))


@pytest.mark.parametrize(
    "pattern",
    [
        "/data/upload/3/0a1b2c3d-{}",
        "/data/upload/3/12345678-{}",
        "/data/local-files/?d=my%20photos%2F{}",
        "https://example.org/photos/{}?Expires=1&Signature=a/b",
        "C:\\photos\\{}",
    ],
)
def test_the_column_of_files_wins_over_a_task_number(look, pattern):
    order = sorted(range(12), key=lambda place: NUMBERED[place])
    table = csv(
        id=range(1, 13),
        image=[pattern.format(NUMBERED[place]) for place in order],
        choice=[LABELS[place] for place in order],
    )
    assert by_name(look({"project.csv": table}, NUMBERED)) == dict(zip(NUMBERED, LABELS))


def test_an_upload_has_lost_the_spaces_and_brackets_of_its_name(look):
    table = csv(image=["0a1b2c3d-mole_1.jpg", "0a1b2c3e-mole_2.jpg"], label=["a", "b"])
    assert by_name(look({"t.csv": table}, ["mole (1).jpg", "mole (2).jpg"])) == {
        "mole (1).jpg": "a",
        "mole (2).jpg": "b",
    }


@pytest.mark.parametrize("pattern", ["2024_{}_left.jpg", "{}_jpg.rf.0a1b2c.jpg", "0a1b2c3d-{}.jpg", "{}/photo.jpg"])
def test_ids_inside_longer_names(look, pattern):
    files = [pattern.format(name) for name in NAMES]
    assert by_name(look({"t.csv": TRUTH_CSV}, files)) == dict(zip(files, LABELS))


def test_an_id_is_not_taken_for_the_start_of_a_longer_one(look):
    files = ["P1_x.jpg", "P10_x.jpg", "P1_2_x.jpg", "P11_x.jpg"]
    found = look({"t.csv": csv(id=["P1", "P10", "P1_2"], label=list("abc"))}, files)
    assert by_name(found) == dict(zip(files, "abc"))


def test_a_number_inside_names_counts_in_one_place_only(look):
    files = [f"case_{case}_{view}.jpg" for case in (1, 2, 3) for view in (1, 2)]
    found = look({"t.csv": csv(case=[1, 2, 3], label=list("abc"))}, files)
    assert by_name(found) == dict(zip(files, "aabbcc"))


@pytest.mark.parametrize(
    "files, columns",
    [
        (NUMBERED, {"row": range(1, 13)}),
        (NUMBERED, {"id": range(1, 13), "image": [f"other{number}.jpg" for number in range(12)]}),
        (FILES, {"id": range(1, 13)}),
    ],
)
def test_numbers_that_may_fit_by_chance_are_a_question(look, files, columns):
    tables = {"t.csv": csv(**columns, label=LABELS)}
    doubtful = next(iter(columns))
    assert asked(look(tables, files)) == ("id", [doubtful, ""])
    assert by_name(look(tables, files, id=doubtful)) == dict(zip(files, LABELS))
    assert set(by_name(look(tables, files, id="")).values()) == {""}


def test_a_question_shows_images_beside_each_candidate(look, tmp_path):
    found = look({"t.csv": csv(image=NAMES, dx=LABELS, diagnosis=list("xyz") * 4)})
    candidate = found.question.candidates[0]
    assert candidate.about == "2 classes: nevus, melanoma"
    assert candidate.samples[:2] == [(str(tmp_path / FILES[0]), "melanoma"), (str(tmp_path / FILES[4]), "nevus")]


@pytest.mark.parametrize("place", ["{}/metadata.csv", "{}.csv", "labels/{}.csv"])
def test_names_that_recur_in_each_split(look, place):
    files = ["train/1.jpg", "train/2.jpg", "test/1.jpg", "test/2.jpg", "test/3.jpg"]
    train = csv(file=["1.jpg", "2.jpg", "3.jpg"], label=list("aba"))  # its third image is gone
    test = csv(file=["1.jpg", "2.jpg"], label=list("ba"))
    found = look({place.format("train"): train, place.format("test"): test}, files)
    assert by_name(found) == dict(zip(files, "abba"))


def test_another_cell_of_the_row_tells_namesakes_apart(look):
    table = csv(patient=["p1", "p2"], file=["1.jpg", "1.jpg"], label=["a", "b"])
    assert by_name(look({"t.csv": table}, ["p1/1.jpg", "p2/1.jpg"])) == {"p1/1.jpg": "a", "p2/1.jpg": "b"}


def by_lesion(key, ids):
    return csv(**{key: ids[::2]}, MEL=[1, 1, 0, 0, 0, 0], NV=[0, 0, 1, 1, 1, 1])


@pytest.mark.parametrize(
    "key, own_key, ids",
    [
        ("lesion_id", "lesion_id", LESIONS),
        ("lesion_id", "Lesion No.", [6 - number // 2 for number in range(12)]),
        ("lesion_id", "id", [6 - number // 2 for number in range(12)]),
        ("specimen", "Biopsy", LESIONS),
    ],
)
def test_labels_come_through_a_shared_key(look, key, own_key, ids):
    images = csv(image=range(1, 13), skin_tone_class=[1, 2, 3] * 4, **{key: ids})
    found = look({"images.csv": images, "lesions.csv": by_lesion(own_key, ids)}, NUMBERED)
    assert by_name(found) == dict(zip(NUMBERED, ["MEL"] * 4 + ["NV"] * 8))
    assert found.images["lesion"].nunique() == 6


def test_labels_come_through_two_keys_in_a_chain(look):
    tables = {
        "a.csv": csv(patient=["x1", "x2"], diagnosis=["melanoma", "nevus"]),
        "b.csv": csv(lesion=LESIONS[::2], patient=["x1"] * 2 + ["x2"] * 4),
        "c.csv": csv(image=NAMES, lesion=LESIONS),
    }
    assert by_name(look(tables)) == TRUTH


def test_a_lesion_number_within_a_patient_is_joined_and_grouped_with_the_patient(look):
    patients = [f"P{number // 4}" for number in range(12)]
    numbers = [1, 1, 2, 2] * 3
    tables = {
        "images.csv": csv(image=NAMES, patient_id=patients, lesion_id=numbers),
        "lesions.csv": csv(patient_id=patients[::2], lesion_id=numbers[::2], dx=LABELS[::2]),
    }
    found = look(tables)
    assert by_name(found) == TRUTH
    assert found.images["lesion"].nunique() == 6


def test_rows_about_absent_images_do_not_reach_others_of_their_patient(look):
    tables = {
        "here.csv": csv(image=NAMES, patient_id="P1", label=[*LABELS[:-1], ""]),
        "absent.csv": csv(image=["gone_1"], patient_id="P1", label="melanoma"),
    }
    assert by_name(look(tables)) == dict(zip(FILES[:-1], LABELS))


EXTRA = [f"NEW_{number}" for number in range(6)]


@pytest.mark.parametrize(
    "name, table",
    [
        ("sample_submission.csv", csv(image=EXTRA, label=["nevus", "melanoma"] * 3)),
        ("answers.csv", csv(image=EXTRA, label=0)),
        ("answers.csv", csv(image=EXTRA, label="nevus")),
        ("answers.csv", csv(image=EXTRA, label=0.5)),
        ("answers.csv", csv(image=EXTRA, MEL=1, NV=0)),
        ("answers.csv", csv(image=NAMES, MEL=0.3, NV=0.7)),
        ("predictions.csv", csv(image=NAMES, label=LABELS[::-1])),
        ("model.csv", csv(image=NAMES, predicted_label=LABELS[::-1])),
        ("quality.csv", csv(image=NAMES, quality_class=["good", "bad"] * 6)),
        ("sexes.csv", csv(image=NAMES, male=[0, 1] * 6, female=[1, 0] * 6)),
        ("counts.csv", csv(label=["melanoma", "nevus"], count=[4, 8])),
        ("test.csv", csv(image=EXTRA, age=range(6), label=0)),
        ("pseudo_labels.csv", csv(image=EXTRA, label=["nevus", "melanoma"] * 3, round=1)),
        ("broken.xlsx", "not a workbook"),
        ("broken.json", '{"a": '),
        ("broken.parquet", "PAR1"),
    ],
)
def test_a_bystander_gives_no_label_and_ends_nothing(look, name, table):
    assert by_name(look({"train.csv": TRUTH_CSV, name: table}, FILES + [f"{each}.jpg" for each in EXTRA])) == TRUTH


def test_a_table_for_each_class_is_no_template(look):
    tables = {"a.csv": csv(image=NAMES[:6], label=1), "b.csv": csv(image=NAMES[6:], label=0)}
    assert by_name(look(tables)) == dict(zip(FILES, "111111000000"))


def test_tables_that_contradict_each_other_are_a_question(look):
    swapped = ["nevus"] * 4 + ["melanoma"] * 8
    tables = {"new.csv": TRUTH_CSV, "old.csv": csv(image=NAMES, label=swapped)}
    assert asked(look(tables)) == ("label", ["label (new.csv)", "label (old.csv)", ""])
    assert by_name(look(tables, label="label (new.csv)")) == TRUTH


@pytest.mark.parametrize("header", ["image,lesion_id", "image,label"])
def test_a_broken_table_of_ids_or_of_missing_labels_stops_the_import(look, header):
    tables = {"a.csv": csv(image=NAMES[1:], label=LABELS[1:]), "b.csv": f"{header}\n{NAMES[0]},x,y\n"}
    with pytest.raises(UserError, match="Row 2 of b.csv"):
        look(tables)


def test_labels_that_fit_no_image_are_not_dropped_in_silence(look):
    assert "t.csv seems to hold labels" in look({"t.csv": csv(image=EXTRA, label=list("ababab"))}).problem


@pytest.mark.parametrize("others", [{}, {"distance": [0.1, 0.2, 0.3]}])
def test_pairs_tie_their_images_in_chains(look, others):
    pairs = csv(first=[NAMES[0], NAMES[1], NAMES[5]], second=[NAMES[1], NAMES[2], NAMES[6]], **others)
    ties = by_name(look({"truth.csv": TRUTH_CSV, "list.csv": pairs}), "tie")
    assert list(ties.values()) == [FILES[0]] * 3 + [""] * 2 + [FILES[5]] * 2 + [""] * 5


def test_a_column_of_duplicates_ties_and_gives_no_label(look):
    found = look({"t.csv": csv(image=NAMES, label=LABELS, duplicate_of=[NAMES[-1]] + [""] * 11)})
    assert by_name(found) == TRUTH
    assert by_name(found, "tie")[FILES[-1]] == FILES[0]


@pytest.mark.parametrize(
    "lists",
    [
        {"train_indexes.csv": csv(indexes=range(8)), "test_indexes.csv": csv(indexes=range(8, 12))},
        {"train.txt": "\n".join("12345678"), "test.txt": "9\n10\n11\n12"},
        {"train.txt": "\n".join(FILES[:8]), "test.txt": "\n".join(FILES[8:])},
        {"test_lesions.csv": csv(lesion_id=["L4", "L5"])},
    ],
    ids=["rows from 0", "rows from 1", "names", "lesions"],
)
def test_lists_give_the_split(look, lists):
    found = look({"meta.csv": csv(image=NAMES, label=LABELS, lesion_id=LESIONS)} | lists)
    assert list(by_name(found, "split").values()) == ["train"] * 8 + ["test"] * 4


def test_row_numbers_count_the_rows_without_an_image_too(look):
    lists = {"train_idx.csv": csv(idx=range(8)), "test_idx.csv": csv(idx=range(8, 12))}
    found = look({"meta.csv": TRUTH_CSV} | lists, FILES[3:])
    assert list(by_name(found, "split").values()) == ["train"] * 5 + ["test"] * 4


def test_row_numbers_that_could_begin_at_0_or_1_are_a_question(look):
    lists = {"train_idx.csv": csv(idx=range(1, 8)), "test_idx.csv": csv(idx=range(8, 11))}
    found = look({"meta.csv": TRUTH_CSV} | lists)
    assert asked(found) == ("split", ["split (rows counted from 0)", "split (rows counted from 1)", ""])


ONE_HOT = {"MEL": [1] * 4 + [0] * 8, "NV": [0] * 4 + [1] * 4 + [0] * 4, "other": [0] * 8 + [1] * 4}


@pytest.mark.parametrize(
    "others",
    [{"age": range(40, 52)}, {"biopsied": [0, 1] * 6}, {"visits": [0, 1] * 5 + [1, 2]}, {"malignant": ONE_HOT["MEL"]}],
)
def test_one_hot_classes_among_other_numbers(look, others):
    found = look({"t.csv": csv(image=NAMES, **ONE_HOT, **others)})
    assert list(by_name(found).values()) == ["MEL"] * 4 + ["NV"] * 4 + ["other"] * 4


@pytest.mark.parametrize(
    "columns",
    [
        {"melanoma": [1] * 6 + [0] * 6, "itches": [0] * 5 + [1] * 7},
        {"skin_tone_class": [1, 2, 3] * 4},
        {"Hauttyp": [1, 2, 3] * 4},
    ],
)
def test_columns_that_may_be_bystanders_are_a_question(look, columns):
    assert asked(look({"meta.csv": csv(image=NAMES, **columns)})) == ("label", [*columns, ""])


def test_a_diagnosis_and_a_flag_that_happens_to_be_its_opposite_are_a_question(look):
    flags = [int(label == "melanoma") for label in LABELS]
    tables = {"labels.csv": csv(image=NAMES, melanoma=flags, biopsied=[1 - flag for flag in flags])}
    assert asked(look(tables))[0] == "label"
    assert by_name(look(tables, label="melanoma")) == dict(zip(FILES, map(str, flags)))


def test_two_opposite_flags_that_are_no_diagnoses_are_a_question(look):
    found = look({"labels.csv": csv(image=NAMES, ulcerated=[1, 0] * 6, biopsied=[0, 1] * 6)})
    assert asked(found) == ("label", ["class (from the table)", "ulcerated", "biopsied", ""])


def test_a_table_of_patient_facts_alone_gives_unlabelled_images(look):
    found = look({"meta.csv": csv(image=NAMES, sex=["f", "m"] * 6, lesion_id=LESIONS)})
    assert set(by_name(found).values()) == {""}


def test_a_folder_for_each_patient_is_not_taken_for_a_class(look):
    found = look({}, [f"{letter * 2}/{name}" for letter, name in zip("abcdefghijkl", FILES)])
    assert asked(found) == ("label", ["class (from folders)", ""])


def test_a_folder_for_each_case_is_its_group(look):
    found = look({}, [f"case {100 + number // 2}/{name}" for number, name in enumerate(FILES)])
    assert found.images["patient"].nunique() == 6


@pytest.mark.parametrize("values, lesions", [(["treated", "control"] * 6, 0), ([1, 2, 3] * 4, 0), (LESIONS, 6)])
def test_a_column_called_group_joins_images_only_if_it_holds_ids(look, values, lesions):
    found = look({"t.csv": csv(image=NAMES, label=LABELS, Group=values)})
    assert len(set(by_name(found, "lesion").values()) - {""}) == lesions


def test_many_large_groups_are_a_question(look):
    names = [f"a{number}.jpg" for number in range(200)]
    found = look({"t.csv": csv(image=names, label=["a", "b"] * 100, Group=list(range(8)) * 25)}, names)
    assert asked(found) == ("group", ["Group", ""])


BY_ROW = csv(image=NAMES, label=LABELS, lesion_id=LESIONS, image_type=["clinical: close-up", "dermoscopic"] * 6)
BY_COLUMN = csv(lesion_id=LESIONS[::2], label=LABELS[::2], clinic=FILES[::2], derm=FILES[1::2])


@pytest.mark.parametrize("table", [BY_ROW, BY_COLUMN], ids=["by row", "by column"])
@pytest.mark.parametrize("kind, kept", [("Dermoscopy", FILES[1::2]), ("clinical", FILES[::2]), ("all", FILES)])
def test_one_kind_of_image_can_be_kept(look, table, kind, kept):
    found = look({"t.csv": table}, image_type=kind)
    assert by_name(found) == {name: TRUTH[name] for name in kept}
    assert set(reasons(found)) == set(FILES) - set(kept)
    assert found.images["lesion"].nunique() == 6


@pytest.mark.parametrize("table, kept", [(BY_ROW, FILES), (BY_COLUMN, FILES[1::2])], ids=["by row", "by column"])
def test_two_kinds_of_image_are_announced(look, table, kept):
    found = look({"t.csv": table})
    assert list(by_name(found)) == kept
    assert list(found.image_types.values()) == [6, 6]
    assert "Each lesion has two kinds of image" in found.notes[-1]


def test_an_unknown_kind_of_image_is_refused(look):
    with pytest.raises(UserError, match="The kinds are: clinical: close-up, dermoscopic"):
        look({"t.csv": BY_ROW}, image_type="confocal")


def test_two_other_columns_of_images_are_a_question(look):
    tables = {"t.csv": csv(before=FILES[::2], after=FILES[1::2], label=LABELS[::2])}
    assert asked(look(tables)) == ("id", ["before", "after", "before + after", ""])
    both = look(tables, id="before + after")
    assert by_name(both) == TRUTH
    assert both.images["tie"].nunique() == 6


def test_the_question_of_a_table_that_leads_to_the_labels_comes_first(look):
    images = csv(lesion_id=LESIONS[::2], before=FILES[::2], after=FILES[1::2])
    tables = {"a.csv": images, "b.csv": csv(lesion_id=LESIONS[::2], dx=LABELS[::2])}
    assert look(tables).question.role == "id"
    assert by_name(look(tables, id="before + after")) == TRUTH


def test_the_given_table_may_be_keyed_by_lesion(look):
    tables = {"meta.csv": csv(image=NAMES, lesion_id=LESIONS, dx="x"), "own.csv": csv(lesion_id=LESIONS, kind=LABELS)}
    assert by_name(look(tables, given="own.csv")) == TRUTH


@pytest.mark.parametrize("name", ["excel.csv", "lines.jsonl", "table.parquet"])
def test_a_table_past_the_limit_is_refused(look, monkeypatch, name):
    monkeypatch.setattr(grids, "MAX_TABLE_BYTES", 20)
    monkeypatch.setattr(records, "MAX_TABLE_BYTES", 20)
    with pytest.raises(UserError, match="limit"):
        look({name: FORMATS[name]}, given=name)


@pytest.mark.parametrize(
    "text, message",
    [("[" * 100_000, "nested too deeply"), (json.dumps([{str(key): 1} for key in range(500)]), "same fields")],
    ids=["deep", "sparse"],
)
def test_json_that_is_no_table_is_refused(look, text, message):
    with pytest.raises(UserError, match=message):
        look({"t.json": text}, given="t.json")


def test_a_merged_cell_holds_for_each_of_its_rows(look):
    book = openpyxl.Workbook()
    for row in [("image", "label"), *zip(NAMES, LABELS)]:
        book.active.append(row)
    book.active.merge_cells("B2:B5")
    content = io.BytesIO()
    book.save(content)
    assert by_name(look({"t.xlsx": content.getvalue()})) == TRUTH


@pytest.mark.parametrize(
    "tables",
    [
        {"melanoma.txt": "\n".join(FILES[:4]), "nevus.txt": "\n".join(FILES[4:])},
        {"a.csv": csv(image=NAMES[:8], label=LABELS[:8]), "b.csv": csv(image=NAMES[8:], dx=LABELS[8:])},
        {"t.csv": csv(photos=[f"{a}; {b}" for a, b in zip(FILES[::2], FILES[1::2])], label=LABELS[::2])},
        {"t.csv": csv(image_name=NAMES, target=[0] * 4 + [1] * 8, target_name=LABELS)},
        {f"{name}.json": json.dumps({"name": name, "meta": {"dx": label}}) for name, label in zip(NAMES, LABELS)},
        {"t.csv": csv(image=NAMES, label=["melanoma.", "ｍelanoma", *LABELS[2:]])},
        {"t.csv": csv(image=NAMES, family_history=LABELS[::-1], Befund=LABELS)},
    ],
    ids=[
        "a list for each class",
        "two titles",
        "several files in a cell",
        "not ISIC 2020",
        "a file for each image",
        "slips",
        "history",
    ],
)
def test_other_ways_to_write_the_same_labels(look, tables):
    assert by_name(look(tables)) == TRUTH


def test_isic_2016_codes_its_test_table(look):
    words = csv(image=NAMES[:8], label=["benign", "malignant"] * 4)
    codes = csv(image=NAMES[8:], label=[0.0, 1.0] * 2)
    found = look({"training.csv": words, "test.csv": codes})
    assert list(by_name(found).values()) == ["benign", "malignant"] * 6
    assert list(by_name(found, "split").values()) == ["train"] * 8 + ["test"] * 4


@pytest.mark.parametrize("labels", [["sharp", "blurry"] * 6, LABELS[::-1], LABELS[:5] + [""] * 7])
def test_a_table_at_odds_with_folders_of_diagnoses_is_a_question(look, labels):
    found = look({"t.csv": csv(image=NAMES, label=labels)}, [f"{TRUTH[name]}/{name}" for name in FILES])
    assert asked(found) == ("label", ["label", "class (from folders)", ""])


def test_keys_that_start_again_in_each_split_stay_in_their_own(look):
    tables = {
        "train_images.csv": csv(image=NAMES[:6], case_id=[1, 1, 2, 2, 3, 3]),
        "test_images.csv": csv(image=NAMES[6:], case_id=[1, 1, 2, 2, 3, 3]),
        "train_cases.csv": csv(case_id=[1, 2, 3], dx=LABELS[:6:2]),
    }
    assert by_name(look(tables)) == dict(zip(FILES[:6], LABELS))


def test_placeholders_are_neither_labels_nor_ids(look):
    found = look({"t.csv": csv(image=NAMES, label=["?", "#N/A", *LABELS[2:]], patient_id=[-1, "missing"] * 6)})
    assert by_name(found) == dict(zip(FILES[2:], LABELS[2:]))
    assert set(by_name(found, "patient").values()) == {""}


@pytest.mark.parametrize(
    "table, tied",
    [
        (csv(a=NAMES[:2], b=NAMES[2:4], conclusion=["Duplicate", "Different"]), [FILES[0], FILES[2]]),
        (csv(image=NAMES[:3], duplicate_group=[1, 2, 1]), [FILES[0], FILES[2]]),
        (csv(a=NAMES[:-1], b=NAMES[1:]), []),
    ],
    ids=["a verdict", "numbered sets", "a chain through all"],
)
def test_only_real_duplicates_are_tied(look, table, tied):
    ties = by_name(look({"truth.csv": TRUTH_CSV, "duplicates.csv": table}), "tie")
    assert [name for name, tie in ties.items() if tie] == tied


def test_one_name_in_a_folder_for_each_kind_is_one_lesion(look):
    files = [f"{kind}/{name}" for kind in ("clinical", "dermoscopic") for name in FILES]
    found = look({"t.csv": TRUTH_CSV}, files)
    assert found.image_types == {"clinical": 12, "dermoscopic": 12}
    assert found.images["tie"].nunique() == 12
    assert set(found.images["namesake"]) == {""}


def test_a_table_of_only_melanomas_may_be_a_template_or_a_supplement(look):
    tables = {"all.csv": TRUTH_CSV, "more.csv": csv(image=EXTRA, label="melanoma")}
    found = look(tables, FILES + [f"{name}.jpg" for name in EXTRA])
    assert asked(found) == ("label", ["label (all.csv)", "label (all.csv, more.csv)", ""])


def test_a_header_of_two_rows(look):
    rows = csv(image=NAMES, clinical=["nevus"] * 11 + ["melanoma"], histological=LABELS).split("\n", 1)[1]
    found = look({"t.csv": "Image,Diagnosis,\n,Clinical,Histological\n" + rows})
    assert asked(found) == ("label", ["Diagnosis Clinical", "Diagnosis Histological", ""])


def test_an_unreadable_file_may_hold_the_only_labels(look):
    tables = {"export.json": FORMATS["list.json"][:-1]}
    assert "export.json is not valid JSON" in look(tables).problem
    assert set(by_name(look(tables, label="")).values()) == {""}


def test_a_row_about_an_absent_image_is_not_matched_by_the_patient_in_its_name(look):
    files = ["P1_a.jpg", "P2_a.jpg"]
    found = look({"t.csv": csv(patient=["P1", "P2"], file=["x.jpg", "y.jpg"], label=["a", "b"])}, files)
    assert asked(found) == ("id", ["patient", ""])


def test_a_number_is_found_after_the_word_of_its_column(look):
    files = [f"{13 - case:03}_case_{case}_{13 - case}.jpg" for case in range(1, 13)]
    assert by_name(look({"t.csv": csv(case=range(1, 13), label=LABELS)}, files)) == dict(zip(files, LABELS))


def test_a_number_that_fits_two_places_of_the_names_is_a_question(look):
    files = [f"2024-{13 - number:02}-15_{number}.jpg" for number in range(1, 13)]
    assert asked(look({"t.csv": csv(image=range(1, 13), label=LABELS)}, files)) == ("id", ["image", ""])


def test_a_vague_title_does_not_win_over_a_table_of_lesions(look):
    images = csv(image=NAMES, lesion_id=LESIONS, category=["I", "II", "III"] * 4)
    found = look({"a.csv": images, "b.csv": csv(lesion_id=LESIONS[::2], outcome=["pos", "neg"] * 3)})
    assert asked(found) == ("label", ["category", "outcome", ""])


def test_listed_numbers_that_could_be_rows_or_cases_are_a_question(look):
    lists = {"train.txt": "\n".join("12345678"), "test.txt": "9\n10\n11\n12"}
    found = look({"meta.csv": csv(case_num=range(12, 0, -1), image=NAMES, label=LABELS)} | lists)
    assert asked(found) == ("split", ["split (rows counted from 1)", "split (by the table's own numbers)", ""])


def test_a_template_does_not_replace_one_hot_classes_with_unknown_names(look):
    truth = csv(image=NAMES, alpha=ONE_HOT["MEL"], beta=ONE_HOT["NV"], gamma=ONE_HOT["other"])
    found = look({"a.csv": truth, "b.csv": csv(image=EXTRA, label="benign")}, FILES + [f"{name}.jpg" for name in EXTRA])
    assert list(by_name(found).values()) == ["alpha"] * 4 + ["beta"] * 4 + ["gamma"] * 4
