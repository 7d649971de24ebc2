"""HEIC, DICOM and color profiles give the picture that a viewer shows, and damaged files are refused."""

import io
import random

import image_files as files
import numpy as np
import pytest
from image_files import ADOBE, P3, PROPHOTO, SRGB, dicom, heic, in_16_bits, in_srgb, isic_dicom, rgb_profile, saved
from PIL import ExifTags, Image
from pydicom import uid
from support import import_folder, picture, put

from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import Files
from lesionlab.core.features.tables import Summary, Values, descriptor_of
from lesionlab.core.imaging.decode import BadImage, check_mask, decode, decode_mask, decode_reduced, shown_shape
from lesionlab.core.imaging.dicom import copy_without_identity, is_dicom_file
from lesionlab.core.keys import digest_bytes
from lesionlab.core.models.model import Model

RGB = 80 + picture(0) // 3  # dull enough to lie within sRGB in most spaces
GRAY = picture(0)[..., 0]
PHOTO = picture(1, (240, 320))
IN_P3 = saved(RGB, icc_profile=rgb_profile(P3))
JPEG_KINDS = {
    "plain": {},
    "fine": {"quality": 98, "subsampling": 0},
    "optimized": {"optimize": True},
    "progressive": {"progressive": True, "quality": 90},
    "restarts": {"restart_marker_rows": 1},
}
END = b"\xff\xd9"


def difference(first, second):
    return np.abs(np.asarray(first, float) - second).max()


def turned(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


def zeroed(data, share, length):
    start = int(len(data) * share)
    return data[:start] + bytes(length) + data[start + length :]


def at_import(data):
    return decode_reduced(data, 16)


@pytest.fixture(params=JPEG_KINDS)
def jpeg(request):
    return saved(PHOTO, "JPEG", **JPEG_KINDS[request.param])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("primaries, gamma", [(P3, None), (ADOBE, 2.2), (PROPHOTO, 1.8)])
def test_a_profile_is_converted_to_srgb(kind, primaries, gamma):
    data = saved(RGB, kind, icc_profile=rgb_profile(primaries, gamma))
    stored = np.asarray(Image.open(io.BytesIO(data)))
    assert np.abs(decode(data) - in_srgb(stored, primaries, gamma)).mean() < 0.5


@pytest.mark.parametrize("mode", ["P", "RGBA"])
def test_a_profile_holds_for_palettes_and_transparency(mode):
    image = Image.fromarray(RGB).convert(mode)
    expected = in_srgb(np.asarray(image.convert("RGB")), P3)
    assert difference(decode(saved(image, icc_profile=rgb_profile(P3))), expected) < 1.5


@pytest.mark.parametrize("values", [GRAY, GRAY.astype(np.uint16) * 257], ids=["8 bits", "16 bits"])
def test_a_gray_profile_is_converted(values):
    expected = in_srgb(np.dstack([GRAY, GRAY, GRAY]), SRGB, gamma=1)
    assert difference(decode(saved(values, icc_profile=files.gray_profile(1))), expected) < 1


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_cmyk_profile_says_what_the_inks_look_like(kind):
    cyan = Image.new("CMYK", (16, 16), (255, 0, 0, 0))
    assert difference(decode(saved(cyan, kind, icc_profile=files.profile_of_colorless_inks())), 255) < 2


@pytest.mark.parametrize(
    "profile",
    [rgb_profile(SRGB), b"no profile", rgb_profile(P3)[:200], files.gray_profile(1)],
    ids=["srgb", "text", "cut", "for gray"],
)
def test_a_profile_that_is_srgb_or_broken_changes_neither_pixels_nor_digest(profile, lab, tmp_path):
    data = saved(RGB, "JPEG", icc_profile=profile)
    (tmp_path / "a.jpg").write_bytes(data)
    assert np.array_equal(decode(data), decode(saved(RGB, "JPEG")))
    assert import_folder(lab, tmp_path).images["digest"][0] == digest_bytes(data)


def test_a_mask_ignores_its_profile():
    assert np.array_equal(decode_mask(saved(GRAY, icc_profile=files.gray_profile(1))), decode_mask(saved(GRAY)))


@pytest.fixture
def p3_dataset(lab, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "p3.png").write_bytes(IN_P3)
    return import_folder(lab, tmp_path)


def test_each_picture_of_a_file_has_a_digest_of_its_own(p3_dataset):
    [image] = p3_dataset.images.itertuples()
    converted = Files(image.path, image.digest, "", "", False)
    of_an_earlier_release = converted._replace(digest=digest_bytes(IN_P3))
    assert difference(converted.load().rgb, in_srgb(RGB, P3)) < 1.5
    assert np.array_equal(of_an_earlier_release.load().rgb, RGB)


def test_a_model_knows_a_training_image_by_either_digest(p3_dataset):
    for digest in (p3_dataset.images["digest"][0], digest_bytes(IN_P3)):
        model = Model(manifest=None, arrays={"digests": np.array([digest], "S32")})
        assert model.trained_on(IN_P3)
        assert not model.trained_on(saved(RGB))


def test_a_users_feature_table_outlives_the_conversion(p3_dataset):
    values = Values(np.array([digest_bytes(IN_P3)]), np.array([[7.0]]))
    table = descriptor_of(Summary("own", 1, 1, []), ["size"], lambda: values)
    assert table.look_up(p3_dataset).tolist() == [[7.0]]


@pytest.mark.parametrize(
    "data",
    [zeroed(saved(PHOTO, "JPEG"), 0.5, 512), in_16_bits(RGB.astype(np.uint16) * 16, ".png")],
    ids=["zeroed", "12 bits"],
)
def test_an_image_that_an_earlier_release_imported_still_loads(data):
    assert np.array_equal(decode(data, imported_as=digest_bytes(data)), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_a_sideways_picture_is_turned_once(kind, tmp_path):
    data = saved(np.rot90(RGB), kind, exif=turned(6))
    assert np.abs(decode(data) - RGB.astype(int)).mean() < 10
    (tmp_path / "picture").write_bytes(data)
    assert shown_shape(tmp_path / "picture") == (48, 64)
    assert at_import(data).full_shape == (48, 64)


@pytest.mark.parametrize("orientation, quarter_turns", [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_heic_is_turned_once(orientation, quarter_turns):
    data = heic(np.rot90(RGB, quarter_turns), exif=turned(orientation))
    assert np.array_equal(decode(data), RGB)
    assert at_import(data).full_shape == (48, 64)


@pytest.mark.parametrize("kind", ["TIFF", "AVIF", "HEIC"])
@pytest.mark.parametrize("quarter_turns", [0, 1], ids=["drawn upright", "drawn as stored"])
def test_a_mask_stays_aligned_with_a_sideways_picture(kind, quarter_turns):
    stored = np.rot90(RGB)
    photo = heic(stored, exif=turned(6)) if kind == "HEIC" else saved(stored, kind, exif=turned(6))
    region = GRAY > 128
    assert np.array_equal(decode_mask(saved(np.rot90(region, quarter_turns)), photo), region)


def test_heic_of_10_bits_is_scaled():
    assert difference(decode(heic(RGB.astype(np.uint16) * 257)), RGB) <= 1


@pytest.mark.parametrize(
    "colors",
    [{"icc_profile": rgb_profile(P3)}, {"color_primaries": 12, "transfer_characteristics": 13}],
    ids=["icc", "nclx"],
)
def test_heic_in_display_p3_is_converted(colors):
    assert difference(decode(heic(RGB, **colors)), in_srgb(RGB, P3)) < 1.5


def test_avif_that_names_display_p3_is_converted():
    plain = saved(RGB, "AVIF")
    named = plain.replace(b"nclx\x00\x01", b"nclx\x00\x0c")
    assert difference(decode(named), in_srgb(decode(plain), P3)) < 1.5


def test_an_hdr_picture_is_refused():
    with pytest.raises(BadImage, match="HDR"):
        decode(heic(RGB, color_primaries=9, transfer_characteristics=16))


def test_an_isic_dicom_gives_the_pixels_of_its_jpeg():
    jpeg = saved(PHOTO, "JPEG", subsampling=1)
    assert np.array_equal(decode(isic_dicom(PHOTO, jpeg)), decode(jpeg))
    assert decode_reduced(isic_dicom(PHOTO, jpeg), 60).rgb.shape == (60, 80, 3)


def test_dicom_ignores_the_exif_of_its_jpeg():
    assert decode(isic_dicom(RGB, saved(RGB, "JPEG", exif=turned(6)))).shape == RGB.shape


@pytest.mark.parametrize(
    "data, expected",
    [
        (dicom(RGB), RGB),
        (dicom(RGB, syntax=uid.ImplicitVRLittleEndian), RGB),
        (dicom(np.stack([RGB, 255 - RGB])), RGB),
        (dicom(np.asarray(Image.fromarray(RGB).convert("YCbCr")), "YBR_FULL"), RGB),
        (dicom(RGB, jpeg=saved(RGB, "JPEG")), decode(saved(RGB, "JPEG"))),
        (dicom(RGB, ICCProfile=rgb_profile(P3)), in_srgb(RGB, P3)),
        (dicom(GRAY, "MONOCHROME2"), GRAY[..., None]),
        (dicom(255 - GRAY, "MONOCHROME1"), GRAY[..., None]),
        (dicom(GRAY.astype(np.uint16) * 16, "MONOCHROME2", 12), GRAY[..., None]),
        (dicom(GRAY + np.uint16(1000), "MONOCHROME2", 16, WindowCenter=1128, WindowWidth=256), GRAY[..., None]),
    ],
    ids=["rgb", "implicit", "frames", "ybr", "jpeg called rgb", "p3", "gray", "inverted", "12 bits", "window"],
)
@pytest.mark.filterwarnings("ignore:.*Photometric Interpretation")
def test_dicom_gives_what_a_viewer_shows(data, expected):
    assert difference(decode(data), expected) <= 3


@pytest.mark.parametrize(
    "data, reason",
    [
        (dicom(RGB)[:-500], "DICOM file that is truncated"),
        (dicom(RGB, Rows=9000, Columns=9000), "megapixels"),
        (isic_dicom(RGB, saved(Image.new("L", (8100, 8100)), "JPEG")), "megapixels"),
        (isic_dicom(PHOTO, zeroed(saved(PHOTO, "JPEG"), 0.5, 512)), "damaged"),
        (dicom(RGB, syntax=uid.DeflatedExplicitVRLittleEndian), "encoding that cannot be read"),
        (dicom(GRAY.astype(np.uint16) * 16, "MONOCHROME2", 16), "12-bit values"),
    ],
    ids=["cut", "huge", "huge inside", "zeroed", "deflated", "12 bits"],
)
def test_a_bad_dicom_names_its_fault(data, reason):
    with pytest.raises(BadImage, match=reason):
        at_import(data)


def test_dicom_files_without_pictures_are_counted(lab, tmp_path):
    for number in range(12):
        (tmp_path / f"ISIC_{number}.dcm").write_bytes(bytes(128) + b"DICM")
    with pytest.raises(UserError, match=r"12 DICOM files .* no complete picture .* JPEG download"):
        import_folder(lab, tmp_path)


def test_a_dicom_file_is_known_without_an_extension(tmp_path):
    for name, data in {"IM0001": dicom(RGB), "DICOMDIR": dicom(RGB), "notes": b"text"}.items():
        (tmp_path / name).write_bytes(data)
    assert [path.name for path in tmp_path.iterdir() if is_dicom_file(str(path))] == ["IM0001"]


@pytest.fixture(scope="module")
def mixed(lab, tmp_path_factory):
    folder = put(tmp_path_factory.mktemp("mixed"), "a/plain.png", "b/plain.png")
    (folder / "a" / "IMG_1.HEIC").write_bytes(heic(RGB))
    (folder / "b" / "ISIC_1.dcm").write_bytes(isic_dicom(PHOTO))
    (folder / "b" / "zeroed.jpg").write_bytes(zeroed(saved(PHOTO, "JPEG"), 0.5, 512))
    return import_folder(lab, folder)


def test_an_import_takes_heic_and_dicom_and_lists_the_damaged(mixed):
    assert sorted(mixed.images["name"]) == ["a/IMG_1.HEIC", "a/plain.png", "b/ISIC_1.dcm", "b/plain.png"]
    assert [each.file for each in mixed.record.skipped] == ["b/zeroed.jpg"]


def copied(data):
    target = io.BytesIO()
    copy_without_identity(io.BytesIO(data), target)
    return target.getvalue()


@pytest.mark.parametrize("data", [isic_dicom(RGB), dicom(RGB, ICCProfile=rgb_profile(P3))], ids=["isic", "p3"])
def test_a_copy_of_a_dicom_keeps_the_picture_and_not_the_patient(data):
    model = Model(manifest=None, arrays={"digests": np.array([digest_bytes(copied(data))], "S32")})
    assert files.PATIENT.encode() not in copied(data)
    assert np.array_equal(decode(copied(data)), decode(data))
    assert model.trained_on(data)


@pytest.mark.parametrize(
    "data, reason",
    [
        (isic_dicom(RGB)[:-100], "no complete picture"),
        (dicom(RGB, syntax=uid.DeflatedExplicitVRLittleEndian), "Deflated"),
    ],
    ids=["cut", "deflated"],
)
@pytest.mark.filterwarnings("ignore:End of file")
def test_a_copy_of_an_unusable_dicom_keeps_the_reason_and_not_the_patient(data, reason):
    assert files.PATIENT.encode() not in copied(data)
    with pytest.raises(BadImage, match=reason):
        decode(copied(data))


def test_a_copy_of_any_other_file_is_exact():
    assert copied(IN_P3) == IN_P3


def test_an_import_keeps_no_identifying_tag(mixed):
    assert files.PATIENT not in mixed.images.to_csv() + repr(mixed.record)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("length", [512, 1024])
def test_a_jpeg_with_a_zeroed_block_is_refused(jpeg, share, length):
    with pytest.raises(BadImage, match="damaged"):
        at_import(zeroed(jpeg, share, length))


@pytest.mark.parametrize("kind", ["plain", "fine", "optimized", "restarts"])
def test_32_zeroed_bytes_are_noticed_anywhere(kind):
    data = saved(PHOTO, "JPEG", **JPEG_KINDS[kind])
    for share in np.linspace(0.1, 0.95, 18):
        with pytest.raises(BadImage, match="damaged"):
            at_import(zeroed(data, share, 32))


@pytest.mark.parametrize("is_filled", [False, True])
@pytest.mark.parametrize("ending", [b"", END])
def test_a_jpeg_with_half_its_data_is_refused(jpeg, is_filled, ending):
    half = jpeg[: len(jpeg) // 2]
    filling = bytes(len(half)) if is_filled else b""
    with pytest.raises(BadImage, match="damaged"):
        at_import(half + filling + ending)


def test_a_progressive_jpeg_that_lacks_a_scan_is_refused():
    data = saved(PHOTO, "JPEG", progressive=True)
    with pytest.raises(BadImage, match="truncated"):
        at_import(data[: data.rindex(b"\xff\xc4")] + END)


def test_a_harmless_complaint_hides_no_damage(jpeg):
    irregular = jpeg.replace(b"\xff\xdb", b"stray\xff\xdb", 1)
    with pytest.raises(BadImage, match="truncated"):
        at_import(irregular[: len(jpeg) // 2] + END)


def test_a_damaged_mask_is_refused():
    for data in (saved(GRAY)[:-200], zeroed(saved(PHOTO[..., 0], "JPEG"), 0.5, 512)):
        with pytest.raises(BadImage, match="damaged"):
            check_mask(data)


@pytest.mark.parametrize(
    "ending",
    [b"", b"stray" + END, bytes(500) + END, END + bytes(5000), END + saved(RGB, "JPEG")[:700]],
    ids=["no end", "stray bytes", "padding", "padding after", "trailer"],
)
def test_harmless_irregularities_pass(jpeg, ending):
    assert np.array_equal(decode(jpeg.removesuffix(END) + ending), decode(jpeg))


@pytest.mark.parametrize("kind", ["optimized", "progressive"])
def test_a_blank_area_that_is_coded_as_zeros_passes(kind):
    blanked = picture(2, (480, 640))
    blanked[40:440] = 0
    data = saved(blanked, "JPEG", **JPEG_KINDS[kind])
    assert bytes(64) in data
    assert np.array_equal(decode(data), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("extension", [".png", ".tiff"])
@pytest.mark.parametrize("values", [GRAY, picture(0)], ids=["gray", "rgb"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_fewer_bits_in_a_16_bit_file_are_refused(extension, values, bits):
    with pytest.raises(BadImage, match=f"{bits}-bit values"):
        at_import(in_16_bits(values.astype(np.uint16) << (bits - 8), extension))


@pytest.mark.parametrize("rgb", [RGB // 8, 0 * RGB], ids=["dark", "black"])
def test_a_dark_picture_that_was_scaled_to_16_bits_passes(rgb):
    assert np.array_equal(decode(in_16_bits(rgb.astype(np.uint16) * 257, ".png")), rgb)


def mutated(data, rng):
    start = rng.randrange(min(len(data), rng.choice([300, 1000, len(data)])))
    length = rng.choice([1, 1, 2, 4, 40])
    replacement = rng.choice([rng.randbytes(length), bytes(length), b"\xff" * length, b""])
    rest = data[start + length :] if rng.random() < 0.9 else b""
    return data[:start] + replacement + rest


SOUND = {
    "jpeg": lambda: saved(RGB, "JPEG", icc_profile=rgb_profile(P3), exif=turned(6)),
    "progressive": lambda: saved(RGB, "JPEG", progressive=True),
    "png": lambda: IN_P3,
    "png16": lambda: in_16_bits(RGB.astype(np.uint16) // 8 * 257, ".png"),
    "tiff": lambda: saved(RGB, "TIFF", icc_profile=rgb_profile(P3)),
    "bmp": lambda: saved(RGB, "BMP"),
    "gif": lambda: saved(RGB, "GIF"),
    "webp": lambda: saved(RGB, "WEBP", exif=turned(6)),
    "avif": lambda: saved(RGB, "AVIF"),
    "heic": lambda: heic(RGB, exif=turned(6), color_primaries=12),
    "dicom": lambda: dicom(GRAY, "MONOCHROME2", WindowCenter=100, WindowWidth=200),
    "isic": lambda: isic_dicom(RGB),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", SOUND)
def test_a_mutated_file_gives_a_picture_or_a_reason(kind):
    data = SOUND[kind]()
    rng = random.Random(0)
    for _ in range(40):
        try:
            rgb = decode(mutated(data, rng))
        except BadImage:
            continue
        assert (rgb.dtype, rgb.shape[2:]) == (np.uint8, (3,))
