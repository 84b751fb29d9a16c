"""Whether a video file is all there. Decoders stop at a break as they do at the end."""

import os
from typing import IO

_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_MP4_PARTS = (b"moov", b"mdat", b"moof")


def is_intact(path: str, kind: str) -> bool:
    """Whether the sizes that a file of this `video_format` states fit within it."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return {"MP4": _mp4_fits, "AVI": _avi_fits, "MATROSKA": _matroska_fits}[kind](file, size)


def _mp4_fits(file: IO[bytes], size: int) -> bool:
    at = 0
    while len(head := file.read(16)) >= 8:
        length = int.from_bytes(head[:4])
        if length == 1:
            length = int.from_bytes(head[8:])
        if length < 8:  # The box runs to the end of the file.
            break
        at += length
        if at > size:
            return head[4:8] not in _MP4_PARTS  # Some phones append data of their own.
        file.seek(at)
    return True


def _avi_fits(file: IO[bytes], size: int) -> bool:
    at = 0
    while (head := file.read(8)).startswith(b"RIFF"):
        length = int.from_bytes(head[4:], "little")
        if length == 2**32 - 1:  # Written to a pipe, so it states no size.
            break
        at = file.seek(at + 8 + length)
    return at <= size


def _matroska_fits(file: IO[bytes], size: int) -> bool:
    """Walk the elements, down to each frame's."""
    at, end = 0, size
    while at < end:
        file.seek(at)
        name, stated = _variable_length_number(file), _variable_length_number(file)
        if not name or not stated:
            return False
        all_ones = 2 ** (7 * len(stated)) - 1  # It means "unknown", as in a live recording.
        length = int.from_bytes(stated) & all_ones
        at = file.tell()
        if length != all_ones and at + length > size:
            return False
        if name == _SEGMENT and length != all_ones:
            end = at + length
        if name not in (_SEGMENT, _CLUSTER):
            at += length
    return at <= size


def _variable_length_number(file: IO[bytes]) -> bytes:
    """Its first byte has a leading zero for each further byte. Empty if it is not valid."""
    first = file.read(1)
    if first in (b"", b"\0"):
        return b""
    return first + file.read(8 - first[0].bit_length())
