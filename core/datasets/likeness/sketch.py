"""A sketch is all that the search keeps of a picture: four codes of the whole of it, and its landmarks."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lesionlab.core.datasets.likeness.codes import LANDMARK, SQUARE, encoded
from lesionlab.core.datasets.likeness.landmarks import find_landmarks
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import BadImage, decode_reduced, fit, read

TURNS = 4
_SAMPLES_BY_TURN = np.array(
    [np.rot90(np.arange(SQUARE**2).reshape(SQUARE, -1), turns).ravel() for turns in range(TURNS)]
)
_MOST_ENLARGED = 2  # so that a small picture has room for landmarks


class Detail(NamedTuple):
    """How closely to look. Sketches are cached under the `name`, so change that with anything that shapes them."""

    name: str
    side: int  # the longer side at which a picture is sketched
    landmarks: tuple[int, ...]  # the most from each octave
    sortings: int  # of the index; more find more
    partners: int  # that each picture is tried with in one round


FOR_COPIES = Detail("coarse-1", side=150, landmarks=(36, 24), sortings=6, partners=2)
FOR_PHOTOGRAPHS = Detail("fine-1", side=300, landmarks=(60, 80, 36), sortings=20, partners=8)


class Imported(NamedTuple):
    """An image file of a dataset. Its digest makes it decode as at its import, with no second check for damage."""

    path: str
    digest: str


class Codes(NamedTuple):
    """The codes of many pictures, one picture after the other."""

    landmarks: np.ndarray  # of LANDMARK
    starts: np.ndarray  # where each picture's begin, and where the last one's end

    @property
    def owners(self) -> np.ndarray:
        """The picture that each code belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def of(self, picture: int) -> np.ndarray:
        """Return one picture's codes."""
        return self.landmarks[self.starts[picture] : self.starts[picture + 1]]

    def only(self, is_kept: np.ndarray) -> "Codes":
        """Keep the marked codes."""
        dropped_before = np.searchsorted(np.flatnonzero(~is_kept), self.starts)
        return Codes(self.landmarks[is_kept], self.starts - dropped_before)


def decoded_side(side: int) -> int:
    """Return the shorter side at which to decode a picture of the usual 4:3, to have a longer one of `side`."""
    return side * 3 // 4


def _small_gray(rgb: np.ndarray, side: int) -> np.ndarray:
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return fit(gray, min(side, max(gray.shape)))


def _read(file: Imported, side: int) -> np.ndarray:
    try:
        return decode_reduced(read(file.path), decoded_side(side), imported_as=file.digest).rgb
    except BadImage as error:
        message = f"{file.path} cannot be compared with other pictures, as {error}. Rescan its dataset."
        raise UserError(message) from None


def read_gray(file: Imported, side: int) -> np.ndarray:
    """Read an image file in gray, with a longer side of at most `side`."""
    return _small_gray(_read(file, side), side)


def _of_whole_picture(gray: np.ndarray) -> np.ndarray:
    """Encode the picture, squeezed to a square, at each quarter turn. A code's place is the corner at its top left."""
    square = cv2.resize(gray.astype(np.float32), (SQUARE, SQUARE), interpolation=cv2.INTER_AREA)
    rows, columns = gray.shape
    corner = complex(columns, rows) / (2 * max(rows, columns))
    corners = np.array([-corner, corner.conjugate(), corner, -corner.conjugate()])
    return encoded(corners, corners, square.ravel()[_SAMPLES_BY_TURN])


def sketch(rgb: np.ndarray, detail: Detail) -> bytes:
    """Sketch a picture that was decoded at `decoded_side(detail.side)`."""
    gray = _small_gray(rgb, detail.side)
    whole = _of_whole_picture(gray)
    if _MOST_ENLARGED * max(gray.shape) <= FOR_COPIES.side:
        gray = cv2.resize(gray, None, fx=_MOST_ENLARGED, fy=_MOST_ENLARGED, interpolation=cv2.INTER_CUBIC)
    return b"".join(codes.tobytes() for codes in [whole, *find_landmarks(gray, detail.landmarks)])


def sketch_file(file: Imported, detail: Detail) -> bytes:
    """Sketch an image file."""
    return sketch(_read(file, detail.side), detail)


def get_ready() -> None:
    """Load the kernels, which takes a new process a moment that is best spent while it has nothing else to do."""
    sketch(np.zeros((SQUARE, SQUARE, 3), np.uint8), FOR_COPIES)


def _stacked(parts: Sequence[memoryview]) -> Codes:
    counts = [len(part) // LANDMARK.itemsize for part in parts]
    return Codes(np.frombuffer(bytearray().join(parts), LANDMARK), np.cumsum([0, *counts]))


def whole_pictures(sketches: Sequence[bytes]) -> Codes:
    """Gather the TURNS codes of each whole picture."""
    return _stacked([memoryview(each)[: TURNS * LANDMARK.itemsize] for each in sketches])


def landmarks(sketches: Sequence[bytes]) -> Codes:
    """Gather the landmarks of each picture."""
    return _stacked([memoryview(each)[TURNS * LANDMARK.itemsize :] for each in sketches])
