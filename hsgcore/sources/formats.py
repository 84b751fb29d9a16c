"""Telling image and video formats by their first bytes."""

import os
import re

from hsgcore._util.locked_files import is_locked

HEAD_BYTES = 32
SUPPORTED = "JPEG, PNG, PGM/PPM, BMP, TIFF, GIF, WebP, AVIF or HEIC"
SUPPORTED_VIDEO = "MP4, MOV, MKV, WebM or AVI"

# The group names but RAW are Pillow's. None of its other decoders is offered a user's file.
_SIGNATURES = re.compile(
    rb"""(?P<JPEG>\xff\xd8\xff)
       | (?P<PNG>\x89PNG\r\n\x1a\n)
       | (?P<PPM>P[1-6]\s+[\d\#])
       | (?P<BMP>BM.{13}\0\0\0)
       | (?P<RAW>II\*\0.{4}CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|.{4}ftypcrx)
       | (?P<TIFF>II[*+]\0|MM\0[*+])
       | (?P<GIF>GIF8[79]a)
       | (?P<WEBP>RIFF.{4}WEBP)
       | (?P<AVIF>.{4}ftyp(?:.{4})*?avi[fs])
       | (?P<HEIF>.{4}ftyp(?:hei[cxms]|hev[cxms]|mif1|msf1))""",
    re.VERBOSE | re.DOTALL,
)
# A file with such a name was meant as a picture, so it is reported if it cannot be read.
_PICTURE_NAME = re.compile(
    r"\.(jpe?g|jpe|jfif|png|p[bgpn]m|bmp|tiff?|gif|webp|avif|hei[cf]|hif"
    r"|jp2|jxl|psd|tga|dng|cr[23]|nef|arw|orf|raf|rw2)$",
    re.IGNORECASE,
)
_VIDEO_SIGNATURES = re.compile(
    rb"""(?P<MP4>.{4}ftyp(?!M4[ABP])|\0.{3}(?:moov|mdat|wide))
       | (?P<MATROSKA>\x1a\x45\xdf\xa3)
       | (?P<AVI>RIFF.{4}AVI[ ])""",
    re.VERBOSE | re.DOTALL,
)
_VIDEO_NAME = re.compile(r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|mpe?g|m2?ts|wmv|flv)$", re.IGNORECASE)


def image_format(head: bytes) -> str | None:
    match = _SIGNATURES.match(head)
    return match.lastgroup if match else None


def has_picture_name(path: str) -> bool:
    return _PICTURE_NAME.search(path) is not None


def read_head(path: str) -> bytes:
    if is_locked(path):
        return b""
    with open(path, "rb") as file:
        return file.read(HEAD_BYTES)


def is_image_file(path: str) -> bool:
    """Whether a file is an image, or is named as one."""
    if has_picture_name(path):
        return True
    return os.path.isfile(path) and image_format(read_head(path)) is not None


def video_format(head: bytes) -> str | None:
    match = None if image_format(head) else _VIDEO_SIGNATURES.match(head)
    return match.lastgroup if match else None


def has_video_content(path: str) -> bool:
    try:
        return os.path.isfile(path) and video_format(read_head(path)) is not None
    except OSError:
        return False


def has_video_name(path: str) -> bool:
    return _VIDEO_NAME.search(path) is not None


def is_video_file(path: str) -> bool:
    """Whether a file is a video, or is named as one and is no image."""
    if has_picture_name(path):
        return False
    if not has_video_name(path):
        return has_video_content(path)
    try:
        return not is_image_file(path)
    except OSError:  # Opening it will name the cause.
        return True
