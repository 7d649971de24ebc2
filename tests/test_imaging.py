import io

import cv2
import numpy as np
import pytest
from PIL import Image
from support import picture

from lesionlab.core.datasets import demo
from lesionlab.core.imaging import clean, segment
from lesionlab.core.imaging.decode import BadImage, decode, decode_mask, decode_reduced, fit, read, resize_mask
from lesionlab.core.imaging.prepare import Preparation, Prepared

RGB = picture(0)
REGION = np.zeros((48, 64), np.uint8)
REGION[8:20, 12:40] = 1


def saved(image, kind="PNG", **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def sideways(pixels):
    exif = Image.Exif()
    exif[274] = 6
    return saved(np.rot90(pixels), exif=exif)


@pytest.mark.parametrize(
    "data",
    [
        saved(RGB, "BMP"),
        saved(RGB, "TIFF"),
        saved(RGB, "WEBP", lossless=True),
        saved(Image.fromarray(RGB).convert("RGBA")),
        saved(Image.fromarray(RGB).convert("CMYK"), "TIFF"),
        cv2.imencode(".png", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
        cv2.imencode(".tiff", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
        sideways(RGB),
    ],
    ids=["bmp", "tiff", "webp", "rgba", "cmyk", "png16", "tiff16", "exif"],
)
def test_every_form_gives_the_same_picture(data):
    assert np.array_equal(decode(data), RGB)
    assert decode_reduced(data, 16)[1] == (48, 64)


@pytest.mark.parametrize(
    "options", [{"subsampling": 0}, {"subsampling": 1}, {"subsampling": 2}, {"progressive": True}, {"keep_rgb": True}]
)
def test_the_quick_jpeg_path_gives_pillows_pixels(options):
    data = saved(picture(1, (37, 53)), "JPEG", **options)
    for form in (data, data[:-2] + b"stray" + data[-2:]):
        assert np.array_equal(decode(form), Image.open(io.BytesIO(data)))


def test_gray_palette_and_transparency():
    gray = np.repeat(RGB[..., :1], 3, 2)
    for image in (Image.fromarray(RGB[..., 0]).convert(mode) for mode in ("L", "LA", "P")):
        assert np.array_equal(decode(saved(image)), gray)
    assert np.array_equal(decode(saved(RGB[..., 0].astype(np.uint16) * 257)), gray)
    assert (decode(saved(np.dstack([RGB, 0 * REGION]))) == 255).all()


@pytest.mark.parametrize(
    "data, reason",
    [
        (b"", "empty"),
        (b"hello", "not an image"),
        (saved(RGB, "JPEG")[:900], "truncated"),
        (saved(RGB[:15]), "16 pixels"),
        (saved(Image.new("1", (9000, 9000))), "megapixels"),
    ],
    ids=range(5),
)
def test_bad_images_name_their_fault(data, reason):
    with pytest.raises(BadImage, match=reason):
        decode(data)


def test_every_form_of_mask_gives_the_same_region():
    palette = Image.fromarray(REGION).convert("P")
    palette.putpalette([0, 0, 0, 128, 0, 0])
    soft, large = np.maximum(255 * REGION, 60 * cv2.dilate(REGION, None)), REGION.repeat(2, 0).repeat(2, 1)
    for form in (REGION, 255 * REGION, REGION > 0, palette, soft, large, np.dstack([0 * RGB, 255 * REGION])):
        assert np.array_equal(resize_mask(decode_mask(saved(form)), RGB.shape), REGION)


def test_masks_stay_aligned_with_a_sideways_photo():
    for mask in (saved(REGION), saved(np.rot90(REGION)), sideways(REGION)):
        assert np.array_equal(decode_mask(mask, sideways(RGB)), REGION)


def test_working_sizes():
    assert Prepared(RGB, Preparation(size=32)).rgb.shape == (24, 32, 3)
    assert Prepared(RGB, Preparation(size=28, square=True)).rgb.shape == (28, 28, 3)
    cropped = Prepared(RGB, Preparation(size="native", masks="dataset", crop=True, blank=True), REGION)
    assert np.array_equal(cropped.rgb, (RGB * REGION[..., None])[6:22, 12:40])


def test_hair_goes_and_dots_stay():
    skin = cv2.circle(np.full((300, 400, 3), (200, 160, 140), np.uint8), (300, 60), 3, (60, 40, 30), -1)
    assert np.array_equal(clean.remove_hair(cv2.line(skin.copy(), (10, 100), (390, 280), (30, 20, 20), 2)), skin)


def test_color_constancy_removes_a_cast():
    gray = np.repeat(RGB[..., :1] // 2, 3, 2)
    assert np.ptp(clean.color_constancy((gray * [1.3, 1, 0.8]).astype(np.uint8)).mean((0, 1))) < 1.5


@pytest.mark.parametrize("method, least", [("auto", 0.9), ("kmeans", 0.7)])
def test_synthetic_lesions_are_found(method, least):
    photographs = [demo.draw(number)[1][0] for number in range(20)]
    assert np.mean([segment.dice(segment.segment(rgb, method), mask) for rgb, mask in photographs]) > least


def test_real_lesions_are_found(shared_data):
    scores = []
    for path in sorted((shared_data / "uda1" / "masks").iterdir())[::10]:
        rgb = fit(decode(read(shared_data / "uda1" / "images" / f"{path.name[:12]}.jpg")), 256)
        scores.append(segment.dice(segment.auto(rgb), resize_mask(decode_mask(read(path)), rgb.shape)))
    assert np.mean(scores) > 0.89


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_flat_image_is_flagged(method):
    flat = np.full((40, 40, 3), 150, np.uint8)
    assert segment.doubt(flat, segment.segment(flat, method)) == "No lesion found"
