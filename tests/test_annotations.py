"""The exports of annotation tools give each image its own class and its own outline, or say why not."""

import copy
import csv
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from pycocotools import mask as coco_masks
from support import import_folder, picture, put

from lesionlab.core.datasets.annotations import read_annotations
from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.listing.files import list_files
from lesionlab.core.datasets.survey import survey
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import decode_mask, read

FUZZED_INPUTS = int(os.environ.get("FUZZED_INPUTS", "100"))

# One lesion on a picture of 64 x 48 pixels, in each tool's own way.
LESION = np.zeros((48, 64), np.uint8)
LESION[12:24, 16:48] = 1
IN_PIXELS = [16, 12, 48, 12, 48, 24, 16, 24]
IN_PERCENT = [[25, 25], [75, 25], [75, 50], [25, 50]]
IN_FRACTIONS = "0.25 0.25 0.5 0.25 0.75 0.25 0.75 0.5 0.25 0.5"
RUNS = {"size": [48, 64], "counts": [16 * 48 + 12, *[12, 36] * 31, 12, 24 + 16 * 48]}
COMPRESSED = {"size": [48, 64], "counts": coco_masks.encode(np.asfortranarray(LESION))["counts"].decode()}
BOX = "0.5 0.5 0.4 0.4"
CORNER = [0, 0, 8, 0, 8, 8, 0, 8]


def brush_stroke(mask):
    """Encode as Label Studio does: a run for each row of one value, and the values themselves for other rows."""
    bits = f"{mask.size * 4:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for row in np.repeat(mask * 255, 4, axis=1):
        is_one_value = len(set(row)) == 1
        values = row[:1] if is_one_value else row
        bits += f"{is_one_value:b}11{len(row) - 1:016b}" + "".join(f"{value:08b}" for value in values)
    return np.packbits([int(bit) for bit in bits]).tolist()


def coco(regions_by_image, **others):
    """Make a document from each image's regions: a class, or a class and a segmentation."""
    document = {"images": [], "annotations": [], "categories": [{"id": 0, "name": "my-project"}]} | others
    ids = {}
    for image, (name, regions) in enumerate(regions_by_image.items()):
        document["images"].append({"id": image, "file_name": name, "width": 64, "height": 48, "license": 1})
        for region in regions:
            label, segmentation = (region, []) if isinstance(region, str) else region
            category = ids.setdefault(label, len(ids) + 1)
            document["annotations"].append({"image_id": image, "category_id": category, "segmentation": segmentation})
    document["categories"] += [{"id": number, "name": label} for label, number in ids.items()]
    return document


def result(control, **value):
    return {"from_name": control, "to_name": "image", "original_width": 64, "original_height": 48, "value": value}


def choice(label, **flags):
    return {"result": [result("dx", choices=[label])]} | flags


def outline(points, label="lesion"):
    return {"result": [result("tag", points=points, polygonlabels=[label])]}


def task(image, *annotations, **others):
    return {"id": 1, "data": {"image": image}, "annotations": list(annotations)} | others


def record(image, **answers):
    return {"image": image, "id": 2, "annotator": 1, "annotation_id": 2, "lead_time": 1.5} | answers


def write(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


class Read:
    """What the exports say of each image, by its name."""

    def __init__(self, root, given=None):
        self.listing = list_files(root)
        self.found = read_annotations(self.listing, root.parent / "outlines", given and str(given))
        self.names = [image.name for image in self.listing.images]
        self.problems = [f"{each.file}: {each.reason}" for each in self.found.skipped]
        self.unused = [file.name for file in self.listing.tables if file.path not in self.found.used]

    def column(self, name="label"):
        """Give each image's values, joined by a bar."""
        cells = {}
        for table in self.found.tables:
            for position, value in table.rows.get(name, {}).items():
                cells.setdefault(self.names[position], set()).add(value)
        return {image: "|".join(sorted(values - {""})) for image, values in cells.items()}

    def mask(self, name):
        position = self.names.index(name)
        return decode_mask(read(self.found.masks[position]), read(self.listing.images[position].path))


@pytest.fixture
def root(tmp_path):
    return tmp_path / "set"


@pytest.fixture
def export(root):
    """Write images and files, and read them."""

    def read_all(images, contents):
        put(root, *images)
        write(root, contents)
        return Read(root)

    return read_all


@pytest.mark.parametrize(
    "train_file, test_file, folder",
    [
        ("train/_annotations.coco.json", "test/_annotations.coco.json", "{}"),
        ("annotations/instances_Train.json", "annotations/instances_Test.json", "images/{}"),
    ],
    ids=["Roboflow", "CVAT"],
)
def test_namesakes_get_the_class_of_their_own_split(export, train_file, test_file, folder):
    train, test = folder.format("train"), folder.format("test")
    found = export(
        [f"{train}/1.jpg", f"{test}/1.jpg", f"{test}/2.jpg"],
        {train_file: coco({"1.jpg": ["a"], "2.jpg": ["a"]}), test_file: coco({"1.jpg": ["b"]})},
    )
    assert found.column() == {f"{train}/1.jpg": "a", f"{test}/1.jpg": "b"}
    assert found.found.tables[0].without_image == 1
    assert not found.unused


@pytest.mark.parametrize(
    "image, reference",
    [
        ("images/1.jpg", "images\\1.jpg"),
        ("1.jpg", "C:\\Users\\lab\\1.JPG"),
        ("1.png", "../../media/upload/3/0a1b2c3d-1.jpg"),
        ("1.jpg", "images/99aabbcc__0a1b2c3d-1.jpg"),
        ("images/99aabbcc__0a1b2c3d-1.jpg", "/data/upload/3/0a1b2c3d-1.jpg"),
        ("left arm (é).jpg", "/data/upload/3/0a1b2c3d-left_arm_%C3%A9.jpg"),
        ("a b/1.jpg", "/data/local-files/?d=photos/a%20b/1.jpg"),
        ("1.jpg", "https://example.org/photos/1.jpg?signature=a/b"),
        ("50%25.jpg", "50%25.jpg"),
    ],
)
def test_a_reference_finds_its_image(export, image, reference):
    assert export([image], {"a.json": coco({reference: ["nevus"]})}).column() == {image: "nevus"}


def test_a_date_is_not_taken_for_an_upload_prefix(export):
    found = export(["20240101-a.jpg", "b.jpg"], {"a.json": coco({"20250505-a.jpg": ["nevus"], "b.jpg": ["nevus"]})})
    assert found.column() == {"b.jpg": "nevus"}


def test_a_name_that_fits_different_images_labels_none(export):
    found = export(
        ["x/1.jpg", "y/1.jpg", "x/2.jpg", "y/2.jpg"], {"a.json": coco({"1.jpg": ["bcc"], "y/2.jpg": ["df"]})}
    )
    assert found.column() == {"y/2.jpg": "df"}
    assert found.problems == ["The annotation of 1.jpg in a.json: several images have that name"]


def test_a_lost_image_is_not_replaced_by_its_namesake_in_another_folder(export):
    found = export(["x/1.jpg", "y/2.jpg"], {"a.json": coco({"x/1.jpg": ["df"], "x/2.jpg": ["bcc"]})})
    assert found.column() == {"x/1.jpg": "df"}


def test_the_number_of_a_project_is_no_folder(export):
    document = coco({"/data/upload/1/0a1b2c3d-a.jpg": ["df"]})
    assert export(["0/a.jpg", "1/b.jpg"], {"a.json": document}).found.tables[0].rows.index.tolist() == [0]


def test_an_image_has_all_of_its_classes_or_none(export):
    regions = {"1.jpg": ["Nevus", "nevus ", "Nevus"], "2.jpg": ["Nevus", "melanoma"], "3.jpg": []}
    found = export(regions, {"a.json": coco(regions)})
    assert found.column() == {"1.jpg": "Nevus", "2.jpg": "Nevus|melanoma", "3.jpg": ""}


@pytest.mark.parametrize(
    "first, second, labels",
    [
        (["lesion"], ["lesion"], {}),
        (["Läsion"], [], {}),
        (["lesion", "ruler"], ["lesion"], {}),
        (["lesion", "a"], ["b", "hair"], {"1.jpg": "a", "2.jpg": "b"}),
        (["ruler"], ["hair"], {}),
        (["mole"], ["melanoma"], {"1.jpg": "mole", "2.jpg": "melanoma"}),
    ],
)
def test_a_name_for_any_lesion_is_no_class(export, first, second, labels):
    assert export(["1.jpg", "2.jpg"], {"a.json": coco({"1.jpg": first, "2.jpg": second})}).column() == labels


def test_one_class_does_not_overrule_class_folders(export):
    regions = {"benign/1.jpg": ["melanoma"], "malignant/2.jpg": ["melanoma"]}
    assert export(regions, {"a.json": coco(regions)}).column() == {}


def test_the_names_of_files_give_the_split_of_one_folder(export):
    found = export(["1.jpg", "2.jpg"], {"train.json": coco({"1.jpg": ["a"]}), "val.json": coco({"2.jpg": ["b"]})})
    assert found.column("split") == {"1.jpg": "train", "2.jpg": "val"}


def test_cvats_attributes_are_columns(export):
    document = coco({"1.jpg": ["lesion"]})
    document["annotations"][0]["attributes"] = {"diagnosis": "nevus", "occluded": False}
    assert export(["1.jpg"], {"a.json": document}).found.tables[0].rows.to_dict("list") == {"diagnosis": ["nevus"]}


SIZED = {"original_width": 64, "original_height": 48}
OUTLINED = {
    "COCO polygon": {"a.json": coco({"1.jpg": [("lesion", [IN_PIXELS]), ("ruler", [CORNER])]})},
    "COCO halves": {
        "a.json": coco({"1.jpg": [("a", [[16, 12, 48, 12, 48, 18, 16, 18]]), ("a", [16, 18, 48, 18, 48, 24, 16, 24])]})
    },
    "COCO runs": {"a.json": coco({"1.jpg": [("lesion", RUNS)]})},
    "COCO compressed": {"a.json": coco({"1.jpg": [("lesion", COMPRESSED)]})},
    "YOLO": {"labels/1.txt": f"0 {IN_FRACTIONS}\n", "data.yaml": "names: [lesion]"},
    "task": {"a.json": [task("1.jpg", outline(IN_PERCENT))]},
    "brush": {"a.json": [task("1.jpg", {"result": [result("tag", rle=brush_stroke(LESION), brushlabels=["a"])]})]},
    "majority": {"a.json": [task("1.jpg", *[outline(IN_PERCENT)] * 2, outline([[0, 0], [90, 0], [0, 90]]))]},
    "record": {"a.json": [record("1.jpg", tag=[{"points": IN_PERCENT, "polygonlabels": ["a"]} | SIZED], dx="df")]},
}


@pytest.mark.parametrize("name", OUTLINED)
def test_an_outline_becomes_exactly_its_mask(export, name):
    assert np.array_equal(export(["1.jpg"], OUTLINED[name]).mask("1.jpg"), LESION)


@pytest.mark.parametrize(
    "contents",
    [
        {"a.json": coco({"1.jpg": ["nevus"]})},
        {
            "a.json": [
                task("1.jpg", {"result": [result("tag", x=1, y=1, width=9, height=9, rectanglelabels=["nevus"])]})
            ]
        },
        {"1.txt": f"0 {BOX}", "classes.txt": "nevus"},
        {"1.txt": "0 0.2 0.1 0.8 0.3 0.7 0.7 0.1 0.5", "classes.txt": "nevus"},
        {"1.txt": f"0 {BOX} 0.1 0.1 0.2 0.9", "data.yaml": "names: [nevus]\nkpt_shape: [2, 2]"},
    ],
    ids=["COCO", "Label Studio", "YOLO", "oriented", "keypoints"],
)
def test_a_box_gives_a_class_and_no_mask(export, contents):
    found = export(["1.jpg"], contents)
    assert found.column() == {"1.jpg": "nevus"}
    assert not found.found.masks


@pytest.mark.parametrize(
    "contents, was_drawn_upright",
    [
        (OUTLINED["COCO polygon"], False),
        ({"a.json": coco({"1.jpg": [("a", [IN_PIXELS])]}, info={"contributor": "Label Studio"})}, True),
        (OUTLINED["YOLO"], True),
    ],
    ids=["COCO on stored pixels", "Label Studio's COCO", "YOLO"],
)
def test_the_mask_of_a_sideways_photo_is_upright(root, contents, was_drawn_upright):
    write(root, contents)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(picture(0)).save(root / "1.jpg", exif=exif)
    upright = np.zeros((64, 48), np.uint8)
    upright[16:32, 12:36] = 1
    assert np.array_equal(Read(root).mask("1.jpg"), upright if was_drawn_upright else np.rot90(LESION, -1))


def test_a_mask_is_drawn_once_and_again_when_its_outline_changes(export, root):
    [first] = export(["1.jpg"], OUTLINED["COCO polygon"]).found.masks.values()
    os.utime(first, (1, 1))
    Read(root)
    assert Path(first).stat().st_mtime == 1
    assert export([], {"a.json": coco({"1.jpg": [("lesion", [CORNER])]})}).mask("1.jpg").sum() == 64


@pytest.mark.parametrize(
    "segmentation, reason",
    [
        ([[1, 2, 3, 4]], "at least 3 corners"),
        ([[0, 0, 1e9, 0, 5, 5]], "far outside"),
        ([[0, 0, 64, 48] * 200], "longer than the limit"),
        ([[0, 0, 0, 9, 0, 5]], "covers no pixel"),
        ({"size": [10**6, 10**6], "counts": [10**12]}, "declares a size"),
        ({"size": [48, 64], "counts": [5, 5]}, "do not fill"),
        ({"size": [48, 64], "counts": "55"}, "do not fill"),
        ({"size": [48, 64], "counts": "\ud800"}, "do not fill"),
        ({"size": [8, 8], "counts": COMPRESSED["counts"]}, "do not fill"),
    ],
)
def test_a_bad_outline_is_listed_and_its_class_stays(export, segmentation, reason):
    found = export(["1.jpg"], {"a.json": coco({"1.jpg": [("nevus", segmentation)]})})
    assert found.column() == {"1.jpg": "nevus"}
    assert not found.found.masks
    assert reason in found.problems[0]


@pytest.mark.parametrize(
    "regions", [[("a", [CORNER])] * 1001, [("a", {"size": [8000, 8000], "counts": [0, 8000**2]})] * 9]
)
def test_an_image_with_too_much_to_draw_is_listed(export, regions):
    assert "more than the limit" in export(["1.jpg"], {"a.json": coco({"1.jpg": regions})}).problems[0]


@pytest.mark.parametrize(
    "image, label_file",
    [("{}/images", "{}/labels"), ("images/{}", "labels/{}"), ("obj_{}_data", "obj_{}_data")],
)
@pytest.mark.parametrize(
    "names",
    [
        {"data.yaml": "nc: 2\nnames: [no, yes]"},
        {"skin.yml": "names:\n  1: yes\n  0: no", "args.yaml": "epochs: 3"},
        {"classes.txt": "\ufeffno\r\nyes\r\n", "notes.json": {"categories": []}},
        {"obj.names": "no\nyes", "obj.data": "classes = 2", "train.txt": "data/obj_train_data/1.jpg"},
    ],
    ids=lambda names: next(iter(names)),
)
def test_yolo_layouts(export, image, label_file, names):
    images = [f"{image.format('train')}/1.jpg", f"{image.format('valid')}/1.jpg", f"{image.format('valid')}/2.jpg"]
    texts = {
        f"{label_file.format('train')}/1.txt": f"0 {BOX}\n0 {BOX}\n",
        f"{label_file.format('train')}/2.txt": f"0 {BOX}",
        f"{label_file.format('valid')}/1.txt": f"1 {BOX}",
        f"{label_file.format('valid')}/2.txt": "",
    }
    found = export(images, texts | names)
    assert found.column() == dict(zip(images, ["no", "yes", ""]))
    assert not found.unused


def test_yolos_lists_give_the_split(export):
    lists = {"train.txt": "./images/1.jpg\n", "val.txt": "./images/2.jpg\n"}
    found = export(["images/1.jpg", "images/2.jpg"], {"labels/1.txt": f"0 {BOX}", "labels/2.txt": f"1 {BOX}"} | lists)
    assert found.column("split") == {"images/1.jpg": "train", "images/2.jpg": "val"}
    assert found.column() == {"images/1.jpg": "0", "images/2.jpg": "1"}


def test_each_yolo_export_has_its_own_names(export):
    contents = {"x/classes.txt": "a\nb", "y/classes.txt": "b\na", "x/1.txt": f"0 {BOX}", "y/1.txt": f"0 {BOX}"}
    assert export(["x/1.jpg", "y/1.jpg"], contents).column() == {"x/1.jpg": "a", "y/1.jpg": "b"}


def test_lists_of_classes_that_disagree_are_a_question(export, root):
    with pytest.raises(UserError, match="classes.txt and data.yaml list different classes"):
        export(["1.jpg"], {"classes.txt": "df\nbcc", "data.yaml": "names: [bcc, df]", "1.txt": f"0 {BOX}"})
    assert Read(root, given=root / "data.yaml").column() == {"1.jpg": "bcc"}


@pytest.mark.parametrize("text, reason", [(f"7 {BOX}", "no class number 7"), ("0 0.5", "does not hold")])
def test_a_bad_label_file_is_listed(export, text, reason):
    found = export(["1.jpg", "2.jpg"], {"classes.txt": "df", "1.txt": f"0 {BOX}", "2.txt": f"0 {BOX}\n{text}"})
    assert found.column() == {"1.jpg": "df", "2.jpg": ""}
    assert reason in found.problems[0]


def test_other_files_are_left_to_the_reader_of_tables(export):
    lines = '{"file": "1.jpg", "annotations": 1}\n{"file": "2.jpg", "annotations": 2}'
    contents = {"1.txt": "A small mole", "lines.json": lines, "rows.json": [{"image": "1.jpg", "label": "a"}]}
    assert export(["1.jpg"], contents).unused == list(contents)


def test_only_accepted_annotations_are_labels(export):
    tasks = [
        task("1.jpg", choice("a"), choice("b", was_cancelled=True), predictions=[choice("b")]),
        task("2.jpg", predictions=[choice("b")], drafts=[choice("b")]),
        task("3.jpg", choice("a"), choice("b")),
        task("4.jpg", choice("a"), choice("b", ground_truth=True)),
    ]
    found = export([each["data"]["image"] for each in tasks], {"a.json": tasks})
    assert found.column("dx") == {"1.jpg": "a", "2.jpg": "", "3.jpg": "a|b", "4.jpg": "b"}


def test_a_tasks_own_data_are_columns_apart_from_the_answers(export):
    tasks = [task("", choice("a"), data={"photo": "1.jpg", "patient_id": 7, "dx": "b"})]
    rows = export(["1.jpg"], {"a.json": tasks}).found.tables[0].rows
    assert rows.to_dict("list") == {"dx": ["a"], "patient_id": ["7"], "dx (task)": ["b"]}


def test_a_csv_with_polygons_in_a_cell(root):
    put(root, "1.jpg", "2.jpg")
    row = record("/data/upload/1/0a1b2c3d-1.jpg", dx="df", tag=json.dumps([{"points": IN_PERCENT} | SIZED]))
    with (root / "project-1.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    found = Read(root)
    assert found.column("dx") == {"1.jpg": "df"}
    assert np.array_equal(found.mask("1.jpg"), LESION)


@pytest.mark.parametrize(
    "given, contents",
    [
        ("a.json", {"a.json": coco({"1.jpg": ["df"]})}),
        ("data.yaml", {"data.yaml": "names: [df]", "train/labels/1.txt": f"0 {BOX}"}),
    ],
)
def test_an_export_from_elsewhere_is_read_and_watched(root, tmp_path, given, contents):
    elsewhere = tmp_path / "elsewhere"
    write(elsewhere, contents)
    found = Read(put(root, "1.jpg"), elsewhere / given)
    assert found.column() == {"1.jpg": "df"}
    assert found.found.tables[0].given
    watched = survey(root, Source(str(root), labels=str(elsewhere / given))).change_times
    assert {str(elsewhere / name) for name in contents} <= set(watched)


def test_a_given_export_of_other_images_is_refused(root, tmp_path):
    write(tmp_path, {"a.json": coco({"2.jpg": ["df"]})})
    with pytest.raises(UserError, match="a.json is a COCO export, but of no image here"):
        Read(put(root, "1.jpg"), tmp_path / "a.json")


def test_a_damaged_export_ends_the_import_only_if_nothing_else_gives_classes(export):
    with pytest.raises(UserError, match="a.json cannot be read"):
        export(["1.jpg"], {"a.json": json.dumps(coco({"1.jpg": ["df"]}))[:-9]})
    assert "cannot be read" in export(["a/2.jpg", "b/3.jpg"], {}).problems[0]


def test_a_models_results_are_no_labels(export):
    found = export(["1.jpg"], {"a.json": [{"image_id": 1, "category_id": 2, "score": 0.9}]})
    assert found.problems == ["a.json: it holds a model's predictions, which are no labels"]
    assert not found.unused


@pytest.mark.parametrize(
    "contents",
    [
        {"a.json": coco({"x/1.jpg": [("df", [IN_PIXELS])], "y/2.jpg": ["bcc"], "y/3.jpg": ["bcc", "df"]})},
        {
            "classes.txt": "df\nbcc",
            "x/1.txt": f"0 {IN_FRACTIONS}",
            "y/2.txt": f"1 {BOX}",
            "y/3.txt": f"1 {BOX}\n0 {BOX}",
        },
        {
            "a.json": [
                task("1.jpg", choice("df"), outline(IN_PERCENT)),
                task("2.jpg", choice("bcc")),
                task("3.jpg", choice("bcc"), choice("df")),
            ]
        },
    ],
    ids=["COCO", "YOLO", "Label Studio"],
)
def test_an_import_has_the_classes_and_masks_and_lists_a_conflict(lab, root, contents):
    write(put(root, "x/1.jpg", "y/2.jpg", "y/3.jpg"), contents)
    dataset = import_folder(lab, root)
    images = dataset.images.set_index("name")
    assert images["label"].to_dict() == {"x/1.jpg": "df", "y/2.jpg": "bcc"}
    assert np.array_equal(decode_mask(read(images["mask"]["x/1.jpg"])), LESION)
    assert [(each.file, "disagree" in each.reason) for each in dataset.record.skipped] == [("y/3.jpg", True)]


def test_an_export_of_outlines_leaves_the_classes_to_the_folders(lab, root):
    write(put(root, "x/1.jpg", "y/2.jpg"), {"a.json": coco(dict.fromkeys(["1.jpg", "2.jpg"], [("lesion", RUNS)]))})
    summary = import_folder(lab, root, labels=root / "a.json").summary()
    assert summary["classes"] == {"x": 1, "y": 1}
    assert summary["masks"] == 2


@pytest.mark.parametrize("name, text", [("runs/segment/x/1.txt", f"1 {IN_FRACTIONS}"), ("x/1.txt", f"1 {BOX} 0.81")])
def test_yolos_predictions_are_no_labels(export, name, text):
    found = export(["images/1.jpg"], {"classes.txt": "df\nbcc", "labels/1.txt": f"0 {BOX}", name: text})
    assert found.column() == {"images/1.jpg": "df"}
    assert "predictions" in found.problems[0]


ODD_VALUES = [
    None, True, 0, -1, 255, 10**6, 10**400, 0.5, 1e308, float("nan"), float("inf"), "", "1.jpg", "\ud800", "\0", "oo",
    "/data/?d=%ff", [], [[]], [None], [1, 2, 3], [[1, 2]] * 3, {}, {"counts": "", "size": [1, 1]}, {"\ud800": "\udfff"},
]  # fmt: skip
ODD_TEXTS = ["", "\n", " ", "-", "9" * 5000, "nan", "1e999", "[" * 3000, "{", ":", "&a", "*a", "!!x", '"', "\0", "²"]


def with_an_odd_value(document, draw):
    """Replace or remove one value, at any depth."""
    keys = list(document) if isinstance(document, dict) else range(len(document))
    changed = copy.copy(document)
    key = draw.choice(keys)
    if document[key] and isinstance(document[key], dict | list) and draw.random() < 0.9:
        changed[key] = with_an_odd_value(document[key], draw)
    elif draw.random() < 0.15:
        del changed[key]
    else:
        changed[key] = draw.choice([*ODD_VALUES, draw.randrange(256)])
    return changed


def with_an_odd_text(text, draw):
    start = draw.randrange(len(text))
    odd = draw.choice([*ODD_TEXTS, chr(draw.randrange(48, 112))])
    return text[:start] + odd + text[start + draw.choice([0, 1, 3, len(text)]) :]


@pytest.mark.parametrize("name", OUTLINED)
def test_a_damaged_export_gives_only_clear_errors(root, name):
    put(root, "1.jpg")
    draw = random.Random(name)
    for _ in range(FUZZED_INPUTS):
        filename, content = draw.choice(list(OUTLINED[name].items()))
        if isinstance(content, str) or draw.random() < 0.3:
            content = with_an_odd_text(content if isinstance(content, str) else json.dumps(content), draw)
        else:
            content = with_an_odd_value(content, draw)
        write(root, OUTLINED[name] | {filename: content})
        try:
            found = Read(root)
            said = [*found.problems, *found.found.notes]
            assert all(found.mask("1.jpg").any() for _ in found.found.masks)
        except UserError as error:
            said = [str(error)]
        assert all(text.encode() for text in said)
