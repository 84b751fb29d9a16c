"""Decoding one image file into upright 8-bit pixels."""

import io
import os
import stat
from functools import cache
from importlib import import_module
from typing import IO, Any

from PIL import ExifTags, Image

from hsgcore._util.locked_files import is_locked
from hsgcore.contracts import Pixels
from hsgcore.errors import InputError, UnusableImage
from hsgcore.sources.deep_colour import is_deep_colour, read_deep_colour
from hsgcore.sources.formats import HEAD_BYTES, SUPPORTED, image_format, video_format
from hsgcore.sources.jpeg import decode_jpeg, jpeg_orientation, stored_pixels
from hsgcore.sources.pillow_images import (
    check_size,
    from_pillow,
    is_deep_negative,
    refusing_truncation,
)

MAX_BYTES = 2**30
"""The most that is read into memory: of a JPEG file, or of a file that a program has opened."""

_CAMERA_RAW = "a camera raw file, which is not supported: export it as JPEG"
_SENSOR_DATA = (32803, 34892)
"""The photometric interpretations of a colour filter array and of linear raw data."""


def read_image(path: str | os.PathLike[str]) -> Pixels:
    """The first frame of a file, whatever its name, as (h, w) grey or (h, w, 3) RGB."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise UnusableImage("not an ordinary file")
        if is_locked(path):
            raise UnusableImage("a gallery, not an image")
        with open(path, "rb") as file:
            return decode_image(file)
    except (FileNotFoundError, UnicodeEncodeError):
        raise UnusableImage("no such file") from None
    except OSError as error:
        raise UnusableImage(f"cannot be read: {error.strerror}") from None


def decode_image(file: IO[bytes]) -> Pixels:
    head = file.read(HEAD_BYTES)
    kind = image_format(head)
    if kind is None and video_format(head):
        raise UnusableImage("a video, which only enroll and identify take, and only by its path")
    if kind is None:
        raise UnusableImage(f"not a {SUPPORTED} image" if head else "the file is empty")
    if kind == "RAW":
        raise UnusableImage(_CAMERA_RAW)
    try:
        with refusing_truncation():
            return decode_jpeg(_whole(file)) if kind == "JPEG" else _decode_by_pillow(file, kind)
    except InputError as error:
        raise UnusableImage(str(error)) from None
    except Image.DecompressionBombError:
        raise UnusableImage(f"past the pixel limit for a {kind} image") from None
    except Exception as error:  # Decoders report damage with every kind of exception.
        raise UnusableImage(f"damaged or truncated {kind} image: {str(error).strip()}") from None


def as_first_released(file: IO[bytes]) -> Pixels | None:
    """What version 0.1 may have made of a sound file that is now read otherwise; else None.

    It missed some JPEGs' orientation, and took deep white-is-zero TIFFs for negatives.
    """
    kind = image_format(file.read(HEAD_BYTES))
    if kind == "JPEG" and jpeg_orientation(content := _whole(file)) != 1:
        return stored_pixels(content)
    if kind == "TIFF" and is_deep_negative(image := _opened(file, kind)):
        return 255 - from_pillow(image)
    return None


def _whole(file: IO[bytes]) -> bytes:
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise InputError(f"past the limit of {MAX_BYTES // 2**30} GiB for a JPEG file")
    file.seek(0)
    return file.read()


def _decode_by_pillow(file: IO[bytes], kind: str) -> Pixels:
    if kind == "TIFF":
        _refuse_raw_and_thumbnails(file)
    image = _opened(file, kind)
    check_size(*image.size)
    if is_deep_colour(image):
        image = read_deep_colour(lambda: _opened(file, kind))
    return from_pillow(image)


def _opened(file: IO[bytes], kind: str) -> Any:
    file.seek(0)
    return _reader(kind)(file)


@cache
def _reader(kind: str) -> Any:
    """The format's own reader: `Image.open` would refuse a 200-megapixel phone photo."""
    if kind == "HEIF":
        return import_module("pi_heif").HeifImageFile
    import_module(f"PIL.{'WebP' if kind == 'WEBP' else kind.title()}ImagePlugin")
    return Image.OPEN[kind][0]


def _refuse_raw_and_thumbnails(file: IO[bytes]) -> None:
    """Most raw files are TIFFs whose first picture is a small preview."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    file.seek(0)
    head = file.read(16)
    tags = ImageFileDirectory_v2(head if head[2] == ord("+") else head[:8])
    file.seek(tags.next)
    tags.load(file)
    names = ExifTags.Base
    is_preview = tags.get(names.NewSubfileType, 0) & 1
    if (
        names.DNGVersion in tags
        or tags.get(names.PhotometricInterpretation) in _SENSOR_DATA
        or (is_preview and names.Make in tags)
    ):
        raise InputError(_CAMERA_RAW)
    if is_preview:
        raise InputError("its first picture is only a thumbnail, as in a camera raw file")
