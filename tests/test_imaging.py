"""Every form of an image or a mask decodes alike, and cleaning and segmentation do what they say."""

import io

import cv2
import numpy as np
import pytest
from image_files import in_16_bits, saved
from PIL import ExifTags, Image
from support import picture

from lesionlab.core.datasets import demo
from lesionlab.core.imaging import clean, segment
from lesionlab.core.imaging.decode import BadImage, decode, decode_mask, decode_reduced, fit, read, resize_mask
from lesionlab.core.imaging.prepare import Preparation, Prepared

RGB = picture(0)
REGION = np.zeros((48, 64), np.uint8)
REGION[8:20, 12:40] = 1


def sideways(pixels):
    """Encode pixels as a camera on its side does: turned, with a tag that says how to turn them back."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(np.rot90(pixels), exif=exif)


def as_rgb(gray):
    return np.dstack([gray, gray, gray])


@pytest.mark.parametrize(
    "data",
    [
        saved(RGB, "BMP"),
        saved(RGB, "TIFF"),
        saved(RGB, "WEBP", lossless=True),
        saved(Image.fromarray(RGB).convert("RGBA")),
        saved(Image.fromarray(RGB).convert("CMYK"), "TIFF"),
        in_16_bits(RGB.astype(np.uint16) * 257, ".png"),
        in_16_bits(RGB.astype(np.uint16) * 257, ".tiff"),
        sideways(RGB),
    ],
    ids=["bmp", "tiff", "webp", "rgba", "cmyk", "png16", "tiff16", "exif"],
)
def test_every_form_gives_the_same_picture(data):
    assert np.array_equal(decode(data), RGB)
    assert decode_reduced(data, 16).full_shape == (48, 64)


@pytest.mark.parametrize(
    "options", [{"subsampling": 0}, {"subsampling": 1}, {"subsampling": 2}, {"progressive": True}, {"keep_rgb": True}]
)
def test_the_quick_jpeg_path_gives_pillows_pixels(options):
    data = saved(picture(1, (37, 53)), "JPEG", **options)
    with_stray_bytes = data[:-2] + b"stray" + data[-2:]
    for form in (data, with_stray_bytes):
        assert np.array_equal(decode(form), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("mode", ["L", "LA", "P"])
def test_gray_and_palette_images_give_three_equal_channels(mode):
    gray = RGB[..., 0]
    image = Image.fromarray(gray).convert(mode)
    assert np.array_equal(decode(saved(image)), as_rgb(gray))


def test_16_bit_gray_is_scaled_and_not_clipped():
    gray = RGB[..., 0]
    assert np.array_equal(decode(saved(gray.astype(np.uint16) * 257)), as_rgb(gray))


def test_transparency_shows_white():
    invisible = np.dstack([RGB, np.zeros_like(REGION)])
    assert (decode(saved(invisible)) == 255).all()


@pytest.mark.parametrize(
    "data, reason",
    [
        (b"", "empty"),
        (b"hello", "not an image"),
        (saved(RGB, "JPEG")[:900], "truncated"),
        (saved(RGB[:15]), "16 pixels"),
        (saved(Image.new("1", (9000, 9000))), "megapixels"),
    ],
    ids=["empty", "text", "cut", "small", "huge"],
)
def test_bad_images_name_their_fault(data, reason):
    with pytest.raises(BadImage, match=reason):
        decode(data)


def test_every_form_of_mask_gives_the_same_region():
    palette = Image.fromarray(REGION).convert("P")
    palette.putpalette([0, 0, 0, 128, 0, 0])
    soft_edged = np.maximum(255 * REGION, 60 * cv2.dilate(REGION, None))
    twice_as_large = REGION.repeat(2, axis=0).repeat(2, axis=1)
    black_on_clear = np.dstack([np.zeros_like(RGB), 255 * REGION])
    for form in (REGION, 255 * REGION, REGION > 0, palette, soft_edged, twice_as_large, black_on_clear):
        assert np.array_equal(resize_mask(decode_mask(saved(form)), RGB.shape), REGION)


def test_masks_stay_aligned_with_a_sideways_photo():
    for mask in (saved(REGION), saved(np.rot90(REGION)), sideways(REGION)):
        assert np.array_equal(decode_mask(mask, sideways(RGB)), REGION)


def test_working_sizes():
    assert Prepared(RGB, Preparation(size=32)).rgb.shape == (24, 32, 3)
    assert Prepared(RGB, Preparation(size=28, square=True)).rgb.shape == (28, 28, 3)


def test_cropping_widens_a_narrow_lesion_and_masking_blackens_the_rest():
    cropped = Prepared(RGB, Preparation(size="native", masks="dataset", crop=True, blank=True), REGION)
    masked = RGB * REGION[..., np.newaxis]
    assert np.array_equal(cropped.rgb, masked[6:22, 12:40])


def test_hair_goes_and_dots_stay():
    skin = np.full((300, 400, 3), (200, 160, 140), np.uint8)
    cv2.circle(skin, (300, 60), radius=3, color=(60, 40, 30), thickness=cv2.FILLED)
    hairy = cv2.line(skin.copy(), (10, 100), (390, 280), color=(30, 20, 20), thickness=2)
    assert np.array_equal(clean.remove_hair(hairy), skin)


def test_color_constancy_removes_a_cast():
    gray = as_rgb(RGB[..., 0] // 2)
    reddish = (gray * [1.3, 1, 0.8]).astype(np.uint8)
    mean_color = clean.color_constancy(reddish).mean(axis=(0, 1))
    assert np.ptp(mean_color) < 1.5


@pytest.mark.parametrize("method, least_dice", [("auto", 0.9), ("kmeans", 0.7)])
def test_synthetic_lesions_are_found(method, least_dice):
    photographs = [demo.draw(number).photographs[0] for number in range(20)]
    scores = [segment.dice(segment.segment(rgb, method), mask) for rgb, mask in photographs]
    assert np.mean(scores) > least_dice


def test_real_lesions_are_found(shared_data):
    folder = shared_data / "uda1"
    scores = []
    for mask_path in sorted((folder / "masks").iterdir())[::10]:
        isic_id = mask_path.name[: len("ISIC_0000000")]
        rgb = fit(decode(read(folder / "images" / f"{isic_id}.jpg")), 256)
        true_mask = resize_mask(decode_mask(read(mask_path)), rgb.shape)
        scores.append(segment.dice(segment.auto(rgb), true_mask))
    assert np.mean(scores) > 0.89


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_flat_image_is_flagged(method):
    flat = np.full((40, 40, 3), 150, np.uint8)
    assert segment.doubt(flat, segment.segment(flat, method)) == "No lesion found"
