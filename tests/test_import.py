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

from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.scan import scan
from lesionlab.core.datasets.unpacking import unpack
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import decode, read
from lesionlab.core.runtime.jobs import Job
from lesionlab.core.study.checks import check_dataset
from lesionlab.service import scanning

IDS = [f"ISIC_000000{number}" for number in range(4)]
UNIX_LINK = 0o120777 << 16


def by_stem(dataset, column="label"):
    return {Path(name).stem: value for name, value in sorted(zip(dataset.images["name"], dataset.images[column]))}


def labels_in_order(dataset):
    return list(by_stem(dataset).values())


def findings(dataset):
    return {finding.title: finding for finding in check_dataset(dataset)}


def reasons(dataset):
    return {skipped.file: skipped.reason for skipped in dataset.record.skipped}


def put_sheet(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def with_table(root, text, name="labels.csv", ids=IDS):
    """Write an image for each id, and a table whose braces stand for the ids."""
    put(root, *(f"images/{each}.jpg" for each in ids))
    (root / name).write_bytes(text.format(*ids).encode())
    return root


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}/{label}",
        "data/skin/{split}/{label}",
        "{label}/{split}",
        "{split}/{label}/images",
        "{split}/{label}/{label} case",
        "{split}/{label}_images",
        "{split}_{label}",
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_class_folders_with_a_split(lab, tmp_path, pattern, zipped):
    source = tmp_path / "set"
    labels = {}
    splits = {}
    for split in ("train", "val", "Test"):
        for label in "ab":
            stem = split + label
            put(source / pattern.format(split=split, label=label), f"{stem}.JPG")
            labels[stem] = label
            splits[stem] = split.lower()
    if zipped:
        source = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "set")
    found = import_folder(lab, source)
    assert {stem: label[0] for stem, label in by_stem(found).items()} == labels
    assert by_stem(found, "split") == splits
    assert found.test_rows.sum() == 2


@pytest.mark.parametrize(
    "folders", [["a", "b"], ["a/case 1", "a/case 2", "b/case 3", "b/case 4"], ["x/a", "x/b", "y/a", "y/b"]]
)
def test_class_folders_at_any_depth(lab, tmp_path, folders):
    found = import_folder(lab, put(tmp_path, *(f"{folder}/1.png" for folder in folders)))
    assert found.counts == {"a": len(folders) // 2, "b": len(folders) // 2}
    assert not found.test_rows.any()


def test_a_repeated_tree_counts_once_and_other_copies_share_a_group(lab, tmp_path):
    put(tmp_path, "train/a/1.jpg", "train/a/2.jpg", "train/b/1.jpg", "test/a/3.jpg", "test/b/4.jpg")
    shutil.copy(tmp_path / "train/a/1.jpg", tmp_path / "train/a/copy.jpg")
    for split in ("train", "test"):
        shutil.copytree(tmp_path / split, tmp_path / "data" / split)
    found = import_folder(lab, tmp_path)
    assert found.summary()["images"] == 6
    assert found.summary()["groups"] == 5
    assert "data/train/a repeats train/a and counts once." in found.record.notes


def test_ham10000(lab, tmp_path):
    put(tmp_path / "HAM10000_images_part_1", f"{IDS[0]}.jpg", f"{IDS[1]}.jpg")
    put(tmp_path / "HAM10000_images_part_2", f"{IDS[2]}.jpg", f"{IDS[3]}.jpg")
    shutil.copytree(tmp_path / "HAM10000_images_part_1", tmp_path / "ham10000_images_part_1", dirs_exist_ok=True)
    put_mask(tmp_path / f"HAM10000_segmentations_lesion_tschandl/{IDS[0]}_segmentation.png")
    rows = "lesion_id,image_id,dx,dx_type\nH9,ISIC_0000099,df,a\nH1,{},nv,a\nH1,{},nv,a\nH2,{},mel,a\nH3,{},bkl,b\n"
    (tmp_path / "HAM10000_metadata.csv").write_text(rows.format(*IDS))
    (tmp_path / "hmnist_8_8_L.csv").write_text("pixel0000,pixel0001,label\n1,2,3\n")
    found = import_folder(lab, tmp_path)
    assert by_stem(found) == dict(zip(IDS, ["nv", "nv", "mel", "bkl"]))
    assert found.summary()["groups"] == 3
    assert found.summary()["masks"] == 1
    assert found.positive == "mel"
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
    found = import_folder(lab, with_table(tmp_path, text))
    assert labels_in_order(found) == labels.split()


def test_a_second_table_gives_groups_and_empty_ids_stay_apart(lab, tmp_path):
    with_table(tmp_path, "image,MEL,NV\n{},1,0\n{},1,0\n{},0,1\n{},0,1\n")
    (tmp_path / "meta.csv").write_text(
        "image,patient_id,sex\n{},P1,male\n{},P1,male\n{},,female\n{},NA,\n".format(*IDS)
    )
    found = import_folder(lab, tmp_path)
    groups = list(by_stem(found, "group").values())
    assert groups[0] == groups[1]
    assert len(set(groups)) == 3
    assert list(by_stem(found, "meta:sex").values()) == ["male", "male", "female", ""]


def test_an_archive_download_asks_for_the_level_and_keeps_its_credit(lab, tmp_path):
    with_table(
        tmp_path,
        "isic_id,attribution,copyright_license,diagnosis_1,diagnosis_3\n"
        '{},"A, B",CC-BY,Benign,Nevus\n'
        '{},"A, B",CC-BY,Benign,Lentigo\n'
        '{},"A, B",CC-BY,Malignant,Melanoma\n'
        '{},"A, B",CC-BY,Malignant,Melanoma\n',
    )
    with pytest.raises(UserError, match="diagnosis_1, diagnosis_3"):
        import_folder(lab, tmp_path)
    found = import_folder(lab, tmp_path, label="Diagnosis 1")
    assert found.counts == {"Benign": 2, "Malignant": 2}
    assert found.record.credit == "A, B; CC-BY"


def test_ids_match_with_extensions_and_suffixes(lab, tmp_path):
    put(tmp_path, "a_downsampled.jpg", "b.jpg", "c.png", "b_superpixels.png")
    put_mask(tmp_path / "a_Segmentation.png")
    (tmp_path / "t.csv").write_text("image,label\na,x\nb_downsampled,y\nC.PNG,y\n")
    found = import_folder(lab, tmp_path)
    assert by_stem(found) == {"a_downsampled": "x", "b": "y", "c": "y"}
    assert not found.record.skipped
    assert [Path(mask).name for mask in by_stem(found, "mask").values()] == ["a_Segmentation.png", "", ""]


PH2_TEXT = """\
||   Name || Histological Diagnosis || Clinical Diagnosis || Asymmetry | Pigment Network | Colors ||
|| IMD900 ||                        ||                  0 || 0 | T | 3  4 ||
|| IMD901 ||                        ||                  1 || 0 | T | 3  4 ||
|| IMD902 || Lentigo Maligna        ||                  2 || 0 | T | 3  4 ||

Legends:
Clinical Diagnosis:
\t0 - Common Nevus;
\t1 - Atypical Nevus;
\t2 - Melanoma."""
PH2_SHEET = [
    ["", "Legend", "Asymmetry"],
    ["", "0", "Fully Symmetric"],
    [],
    ["", "", "Clinical Diagnosis", "", "", "Colors"],
    ["Image Name", "Histological Diagnosis", "Common Nevus", "Atypical Nevus", "Melanoma", "White"],
    ["IMD900", "", "X", "", "", "X"],
    ["IMD901", "", "", "X", "", "X"],
    ["IMD902", "", "", "", "X", "X"],
]


@pytest.mark.parametrize("kinds", [["txt"], ["xlsx"], ["txt", "xlsx"]])
def test_ph2(lab, tmp_path, kinds):
    for name in ("IMD900", "IMD901", "IMD902"):
        folder = put(tmp_path / "PH2 Dataset images" / name, f"{name}_Dermoscopic_Image/{name}.bmp")
        put_mask(folder / f"{name}_lesion/{name}_lesion.bmp")
        put_mask(folder / f"{name}_roi/{name}_R1_Label4.bmp")
    if "txt" in kinds:
        (tmp_path / "PH2_dataset.txt").write_text(PH2_TEXT)
    if "xlsx" in kinds:
        put_sheet(tmp_path / "PH2_dataset.xlsx", PH2_SHEET)
    found = import_folder(lab, tmp_path)
    assert [label.lower() for label in labels_in_order(found)] == ["common nevus", "atypical nevus", "melanoma"]
    assert found.summary()["masks"] == 3
    assert not found.record.skipped


def write_pixel_table(folder, images, labels):
    pixels = pd.DataFrame(images.reshape(len(images), -1)).add_prefix("pixel")
    pixels.assign(label=labels).to_csv(folder / "hmnist_28_28_RGB.csv", index=False)
    return folder / "hmnist_28_28_RGB.csv"


def write_npz(folder, images, labels):
    np.savez(
        folder / "derma.npz",
        train_images=images[:4],
        train_labels=labels[:4, np.newaxis],
        test_images=images[4:],
        test_labels=labels[4:, np.newaxis],
    )
    return folder / "derma.npz"


@pytest.mark.parametrize("write, test_images", [(write_pixel_table, 0), (write_npz, 2)])
def test_array_files(lab, tmp_path, write, test_images):
    images = np.array([picture(seed, (28, 28)) for seed in range(6)])
    labels = np.array([0, 1, 0, 1, 1, 1])
    found = import_folder(lab, write(tmp_path, images, labels))
    decoded = [decode(read(path)) for path in by_stem(found, "path").values()]
    assert np.array_equal(decoded, images)
    assert labels_in_order(found) == ["0", "1", "0", "1", "1", "1"]
    assert found.test_rows.sum() == test_images
    assert not findings(found)["Lesion ids"].fine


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
    ids=["clean", "semicolons", "tabs", "spaces", "windows", "sep line", "title rows", "case", "numbers", "xlsx"],
)
def test_a_labs_spreadsheet(lab, tmp_path, text):
    root = with_table(tmp_path, "", ids=["007", "008", "7b", "010"])
    if text == "xlsx":
        put_sheet(root / "lab.xlsx", [["A title"], [], *(line.split(",") for line in CLEAN.split())])
    else:
        (root / "labels.csv").write_bytes(text.encode())
    found = import_folder(lab, root)
    assert by_stem(found) == {"007": "melanoma", "008": "melanoma", "010": "NA", "7b": "None"}
    assert found.summary()["groups"] == 3
    assert found.summary()["splits"] == {"train": 3, "test": 1}


@pytest.mark.parametrize(
    "content, message",
    [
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
    assert found.counts == {"a": 2, "b": 2}
    assert found.summary()["masks"] == 1
    assert found.summary()["groups"] == 3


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
    junk_and_bad_files = {
        ".DS_Store": b"x",
        "bénin/Thumbs.db": b"x",
        "bénin/empty.jpg": b"",
        "bénin/cut.jpg": whole[:-300],
        "bénin/text.png": b"x",
        "bénin/raw.psd": b"x",
    }
    for name, content in junk_and_bad_files.items():
        (tmp_path / name).write_bytes(content)
    Image.new("RGB", (15, 40)).save(tmp_path / "bénin/small.png")
    found = import_folder(lab, tmp_path)
    assert found.counts == {"bénin": 1, "黒色腫": 1}
    expected = {
        "empty.jpg": "empty",
        "cut.jpg": "truncated",
        "text.png": "not an image",
        "raw.psd": "not a supported",
        "small.png": "16 pixels",
    }
    assert len(reasons(found)) == len(expected)
    for name, reason in expected.items():
        assert reason in reasons(found)[f"bénin/{name}"]


def test_copies_across_labels_and_splits_are_reported_and_grouped(lab, tmp_path):
    put(tmp_path, "train/a/1.png", "train/b/2.png", "test/a/3.png", "test/b/4.png")
    Image.fromarray(picture(99, (300, 400))).save(tmp_path / "test/a/big.png")
    Image.open(tmp_path / "test/a/big.png").resize((200, 150)).save(tmp_path / "train/b/small.jpg", quality=60)
    found = import_folder(lab, tmp_path)
    flagged = {finding.title: sorted(found.images["name"][finding.rows]) for finding in check_dataset(found)}
    assert flagged["Near duplicates"] == ["test/a/big.png", "train/b/small.jpg"]
    assert flagged["Conflicting labels"] == ["test/a/big.png", "train/b/small.jpg"]
    assert flagged["The given split"] == ["train/b/small.jpg"]
    assert found.summary()["groups"] == 5


def test_the_checks_see_a_size_that_gives_the_class_away(lab, tmp_path):
    for seed in range(40):
        label, width = [("a", 64), ("b", 65)][seed % 2]
        (tmp_path / label).mkdir(exist_ok=True)
        Image.fromarray(picture(seed, (48, width))).save(tmp_path / label / f"{seed}.png")
    finding = findings(import_folder(lab, tmp_path))["Image size as a shortcut"]
    assert "give 100.0% balanced" in finding.text
    assert not finding.fine


@pytest.mark.parametrize(
    "name, attributes",
    [("../out.jpg", 0), ("/tmp/out.jpg", 0), ("a\\..\\..\\out.jpg", 0), ("C:/out.jpg", 0), ("link", UNIX_LINK)],
)
def test_unsafe_zips_are_refused_whole(lab, tmp_path, name, attributes):
    before = set(lab.imports.rglob("*"))
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("a/fine.jpg", b"x")
        entry = zipfile.ZipInfo(name)
        entry.external_attr = attributes
        archive.writestr(entry, b"x")
    with pytest.raises(UserError, match="nothing was unpacked"):
        import_folder(lab, tmp_path / "bad.zip")
    assert set(lab.imports.rglob("*")) == before


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_ARCHIVE_BYTES"])
def test_a_zip_past_a_limit_is_refused(lab, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(unpack, limit, 1)
    folder = put(tmp_path / "set", "a/1.jpg", "b/1.jpg")
    archive = shutil.make_archive(tmp_path / "big", "zip", folder)
    with pytest.raises(UserError, match="past the limit"):
        import_folder(lab, archive)


def test_only_allowed_folders_can_be_read(lab, tmp_path):
    allowed = put(tmp_path / "allowed", "a/1.jpg", "b/1.jpg")
    private = put(tmp_path / "private", "c/1.jpg")
    assert len(scanning.preview(lab, Job(), Source(str(allowed)), [allowed]).images) == 2
    for source in (
        Source(str(allowed / ".." / "private")),
        Source(str(allowed), masks=str(private)),
        Source(str(allowed), labels=str(private / "t.csv")),
    ):
        with pytest.raises(UserError, match="outside the folders"):
            scanning.preview(lab, Job(), source, [allowed])
    (allowed / "c").symlink_to(private / "c")
    with pytest.raises(UserError, match="outside the folders"):
        scanning.preview(lab, Job(), Source(str(allowed)), [allowed])


def test_a_real_sample_of_ham10000(lab, shared_data):
    summary = import_folder(lab, shared_data / "ham10000-sample").summary()
    assert summary["images"] == 542
    assert summary["groups"] == 385
    assert summary["masks"] == 542
    assert len(summary["classes"]) == 7


def test_a_real_sample_of_isic_2019(lab, shared_data):
    assert import_folder(lab, shared_data / "isic2019-400").counts == {"MEL": 200, "NV": 200}


def test_a_real_archive_download(lab, shared_data):
    found = import_folder(lab, shared_data / "uda1", label="benign_malignant")
    assert found.counts == {"benign": 398, "malignant": 159}


def test_images_that_nothing_gives_a_class_are_unlabelled(tmp_path):
    found = scan(put(tmp_path, "a.jpg", "b.jpg"), Source(str(tmp_path)))
    assert list(found.images["label"]) == ["", ""]
