"""The monogenic signal of a channel at three scales, for MBC.

At the frequency (u, v), with ρ = √(u² + v²), the log-Gabor filter of wavelength λ is

    G = exp(−ln²(ρλ) / (2 ln² 0.64))

The band f is the channel filtered by G. Its Riesz pair hx, hy is the channel filtered by G·iu/ρ and by G·iv/ρ.

All nine responses are real, so one complex transform carries two of them: one as its real part, and the other as its
imaginary part. Five inverse transforms then do the work of nine.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

WAVELENGTHS = 4 * 1.7 ** np.arange(3)  # in pixels
_BANDWIDTH = 0.64


class Signal(NamedTuple):
    """One scale's responses. Each array is float32 (rows, columns, 2), as a transform leaves it."""

    riesz: np.ndarray  # hx and hy
    band_pair: np.ndarray  # f, beside another scale's
    band_index: int  # which of that pair is f


class _Filters(NamedTuple):
    """Pairs of filters, each complex64 (rows, columns, 1) like a spectrum."""

    riesz: list[np.ndarray]  # one for each scale
    band_pairs: list[np.ndarray]  # the first two scales, then the third alone


def signals(channel: np.ndarray) -> Iterator[Signal]:
    """Yield the signal at each of WAVELENGTHS. Its values are not divided by the number of pixels."""
    mean = round(cv2.mean(channel)[0])
    centred = np.subtract(channel, mean, dtype=np.float32)  # the filters ignore the mean, but float32 rounding does not
    spectrum = cv2.dft(centred, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)
    filters = _filters(*channel.shape)
    band_pairs = [_filtered(spectrum, pair) for pair in filters.band_pairs]
    for scale, riesz in enumerate(filters.riesz):
        pair, index = divmod(scale, 2)
        yield Signal(_filtered(spectrum, riesz), band_pairs[pair], index)


def _filtered(spectrum: np.ndarray, pair: np.ndarray) -> np.ndarray:
    product = (spectrum * pair).view(np.float32)
    return cv2.idft(product, dst=product)


def _frequencies(side: int) -> np.ndarray:
    """Return the frequencies along one side in a transform's order. As in the toolbox, the lowest is always −0.5."""
    even_side = side - side % 2
    ascending = (np.arange(side) - side // 2) / even_side
    return np.fft.ifftshift(ascending).astype(np.float32)


def _without_nyquist(frequencies: np.ndarray) -> np.ndarray:
    """Zero the frequency −0.5 of an even side. It has no opposite, so an odd filter's response to it is not real."""
    kept = frequencies.copy()
    if len(kept) % 2 == 0:
        kept[len(kept) // 2] = 0
    return kept


@lru_cache(maxsize=4)
def _filters(rows: int, columns: int) -> _Filters:
    u = _frequencies(columns)
    v = _frequencies(rows)[:, np.newaxis]
    rho = np.hypot(u, v)
    rho[0, 0] = 1  # any number will do that has a logarithm
    riesz_pair = 1j * _without_nyquist(u) - _without_nyquist(v)  # iu, plus i times iv

    bands = []
    for wavelength in WAVELENGTHS.tolist():
        band = np.exp(np.log(rho * wavelength) ** 2 / np.float32(-2 * np.log(_BANDWIDTH) ** 2))
        band[0, 0] = 0
        bands.append(band)
    riesz = [band * riesz_pair / rho for band in bands]
    band_pairs = [bands[0] + 1j * bands[1], bands[2].astype(np.complex64)]
    return _Filters(riesz=list(map(np.atleast_3d, riesz)), band_pairs=list(map(np.atleast_3d, band_pairs)))
