"""The picture in a DICOM file, by pydicom. No tag about the patient, the visit or the clinic is read."""

import io
import shutil
import warnings
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from lesionlab.core.imaging import jpeg
from lesionlab.core.imaging.faults import MOST_SENSOR_BITS, BadImage, refuse_too_large, refuse_unscaled

if TYPE_CHECKING:
    from pydicom import Dataset
    from pydicom.uid import UID

_PREAMBLE_BYTES = 128
_MAGIC = b"DICM"
_FILE_META_GROUP = 2
_PICTURE_TAGS = (
    "SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames", "Rows", "Columns",
    "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData", "ICCProfile",
    "RescaleSlope", "RescaleIntercept", "WindowCenter", "WindowWidth",
    "RedPaletteColorLookupTableDescriptor", "RedPaletteColorLookupTableData",
    "GreenPaletteColorLookupTableDescriptor", "GreenPaletteColorLookupTableData",
    "BluePaletteColorLookupTableDescriptor", "BluePaletteColorLookupTableData",
)  # fmt: skip
_AS_IN_A_JPEG_FILE = ("YBR_FULL_422", "YBR_FULL")
_ADVICE = "use the JPEG download of the same images, or export them as JPEG or PNG"

warnings.filterwarnings("ignore", module="pydicom")  # it remarks on every departure from the standard


class Frame(NamedTuple):
    """The first picture of a file. If that is still to be decoded, `jpeg` holds the bytes that it is read from."""

    image: Image.Image
    jpeg: bytes = b""


def is_dicom(data: bytes) -> bool:
    """Tell by a file's first 132 bytes whether it is DICOM."""
    return data.startswith(_MAGIC, _PREAMBLE_BYTES)


def is_dicom_file(path: str) -> bool:
    """Tell whether a file may be a DICOM image. Many have no extension, and DICOMDIR is only their index."""
    file = Path(path)
    if file.name.upper() == "DICOMDIR" or not file.is_file():
        return False
    try:
        with file.open("rb") as opened:
            return is_dicom(opened.read(_PREAMBLE_BYTES + len(_MAGIC)))
    except OSError:
        return False


def _unusable(fault: str) -> BadImage:
    return BadImage(f"it is a DICOM file {fault}; {_ADVICE}")


def _transfer_syntax(data: bytes) -> "UID":
    """Read the encoding from the file's header alone. A deflated file is unpacked whole before its size is known."""
    from pydicom import filereader, uid

    file = io.BytesIO(data)
    filereader.read_preamble(file, force=False)
    header = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != _FILE_META_GROUP)
    return uid.UID(header.get("TransferSyntaxUID") or "")


def _is_readable(syntax: "UID") -> bool:
    from pydicom import uid

    uncompressed = (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian)
    return syntax in (*uncompressed, uid.RLELossless, uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.JPEG2000)


def _picture_tags(data: bytes) -> "Dataset":
    from pydicom import dcmread

    return dcmread(io.BytesIO(data), specific_tags=list(_PICTURE_TAGS))


def _compressed_frame(dataset: "Dataset") -> Frame | None:
    """Open the JPEG or JPEG 2000 file that a dataset wraps, if it does. That states a size of its own."""
    from pydicom import encaps, uid

    if dataset.file_meta.TransferSyntaxUID not in (uid.JPEGBaseline8Bit, *uid.JPEG2000TransferSyntaxes):
        return None
    frames = encaps.generate_frames(dataset.PixelData, number_of_frames=dataset.get("NumberOfFrames") or 1)
    data = next(frames)
    image = Image.open(io.BytesIO(data), formats=("JPEG", "JPEG2000"))
    refuse_too_large(*image.size)
    image.getexif().pop(ExifTags.Base.Orientation, None)  # DICOM viewers show the pixels as they are stored
    return Frame(image, data)


def _shows_as_a_jpeg_file(frame: Frame, dataset: "Dataset") -> bool:
    """Tell whether the wrapped file is a JPEG that the tags add nothing to. Any other is only checked for damage."""
    if not isinstance(frame.image, JpegImageFile):
        return False
    if dataset.PhotometricInterpretation in _AS_IN_A_JPEG_FILE:
        return True
    jpeg.pixels(frame.image, frame.jpeg, checked=True)
    return False


def _in_window(values: np.ndarray, dataset: "Dataset") -> np.ndarray:
    """Map gray values to shares of white by the first window that the file recommends."""
    from pydicom.pixels import apply_modality_lut

    center = np.ravel(dataset.WindowCenter)[0]
    width = np.ravel(dataset.WindowWidth)[0]
    black = center - width / 2
    return (apply_modality_lut(values, dataset) - black) / max(width - 1, 1)


def _shares_of_white(values: np.ndarray, dataset: "Dataset") -> np.ndarray:
    from pydicom.pixels import apply_color_lut

    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        colors = apply_color_lut(values, dataset)
        return colors / np.float32(np.iinfo(colors.dtype).max)
    if values.ndim == 2 and dataset.get("WindowWidth"):
        return _in_window(values, dataset)
    if dataset.BitsStored > MOST_SENSOR_BITS:
        refuse_unscaled(values)
    white = 2**dataset.BitsStored - 1
    shares = values / np.float32(white)
    is_signed = dataset.PixelRepresentation == 1
    return shares + 0.5 if is_signed else shares


def _decoded(dataset: "Dataset") -> Image.Image:
    from pydicom.pixels import pixel_array

    values = pixel_array(dataset, index=0)  # with YBR converted to RGB
    if values.ndim == 3 and dataset.BitsStored == 8 and values.dtype == np.uint8:
        return Image.fromarray(values)
    shares = _shares_of_white(values, dataset).clip(0, 1)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        shares = 1 - shares
    return Image.fromarray(np.rint(255 * shares).astype(np.uint8))


def _first_frame(data: bytes) -> Frame:
    syntax = _transfer_syntax(data)
    if syntax and not _is_readable(syntax):
        raise _unusable(f"in an encoding that cannot be read ({syntax.name})")
    dataset = _picture_tags(data)
    if "PixelData" not in dataset:
        raise _unusable("with no complete picture in it")
    refuse_too_large(dataset.Columns, dataset.Rows)
    frame = _compressed_frame(dataset)
    if frame is None or not _shows_as_a_jpeg_file(frame, dataset):
        frame = Frame(_decoded(dataset))
    if dataset.get("ICCProfile"):
        frame.image.info["icc_profile"] = dataset.ICCProfile
    return frame


def first_frame(data: bytes) -> Frame:
    """Open a DICOM file's first picture, with 8 bits a channel."""
    try:
        return _first_frame(data)
    except (BadImage, ImportError, MemoryError, Image.DecompressionBombError):
        raise
    except Exception:  # pydicom raises a dozen kinds, and its messages may quote the file's tags
        raise _unusable("that is truncated or damaged") from None


def _rewritten(data: bytes) -> bytes:
    from pydicom import Dataset, FileMetaDataset

    syntax = _transfer_syntax(data)
    dataset = Dataset()
    if _is_readable(syntax):
        for element in _picture_tags(data):  # this parses each, so that it is written in the stated encoding
            dataset.add(element)
    dataset.preamble = bytes(_PREAMBLE_BYTES)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    file = io.BytesIO()
    dataset.save_as(file)
    return file.getvalue()


def without_identity(data: bytes) -> bytes:
    """Return a DICOM file with the tags of its picture alone. Of a damaged one, only the mark of DICOM stays."""
    try:
        return _rewritten(data)
    except (ImportError, MemoryError):
        raise
    except Exception:
        return bytes(_PREAMBLE_BYTES) + _MAGIC


def copy_without_identity(source: IO[bytes], target: IO[bytes]) -> None:
    """Copy any file as it is, but for the tags of a DICOM file that may identify a patient."""
    start = source.read(_PREAMBLE_BYTES + len(_MAGIC))
    if is_dicom(start):
        target.write(without_identity(start + source.read()))
    else:
        target.write(start)
        shutil.copyfileobj(source, target)
