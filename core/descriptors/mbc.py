"""Monogenic Binary Coding (MBC): the pattern of local energy around a pixel, and its orientation, at three scales.

Formula
    Each scale has a band f and its Riesz pair hx, hy (see `monogenic`). The amplitude A = √(f² + hx² + hy²) is
    stretched to whole numbers from 0 to 255. With eight bilinear samples A₀ … A₇ on a circle of radius 3,
    counter-clockwise from east:

        code = 512 · [hx ≤ 0] + 256 · [hy ≤ 0] + Σₖ 2ᵏ · [Aₖ ≥ A]

Values
    3,072 counts: 1,024 codes at each of the wavelengths 4, 6.8 and 11.56 pixels. The low eight bits read as an LBP
    code of the energy, and the high two give the quadrant of its orientation. A border of 3 pixels has no code.

Source
    Paper A, which used `desc_MBC` of Turan and Lam's ToolboxDESC. The toolbox credits Yang, Zhang, Shiu and Zhang
    (2012). docs/descriptors.md has the references.
"""

import numpy as np

from lesionlab.core.descriptors import lbp, monogenic
from lesionlab.core.descriptors.base import Descriptor, Feature, count
from lesionlab.core.descriptors.codemaps import full_size_bins
from lesionlab.core.jit import inline, kernel

_CODES = 4 * lbp.CODES
_RADIUS = 3
_ROUNDING_NOISE = np.float32(2e-7)  # of the transforms, as a share of the peak amplitude

# The bilinear weights of a diagonal sample, which lies 3/√2 away along both axes, in millionths.
_MILLION = 1_000_000
_NEAR_WEIGHT = 772_078
_SIDE_WEIGHT = 106_602
_FAR_WEIGHT = 14_718
_ROUNDING = 50  # the toolbox rounds a sample to four decimals


@kernel
def _amplitude(riesz: np.ndarray, band_pair: np.ndarray, band_index: int) -> np.ndarray:
    """Return the amplitude of a `monogenic.Signal`, as a flat array."""
    riesz_values = riesz.ravel()
    band_values = band_pair.ravel()[band_index:]
    amplitude = np.empty(len(riesz_values) // 2, np.float32)
    for pixel in range(len(amplitude)):
        f = band_values[2 * pixel]
        hx = riesz_values[2 * pixel]
        hy = riesz_values[2 * pixel + 1]
        amplitude[pixel] = np.sqrt(f * f + hx * hx + hy * hy)
    return amplitude


@kernel
def _extremes(amplitude: np.ndarray) -> np.ndarray:
    """Return the least and the greatest. Floats from 0 up sort as their bits do, and a loop on integers vectorises."""
    bits = amplitude.view(np.int32)
    least = bits[0]
    greatest = bits[0]
    for pixel in range(len(bits)):
        least = min(least, bits[pixel])
        greatest = max(greatest, bits[pixel])
    return np.array((least, greatest), np.int32).view(np.float32)


@kernel
def _levels_and_quadrants(amplitude: np.ndarray, riesz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the amplitude stretched to 0 to 255, and the two sign bits, each as uint8 (rows, columns)."""
    floor, peak = _extremes(amplitude)
    gain = np.float32(255 / (peak - floor) if peak > floor else 0)
    nearly_zero = _ROUNDING_NOISE * peak
    riesz_values = riesz.ravel()
    levels = np.empty(len(amplitude), np.uint8)
    quadrants = np.empty(len(amplitude), np.uint8)
    for pixel in range(len(amplitude)):
        levels[pixel] = np.int32((amplitude[pixel] - floor) * gain + np.float32(0.5))
        hx = riesz_values[2 * pixel]
        hy = riesz_values[2 * pixel + 1]
        quadrants[pixel] = 2 * (hx <= nearly_zero) + (hy <= nearly_zero)
    rows, columns, _ = riesz.shape
    return levels.reshape(rows, columns), quadrants.reshape(rows, columns)


@inline
def _diagonal_bit(near_row: np.ndarray, far_row: np.ndarray, near: int, far: int, centre: int) -> np.bool:
    """Tell whether the sample between two rows and between the columns `near` and `far` reaches the centre's level."""
    sides = np.int32(near_row[far]) + np.int32(far_row[near])
    sample = _NEAR_WEIGHT * np.int32(near_row[near]) + _SIDE_WEIGHT * sides + _FAR_WEIGHT * np.int32(far_row[far])
    return np.int32(sample + _ROUNDING) >= np.int32(_MILLION * np.int32(centre))


@kernel
def _code_map(levels: np.ndarray, quadrants: np.ndarray) -> np.ndarray:
    """Return uint16 (rows − 6, columns − 6). Code (y, x) is of the 7 × 7 window whose top left pixel is (y, x)."""
    rows, columns = levels.shape
    codes = np.empty((rows - 2 * _RADIUS, columns - 2 * _RADIUS), np.uint16)
    for y in range(rows - 2 * _RADIUS):
        far_above = levels[y]
        near_above = levels[y + 1]
        middle = levels[y + 3]
        near_below = levels[y + 5]
        far_below = levels[y + 6]
        row_quadrants = quadrants[y + 3]
        row_codes = codes[y]
        for x in range(columns - 2 * _RADIUS):
            centre = middle[x + 3]
            row_codes[x] = (
                (middle[x + 6] >= centre)
                | _diagonal_bit(near_above, far_above, x + 5, x + 6, centre) << 1
                | (far_above[x + 3] >= centre) << 2
                | _diagonal_bit(near_above, far_above, x + 1, x, centre) << 3
                | (middle[x] >= centre) << 4
                | _diagonal_bit(near_below, far_below, x + 1, x, centre) << 5
                | (far_below[x + 3] >= centre) << 6
                | _diagonal_bit(near_below, far_below, x + 5, x + 6, centre) << 7
                | row_quadrants[x + 3] << 8
            )
    return codes


def _code_maps(channel: np.ndarray) -> list[np.ndarray]:
    code_maps = []
    for signal in monogenic.signals(channel):
        amplitude = _amplitude(signal.riesz, signal.band_pair, signal.band_index)
        levels, quadrants = _levels_and_quadrants(amplitude, signal.riesz)
        code_maps.append(_code_map(levels, quadrants))
    return code_maps


def mbc(channel: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Count the pixels of each code inside the mask, scale after scale."""
    return np.concatenate([count(codes, _CODES, mask) for codes in _code_maps(channel)])


def _bins(channel: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    layers = [scale * _CODES + codes for scale, codes in enumerate(_code_maps(channel))]
    return full_size_bins(np.array(layers), mask, border=_RADIUS)


def _features() -> list[Feature]:
    patterns = [lbp.pattern_in_words(code) for code in range(lbp.CODES)]
    return [
        Feature(
            f"scale {scale} code {code}",
            f"Share of pixels whose energy at a wavelength of {wavelength:.0f} px shows {patterns[code % lbp.CODES]}",
        )
        for scale, wavelength in enumerate(monogenic.WAVELENGTHS, start=1)
        for code in range(_CODES)
    ]


MBC = Descriptor(
    title="MBC",
    about="Monogenic Binary Coding: the pattern of local energy and its orientation, at three scales.",
    features=_features(),
    describe=mbc,
    bins=_bins,
    histogram=True,
    cost=30,
)
