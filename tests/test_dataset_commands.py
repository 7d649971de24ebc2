"""Importing, labelling, regrouping and classifying a dataset, from Python and from the command line."""

import shutil
import signal
import threading
from contextlib import nullcontext

import pandas as pd
import pytest
from archive import stand_in
from commands import answer, complaint, printed, text
from support import put, until

from lesionlab import Lab, Notice, Study, UserError
from lesionlab.core.datasets.download import isic
from lesionlab.service import scanning

PHOTOS = [f"{letter}.png" for letter in "abcdef"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("home"), progress=False) as opened:
        yield opened


@pytest.fixture(autouse=True)
def commands_share_the_lab(lab, monkeypatch):
    """Else each command would start workers of its own."""
    monkeypatch.setattr("lesionlab.commands.lab._CommandLab", lambda scheduler: nullcontext(lab))


@pytest.fixture
def folder(tmp_path):
    """Six pictures and no labels. The folder's name is also that of its dataset, and no other test's."""
    return put(tmp_path, *PHOTOS, first_seed=0)


@pytest.fixture
def photos(lab, folder):
    return lab.add_dataset(folder)


@pytest.fixture(scope="module")
def model(lab, tmp_path_factory):
    files = [f"{label}/{number}.png" for label in ("MEL", "NV") for number in range(6)]
    known = lab.add_dataset(put(tmp_path_factory.mktemp("known"), *files, first_seed=0), name="known")
    return lab.train(Study(descriptors="moments", classifiers="logistic", size=32, folds=2), known, "small")


def write_table(folder, **columns):
    pd.DataFrame({"image": PHOTOS} | columns).to_csv(folder / "table.csv", index=False)


def labels_of(dataset):
    return dataset.images.set_index("name")["label"].loc[PHOTOS].tolist()


# Importing


def test_a_question_lists_what_each_candidate_would_give(lab, folder):
    write_table(folder, diagnosis=["mel", "nv"] * 3, category=["flat", "flat", "raised"] * 2)
    asked = complaint(lab.home, "import", folder)
    assert "diagnosis: 2 classes" in asked
    assert "raised" in asked
    assert "--label-column" in asked
    assert folder.name not in lab.dataset_names()


def test_no_labels_ignores_those_of_the_source_until_a_rescan_names_them(lab, folder):
    write_table(folder, diagnosis=["mel", "nv"] * 3)
    imported = answer(lab.home, "import", folder, "--no-labels")
    assert imported["unlabelled"] == 6
    assert imported["classes"] == {}
    assert imported["positive"] is None
    assert answer(lab.home, "rescan", folder.name) == imported
    assert answer(lab.home, "rescan", folder.name, "--label-column", "diagnosis")["classes"] == {"mel": 3, "nv": 3}


def test_one_kind_of_image_is_kept_until_a_rescan_asks_for_all(lab, folder):
    write_table(folder, label=["mel", "mel", "nv"] * 2, image_type=["dermoscopic", "clinical: close-up"] * 3)
    assert answer(lab.home, "import", folder, "--image-type", "Dermoscopic")["images"] == 3
    assert answer(lab.home, "rescan", folder.name)["images"] == 3
    assert answer(lab.home, "rescan", folder.name, "--image-type", "all")["images"] == 6


def test_an_unlabelled_dataset_is_shown_and_listed(lab, photos):
    assert "  without a label: 6" in repr(photos).splitlines()
    assert lab.datasets().set_index("name").at[photos.name, "unlabelled"] == 6
    with pytest.raises(UserError, match="no classes to draw"):
        photos.plot_classes()


def test_text_has_full_names_and_json_has_codes(lab, model):
    assert "  MEL (melanoma): 6 (positive)" in text(lab.home, "dataset", "known").splitlines()
    assert answer(lab.home, "dataset", "known")["classes"] == {"MEL": 6, "NV": 6}


def test_many_skipped_files_are_summed_up_in_text_and_listed_on_request(lab, folder):
    empty = [f"empty {number:02}.jpg" for number in range(40)]
    for name in empty:
        (folder / name).touch()
    [summed_up, where_all_are] = text(lab.home, "import", folder).splitlines()[-2:]
    assert summed_up.startswith("Skipped 40 files (empty 00.jpg, ")
    assert "empty 04.jpg and 35 more), each because" in summed_up
    assert f"lesionlab dataset {folder.name} --skipped" in where_all_are
    assert [row["file"] for row in answer(lab.home, "dataset", folder.name, "--skipped")] == empty


def test_ctrl_c_ends_an_import_and_saves_nothing(lab, folder, monkeypatch):
    read = scanning.read

    def interrupted_read(backend, job, *args, **options):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        until(lambda: job.cancelled)
        return read(backend, job, *args, **options)

    monkeypatch.setattr(scanning, "read", interrupted_read)
    monkeypatch.setattr("lesionlab.api.progress._QUIET_SECONDS", 0)
    assert "Stopped. An unfinished scan changes no dataset." in complaint(lab.home, "import", folder)
    assert folder.name not in lab.dataset_names()


def test_a_taken_name_is_refused_before_the_archive_is_asked(lab, photos, monkeypatch):
    monkeypatch.setattr(isic, "select", lambda *args, **options: pytest.fail("the archive was asked"))
    assert "exists already" in complaint(lab.home, "download", "--name", photos.name)


def test_a_repeated_download_keeps_its_columns_and_another_one_needs_another_name(lab, monkeypatch):
    with stand_in() as archive:
        monkeypatch.setenv("LESIONLAB_ISIC_API", archive.url)
        first = lab.download("two", count=2, label_column="").to_dict()
        assert first["unlabelled"] == 2
        assert lab.download("two", count=2).to_dict() == first
        with pytest.raises(UserError, match="exists already"):
            lab.download("two", count=1, label_column="")
    assert len(list(lab.home.glob("imports/isic-*/"))) == 1


# Labelling


def test_labels_by_name_or_path_take_one_spelling_and_can_be_taken_away(lab, photos, folder):
    answer(lab.home, "label", photos.name, "Nevus", "a.png", folder / "b.png")
    photos.set_labels(pd.Series({"a.png": None, "c.png": "nevus ", "d.png": 1}, dtype=object))
    assert labels_of(photos) == ["", "Nevus", "Nevus", "1", "", ""]


@pytest.mark.parametrize(
    "labels, message",
    [
        ({"a.png": "mel", "z.png": "nv"}, "has no image 'z.png'"),
        (pd.Series(["mel", "nv"], ["a.png", "a.png"]), "a.png is given two labels"),
        (pd.DataFrame({"id": ["a", "A.png"], "dx": ["mel", "nv"]}), "a.png is given two labels"),
        (pd.DataFrame({"id": ["a"], "label": ["mel"], "new_label": ["nv"]}), "label: label, new_label"),
        (pd.DataFrame({"id": ["a"], "skin_tone_class": ["2"], "outcome": ["nv"]}), "label: skin_tone_class, outcome"),
        (pd.DataFrame({"id": ["a"], "label": [None]}), "The column label of the table is empty"),
        (pd.DataFrame({"id": ["a"]}), "no column of labels"),
    ],
)
def test_refused_labels_change_nothing(photos, labels, message):
    with pytest.raises(UserError, match=message):
        photos.set_labels(labels)
    assert photos.corrections.empty


def test_labels_from_a_table_skip_its_blanks_and_count_its_strangers(lab, photos, tmp_path_factory):
    photos.set_labels({"b.png": "bcc"})
    table = tmp_path_factory.mktemp("labels") / "histology.csv"
    table.write_text("age;file;Diagnosis\n50;C;nv\n60;b;\n70;a;mel\n80;z;nv\n")
    outcome = printed(lab.home, "add-labels", photos.name, table)
    assert f"Rows of histology.csv that name no image of {photos.name}: 1." in outcome.err
    assert labels_of(photos) == ["mel", "bcc", "nv", "", "", ""]


def test_folds_say_that_they_leave_unlabelled_images_out(lab, photos):
    photos.set_labels(dict(zip(PHOTOS, ["mel", "mel", "nv", "nv"])))
    with pytest.warns(Notice, match="2 of the 6 images"):
        folds = lab.folds(Study(descriptors="moments", classifiers="logistic", folds=2), photos)
    assert set(folds["name"]) == set(PHOTOS[:4])


# Groups


def test_groups_are_joined_listed_and_split(lab, photos, folder):
    assert answer(lab.home, "join-groups", photos.name, "a.png", folder / "b.png")["groups"] == 5
    assert {row["file"] for row in answer(lab.home, "groups", photos.name)} == {"a.png", "b.png"}
    assert set(text(lab.home, "groups", photos.name).splitlines()[1:]) == {"  a.png", "  b.png"}
    assert photos.corrections.set_index("file")["joined"].to_dict() == {"a.png": True, "b.png": True}
    assert answer(lab.home, "split-group", photos.name, "b.png")["groups"] == 6
    assert text(lab.home, "groups", photos.name) == "None.\n"


def test_identical_files_cannot_be_split(lab, folder):
    shutil.copy(folder / "a.png", folder / "a again.png")
    with pytest.raises(UserError, match="identical"):
        lab.add_dataset(folder).split_group("a.png")


# Predicting


def test_a_dataset_is_classified_as_its_files_are(lab, model, photos, folder):
    of_files = model.predict([folder / name for name in PHOTOS]).assign(file=PHOTOS)
    pd.testing.assert_frame_equal(model.predict(photos), of_files)
    assert [row["file"] for row in answer(lab.home, "predict", "small", "--dataset", photos.name)] == PHOTOS
    assert photos.unlabelled == 6


def test_answers_are_written_with_a_column_for_each_class(lab, model, photos, tmp_path_factory):
    file = tmp_path_factory.mktemp("answers") / "answers.csv"
    assert answer(lab.home, "predict", "small", "--dataset", photos.name, "--out", file)["rows"] == 6
    expected = [row["MEL"] for row in model.predict(photos)["probabilities"]]
    assert pd.read_csv(file)["probabilities MEL"].tolist() == pytest.approx(expected, abs=1e-4)


def test_images_may_follow_an_option(lab, model, folder):
    [found] = answer(lab.home, "predict", "small", "--age", 50, folder / "a.png")
    assert found["file"] == str(folder / "a.png")


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "either image files or a dataset"),
        (["a.png", "--dataset", "known"], "either image files or a dataset"),
        (["--dataset", "known", "--age", 50], "brings each patient's age"),
    ],
)
def test_predict_takes_files_or_a_dataset(lab, model, words, message):
    assert message in complaint(lab.home, "predict", "small", *words)
