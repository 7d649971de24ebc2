"""A user's own feature tables, the export of folds, and another tool's predictions."""

import pickle
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from extending import TONES
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from support import import_folder, put, run, study, subject_of

from lesionlab.core.datasets.dataset import View
from lesionlab.core.datasets.external import suggest_external
from lesionlab.core.datasets.own.joining import join
from lesionlab.core.descriptors import DESCRIPTORS
from lesionlab.core.errors import UserError
from lesionlab.core.features.blocks import features_of
from lesionlab.core.learning.metrics import METRICS
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.parts import blocks_of, why_unavailable
from lesionlab.service import datasets, feature_tables, outside, results
from lesionlab.service.export import tables as exports
from lesionlab.service.lab import Lab
from lesionlab.store.workspace import restore

FIVE_FOLDS = study("gray", "ldn", "logistic")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A workspace of this file's own, so that its tables are among no other test's descriptors."""
    with closing(Lab(tmp_path_factory.mktemp("own tables"))) as opened:
        yield opened
    DESCRIPTORS.replace("tables", {})


@pytest.fixture(scope="module")
def dataset(lab, lesions):
    return import_folder(lab, lesions)


@pytest.fixture(scope="module")
def three_classes(lab, tmp_path_factory):
    names = [f"{label}/{number}.png" for label in ("bcc", "mel", "nv") for number in range(10)]
    return import_folder(lab, put(tmp_path_factory.mktemp("three"), *names, first_seed=7000))


def images_named(*names):
    return pd.DataFrame(
        {"name": names, "path": [f"/data/{name}" for name in names], "digest": [f"#{n}" for n in names]}
    )


def joined_to(names, table, id_column=None, others=()):
    return join(table, images_named(*names), images_named(*others), id_column)


def written(folder, text):
    (folder / "table.csv").write_text(text, "utf-8")
    return folder / "table.csv"


SPELLINGS = [
    lambda name: name,
    lambda name: name.upper(),
    lambda name: name.split("/")[1],
    lambda name: name.split("/")[1].removesuffix(".jpg"),
    lambda name: str(int(name.split("/")[1].removesuffix(".jpg"))),
    lambda name: "D:\\study\\" + name.replace("/", "\\"),
    lambda name: "/mnt/converted/" + name.replace(".jpg", ".nii.gz"),
    lambda name: f"https://example.org/{name}?expires=1",
]
WRITERS = {
    "commas.csv": lambda table, path: table.to_csv(path, index=False),
    "with index.csv": lambda table, path: table.to_csv(path),
    "semicolons.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
    "tabs.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "book.xlsx": lambda table, path: table.to_excel(path, index=False),
    "lines.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "indexed.parquet": lambda table, path: table.set_index("image").to_parquet(path),
}


@pytest.mark.parametrize("filename", WRITERS)
@given(
    numbers=st.lists(st.integers(0, 999), min_size=3, max_size=12, unique=True),
    spell=st.sampled_from(SPELLINGS),
    columns=st.permutations(["image", "size", "count"]),
    data=st.data(),
)
def test_each_row_finds_its_image_in_any_order_spelling_and_format(
    tmp_path_factory, filename, numbers, spell, columns, data
):
    names = [f"{'ab'[number % 2]}/{number:03}.jpg" for number in numbers]
    sizes = np.array(numbers) + 0.25
    table = pd.DataFrame({"image": map(spell, names), "size": sizes, "count": numbers[::-1]})[columns]
    path = tmp_path_factory.getbasetemp() / filename
    WRITERS[filename](table.iloc[data.draw(st.permutations(range(len(names))))], path)

    joined = joined_to(names[1:], path)

    assert joined.id_column == "image"
    assert sorted(joined.image) == list(range(len(names) - 1))
    assert joined.numbers("size").values.tolist() == sizes[1:][joined.image].tolist()
    assert joined.without_image == 1


@given(order=st.permutations(["a/1.jpg", "b/1.jpg", "a/2.jpg", "b/2.jpg"]), kept=st.integers(1, 4))
def test_namesakes_are_told_apart_by_their_folders(order, kept):
    names = sorted(order)[:kept]
    table = pd.DataFrame({"file": [f"C:/elsewhere/{name}" for name in order], "own name": order})
    joined = joined_to(names, table, "file")
    assert joined.cells["own name"].tolist() == [names[image] for image in joined.image]


def test_the_row_of_an_image_outside_a_view_is_not_its_namesakes():
    table = pd.DataFrame({"file": ["x/b/1.jpg", "x/a/2.jpg"], "size": [0.5, 1.5]})
    assert joined_to(["a/1.jpg", "a/2.jpg"], table, others=["b/1.jpg"]).image.tolist() == [1]


@pytest.mark.parametrize(
    ("names", "text", "message"),
    [
        (["a/1.jpg", "b/1.jpg"], "image,size\n1,0.5\n", "fits different images: a/1.jpg and b/1.jpg"),
        (["1.jpg", "1.png"], "image,size\n1,0.5\n", "fits different images"),
        (["1.jpg", "2.jpg", "3.jpg"], "left,right,size\n1,2,0.5\n2,3,0.5\n3,1,0.5\n", "could both name"),
        (["0.jpg", "1.jpg"], ",size,depth\n0,0.5,0.1\n1,1.5,0.2\n", "may just number the rows"),
        (["a.jpg"], "image,size\nb,0.5\n", "No column of table.csv names the images"),
        (["a.jpg", "b.jpg"], "image,size,depth\na,0,5,1\nb,1,1\n", "Row 2 .* has 4 cells"),
        (["a.jpg", "b.jpg"], "image,size,depth\na,0.5,1\nb,1", "Row 3 .* has 2 cells"),
        (["a.jpg"], "", "No column"),
    ],
)
def test_a_join_that_would_be_a_guess_is_refused(tmp_path, names, text, message):
    with pytest.raises(UserError, match=message):
        joined_to(names, written(tmp_path, text))


def test_a_named_id_column_settles_a_doubt(tmp_path):
    path = written(tmp_path, "left,right,size\n1,2,0.5\n2,1,0.5\n")
    assert joined_to(["1.jpg", "2.jpg"], path, "Right").image.tolist() == [1, 0]
    with pytest.raises(UserError, match="No column 'middle'"):
        joined_to(["1.jpg", "2.jpg"], path, "middle")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,5", "1.234", "1.234,5", "−1,5E-2"], [0.5, 1234, 1234.5, -0.015]),
        (["0.5", "1,234", "1 234.5", "50%"], [0.5, 1234, 1234.5, 0.5]),
        (["1.234", " 2 ", "NA", "TRUE"], [1.234, 2, np.nan, 1]),
    ],
)
def test_numbers_are_read_by_the_tables_own_decimal_mark(cells, expected):
    names = ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]
    numbers = joined_to(names, pd.DataFrame({"image": names, "size": cells})).numbers("size")
    np.testing.assert_array_equal(numbers.values, expected)
    assert not numbers.is_text.any()


def features_for(dataset, seed=0):
    """A table with one feature that tells the class in part, and one of noise."""
    noise = np.random.default_rng(seed).normal(size=(2, len(dataset.y)))
    return pd.DataFrame({"image": dataset.images["name"], "signal": 2 * dataset.y + noise[0], "noise": noise[1]})


def add(lab, dataset, table, name="own"):
    return feature_tables.add(lab, Job(), name, table, [dataset.record.name])


def columns_of(name):
    return [feature.name for feature in DESCRIPTORS[name].features]


def test_a_table_works_alone_in_a_hybrid_and_with_rfe(lab, dataset):
    table = features_for(dataset)
    table.loc[:9, "noise"] = np.nan
    summary = add(lab, dataset, table.sample(frac=1, random_state=0), "Own")
    cells = run(lab, dataset, study("gray", ["own", "own+ldn"], "logistic", selections=["none", "rfe"]))

    assert (summary.name, summary.features, summary.images) == ("own", 2, 100)
    assert cells["error"].tolist() == [""] * 4
    assert cells["auc"].min() > 0.75
    selecting = cells[(cells["descriptor"] == "own") & (cells["selection"] == "rfe")].iloc[0]
    assert [each.name for each in features_of(blocks_of(selecting["recipe"]))] == ["own: signal", "own: noise"]
    assert (lab.cells.selection(selecting["key"])["ranks"].argmin(axis=1) == 0).all()


def test_only_other_numbers_renew_the_cache(lab, dataset):
    chosen = study([], "own", "logistic")
    add(lab, dataset, features_for(dataset, seed=1))
    [first] = run(lab, dataset, chosen)["recipe"]
    add(lab, dataset, features_for(dataset, seed=1).iloc[::-1])
    assert run(lab, dataset, chosen)["cached"].all()
    add(lab, dataset, features_for(dataset, seed=2))
    assert not run(lab, dataset, chosen)["cached"].any()
    assert why_unavailable(first)


def test_bystanders_are_left_out_and_named(lab, dataset):
    rng = np.random.default_rng(0)
    nearly_the_label = dataset.y.copy()
    nearly_the_label[0] = 1 - nearly_the_label[0]
    features = {
        "original_glcm_Id": rng.random(100),
        "area": rng.integers(0, 5000, 100),
        "ulcerated": rng.integers(0, 2, 100),
    }
    bystanders = {
        "diagnostics_Mask-original_VoxelNum": rng.integers(0, 5000, 100),
        "Mask": "masks/" + dataset.images["name"],
        "Unnamed: 0": rng.permutation(100) * 3,
        "n": np.arange(100) * 2 + 7,
        "shuffled": rng.permutation(100),
        "patient_id": rng.integers(0, 40, 100),
        "f16": dataset.images["name"].str.extract(r"(\d+)")[0].astype(int),
        "kfold": rng.integers(0, 5, 100),
        "target": rng.integers(0, 2, 100),
        "f17": dataset.y * 0.3 + 0.1,
        "f18": nearly_the_label,
        "subtype": dataset.y * 2 + rng.integers(0, 2, 100),
        "thickness": np.where(dataset.y == 0, rng.random(100), np.nan),
        "unused": np.nan,
    }
    summary = add(lab, dataset, pd.DataFrame({"Image": dataset.images["name"]} | bystanders | features))
    assert columns_of("own") == list(features)
    assert [name for name in bystanders if name not in " ".join(summary.notes)] == []


def test_a_column_of_vectors_gives_a_feature_for_each_place(lab, dataset):
    vectors = np.random.default_rng(0).random((100, 3), np.float32)
    add(lab, dataset, pd.DataFrame({"embedding": list(vectors)}, dataset.images["name"].tolist()))
    np.testing.assert_array_equal(DESCRIPTORS["own"].look_up(dataset), vectors)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("error", "holds 'error' in row 4"), ("inf", "infinity"), ("1e30", "Scale the column down")],
)
def test_an_unusable_cell_is_named(lab, dataset, cell, message):
    table = features_for(dataset).astype(str)
    table.loc[3, "noise"] = cell
    with pytest.raises(UserError, match=message):
        add(lab, dataset, table)


def test_a_column_of_which_many_numbers_cannot_be_read_is_not_dropped(lab, dataset):
    table = features_for(dataset).assign(skew=["(0.5)", "(0.1)", "(2.5)", "0.3"] * 25)
    with pytest.raises(UserError, match="column skew"):
        add(lab, dataset, table)


def test_a_comma_that_could_be_either_mark_is_refused(lab, dataset):
    table = pd.DataFrame({"image": dataset.images["name"], "area": ["1,234", "987", "55", "2,500"] * 25})
    with pytest.raises(UserError, match="holds '1,234' in row 1"):
        add(lab, dataset, table)


def test_every_image_needs_one_set_of_values(lab, dataset):
    table = features_for(dataset)
    assert add(lab, dataset, pd.concat([table, table[:3]])).images == 100
    with pytest.raises(UserError, match="row 1 .* and row 101 .* different values"):
        add(lab, dataset, pd.concat([table, table[:1].assign(noise=9.5)]))
    with pytest.raises(UserError, match=f"1 of the 100 images .*: {table['image'][0]}"):
        add(lab, dataset, table[1:])


@pytest.mark.parametrize("name", ["LBP", "tcs", "a+b", "../up", "", "x" * 300])
def test_a_name_that_a_study_could_not_use_is_refused(lab, dataset, name):
    with pytest.raises(UserError, match="name"):
        add(lab, dataset, features_for(dataset), name)


def test_a_table_and_a_plugin_do_not_share_a_name_in_silence(lab, dataset, install):
    add(lab, dataset, features_for(dataset), "tones")
    install(TONES)
    [table] = [table for table in feature_tables.listed(lab) if table.name == "tones"]
    assert "A plugin has taken this name" in table.notes[-1]
    with pytest.raises(UserError, match="name of a plugin"):
        add(lab, dataset, features_for(dataset), "tones")


def test_values_follow_renamed_files_views_and_external_tests(lab, dataset, tmp_path):
    names = [f"{label}/{label}{number}.png" for label in dataset.classes for number in range(6)]
    other = import_folder(lab, put(tmp_path, *names))
    chosen = study([], "own", "logistic")
    add(lab, dataset, features_for(dataset))
    failed = run(lab, dataset, chosen, suggest_external(dataset, other))
    assert "has no row for 12 images" in failed["error"][1]

    table = pd.concat([features_for(dataset), features_for(other)])
    feature_tables.add(lab, Job(), "own", table, [dataset.record.name, other.record.name])
    before = DESCRIPTORS["own"].look_up(other)
    (tmp_path / names[0]).rename(tmp_path / names[0].replace("0", "renamed"))
    renamed = datasets.rescan(lab, Job(), other.record)
    np.testing.assert_array_equal(DESCRIPTORS["own"].look_up(renamed), before)
    assert run(lab, dataset, chosen, suggest_external(dataset, other))["error"].tolist() == ["", ""]
    view = datasets.add_view(lab, "few", View(dataset.record.name, {name: name for name in dataset.classes}, 15))
    assert run(lab, view, chosen)["error"].tolist() == [""]


def test_a_worker_is_sent_no_values(lab, dataset):
    wide = pd.DataFrame(np.random.default_rng(0).random((100, 50)), dataset.images["name"])
    add(lab, dataset, wide)
    DESCRIPTORS["own"].look_up(dataset)
    assert len(pickle.dumps(DESCRIPTORS["own"].look_up)) < 200


def test_another_labs_change_is_noticed_and_a_backup_holds_the_table(lab, dataset, tmp_path):
    summary = add(lab, dataset, features_for(dataset), "passing")
    values = DESCRIPTORS["passing"].look_up(dataset)
    lab.backup(tmp_path / "backup.zip")
    with closing(Lab(lab.home)) as other:
        other.tables.remove("passing")
    lab.refresh_plugins()
    assert "passing" not in DESCRIPTORS

    restore(tmp_path / "backup.zip", tmp_path / "restored")
    with closing(Lab(tmp_path / "restored")) as restored:
        assert summary in feature_tables.listed(restored)
        np.testing.assert_array_equal(DESCRIPTORS["passing"].look_up(dataset), values)


def test_a_removal_spares_a_table_that_has_been_replaced(lab, dataset):
    shown = add(lab, dataset, features_for(dataset, seed=1))
    add(lab, dataset, features_for(dataset, seed=2))
    with pytest.raises(UserError, match="replaced meanwhile"):
        feature_tables.remove(lab, "own", shown.revision)
    feature_tables.remove(lab, "own")
    with pytest.raises(UserError, match="no feature table 'own'"):
        feature_tables.remove(lab, "own")


def test_a_damaged_table_is_named_and_stops_nothing_else(lab, dataset):
    add(lab, dataset, features_for(dataset), "broken")
    [path] = lab.imports.rglob("*broken*")
    path.write_bytes(path.read_bytes()[:500])
    lab.refresh_plugins()
    [broken] = [table for table in feature_tables.listed(lab) if table.name == "broken"]
    assert "damaged" in broken.notes[0]
    assert "broken" not in DESCRIPTORS
    feature_tables.remove(lab, "broken")


def imported(lab, dataset, table, chosen=FIVE_FOLDS):
    """Add predictions, and return their row of the results."""
    study_id = outside.add_predictions(lab, "Tool", table, dataset, chosen, "test")
    cells = results.table(lab, dataset.record.name)
    return cells[cells["study"] == study_id].iloc[0]


@pytest.fixture(scope="module")
def answers(lab, dataset):
    """The tested rows of the folds, with a tool's probability `p` of melanoma and the label that follows."""
    tested = outside.folds(lab, dataset, FIVE_FOLDS).query("role == 'test'").reset_index(drop=True)
    p = 0.3 * (tested["label"] == "melanoma") + 0.7 * np.random.default_rng(0).random(len(tested))
    return tested.assign(p=p, said=np.where(p >= 0.5, "melanoma", "nevus"))


@pytest.mark.parametrize("splitting", [{}, {"repeats": 2}, {"split": "holdout", "repeats": 3}])
@pytest.mark.parametrize("data", ["dataset", "three_classes"])
def test_exported_predictions_agree_with_the_folds_and_read_back_equal(lab, request, tmp_path, data, splitting):
    dataset = request.getfixturevalue(data)
    chosen = study("gray", "ldn", "logistic", seed=3, **splitting)
    own = run(lab, dataset, chosen).iloc[0]
    exported = exports.predictions(lab.cells.predictions(own["key"]), dataset)
    tested = outside.folds(lab, dataset, chosen).query("role == 'test'")
    shared = ["name", "label", "group", "repeat", "fold"]
    assert tested[shared].to_numpy().tolist() == exported[shared].to_numpy().tolist()

    (tmp_path / "export.csv").write_bytes(exports.to_csv(exported.sample(frac=1, random_state=0)))
    measures = [metric + end for metric in METRICS for end in ("", "_low", "_high")]
    for table in (tmp_path / "export.csv", exported.drop(columns="repeat"), exported.drop(columns="fold")):
        theirs = imported(lab, dataset, table, chosen)
        assert theirs["plan"] == own["plan"]
        np.testing.assert_array_equal(theirs[measures].astype(float), own[measures].astype(float))


def test_the_folds_say_which_images_are_left_out(lab, tmp_path):
    rows = [f"{number},{'ab'[number % 2]},{'train' if number < 8 else 'test'},{number % 10}" for number in range(11)]
    put(tmp_path, *(f"{number}.png" for number in range(11)))
    written(tmp_path, "\n".join(["image,label,split,lesion_id", *rows]))
    folds = outside.folds(lab, import_folder(lab, tmp_path), FIVE_FOLDS)
    assert folds["role"].value_counts().to_dict() == {"train": 7, "test": 3, "left out": 1}
    assert folds.set_index("name")["role"]["0.png"] == "left out"


def logit(p):
    return np.log(p / (1 - p))


def coded(labels, one="melanoma"):
    return (labels == one).astype(int)


@pytest.mark.parametrize(
    "columns",
    [
        lambda rows: {"probability": rows["p"]},
        lambda rows: {"prediction": rows["p"], "label": rows["label"].str.upper(), "fold": rows["fold"] + 1},
        lambda rows: {"P(Naevus)": 1 - rows["p"]},
        lambda rows: {"MEL": rows["p"], "NV": 1 - rows["p"]},
        lambda rows: {"logit_melanoma": logit(rows["p"]) + rows["group"], "logit_nevus": rows["group"]},
        lambda rows: {"y_true": coded(rows["label"], "nevus"), "prob_0": rows["p"], "prob_1": 1 - rows["p"]},
        lambda rows: {"target": coded(rows["label"]), "y_pred": coded(rows["said"]), "score": logit(rows["p"])},
        lambda rows: {"melanoma": coded(rows["label"]), "p melanoma": rows["p"]},
    ],
)
def test_scores_are_understood_in_any_layout(lab, dataset, answers, columns):
    cell = imported(lab, dataset, pd.DataFrame({"image": answers["name"]} | columns(answers)))
    assert cell["auc"] == pytest.approx(roc_auc_score(answers["label"] == "melanoma", answers["p"]))
    assert cell["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(answers["label"], answers["said"]))


def test_a_tools_own_threshold_is_kept(lab, dataset, answers):
    said = np.where(answers["p"] > 0.35, "melanoma", "nevus")
    cell = imported(lab, dataset, answers[["name", "p"]].assign(predicted=said))
    assert cell["auc"] == pytest.approx(roc_auc_score(answers["label"] == "melanoma", answers["p"]))
    assert cell["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(answers["label"], said))
    stored = lab.cells.predictions(cell["key"])
    assert roc_auc_score(dataset.y[stored.row], stored.scores[:, 1]) == pytest.approx(cell["auc"])


def test_labels_alone_have_no_auc_and_are_paired_with_own_cells(lab, dataset, answers):
    own = run(lab, dataset, FIVE_FOLDS)
    filled_in = outside.folds(lab, dataset, FIVE_FOLDS).merge(answers[["name", "fold", "said"]], how="left")
    cell = imported(lab, dataset, filled_in.rename(columns={"said": "Predicted class"}))
    assert cell[["auc", "auc_low", "auc_high"]].isna().all()
    assert cell["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(answers["label"], answers["said"]))
    exported = exports.predictions(lab.cells.predictions(cell["key"]), dataset)
    assert imported(lab, dataset, exported)["key"] == cell["key"]

    subject = subject_of(lab, pd.DataFrame([cell]))
    assert "cannot check that the tool kept to these folds" in subject.notes[-1]
    cells = results.table(lab, dataset.record.name)
    ranking = results.rank(lab, cells[cells["key"].isin([cell["key"], own["key"][0]])], subject.outline)
    assert ranking.cells["p"].notna().tolist() == [False, True]


def test_other_predictions_under_one_name_are_another_cell(lab, dataset, answers):
    first = imported(lab, dataset, answers[["name", "p"]])
    assert imported(lab, dataset, answers[["name", "p"]][::-1])["study"] == first["study"]
    assert imported(lab, dataset, answers[["name"]].assign(p=answers["p"] / 2))["key"] != first["key"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lambda rows: rows[["name", "p"]][1:], "1 of the 100 test images"),
        (lambda rows: rows[["name", "label"]], "No column .* is clearly a prediction"),
        (lambda rows: rows[["name"]].assign(MEL=coded(rows["label"]), NV=coded(rows["label"], "nevus")), "No column"),
        (lambda rows: rows[["name", "p"]].assign(label=rows["said"]), "call it 'predicted'"),
        (lambda rows: rows[["name", "p"]].assign(fold=np.arange(100) % 5), "other folds"),
        (lambda rows: rows[["name", "p"]].assign(fold=0), "other folds"),
        (lambda rows: rows[["name", "p"]].assign(repeat=np.arange(100) % 2), "has 2 repeats, and the study has 1"),
        (lambda rows: pd.concat([rows, rows[:1].assign(p=0.123)])[["name", "p"]], "different predictions"),
        (lambda rows: rows[["name"]].assign(predicted=coded(rows["said"])), "Write one of the classes"),
        (lambda rows: rows[["name", "p"]].assign(y_true=coded(rows["label"], "nevus")), "not clear which class"),
        (lambda rows: rows[["name"]].assign(score=logit(rows["p"])), "between 0 and 1"),
        (lambda rows: rows[["name"]].assign(p=rows["p"].shift()), "holds nothing in row 1"),
        (lambda rows: rows[["name"]].assign(p=abs(rows["p"] - 0.5) + 0.5, pred=rows["said"]), "does not rise"),
        (lambda rows: rows[["name"]].assign(pred_a=rows["said"], pred_b=rows["said"]), "Several columns"),
    ],
)
def test_predictions_that_could_mislead_are_refused(lab, dataset, answers, table, message):
    with pytest.raises(UserError, match=message):
        imported(lab, dataset, table(answers))


def test_repeats_need_a_column(lab, dataset, answers):
    with pytest.raises(UserError, match="needs a column 'repeat' or 'fold'"):
        imported(lab, dataset, answers[["name", "p"]], study(repeats=2))


def test_several_classes_need_every_score_and_a_label_that_has_the_largest(lab, three_classes):
    table = three_classes.images[["name"]].assign(p_bcc=0.2, p_melanoma=0.4, p_nevus=0.4)
    assert imported(lab, three_classes, table.assign(predicted="nv"))["recall"] == pytest.approx(1 / 3)
    with pytest.raises(UserError, match="does not have the largest score"):
        imported(lab, three_classes, table.assign(predicted="bcc"))
    with pytest.raises(UserError, match="no score in the table for bcc"):
        imported(lab, three_classes, table.drop(columns="p_bcc"))
