"""Every file has a place, and folders give the classes that a person would read in them."""

import io
import os
import shutil
import zipfile

import pytest
from image_files import isic_dicom
from support import picture, put, put_mask

from lesionlab.core.datasets.dataset import Record, Source
from lesionlab.core.datasets.listing import files
from lesionlab.core.datasets.listing.file import File
from lesionlab.core.datasets.listing.files import folder_meanings, list_files, match_masks
from lesionlab.core.datasets.survey import survey
from lesionlab.core.datasets.unpacking.unpack import as_folder, save_upload
from lesionlab.core.errors import UserError

SURNAMES = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Pine", "Rowan", "Yew"]


def meanings(places, each=2):
    """Read folders that hold `each` images. A slice of `[::each]` gives one value for a folder."""
    images = [File("", tuple(filter(None, place.split("/"))), f"{n}.jpg") for place in places for n in range(each)]
    return folder_meanings(images)


def names(found):
    return [file.name for file in found]


def reasons(listing):
    return {each.file: each.reason for each in listing.skipped}


def write(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def unzipped(path):
    folder = as_folder(path, path.parent / "imports", progress=lambda done, total: None)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "classes",
    [
        {"Eczema Photos": "Eczema Photos", "Acne Photos": "Acne Photos", "Melanoma and Moles": "Melanoma and Moles"},
        {"Eczema Photos": "eczema", "Acne Photos": "acne"},
        {"benign images": "benign images", "malignant": "malignant"},
        {"train/Acne Photos": "Acne Photos", "train/Warts": "Warts", "test/Acne Photos": "Acne Photos"},
        {"Patch test": "Patch test", "Missing data": "Missing data", "Warts": "Warts"},
        {"train/Allergy Test Photos": "Allergy Test Photos", "train/Warts": "Warts"},
        {"Eczema Photos/Ash": "eczema", "Acne Photos/Elm": "acne", "Acne Photos/Fir": "acne"},
        {"a/patient 1": "a", "a/patient 2": "a", "b/patient 1": "b", "b/patient 2": "b"},
        {"a/1": "a", "a/2": "a", "b/1": "b", "b/2": "b"},
        {"a/dermoscopic": "a", "a/clinical": "a", "b/dermoscopic": "b", "b/clinical": "b"},
        {"a/raw_images": "a", "a/big_images": "a", "b/raw_images": "b", "b/big_images": "b"},
        {"nevus/x": "nevus", "nevus/y": "nevus", "melanoma/x": "melanoma", "melanoma/y": "melanoma"},
        {"a": "a", "a/Ash": "a", "b/Elm/left arm": "b", "b/Fir": "b"},
        {"benign/nevus": "benign", "benign/df": "benign", "malignant/melanoma": "malignant"},
        {"x/0": "0", "x/1": "1", "y/0": "0", "y/1": "1"},
        {"Graz/nevus": "nevus", "Graz/melanoma": "melanoma", "Linz/nevus": "nevus"},
        {"patient 1/a": "a", "patient 2/b": "b", "patient 3/a": "a"},
        {"10234/a": "a", "10235/b": "b", "10236/c": "c"},
        {"skin/train/a": "a", "skin/train/b": "b", "train/a": "a", "train/b": "b"},
        {"lab": "", "lab/a": "a", "lab/b": "b"},
        {"train/a": "a", "train/b": "b", "ISIC_Test_Input": "", "unlabelled": "", "": ""},
        {"Lesion A": "Lesion A", "Lesion B": "Lesion B", "ALL": "ALL"},
        {"x/lesion A": "x", "x/lesion B": "x", "y/lesion A": "y", "y/lesion B": "y"},
        {"melanoma/x": "melanoma", "melanoma/y": "melanoma", "rest/x": "rest", "rest/y": "rest"},
        {"train2017": "", "val2017": ""},
        {"+": "+", "-": "-"},
        {"0": "0", "1": "1", "2": "2"},
        {"melanoma": "melanoma"},
        {"melanoma/patient 1": "melanoma", "melanoma/patient 2": "melanoma"},
    ],
    ids=lambda classes: ", ".join(classes),
)
def test_folders_give_their_classes(classes):
    found = meanings(classes)
    assert dict(zip(classes, found.classes[::2])) == classes
    assert not found.are_doubtful


@pytest.mark.parametrize(
    "places",
    [
        ["From the clinic"],
        ["HAM10000_images_part_1", "HAM10000_images_part_2"],
        ["patient 1", "patient 2"],
        ["clinical", "Dermoscopy images"],
        ["clinical", "dermoscopic"],
        ["2024-01-05", "2024-02-11"],
        ["IMD002/IMD002_Dermoscopic_Image", "IMD003/IMD003_Dermoscopic_Image"],
        [str(number) for number in range(300)],
    ],
    ids=lambda places: places[0],
)
def test_folders_that_are_no_classes_give_none(places):
    assert set(meanings(places).classes) == {""}


def test_a_folder_for_each_image_gives_no_classes():
    images = [File("", (name,), f"{name}.jpg") for name in SURNAMES]
    assert set(folder_meanings(images).classes) == {""}


@pytest.mark.parametrize(
    "places, each, are_doubtful",
    [
        (SURNAMES, 2, True),
        ([first + second for first in SURNAMES for second in SURNAMES], 20, True),
        (["10234", "10235"], 20, True),
        (SURNAMES, 20, False),
        ([*SURNAMES, "Melanoma and Moles"], 2, False),
    ],
)
def test_folders_that_could_be_patients_are_in_doubt(places, each, are_doubtful):
    assert meanings(places, each).are_doubtful == are_doubtful


@pytest.mark.parametrize(
    "splits",
    [
        {"train2017": "train", "val2017": "val"},
        {"Patch test": "", "Warts": ""},
        {"train/Patch test": "train", "train/Warts": "train", "test/Warts": "test"},
        {"main/a": "", "main/b": "", "my test/a": "test", "my test/b": "test"},
    ],
)
def test_folders_give_their_splits_and_a_class_gives_none(splits):
    assert dict(zip(splits, meanings(splits).splits[::2])) == splits


def test_folders_name_patients_across_classes_and_lesions_within_one():
    cases = {
        "a/Patient_1/lesion 1": "patient 1",
        "b/patient 1/lesion 2": "patient 1",
        "train/a/lesion 1": "a/lesion 1",
        "b/lesion 1": "b/lesion 1",
        "b/batch 1": "",
    }
    assert dict(zip(cases, meanings(cases).cases[::2])) == cases


def test_a_class_with_mask_in_its_name_holds_images(tmp_path):
    put(tmp_path, "Mask acne/1.jpg", "mask/1.jpg", "Warts/1.jpg")
    assert len(list_files(tmp_path).images) == 3


@pytest.mark.parametrize("folder", ["masks", "lesion masks", "GroundTruth", "labels"])
def test_masks_are_told_from_images_inside_a_folder_named_after_them(tmp_path, folder):
    put(tmp_path, "Segmentation study/photos/1.jpg")
    put_mask(tmp_path / "Segmentation study" / folder / "1.png")
    assert match_masks(list_files(tmp_path)) == [str(tmp_path / "Segmentation study" / folder / "1.png")]


@pytest.mark.parametrize(
    "image, mask",
    [
        ("{}.jpg", "mask_{}.png"),
        ("A{}.png", "A{}mask.png"),
        ("{}_orig.jpg", "{}_contour.png"),
        ("x/{}.bmp", "y/{}.bmp"),
    ],
)
def test_black_and_white_pictures_among_photos_are_masks(tmp_path, image, mask):
    masks = [tmp_path / mask.format(number) for number in range(2)]
    for number, path in enumerate(masks):
        put(tmp_path, image.format(number))
        put_mask(path)
    assert match_masks(list_files(tmp_path)) == list(map(str, masks))


def test_photos_that_are_named_like_masks_are_images(tmp_path):
    put(tmp_path, "arm.jpg", "arm_lesion.jpg", "face_mask.jpg")
    assert len(list_files(tmp_path).images) == 3


def test_a_file_that_is_still_in_the_cloud_is_listed(tmp_path):
    write(tmp_path, {".1.jpg.icloud": b"x"})
    assert reasons(list_files(tmp_path)) == {".1.jpg.icloud": "it is still in iCloud; download it first"}


def test_namesakes_get_the_mask_of_their_own_folder(tmp_path):
    put(tmp_path, "images/a/1.jpg", "images/b/1.jpg", "images/c/1.jpg")
    masks = [tmp_path / "masks/a/1.png", tmp_path / "masks/b/1.png"]
    for mask in masks:
        put_mask(mask)
    assert match_masks(list_files(tmp_path)) == [*map(str, masks), ""]


def test_photos_named_roi_are_images(tmp_path):
    put(tmp_path, "a/1_roi.jpg", "b_roi/2.jpg")
    assert names(list_files(tmp_path).images) == ["a/1_roi.jpg", "b_roi/2.jpg"]


@pytest.mark.parametrize("name", ["10.15\u202fAM", "黒色\u3000腫", "a\u00a0b", "خال\u200c\u200f", "👩\u200d🔬"])
def test_any_space_or_script_works_and_is_watched(tmp_path, name):
    root = put(tmp_path / name, f"{name}/{name}.jpg")
    assert names(list_files(root).images) == [f"{name}/{name}.jpg"]
    assert list(survey(root, Source(str(root))).change_times) == [str(root / name / f"{name}.jpg")]


def test_every_file_has_a_place(tmp_path):
    put(tmp_path, "a.jpg", "a_superpixels.png", "new\nline.jpg")
    shutil.copy(tmp_path / "a.jpg", tmp_path / "download")
    dicom = bytes(128) + b"DICM"
    write(tmp_path, {"IM0001": dicom, "1.2.840.7": dicom, "DICOMDIR": dicom, "core": bytes(9), "more.zip": b""})
    write(tmp_path, dict.fromkeys(["metadata", "attribution.csv", "LICENSE", "README.txt", "paper.pdf"], b"a,b"))
    listing = list_files(tmp_path)
    assert names(listing.images) == ["1.2.840.7", "IM0001", "a.jpg", "download"]
    assert names(listing.tables) == ["attribution.csv", "metadata"]
    assert names(listing.credits) == ["LICENSE"]
    assert set(reasons(listing)) == {"DICOMDIR", "core", "more.zip", ascii("new\nline.jpg")}
    assert listing.notes == [
        "Left out as documents: README.txt, paper.pdf.",
        "Left out as maps of regions inside a lesion: a_superpixels.png.",
    ]


def test_a_closed_folder_is_listed(tmp_path, monkeypatch):
    put(tmp_path, "a/1.jpg", "closed/2.jpg")
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(files.os, "scandir", refusing)
    assert reasons(list_files(tmp_path)) == {"closed": "the folder cannot be opened (Permission denied)"}


def test_links_that_lead_nowhere_are_listed(tmp_path):
    (tmp_path / "LICENSE").symlink_to(tmp_path / "gone")
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    assert set(reasons(list_files(tmp_path, allowed=[tmp_path]))) == {"LICENSE", "loop"}


def test_a_folder_of_zips_is_told_what_to_do(tmp_path):
    write(tmp_path, {"part_1.zip": b"", "part_2.zip": b""})
    assert "part_1.zip (and 1 more) was skipped because it is an archive" in list_files(tmp_path).why_no_images("x")


def test_strays_in_a_given_folder_of_masks_are_listed(tmp_path):
    put(tmp_path / "set", "1.jpg")
    write(tmp_path / "drawn", {"1.psd": b"x"})
    assert list(reasons(list_files(tmp_path / "set", tmp_path / "drawn"))) == ["drawn/1.psd"]


@pytest.mark.parametrize("name", ["labels.jsonl", "data.yaml", "metadata", "b.heic"])
def test_a_kind_of_file_that_was_not_watched_changes_only_datasets_scanned_since(tmp_path, name):
    source = Source(str(put(tmp_path, "a.jpg")))
    fingerprint = survey(tmp_path, source).fingerprint
    state = survey(write(tmp_path, {name: b"x"}), source)
    assert not state.is_as_scanned(Record("now", source, fingerprint=fingerprint, searched=True))
    assert state.is_as_scanned(Record("earlier", source, fingerprint=fingerprint))


@pytest.mark.parametrize(
    "name, encoding",
    [("bénin/Größe.jpg", "cp437"), ("lesão/ø.jpg", "cp850"), ("bénin/é.jpg", "utf-8"), ("良性/痣.jpg", "utf-8")],
)
def test_a_zip_that_does_not_state_its_encoding_has_the_right_names(tmp_path, name, encoding):
    stand_in = "x" * len(name.encode(encoding))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(stand_in, b"1")
        archive.writestr("黒.jpg", b"2")
    write(tmp_path, {"a.zip": content.getvalue().replace(stand_in.encode(), name.encode(encoding))})
    assert unzipped(tmp_path / "a.zip") == {name: b"1", "黒.jpg": b"2"}


def test_entries_of_one_name_are_both_kept_unless_they_are_the_same(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a/1.jpg", b"first")
        archive.writestr("a\\1.jpg", b"second")
        archive.writestr("./a/1.jpg", b"first")
    assert unzipped(tmp_path / "a.zip") == {"a/1.jpg": b"first", "a/1 (2).jpg": b"second"}


@pytest.mark.parametrize("name", ["a/1.jpg", "x" * 300])
def test_an_entry_that_no_file_can_be_called_is_named(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a", b"")
        archive.writestr(name, b"")
    with pytest.raises(UserError, match=f"No file can be called '{name}'"):
        unzipped(tmp_path / "a.zip")


def test_a_dicom_enters_the_workspace_without_its_patient(tmp_path):
    content = isic_dicom(picture(0), PatientName="Doe^Jane")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("1.dcm", content)
    assert b"Jane" in content
    assert b"Jane" not in unzipped(tmp_path / "a.zip")["1.dcm"]
    assert b"Jane" not in save_upload([("1.dcm", content)], tmp_path).read_bytes()


def test_uploads_of_one_name_are_both_kept(tmp_path):
    folder = save_upload([("1.jpg", b"first"), ("1.jpg", b"second")], tmp_path)
    assert sorted(file.read_bytes() for file in folder.iterdir()) == [b"first", b"second"]
