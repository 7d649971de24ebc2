"""Data as users bring it: each form gives the result of its clean twin."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from support import import_folder, picture, put, put_mask

from lesionlab.core.datasets import unpack
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import decode, read
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.checks import check_dataset
from lesionlab.service import scanning

IDS = [f"ISIC_000000{i}" for i in range(4)]


def by_stem(dataset, column="label"):
    return {Path(name).stem: value for name, value in sorted(zip(dataset.images["name"], dataset.images[column]))}


def reasons(dataset):
    return {skipped.file: skipped.reason for skipped in dataset.record.skipped}


def put_sheet(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def with_table(root, text, name="labels.csv", ids=IDS):
    put(root, *(f"images/{each}.jpg" for each in ids))
    (root / name).write_bytes(text.format(*ids).encode())
    return root


@pytest.mark.parametrize(
    "pattern",
    ["{s}/{c}", "data/skin/{s}/{c}", "{c}/{s}", "{s}/{c}/images", "{s}/{c}/{c} case", "{s}/{c}_images", "{s}_{c}"],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_class_folders_with_a_split(lab, tmp_path, pattern, zipped):
    root = put(
        tmp_path / "set", *(f"{pattern.format(s=s, c=c)}/{s}{c}.JPG" for s in ("train", "val", "Test") for c in "ab")
    )
    found = import_folder(lab, shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "set") if zipped else root)
    assert {stem: label[0] for stem, label in by_stem(found).items()} == {
        s + c: c for s in ("train", "val", "Test") for c in "ab"
    }
    assert by_stem(found, "split") == {s + c: s.lower() for s in ("train", "val", "Test") for c in "ab"}
    assert found.test_rows.sum() == 2


@pytest.mark.parametrize(
    "folders", [["a", "b"], ["a/case 1", "a/case 2", "b/case 3", "b/case 4"], ["x/a", "x/b", "y/a", "y/b"]]
)
def test_class_folders_at_any_depth(lab, tmp_path, folders):
    found = import_folder(lab, put(tmp_path, *(f"{folder}/1.png" for folder in folders)))
    assert found.counts == {"a": len(folders) // 2, "b": len(folders) // 2} and not found.test_rows.any()


def test_a_repeated_tree_counts_once_and_other_copies_share_a_group(lab, tmp_path):
    put(tmp_path, "train/a/1.jpg", "train/a/2.jpg", "train/b/1.jpg", "test/a/3.jpg", "test/b/4.jpg")
    shutil.copy(tmp_path / "train/a/1.jpg", tmp_path / "train/a/copy.jpg")
    for split in ("train", "test"):
        shutil.copytree(tmp_path / split, tmp_path / "data" / split)
    found = import_folder(lab, tmp_path)
    assert (found.summary()["images"], found.summary()["groups"]) == (6, 5)
    assert "data/train/a repeats train/a and counts once." in found.record.notes


def test_ham10000(lab, tmp_path):
    put(tmp_path, *(f"HAM10000_images_part_{1 + i // 2}/{name}.jpg" for i, name in enumerate(IDS)))
    shutil.copytree(tmp_path / "HAM10000_images_part_1", tmp_path / "ham10000_images_part_1", dirs_exist_ok=True)
    put_mask(tmp_path / f"HAM10000_segmentations_lesion_tschandl/{IDS[0]}_segmentation.png")
    rows = "lesion_id,image_id,dx,dx_type\nH9,ISIC_0000099,df,a\nH1,{},nv,a\nH1,{},nv,a\nH2,{},mel,a\nH3,{},bkl,b\n"
    (tmp_path / "HAM10000_metadata.csv").write_text(rows.format(*IDS))
    (tmp_path / "hmnist_8_8_L.csv").write_text("pixel0000,pixel0001,label\n1,2,3\n")
    found = import_folder(lab, tmp_path)
    assert by_stem(found) == dict(zip(IDS, ["nv", "nv", "mel", "bkl"]))
    assert (found.summary()["groups"], found.summary()["masks"], found.positive) == (3, 1, "mel")
    assert "1 rows of HAM10000_metadata.csv have no image." in found.record.notes


@pytest.mark.parametrize(
    "text, labels",
    [
        ("{},benign\n{},malignant\n{},benign\n{},benign\n", "benign malignant benign benign"),
        ("{},0.0\n{},1.0\n{},0.0\n{},0.0\n", "0 1 0 0"),
        (
            "image_id,melanoma,seborrheic_keratosis\n{},0.0,0.0\n{},1.0,0.0\n{},0.0,1.0\n{},0.0,0.0\n",
            "nevus melanoma seborrheic_keratosis nevus",
        ),
        ("image,MEL,NV,UNK\n{},0.0,1.0,0.0\n{},1.0,0.0,0.0\n{},0.0,1.0,0.0\n{},0.0,1.0,0.0\n", "NV MEL NV NV"),
        (
            "image_name,diagnosis,target\n{},unknown,0\n{},melanoma,1\n{},nevus,0\n{},unknown,0\n",
            "benign malignant benign benign",
        ),
    ],
)
def test_isic_challenge_tables(lab, tmp_path, text, labels):
    assert list(by_stem(import_folder(lab, with_table(tmp_path, text))).values()) == labels.split()


def test_a_second_table_gives_groups_and_empty_ids_stay_apart(lab, tmp_path):
    with_table(tmp_path, "image,MEL,NV\n{},1,0\n{},1,0\n{},0,1\n{},0,1\n")
    (tmp_path / "meta.csv").write_text(
        "image,patient_id,sex\n{},P1,male\n{},P1,male\n{},,female\n{},NA,\n".format(*IDS)
    )
    groups = list(by_stem(found := import_folder(lab, tmp_path), "group").values())
    assert groups[0] == groups[1] and len(set(groups)) == 3
    assert list(by_stem(found, "meta:sex").values()) == ["male", "male", "female", ""]


def test_an_archive_download_asks_for_the_level_and_keeps_its_credit(lab, tmp_path):
    rows = ["Benign,Nevus", "Benign,Lentigo", "Malignant,Melanoma", "Malignant,Melanoma"]
    with_table(
        tmp_path,
        "isic_id,attribution,copyright_license,diagnosis_1,diagnosis_3\n"
        + "".join(f'{{}},"A, B",CC-BY,{row}\n' for row in rows),
    )
    with pytest.raises(UserError, match="diagnosis_1, diagnosis_3"):
        import_folder(lab, tmp_path)
    found = import_folder(lab, tmp_path, label="Diagnosis 1")
    assert found.counts == {"Benign": 2, "Malignant": 2} and found.record.credit == "A, B; CC-BY"


def test_ids_match_with_extensions_and_suffixes(lab, tmp_path):
    put(tmp_path, "a_downsampled.jpg", "b.jpg", "c.png", "b_superpixels.png")
    put_mask(tmp_path / "a_Segmentation.png")
    (tmp_path / "t.csv").write_text("image,label\na,x\nb_downsampled,y\nC.PNG,y\n")
    found = import_folder(lab, tmp_path)
    assert by_stem(found) == {"a_downsampled": "x", "b": "y", "c": "y"} and not found.record.skipped
    assert [Path(mask).name for mask in by_stem(found, "mask").values()] == ["a_Segmentation.png", "", ""]


@pytest.mark.parametrize("kinds", [["txt"], ["xlsx"], ["txt", "xlsx"]])
def test_ph2(lab, tmp_path, kinds):
    names = ["IMD900", "IMD901", "IMD902"]
    for name in names:
        folder = put(tmp_path / "PH2 Dataset images" / name, f"{name}_Dermoscopic_Image/{name}.bmp")
        put_mask(folder / f"{name}_lesion/{name}_lesion.bmp")
        put_mask(folder / f"{name}_roi/{name}_R1_Label4.bmp")
    if "txt" in kinds:
        lines = ["||   Name || Histological Diagnosis || Clinical Diagnosis || Asymmetry | Pigment Network | Colors ||"]
        lines += [
            f"|| {name} || {'Lentigo Maligna' * (i == 2):22} || {i:18} || 0 | T | 3  4 ||"
            for i, name in enumerate(names)
        ]
        lines += [
            "",
            "Legends:",
            "Clinical Diagnosis:",
            "\t0 - Common Nevus;",
            "\t1 - Atypical Nevus;",
            "\t2 - Melanoma.",
        ]
        (tmp_path / "PH2_dataset.txt").write_text("\n".join(lines))
    if "xlsx" in kinds:
        rows = [
            ["", "Legend", "Asymmetry"],
            ["", "0", "Fully Symmetric"],
            [],
            ["", "", "Clinical Diagnosis", "", "", "Colors"],
        ]
        rows += [["Image Name", "Histological Diagnosis", "Common Nevus", "Atypical Nevus", "Melanoma", "White"]]
        rows += [[name, "", *["X" * (i == j) for j in range(3)], "X"] for i, name in enumerate(names)]
        put_sheet(tmp_path / "PH2_dataset.xlsx", rows)
    found = import_folder(lab, tmp_path)
    assert [label.lower() for label in by_stem(found).values()] == ["common nevus", "atypical nevus", "melanoma"]
    assert found.summary()["masks"] == 3 and not found.record.skipped


def test_array_files(lab, tmp_path):
    images, labels = np.array([picture(i, (28, 28)) for i in range(6)]), np.array([0, 1, 0, 1, 1, 1])
    pd.DataFrame(images.reshape(6, -1)).add_prefix("pixel").assign(label=labels).to_csv(
        tmp_path / "hmnist_28_28_RGB.csv", index=False
    )
    np.savez(
        tmp_path / "derma.npz",
        train_images=images[:4],
        train_labels=labels[:4, None],
        test_images=images[4:],
        test_labels=labels[4:, None],
    )
    for name, tested in (("hmnist_28_28_RGB.csv", 0), ("derma.npz", 2)):
        found = import_folder(lab, tmp_path / name)
        assert np.array_equal([decode(read(path)) for path in by_stem(found, "path").values()], images)
        assert list(by_stem(found).values()) == list("010111") and found.test_rows.sum() == tested
        assert not next(finding for finding in check_dataset(found) if finding.title == "Lesion ids").fine


CLEAN = "Photo,Finding,Patient,Set\n007,melanoma,p1,train\n008,melanoma,p1,train\n7b,None,p2,train\n010,NA,p3,test\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Our study, 2026\nExported,yesterday,,\n\n" + CLEAN.replace("\n", "\n,,,\n") + "Total,4\n",
        CLEAN.replace("008,melanoma,p1", "008,Melanoma\u00a0,P1"),
        CLEAN.replace("007", "7").replace("010", "10.0"),
        "xlsx",
    ],
    ids=range(10),
)
def test_a_labs_spreadsheet(lab, tmp_path, text):
    root = with_table(tmp_path, "", ids=["007", "008", "7b", "010"])
    if text == "xlsx":
        put_sheet(root / "lab.xlsx", [["A title"], [], *(line.split(",") for line in CLEAN.split())])
    else:
        (root / "labels.csv").write_bytes(text.encode())
    found = import_folder(lab, root)
    assert by_stem(found) == {"007": "melanoma", "008": "melanoma", "010": "NA", "7b": "None"}
    assert found.summary()["groups"] == 3 and found.summary()["splits"] == {"train": 3, "test": 1}


@pytest.mark.parametrize(
    "content, message",
    [
        ("image,label\n{},nævus\n".format(*IDS).encode("cp1252"), "not UTF-8"),
        (
            "image,A,B\n{0},1,0\n{1},0,1\n{2},1,0\n{3},0,1\n{3},#N/A,1\n".format(*IDS).encode(),
            "holds '#N/A' for ISIC_0000003",
        ),
        ("image,label,camera\n{},,x\n{},,y\n".format(*IDS).encode(), "label is empty"),
        ("image,label\n{},a\n{},b,c\n".format(*IDS).encode(), "Row 3"),
        ('image,label\n{},a\n{},"b\n{},a\n'.format(*IDS).encode(), "Row 3"),
        ("image,label,split\n{},a,train\n{},b,later\n".format(*IDS).encode(), "'later'"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(lab, tmp_path, content, message):
    (with_table(tmp_path, "") / "labels.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        import_folder(lab, tmp_path)


def test_a_row_counter_is_not_taken_for_the_id(lab, tmp_path):
    with_table(tmp_path, "id,file,label\n1,{1},a\n2,{0},b\n3,{2},b\n4,9,b\n", ids="1234")
    assert by_stem(import_folder(lab, tmp_path)) == {"1": "b", "2": "a", "3": "b"}
    (tmp_path / "labels.csv").write_text("no,code,label\n1,2,a\n2,1,b\n3,3,b\n")
    with pytest.raises(UserError, match="could both name the images"):
        import_folder(lab, tmp_path)
    assert by_stem(import_folder(lab, tmp_path, id="code")) == {"1": "b", "2": "a", "3": "b"}


def test_folders_do_not_silently_win_over_an_unnamed_column(lab, tmp_path):
    put(tmp_path, "monday/a.png", "monday/b.png", "friday/c.png", "friday/d.png")
    (tmp_path / "t.csv").write_text("Bild,Befund\na,x\nb,y\nc,x\nd,y\n")
    with pytest.raises(UserError, match="from folders., Befund"):
        import_folder(lab, tmp_path)


def test_rows_that_disagree_or_lack_a_label_are_listed(lab, tmp_path):
    found = import_folder(lab, with_table(tmp_path, "image,label\n{0},a\n{0},b\n{1},\n{2},a\n{2},A\n"))
    assert list(by_stem(found)) == [IDS[2]]
    assert list(reasons(found).values()) == [
        "its rows disagree on the label: a, b",
        "its row has no label",
        "no table has a row for it",
    ]


def test_a_table_and_masks_from_elsewhere(lab, tmp_path):
    root = with_table(tmp_path / "set", "image,label,lesion_id\n{},x,1\n{},x,1\n{},x,2\n{},x,3\n")
    (tmp_path / "other.csv").write_text("id,kind\n{},a\n{},a\n{},b\n{},b\n".format(*IDS))
    put_mask(tmp_path / "outlines" / f"{IDS[1]}.png")
    found = import_folder(lab, root, tmp_path / "other.csv", tmp_path / "outlines")
    assert (found.counts, found.summary()["masks"], found.summary()["groups"]) == ({"a": 2, "b": 2}, 1, 3)


def test_odd_names_junk_and_bad_files(lab, tmp_path):
    put(
        tmp_path,
        "bénin/grain de beauté.jpg",
        "黒色腫/grain de beauté.jpg",
        "__MACOSX/bénin/x.jpg",
        "bénin/._x.jpg",
        "bénin/.ipynb_checkpoints/y.jpg",
    )
    whole = (tmp_path / "bénin/grain de beauté.jpg").read_bytes()
    for name, content in {
        ".DS_Store": b"x",
        "bénin/Thumbs.db": b"x",
        "bénin/empty.jpg": b"",
        "bénin/cut.jpg": whole[:-300],
        "bénin/text.png": b"x",
        "bénin/raw.dcm": b"x",
    }.items():
        (tmp_path / name).write_bytes(content)
    Image.new("RGB", (15, 40)).save(tmp_path / "bénin/small.png")
    found = import_folder(lab, tmp_path)
    assert found.counts == {"bénin": 1, "黒色腫": 1}
    expected = {
        "empty.jpg": "empty",
        "cut.jpg": "truncated",
        "text.png": "not an image",
        "raw.dcm": "not a supported",
        "small.png": "16 pixels",
    }
    assert len(reasons(found)) == 5 and all(word in reasons(found)[f"bénin/{name}"] for name, word in expected.items())


def test_copies_across_labels_and_splits_are_reported_and_grouped(lab, tmp_path):
    put(tmp_path, "train/a/1.png", "train/b/2.png", "test/a/3.png", "test/b/4.png")
    Image.fromarray(picture(99, (300, 400))).save(tmp_path / "test/a/big.png")
    Image.open(tmp_path / "test/a/big.png").resize((200, 150)).save(tmp_path / "train/b/small.jpg", quality=60)
    found = import_folder(lab, tmp_path)
    flagged = {finding.title: sorted(found.images["name"][finding.rows]) for finding in check_dataset(found)}
    assert flagged["Near duplicates"] == flagged["Conflicting labels"] == ["test/a/big.png", "train/b/small.jpg"]
    assert flagged["The given split"] == ["train/b/small.jpg"] and found.summary()["groups"] == 5


def test_the_audit_sees_a_size_that_gives_the_class_away(lab, tmp_path):
    for i in range(40):
        (tmp_path / "ab"[i % 2]).mkdir(exist_ok=True)
        Image.fromarray(picture(i, (48, 64 + i % 2))).save(tmp_path / "ab"[i % 2] / f"{i}.png")
    assert (
        "give 100.0% balanced" in (finding := check_dataset(import_folder(lab, tmp_path))[-1]).text and not finding.fine
    )


@pytest.mark.parametrize(
    "name, attributes",
    [("../out.jpg", 0), ("/tmp/out.jpg", 0), ("a\\..\\..\\out.jpg", 0), ("C:/out.jpg", 0), ("link", 0o120777 << 16)],
)
def test_unsafe_zips_are_refused_whole(lab, tmp_path, name, attributes):
    before = set(lab.imports.rglob("*"))
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("a/fine.jpg", b"x")
        (entry := zipfile.ZipInfo(name)).external_attr = attributes
        archive.writestr(entry, b"x")
    with pytest.raises(UserError, match="nothing was unpacked"):
        import_folder(lab, tmp_path / "bad.zip")
    assert set(lab.imports.rglob("*")) == before


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_ARCHIVE_BYTES"])
def test_a_zip_past_a_limit_is_refused(lab, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(unpack, limit, 1)
    with pytest.raises(UserError, match="past the limit"):
        import_folder(lab, shutil.make_archive(tmp_path / "big", "zip", put(tmp_path / "set", "a/1.jpg", "b/1.jpg")))


def test_only_allowed_folders_can_be_read(lab, tmp_path):
    allowed, private = put(tmp_path / "allowed", "a/1.jpg", "b/1.jpg"), put(tmp_path / "private", "c/1.jpg")
    assert len(scanning.preview(lab, Job(), Source(str(allowed)), [allowed]).images) == 2
    for source in (
        Source(str(allowed / ".." / "private")),
        Source(str(allowed), masks=str(private)),
        Source(str(allowed), str(private / "t.csv")),
    ):
        with pytest.raises(UserError, match="outside the folders"):
            scanning.preview(lab, Job(), source, [allowed])
    (allowed / "c").symlink_to(private / "c")
    with pytest.raises(UserError, match="outside the folders"):
        scanning.preview(lab, Job(), Source(str(allowed)), [allowed])


def test_the_real_sets(lab, shared_data):
    ham = import_folder(lab, shared_data / "ham10000-sample").summary()
    assert (ham["images"], ham["groups"], ham["masks"], len(ham["classes"])) == (542, 385, 542, 7)
    assert import_folder(lab, shared_data / "isic2019-400").counts == {"MEL": 200, "NV": 200}
    assert import_folder(lab, shared_data / "uda1", label="benign_malignant").counts == {
        "benign": 398,
        "malignant": 159,
    }
