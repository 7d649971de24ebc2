"""The digest of an image, which stands for its pixels in every cache key.

It is the digest of the file. Where a color profile changes the pixels, a mark takes the place of its last digits.
Releases that ignored profiles stored no mark, so their images are still decoded as they were then, and no value
computed from one picture of a file is served for the other. Both digests sort alike, which keeps the folds.
"""

from lesionlab.core.keys import digest_bytes

_MARK = "srgb"  # no hexadecimal digest ends so
FILE_DIGITS = 28  # those before the mark


def marked(digest: str) -> str:
    """Return the digest of a file's picture as its color profile converts it."""
    return file_part(digest) + _MARK


def is_marked(digest: str) -> bool:
    """Tell whether an image was imported with its colors converted."""
    return digest.endswith(_MARK)


def file_part(digest: str) -> str:
    """Return the part of a digest that depends on the file alone."""
    return digest[:FILE_DIGITS]


def is_digest_of(data: bytes, digest: str) -> bool:
    """Tell whether a digest, marked or not, belongs to a file with this content."""
    return file_part(digest_bytes(data)) == file_part(digest)
