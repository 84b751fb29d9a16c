import io
import struct
import threading
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageFile, ImageOps
from skimage.data import astronaut

from hsgcore.errors import UnusableImage
from hsgcore.sources import Sample, content_digest, read_image, to_grey
from hsgcore.sources.pillow_images import refusing_truncation

pillow_heif.register_heif_opener()  # For writing.

COLOUR = np.ascontiguousarray(astronaut()[40:200:2, 160:290:2])
GREY = np.asarray(Image.fromarray(COLOUR).convert("L"))


def encoded(image, kind, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "顔.txt").write_bytes(content)
        return read_image(tmp_path / "顔.txt")

    return read


def error(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, np.uint8)
    return np.abs(found.astype(int) - expected).mean()


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "TIFF", "WEBP"])
@pytest.mark.parametrize("image", [GREY, COLOUR], ids=["grey", "colour"])
def test_lossless_formats_are_told_by_content(read, kind, image):
    assert error(read(encoded(image, kind, lossless=True)), image) == 0


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "HEIF", "AVIF", "GIF"])
def test_lossy_formats(read, kind):
    assert error(read(encoded(COLOUR, kind)), COLOUR) < 6


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_upright(read, kind, orientation):
    stored = Image.fromarray(COLOUR)
    stored.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored))
    assert error(read(encoded(stored, kind, exif=stored.getexif().tobytes())), upright) < 6


@pytest.mark.parametrize("ending", [".png", ".tiff", ".pnm"])
@pytest.mark.parametrize("white", [255, 1023, 4080, 4095, 65280, 65535])
@pytest.mark.parametrize("image", [GREY, COLOUR], ids=["grey", "colour"])
def test_deep_images_keep_their_levels(read, ending, white, image):
    deep = np.rint(image * (white / 255)).astype(np.uint16)
    content = cv2.imencode(ending, deep[..., ::-1] if deep.ndim == 3 else deep)[1].tobytes()
    assert error(read(content), image) == 0


@pytest.mark.parametrize("step", [16, 256, 257])
def test_a_dark_picture_widened_from_eight_bits_stays_dark(read, step):
    assert error(read(encoded((GREY // 8).astype(np.uint16) * step, "PNG")), GREY // 8) == 0


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("P", "PNG"), ("P", "GIF"), ("LA", "PNG"), ("RGB", "PNG"), ("RGBA", "PNG"), ("CMYK", "TIFF")],
)
def test_a_grey_picture_has_one_digest_in_every_mode(read, mode, kind):
    found = read(encoded(Image.fromarray(GREY).convert(mode), kind))
    assert error(found, GREY) == 0
    assert content_digest(found) == content_digest(np.dstack([GREY] * 3))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
@pytest.mark.parametrize("image", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("trailer", [b"", b"a motion photo's video"])
def test_jpegs_decode_as_pillow_decodes_them(read, options, image, trailer):
    content = encoded(image, "JPEG", **options)
    assert error(read(content + trailer), np.asarray(Image.open(io.BytesIO(content)))) == 0


def test_the_pixel_limit_holds_for_jpeg(read):
    content = bytearray(encoded(GREY, "JPEG"))
    size = content.index(b"\xff\xc0") + 5
    content[size : size + 4] = struct.pack(">HH", 20_000, 20_000)
    with pytest.raises(UnusableImage, match="past the limit"):
        read(content)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("image", [GREY, COLOUR], ids=["grey", "colour"])
def test_a_photo_past_pillows_limit_is_read_upright(read, monkeypatch, image):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    content = encoded(image, "JPEG", exif=exif)
    expected = np.rot90(np.asarray(Image.open(io.BytesIO(content))), -1)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert error(read(content), expected) == 0


def test_cmyk_jpeg_and_float_tiff(read):
    assert error(read(encoded(Image.fromarray(COLOUR).convert("CMYK"), "JPEG")), COLOUR) < 6
    assert error(read(encoded(GREY / np.float32(255), "TIFF")), GREY) == 0


def test_transparent_parts_are_white(read):
    alpha = np.full_like(GREY, 255)
    alpha[:10] = 0
    found = read(encoded(np.dstack([COLOUR, alpha]), "PNG"))
    assert (found[:10] == 255).all()
    assert error(found[10:], COLOUR[10:]) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "PPM", "BMP", "TIFF", "GIF", "WEBP", "HEIF"])
@pytest.mark.parametrize("image", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("share", [0.03, 0.5, 0.9])
@pytest.mark.parametrize("lenient_host", [False, True])
def test_a_truncated_file_is_refused(read, monkeypatch, kind, image, share, lenient_host):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient_host)
    content = encoded(image, kind)
    with pytest.raises(UnusableImage, match="truncated"):
        read(content[: max(int(len(content) * share), 32)])
    assert ImageFile.LOAD_TRUNCATED_IMAGES is lenient_host


def test_a_lenient_hosts_other_threads_stay_lenient(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    cut_short, loaded = Image.open(io.BytesIO(encoded(COLOUR, "PNG")[:900])), []
    with refusing_truncation():
        thread = threading.Thread(target=lambda: loaded.append(np.asarray(cut_short).shape))
        thread.start()
        thread.join()
    assert loaded == [COLOUR.shape]


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("stray", [b"", b"\0\1\2"], ids=["regular", "stray-bytes"])
def test_a_jpeg_cut_short_before_its_end_marker_is_refused(read, mode, options, stray):
    whole = encoded(Image.fromarray(COLOUR).convert(mode), "JPEG", **options)
    content = whole.replace(b"\xff\xdb", stray + b"\xff\xdb", 1)
    assert error(read(content), read(whole)) == 0
    assert error(read(content[:-2] + bytes(20) + content[-2:]), read(whole)) == 0
    for share in (0.6, 0.75, 0.95):
        with pytest.raises(UnusableImage, match="truncated"):
            read(content[: int(len(content) * share)] + b"\xff\xd9")


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", [{"rowsperstrip": 7}, {"tile": (32, 32)}, {"compression": 8}])
@pytest.mark.parametrize("step", [16, 257])
def test_deep_colour_tiffs_in_every_layout(read, planes, order, layout, step):
    stored = np.rot90(COLOUR).astype(np.uint16) * step
    stored = np.moveaxis(stored, 2, 0) if planes == "separate" else stored
    turn = [(274, "H", 1, 6)]
    content = tiff(
        stored, photometric="rgb", planarconfig=planes, byteorder=order, extratags=turn, **layout
    )
    if (planes, step) == ("separate", 16) and "compression" in layout:
        with pytest.raises(UnusableImage, match="interleaved"):
            read(content)
    else:
        assert error(read(content), COLOUR) == 0


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.float32(1)])
@pytest.mark.parametrize("compression", [None, 8])
def test_white_is_zero_tiffs(read, white, compression):
    stored = ((255 - GREY) * (float(white) / 255)).astype(white.dtype)
    assert error(read(tiff(stored, photometric="miniswhite", compression=compression)), GREY) == 0


@pytest.mark.parametrize(
    "content",
    [
        tiff(COLOUR, extratags=[(50706, "B", 4, (1, 4, 0, 0))]),
        tiff(COLOUR, subfiletype=1, extratags=[(271, "s", 0, "NIKON")], byteorder=">"),
        tiff(COLOUR, subfiletype=1, bigtiff=True),
        b"II*\0\x10\0\0\0CR\2\0",
        b"FUJIFILMCCD-RAW 0201",
    ],
    ids=["dng", "nef", "preview", "cr2", "raf"],
)
def test_a_camera_raw_file_is_never_read_as_its_thumbnail(read, content):
    with pytest.raises(UnusableImage, match="camera raw"):
        read(content)


def test_files_that_were_once_misread_are_known_by_their_former_digests(read):
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    sideways = read(encoded(COLOUR, "JPEG"))
    turned = Sample("a", None, encoded(COLOUR, "JPEG", xmp=xmp))
    assert error(turned.load(), np.rot90(sideways, -1)) == 0
    assert turned.former_digest() == content_digest(sideways)
    negative = Sample("b", None, tiff(GREY * np.uint16(257), photometric="miniswhite"))
    assert negative.former_digest() == content_digest(GREY)
    assert Sample("c", None, encoded(COLOUR, "JPEG")).former_digest() is None


def test_real_files_that_other_readers_get_wrong(shared):
    faults = shared / "faults"
    reference = read_image(faults / "upright.png")
    for name in ("orientation-in-xmp.jpg", "orientation-as-long.jpg", "planar-16-bit.tif"):
        assert error(read_image(faults / name), reference) < 3
    assert error(read_image(faults / "white-is-zero-16-bit.tif"), to_grey(reference)) < 1
    with pytest.raises(UnusableImage, match="damaged"):
        read_image(faults / "cut-short-with-end-marker.jpg")
    with pytest.raises(UnusableImage, match="camera raw"):
        read_image(faults / "raw-with-thumbnail.dng")


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"<html>", "not a JPEG")])
def test_other_files_are_refused_with_the_cause(read, content, cause):
    with pytest.raises(UnusableImage, match=cause):
        read(content)


@pytest.mark.parametrize(("side", "cause"), [(14_200, "truncated"), (20_000, "past the limit")])
def test_the_pixel_limit_is_above_cameras_and_checked_before_decoding(read, side, cause):
    content = bytearray(encoded(GREY, "PNG")[:60])
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UnusableImage, match=cause):
        read(content)


def test_a_sample_decodes_the_bytes_that_it_carries():
    assert error(Sample("a.png", None, encoded(COLOUR, "PNG")).load(), COLOUR) == 0


def test_grey_is_luma_and_keeps_equal_channels():
    assert np.abs(to_grey(COLOUR) - COLOUR @ [0.299, 0.587, 0.114]).max() < 0.6
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert error(to_grey(np.dstack([levels] * 3)), levels) == 0


def test_digests_tell_shapes_and_pixels_apart():
    changed = GREY.copy()
    changed[3, 3] ^= 1
    assert len({content_digest(x) for x in (GREY, changed, GREY.reshape(65, -1), COLOUR)}) == 4
