"""Monogenic Binary Coding: at three scales, two Riesz sign bits and a radius-3 LBP of the amplitude."""

from functools import lru_cache

import cv2
import numpy as np

from lesionlab.core.descriptors.base import Descriptor, Feature, count, placed
from lesionlab.core.descriptors.lbp import pattern
from lesionlab.core.jit import inline, kernel

_WAVELENGTHS = 4 * 1.7 ** np.arange(3)


@lru_cache(4)
def _filters(rows: int, cols: int) -> np.ndarray:
    """Return the nine filters in pairs, as float32 (5, rows, cols, 2): each scale's Riesz pair, then the bands.

    Each filter has a real response, so one complex transform carries two of them.
    """
    v, u = (np.fft.ifftshift((np.arange(n) - n // 2) / (n - n % 2)).astype(np.float32) for n in (rows, cols))
    rho = np.hypot(u, v[:, None])
    rho[0, 0] = 1
    u[u == -0.5 * (1 - cols % 2)] = v[v == -0.5 * (1 - rows % 2)] = 0  # Nyquist terms have no real odd response
    bands, riesz = [], []
    for wavelength in _WAVELENGTHS.tolist():
        band = np.exp(np.log(rho * wavelength) ** 2 / np.float32(-2 * np.log(0.64) ** 2))
        band[0, 0] = 0
        bands.append(band)
        riesz.append(band * (1j * u - v[:, None]) / rho)
    pairs = [*riesz, bands[0] + 1j * bands[1], bands[2]]
    return np.array(pairs, np.complex64).view(np.float32).reshape(5, rows, cols, 2)


@inline
def _diagonal(near: int, side: int, other: int, far: int, centre: int) -> np.bool:
    """Compare a bilinear sample 3/√2 away along both axes with the centre, in millionths."""
    sample = 772078 * np.int32(near) + 106602 * (np.int32(side) + np.int32(other)) + 14718 * np.int32(far)
    return np.int32(sample + 50) >= np.int32(1000000 * np.int32(centre))


@kernel
def _codes(riesz: np.ndarray, bands: np.ndarray, part: int) -> np.ndarray:
    """Code one scale from its Riesz pair and from the pair whose member `part` is its band."""
    rows, cols, _ = riesz.shape
    f, h = bands.ravel()[part:], riesz.ravel()
    amplitude = np.empty(rows * cols, np.float32)
    for i in range(len(amplitude)):
        amplitude[i] = np.sqrt(f[2 * i] * f[2 * i] + h[2 * i] * h[2 * i] + h[2 * i + 1] * h[2 * i + 1])
    ordered = amplitude.view(np.int32)  # non-negative floats sort as their bits do, and integer extremes vectorise
    extremes = np.empty(2, np.int32)
    low = high = ordered[0]
    for i in range(len(ordered)):
        low, high = min(low, ordered[i]), max(high, ordered[i])
    extremes[0], extremes[1] = low, high
    floor, peak = extremes.view(np.float32)
    gain = np.float32(255 / (peak - floor) if peak > floor else 0)
    zero = np.float32(2e-7) * peak  # below this, a response is the transform's rounding noise
    levels, signs = np.empty(rows * cols, np.uint8), np.empty(rows * cols, np.uint8)
    for i in range(len(amplitude)):
        levels[i] = np.int32((amplitude[i] - floor) * gain + np.float32(0.5))
        signs[i] = 2 * (h[2 * i] <= zero) + (h[2 * i + 1] <= zero)

    image, sign_rows = levels.reshape(rows, cols), signs.reshape(rows, cols)
    result = np.empty((rows - 6, cols - 6), np.uint16)
    for r in range(rows - 6):
        up3, up2, row, down2, down3 = image[r], image[r + 1], image[r + 3], image[r + 5], image[r + 6]
        sign, out = sign_rows[r + 3], result[r]
        for c in range(cols - 6):
            centre = row[c + 3]
            out[c] = (
                (row[c + 6] >= centre)
                | _diagonal(up2[c + 5], up2[c + 6], up3[c + 5], up3[c + 6], centre) << 1
                | (up3[c + 3] >= centre) << 2
                | _diagonal(up2[c + 1], up2[c], up3[c + 1], up3[c], centre) << 3
                | (row[c] >= centre) << 4
                | _diagonal(down2[c + 1], down2[c], down3[c + 1], down3[c], centre) << 5
                | (down3[c + 3] >= centre) << 6
                | _diagonal(down2[c + 5], down2[c + 6], down3[c + 5], down3[c + 6], centre) << 7
                | sign[c + 3] << 8
            )
    return result


def _code_maps(channel: np.ndarray) -> list[np.ndarray]:
    centred = np.subtract(channel, round(cv2.mean(channel)[0]), dtype=np.float32)
    spectrum = cv2.dft(centred, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)

    def response(pair: np.ndarray) -> np.ndarray:
        product = (spectrum * pair.view(np.complex64)).view(np.float32)
        return cv2.idft(product, product)

    filters = _filters(*channel.shape)
    bands = response(filters[3]), response(filters[4])
    return [_codes(response(filters[scale]), bands[scale // 2], scale % 2) for scale in range(3)]


MBC = Descriptor(
    title="MBC",
    about="Monogenic Binary Coding: the pattern of local energy and its orientation, at three scales.",
    features=[
        Feature(
            f"scale {scale + 1} code {code}",
            f"Share of pixels whose energy at a wavelength of {wavelength:.0f} px shows {pattern(code % 256)}",
        )
        for scale, wavelength in enumerate(_WAVELENGTHS)
        for code in range(1024)
    ],
    describe=lambda channel, mask: np.concatenate([count(codes, 1024, mask) for codes in _code_maps(channel)]),
    bins=lambda channel, mask: placed(np.array(_code_maps(channel)) + 1024 * np.arange(3)[:, None, None], 3, mask),
    histogram=True,
    cost=30,
)
