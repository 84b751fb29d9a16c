"""JPEG files, whose usual readers fill in missing data with grey and say nothing."""

import io
import re

import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from hsgcore.contracts import Pixels
from hsgcore.errors import InputError
from hsgcore.sources.pillow_images import check_size, from_pillow, orientation_of, upright
from hsgcore.sources.pixels import plain_channels

_METADATA_MARKER, _END_MARKER = b"\xff\xe1", b"\xff\xd9"
_SIZE_IN_FRAME_HEADER = re.compile(rb"(\xff[\xc0-\xc2]\x00[\x0b\x11]\x08).{4}", re.DOTALL)
# libjpeg's warnings of lost pixels. Sound files can raise its others, such as "extraneous bytes".
_LOST_DATA = re.compile("premature end|bad Huffman|bad arithmetic|instead of RST", re.IGNORECASE)


def decode_jpeg(content: bytes) -> Pixels:
    """Upright pixels. Damage raises whatever the libraries raise."""
    try:
        pixels = stored_pixels(content)
    except ValueError as warning:
        if isinstance(warning, InputError) or _LOST_DATA.search(str(warning)):
            raise
        pixels = None
    if pixels is None:
        return _decode_irregular(content)
    # Parsing the header takes longer than decoding a small crop.
    return upright(pixels, jpeg_orientation(content)) if _METADATA_MARKER in content else pixels


def stored_pixels(content: bytes) -> Pixels | None:
    """The pixels before any turn; None for CMYK. Each warning of libjpeg's is a ValueError."""
    height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
    check_size(width, height)
    if colours in ("CMYK", "YCCK"):
        return None
    is_grey = colours == "Gray"
    pixels = simplejpeg.decode_jpeg(
        content, "GRAY" if is_grey else "RGB", fastdct=False, fastupsample=False, strict=True
    )
    return pixels[..., 0] if is_grey else plain_channels(pixels)


def jpeg_orientation(content: bytes) -> int:
    # Pillow will not open a 200-megapixel photo, so it is told that this one is 1x1.
    as_one_pixel = _SIZE_IN_FRAME_HEADER.sub(b"\\1\0\1\0\1", content)
    try:
        return orientation_of(JpegImageFile(io.BytesIO(as_one_pixel)))
    except (SyntaxError, OSError):  # Damaged metadata beside sound pixels.
        return 1


def _decode_irregular(content: bytes) -> Pixels:
    """Pillow drops libjpeg's warnings, so missing data is found by another route.

    Bytes put in before the end marker change the picture only if the decoder ran short.
    """
    file = io.BytesIO(content)
    image = JpegImageFile(file)
    check_size(*image.size)
    end = content.find(_END_MARKER, file.tell())
    pixels = from_pillow(image)
    padded = content[:end] + bytes(range(1, 255)) + _END_MARKER
    if end < 0 or not np.array_equal(pixels, from_pillow(JpegImageFile(io.BytesIO(padded)))):
        raise ValueError("premature end of data")
    return pixels
