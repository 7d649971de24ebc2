import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import plain_descriptors as plain
from skimage.feature import graycomatrix, graycoprops
from support import picture

from lesionlab.core.datasets import demo
from lesionlab.core.descriptors import DESCRIPTORS, glcm, moments, shape
from lesionlab.core.features.blocks import blocks_for, features_of
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging import color
from lesionlab.core.imaging.decode import decode, fit, read
from lesionlab.core.imaging.prepare import Preparation

OF_IMAGES = [name for name, descriptor in DESCRIPTORS.items() if descriptor.describe and not descriptor.deep]


def assert_as_reference(channel):
    for name, reference in plain.DESCRIPTORS.items():
        ours, expected = DESCRIPTORS[name].describe(channel, None), reference(channel)
        assert abs(ours - expected).sum() <= (0.01 * expected.sum() if name in ("phog", "mbc") else 0), name


@pytest.mark.parametrize(
    "name, total, moment",
    [
        ("lbp", 676, 85895),
        ("ldn", 784, 21206),
        ("ldip", 784, 21791),
        ("ldp", 784, 21002),
        ("phog", 1, 44.906385),
        ("mbc", 1452, 2216423),
    ],
)
def test_literal_image(name, total, moment):
    r, c = np.mgrid[:28, :28]
    values = DESCRIPTORS[name].describe(
        ((7 * r * r + 13 * c * c + 5 * r * c + 3 * r + 11 * c) % 251).astype(np.uint8), None
    )
    assert (values.sum(), np.arange(len(values)) @ values) == pytest.approx((total, moment))


@given(st.integers(0, 1000), st.integers(16, 70), st.integers(16, 70), st.sampled_from([2, 5, 256]))
def test_noise_of_any_size_equals_the_reference(seed, rows, cols, levels):
    assert_as_reference(np.random.default_rng(seed).integers(0, levels, (rows, cols), np.uint8))


@pytest.mark.parametrize("value", [0, 90, 255])
def test_flat_channel_equals_the_reference(value):
    assert_as_reference(np.full((20, 31), value, np.uint8))


def test_real_images_equal_the_reference(shared_data):
    for path, side in zip(sorted((shared_data / "uda1" / "images").iterdir())[::140], (28, 101, 160, 224)):
        for space in ("hsv", "ycbcr"):
            for channel in color.split(fit(decode(read(path)), side), space).values():
                assert_as_reference(channel)


@pytest.mark.parametrize("space", color.COLOR_SPACES)
def test_channels_equal_the_reference(space):
    assert np.array_equal(list(color.split(picture(0), space).values()), plain.channels(picture(0), space))


@pytest.mark.parametrize("name", OF_IMAGES)
def test_contract(name):
    """Named, finite and repeatable values on a lesion, a flat image, a thin one, and with an empty or tiny mask."""
    lesion, tiny = demo.draw(0)[1][0], np.zeros((48, 64), np.uint8)
    tiny[0, 0] = 1
    cases = [
        lesion,
        (np.zeros((16, 16, 3), np.uint8), None),
        (picture(1, (16, 200)), None),
        (picture(2), 0 * tiny),
        (picture(3), tiny),
    ]
    blocks = blocks_for(name, "hsv", Preparation(size="native", masks="dataset", lesion_only=True))
    features = features_of(blocks)
    assert all(feature.meaning for feature in features)
    assert not DESCRIPTORS[name].listed or len({feature.name for feature in features}) == len(features)
    for case in cases:
        first, second = (np.concatenate([block.values(Picture(*case)) for block in blocks]) for _ in range(2))
        assert first.shape == (len(features),) and np.isfinite(first).all() and np.array_equal(first, second)
        assert not DESCRIPTORS[name].histogram or first.min() >= 0


@pytest.mark.parametrize("name", ["lbp", "ldn", "ldip", "ldp", "mbc"])
def test_code_maps_and_lesion_counts_agree_with_the_histogram(name):
    descriptor, channel = DESCRIPTORS[name], picture(0)[..., 0].copy()
    for mask in (None, (picture(1)[..., 0] > 128).view(np.uint8)):
        bins = descriptor.bins(channel, mask)
        assert np.array_equal(
            np.bincount(bins[bins >= 0], minlength=len(descriptor.features)), descriptor.describe(channel, mask)
        )
    assert (bins[:, mask == 0] == -1).all()


def test_the_cross_channel_map_agrees_with_its_shares():
    rgb, mask = demo.draw(0)[1][0]
    bins = DESCRIPTORS["cross"].bins(rgb, mask)
    counts = np.bincount(bins[bins >= 0], minlength=360).reshape(8, 45)
    np.testing.assert_allclose(
        (counts / counts.sum(1, keepdims=True)).ravel(), DESCRIPTORS["cross"].describe(rgb, mask), atol=0.01
    )


@given(st.integers(0, 1000))
def test_glcm_equals_scikit_image_on_lesion_pairs_and_ignores_the_background(seed):
    channel, mask = picture(seed)[..., 0].copy(), (picture(seed)[..., 1] > 100).view(np.uint8)
    expected = []
    for levels in (8, 16, 32):
        coded = np.where(mask, channel // (256 // levels), levels).astype(np.uint8)
        pairs = graycomatrix(coded, [1], np.radians([0, 45, 90, 135]), levels + 1, symmetric=True)[:levels, :levels]
        names = "contrast", "dissimilarity", "homogeneity", "energy", "correlation", "ASM"
        expected.append(np.transpose([graycoprops(pairs, name)[0] for name in names]))
    np.testing.assert_allclose(glcm.glcm(channel, mask), np.ravel(expected), rtol=0, atol=1e-9)
    assert np.array_equal(glcm.glcm(np.where(mask, channel, 255 - channel), mask), glcm.glcm(channel, mask))


def test_moments_of_literal_pixels():
    rgb = np.array([[[10, 0, 0], [10, 0, 0], [40, 0, 0], [200, 200, 200]]], np.uint8)
    values = moments.moments(rgb, np.array([[1, 1, 1, 0]], np.uint8))
    red = [20, 200**0.5, 2000 ** (1 / 3)]
    assert values == pytest.approx([*red, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 0, 0, *red])


def test_reds_on_either_side_of_zero_hue_are_near():
    mean, spread = moments.moments(np.array([[[200, 100, 105], [200, 105, 100]]], np.uint8))[9:11]
    assert abs(mean) < 1 and spread < 3


def test_shape_of_a_literal_rectangle():
    mask = np.zeros((16, 16), np.uint8)
    mask[2:6, 3:8] = 1
    assert shape.shape(picture(0, (16, 16)), mask) == pytest.approx([14**2 / 20, 20 / 14, 4 * np.pi * 20 / 14**2])


def test_tcs_has_paper_bs_93_features():
    families = [feature.family for feature in features_of(blocks_for("tcs", None, Preparation()))]
    assert families == ["Texture"] * 72 + ["Color"] * 18 + ["Shape"] * 3
