"""Writing image files as cameras, phones and archives do. The profiles are built from their standards' numbers."""

import io
import struct
from itertools import product

import cv2
import numpy as np
import pillow_heif
from PIL import Image
from pydicom import Dataset, FileMetaDataset, encaps, uid

D50 = (0.9642, 1.0, 0.8249)
SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
# Red, green and blue in XYZ under D50
SRGB = ((0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141))
P3 = ((0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841))
ADOBE = ((0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446))
PROPHOTO = ((0.7977, 0.2880, 0.0), (0.1352, 0.7119, 0.0), (0.0313, 0.0001, 0.8249))
PATIENT = "Surname^Forename"


def saved(image, kind="PNG", **options):
    """Encode an array or a Pillow image."""
    if not isinstance(image, Image.Image):
        image = Image.fromarray(image)
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def in_16_bits(values, extension):
    _, encoded = cv2.imencode(extension, values[..., ::-1] if values.ndim == 3 else values)
    return encoded.tobytes()


def _fixed_point(numbers):
    return b"".join(struct.pack(">i", round(number * 2**16)) for number in numbers)


def _xyz(numbers):
    return b"XYZ " + bytes(4) + _fixed_point(numbers)


def _curve(gamma):
    """A plain gamma, or with None the curve of sRGB."""
    if gamma is None:
        return b"para" + struct.pack(">4xH2x", 3) + _fixed_point(SRGB_CURVE)
    return b"para" + bytes(8) + _fixed_point([gamma])


def _profile(kind, tags):
    tags = tags | {b"wtpt": _xyz(D50)}
    table = struct.pack(">I", len(tags))
    offset = 128 + 4 + 12 * len(tags)
    for name, content in tags.items():
        table += name + struct.pack(">II", offset, len(content))
        offset += len(content)
    header = struct.pack(">I4xI", offset, 0x04000000) + kind + bytes(12) + b"acsp" + bytes(28) + _fixed_point(D50)
    return header.ljust(128, b"\0") + table + b"".join(tags.values())


def rgb_profile(primaries, gamma=None):
    tags = {}
    for letter, primary in zip((b"r", b"g", b"b"), primaries):
        tags[letter + b"XYZ"] = _xyz(primary)
        tags[letter + b"TRC"] = _curve(gamma)
    return _profile(b"mntrRGB XYZ ", tags)


def gray_profile(gamma):
    return _profile(b"mntrGRAYXYZ ", {b"kTRC": _curve(gamma)})


def profile_of_colorless_inks():
    """A CMYK profile in which only the black ink shows."""
    unchanged = bytes(range(256))
    corners = b"".join(bytes([0 if black else 255, 128, 128]) for *_, black in product((0, 1), repeat=4))
    header = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + _fixed_point(np.eye(3).ravel())
    return _profile(b"prtrCMYKLab ", {b"A2B0": header + 4 * unchanged + corners + 3 * unchanged})


def in_srgb(rgb, primaries, gamma=None):
    """Convert by the formulas, with no library."""
    shares = rgb / 255
    linear = np.where(shares < 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    if gamma:
        linear = shares**gamma
    linear = (linear @ np.array(primaries) @ np.linalg.inv(SRGB)).clip(0, 1)
    return 255 * np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def heic(values, **options):
    """Encode RGB without loss. 16-bit values become 10 bits."""
    mode = "RGB;16" if values.dtype == np.uint16 else "RGB"
    buffer = io.BytesIO()
    file = pillow_heif.from_bytes(mode, values.shape[1::-1], values.tobytes())
    file.save(buffer, quality=-1, chroma=444, matrix_coefficients=0, enc_params={"preset": "ultrafast"}, **options)
    return buffer.getvalue()


def dicom(values, interpretation="RGB", bits=8, jpeg=None, syntax=uid.ExplicitVRLittleEndian, **tags):
    """Store values as they are or, as ISIC 2020 does, wrap a `jpeg` of them."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID = uid.VLPhotographicImageStorage
    dataset.SOPInstanceUID = "1.2.3"
    dataset.PatientName = PATIENT
    dataset.set_pixel_data(values, interpretation, bits, generate_instance_uid=False)
    if jpeg:
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        dataset.PixelData = encaps.encapsulate([jpeg])
        dataset["PixelData"].is_undefined_length = True
    dataset.update(tags)
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def isic_dicom(rgb, jpeg=None, **tags):
    return dicom(rgb, jpeg=jpeg or saved(rgb, "JPEG", subsampling=1), PhotometricInterpretation="YBR_FULL_422", **tags)
