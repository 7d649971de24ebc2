"""Thirteen layouts of public datasets and annotation tools, on generated pictures, each with its whole right result."""

import csv
import hashlib
import json

import numpy as np
import pytest
from PIL import Image
from support import import_folder, picture, put

from lesionlab.core.datasets.external import suggest_external
from lesionlab.core.errors import UserError
from lesionlab.core.study.checks import check_dataset

TRAIN_AND_TEST = {"train": range(16), "test": range(16, 24)}
ISIC_2020_COLUMNS = "image_name,patient_id,sex,age_approx,anatom_site_general_challenge"
ISIC_2020_TRUTH_COLUMNS = f"{ISIC_2020_COLUMNS},diagnosis,benign_malignant,target"
ISIC_2020_TRUTH = {"benign": ["unknown", "benign", 0], "malignant": ["melanoma", "malignant", 1]}
MILK10K_CLASSES = ["AKIEC", "BCC", "BEN_OTH", "BKL", "DF", "INF", "MAL_OTH", "MEL", "NV", "SCCKA", "VASC"]


def write_table(path, header, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows([header.split(","), *rows])


def draw(root, names):
    put(root, *names, first_seed=0)


def by_file(dataset, column):
    return dict(zip(dataset.images["name"], dataset.images[column]))


def sharing(keys):
    """Sort files, each with a key, into the sets that share one."""
    return {frozenset(file for file in keys if keys[file] == key) for key in keys.values()}


def groups_of(dataset):
    return sharing(by_file(dataset, "group"))


def each_alone(files):
    return {frozenset([file]) for file in files}


def skipped_files(dataset):
    return {skipped.file for skipped in dataset.record.skipped}


def with_classes(lab, folder, *classes):
    """A dataset to train on, of which only the names of the classes matter."""
    return import_folder(lab, put(folder, *(f"{name}/image.png" for name in classes)))


def test_a_coco_export(lab, tmp_path):
    labels = {}
    splits = {}
    for split, numbers in TRAIN_AND_TEST.items():
        export = {
            "categories": [{"id": 1, "name": "benign"}, {"id": 2, "name": "malignant"}],
            "images": [{"id": n, "file_name": f"case{n}.jpg", "width": 64, "height": 48} for n in numbers],
            "annotations": [
                {"id": n, "image_id": n, "category_id": 1 + n % 2, "bbox": [15, 10, 30, 25]} for n in numbers
            ],
        }
        (tmp_path / split).mkdir()
        (tmp_path / split / "_annotations.coco.json").write_text(json.dumps(export))
        labels |= {f"{split}/case{n}.jpg": ["benign", "malignant"][n % 2] for n in numbers}
        splits |= {f"{split}/case{n}.jpg": split for n in numbers}
    draw(tmp_path, labels)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == labels
    assert by_file(dataset, "split") == splits
    assert groups_of(dataset) == each_alone(labels)
    assert skipped_files(dataset) == set()


def test_a_yolo_export(lab, tmp_path):
    labels = {}
    splits = {}
    for split, numbers in TRAIN_AND_TEST.items():
        (tmp_path / split / "labels").mkdir(parents=True)
        for n in numbers:
            (tmp_path / split / "labels" / f"case{n}.txt").write_text(f"{n % 2} 0.5 0.5 0.4 0.4")
            labels[f"{split}/images/case{n}.jpg"] = ["benign", "malignant"][n % 2]
            splits[f"{split}/images/case{n}.jpg"] = split
    (tmp_path / "data.yaml").write_text("names:\n- benign\n- malignant\nnc: 2\n")
    draw(tmp_path, labels)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == labels
    assert by_file(dataset, "split") == splits
    assert groups_of(dataset) == each_alone(labels)
    assert skipped_files(dataset) == set()


def test_derm12345_with_tables_named_tab(lab, tmp_path):
    folders = {"train": "derm12345_train_part_1", "test": "derm12345_test"}
    labels = {}
    splits = {}
    patients = {}
    for split, numbers in TRAIN_AND_TEST.items():
        rows = [[f"DERM_9{n:05}", f"PID_9{n // 3:05}", split, ["mel", "jb"][n // 3 % 2]] for n in numbers]
        write_table(tmp_path / f"derm12345_metadata_{split}.tab", "image_id,patient_id,split,label", rows, "\t")
        for image, patient, _, label in rows:
            file = f"{folders[split]}/{label}/{image}.jpg"
            labels[file] = label
            splits[file] = split
            patients[file] = patient
    draw(tmp_path, labels)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == labels
    assert by_file(dataset, "split") == splits
    assert groups_of(dataset) == sharing(patients)
    assert skipped_files(dataset) == set()


def test_a_hugging_face_imagefolder(lab, tmp_path):
    labels = {}
    splits = {}
    lesions = {}
    for split, numbers in TRAIN_AND_TEST.items():
        rows = [
            {"file_name": f"{n:04}.jpg", "label": ["melanoma", "nevus"][n // 2 % 2], "lesion_id": f"L{n // 2}"}
            for n in numbers
        ]
        (tmp_path / split).mkdir()
        (tmp_path / split / "metadata.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        for row in rows:
            file = f"{split}/{row['file_name']}"
            labels[file] = row["label"]
            splits[file] = split
            lesions[file] = row["lesion_id"]
    draw(tmp_path, labels)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == labels
    assert by_file(dataset, "split") == splits
    assert groups_of(dataset) == sharing(lesions)


DERM7PT_CLASSES = ["clark nevus", "melanoma (in situ)", "blue nevus", "melanoma (less than 0.76 mm)"]
DERM7PT_SPLITS = ["train"] * 12 + ["val"] * 4 + ["test"] * 8
DERM7PT_CLINICAL = [f"Aa{case % 2}/Zz{2 * case:03}.jpg" for case in range(24)]
DERM7PT_DERMOSCOPIC = [f"Aa{case % 2}/Zz{2 * case + 1:03}.jpg" for case in range(24)]


@pytest.fixture(scope="module")
def derm7pt(tmp_path_factory):
    """A row for each case, with a clinical and a dermoscopic image, and the split as lists of row numbers from 0."""
    root = tmp_path_factory.mktemp("derm7pt")
    draw(root / "images", DERM7PT_CLINICAL + DERM7PT_DERMOSCOPIC)
    header = "case_num,diagnosis,seven_point_score,level_of_diagnostic_difficulty,location,sex,management"
    rows = [
        [case + 1, DERM7PT_CLASSES[case % 4], case % 7, "low", "back", "female", "excision", *images, "", ""]
        for case, images in enumerate(zip(DERM7PT_CLINICAL, DERM7PT_DERMOSCOPIC))
    ]
    write_table(root / "meta/meta.csv", f"{header},clinic,derm,case_id,notes", rows)
    for name, cases in {"train": range(12), "valid": range(12, 16), "test": range(16, 24)}.items():
        write_table(root / f"meta/{name}_indexes.csv", "indexes", [[case] for case in cases])
    return root


@pytest.mark.parametrize("id_column", [None, "derm"])
def test_derm7pt_gives_its_dermoscopic_images(lab, derm7pt, tmp_path, id_column):
    files = [f"images/{name}" for name in DERM7PT_DERMOSCOPIC]
    dataset = import_folder(lab, derm7pt, id=id_column)
    assert by_file(dataset, "label") == {file: DERM7PT_CLASSES[case % 4] for case, file in enumerate(files)}
    assert by_file(dataset, "split") == dict(zip(files, DERM7PT_SPLITS))
    assert groups_of(dataset) == each_alone(files)
    assert skipped_files(dataset) >= {f"images/{name}" for name in DERM7PT_CLINICAL}

    external = suggest_external(with_classes(lab, tmp_path, "mel", "nv"), dataset)
    assert external.test == dict(zip(DERM7PT_CLASSES, ["nv", "mel", "nv", "mel"]))


def test_dicom_files_that_end_after_their_preamble_are_counted(lab, tmp_path):
    (tmp_path / "train").mkdir()
    for n in range(12):
        (tmp_path / "train" / f"ISIC_9{n:06}.dcm").write_bytes(bytes(128) + b"DICM")
    write_table(tmp_path / "train.csv", "image_name,target", [[f"ISIC_9{n:06}", n % 2] for n in range(12)])

    with pytest.raises(UserError, match=r"(?s)\b12\b.*DICOM.*JPEG"):
        import_folder(lab, tmp_path)


def test_isic_2020_with_its_list_of_duplicates(lab, tmp_path):
    ids = [f"ISIC_9{n:06}" for n in range(24)]
    classes = ["malignant"] * 6 + ["benign"] * 18
    rows = [[ids[n], f"IP_{n:07}", "male", 45, "torso", *ISIC_2020_TRUTH[classes[n]]] for n in range(24)]
    pairs = [ids[n : n + 2] for n in (8, 10, 12, 14)]
    write_table(tmp_path / "ISIC_2020_Training_GroundTruth.csv", ISIC_2020_TRUTH_COLUMNS, rows)
    write_table(tmp_path / "ISIC_2020_Training_Duplicates.csv", "image_name_1,image_name_2", pairs)
    files = [f"train/{image}.jpg" for image in ids]
    draw(tmp_path, files)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == dict(zip(files, classes))
    paired = {frozenset(files[n : n + 2]) for n in (8, 10, 12, 14)}
    assert groups_of(dataset) == paired | each_alone(files[:8] + files[16:])


def test_kaggles_submission_template_gives_no_labels(lab, tmp_path):
    rows = [[f"ISIC_9{n:06}", f"IP_{n // 2:07}", "female", 50.0, "torso"] for n in range(36)]
    classes = ["malignant", "benign", "benign", "benign"] * 6
    truth = [row + ISIC_2020_TRUTH[label] for row, label in zip(rows, classes)]
    write_table(tmp_path / "train.csv", ISIC_2020_TRUTH_COLUMNS, truth)
    write_table(tmp_path / "test.csv", ISIC_2020_COLUMNS, rows[24:])
    write_table(tmp_path / "sample_submission.csv", "image_name,target", [[row[0], 0] for row in rows[24:]])
    training_files = [f"jpeg/train/{row[0]}.jpg" for row in rows[:24]]
    test_files = [f"jpeg/test/{row[0]}.jpg" for row in rows[24:]]
    draw(tmp_path, training_files + test_files)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == dict(zip(training_files, classes))
    assert groups_of(dataset) == sharing({file: n // 2 for n, file in enumerate(training_files)})
    assert dataset.summary()["splits"] == {}
    assert skipped_files(dataset) >= set(test_files)


def test_a_label_studio_export_is_matched_by_file_and_not_by_task_number(lab, tmp_path):
    labels = {f"{n}.jpg": "melanoma" if n <= 12 else "nevus" for n in range(1, 25)}
    rows = []
    for task, file in enumerate(sorted(labels), start=1):  # the order of the upload: 1, 10, 11, ...
        when = f"2024-01-01T10:{task:02}:00Z"
        prefix = hashlib.md5(file.encode()).hexdigest()[:8]
        rows.append([task, 1, labels[file], when, task, f"/data/upload/1/{prefix}-{file}", 100.5 + task, when])
    header = "annotation_id,annotator,choice,created_at,id,image,lead_time,updated_at"
    write_table(tmp_path / "project-1.csv", header, rows)
    draw(tmp_path / "images", labels)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == {f"images/{file}": label for file, label in labels.items()}


@pytest.mark.parametrize("has_supplement", [False, True])
def test_milk10k_is_joined_through_its_lesion_ids(lab, tmp_path, has_supplement):
    truth = []
    metadata = []
    supplement = []
    labels = {}
    lesions = {}
    for n in range(12):
        lesion = f"IL_9{n:06}"
        label = ["BCC", "MEL", "NV"][n % 3]
        truth.append([lesion, *(float(name == label) for name in MILK10K_CLASSES)])
        for view, kind in enumerate(["clinical: close-up", "dermoscopic"]):
            image = f"ISIC_9{2 * n + view:06}"
            metadata.append([lesion, kind, image, 60, "male", 2 + n // 4, "trunk"])
            supplement.append([image, f"{label} subtype {n % 2}", "histopathology", ""])
            file = f"MILK10k_Training_Input/{lesion}/{image}.jpg"
            labels[file] = label
            lesions[file] = lesion
    write_table(tmp_path / "MILK10k_Training_GroundTruth.csv", ",".join(["lesion_id", *MILK10K_CLASSES]), truth)
    header = "lesion_id,image_type,isic_id,age_approx,sex,skin_tone_class,site"
    write_table(tmp_path / "MILK10k_Training_Metadata.csv", header, metadata)
    if has_supplement:
        header = "isic_id,diagnosis_full,diagnosis_confirm_type,invasion_thickness_interval"
        write_table(tmp_path / "MILK10k_Training_Supplement.csv", header, supplement)
    draw(tmp_path, labels)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == labels
    assert groups_of(dataset) == sharing(lesions)
    assert [note for note in dataset.notes if "dermoscopic" in note and "clinical" in note]


def test_pad_ufes_whose_lesion_ids_recur_in_other_patients(lab, tmp_path):
    rows = []
    labels = {}
    patients = {}
    for n in range(36):
        patient = f"PAT_9{n // 2:03}"
        lesion = 500 + n // 2 % 17
        label = ["ACK", "BCC", "MEL", "NEV", "SCC", "SEK"][n // 2 % 6]
        itch = ["True", "False", "UNK"][n % 3]
        image = f"{patient}_{lesion}_{n}.png"
        rows.append([patient, lesion, False, 60, "MALE", 2.0, "FACE", label, itch, image, n % 2 == 0])
        file = f"images/imgs_part_{1 + n // 12}/{image}"
        labels[file] = label
        patients[file] = patient
    header = "patient_id,lesion_id,smoke,age,gender,fitspatrick,region,diagnostic,itch,img_id,biopsed"
    write_table(tmp_path / "pad/metadata.csv", header, rows)
    draw(tmp_path / "pad", labels)

    dataset = import_folder(lab, tmp_path / "pad")
    assert by_file(dataset, "label") == labels
    assert groups_of(dataset) == sharing(patients)
    [conflicts] = [finding for finding in check_dataset(dataset) if finding.title == "Conflicting labels"]
    assert conflicts.fine

    ham = with_classes(lab, tmp_path / "ham", "akiec", "bcc", "bkl", "mel", "nv")
    expected = {"ACK": "akiec", "BCC": "bcc", "MEL": "mel", "NEV": "nv", "SEK": "bkl"}
    assert expected.items() <= suggest_external(ham, dataset).test.items()


def test_roboflows_flipped_copies_join_their_source(lab, tmp_path):
    labels = {}
    sources = {}
    for n in range(40):
        label = ["benign", "malignant"][hashlib.md5(bytes([n])).digest()[0] % 2]
        (tmp_path / "train" / label).mkdir(parents=True, exist_ok=True)
        source = picture(n)
        for version, pixels in enumerate([source, np.fliplr(source), np.flipud(source)]):
            file = f"train/{label}/case{n}_jpg.rf.{hashlib.md5(bytes([n, version])).hexdigest()}.jpg"
            Image.fromarray(pixels).save(tmp_path / file)
            labels[file] = label
            sources[file] = n

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == labels
    assert groups_of(dataset) == sharing(sources)
    assert [note for note in dataset.notes if "copies" in note]


def test_the_same_picture_in_two_class_folders_is_reported(lab, tmp_path):
    classes = ["melanoma", "nevus", "seborrheic keratosis"]
    pictures = {f"Train/{classes[n % 3]}/ISIC_9{n:06}.jpg": n for n in range(24)}
    pictures |= {f"Train/seborrheic keratosis/ISIC_9{n:06}.jpg": n for n in (0, 3, 6, 9)}
    for file, seed in pictures.items():
        put(tmp_path, file, first_seed=seed)

    dataset = import_folder(lab, tmp_path)
    assert by_file(dataset, "label") == {file: file.split("/")[1] for file in pictures}
    assert groups_of(dataset) == sharing(pictures)
    assert [note for note in dataset.notes if "4 pictures" in note and "labels" in note]
