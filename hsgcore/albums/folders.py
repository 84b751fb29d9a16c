"""Writing a sorted album as a folder for each person, which a gallery can enroll."""

import io
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from PIL import Image

from hsgcore._util.threads import Progress, parallel_map
from hsgcore.contracts import Box
from hsgcore.errors import InputError
from hsgcore.features.reading import Face

_CUT_OUT_WIDTHS = 2.4
"""A cut-out's side in face widths: enough of a scene that it reads as a photo, and not a crop."""
_LEAST_CUT_OUT_SIDE = 256
_LONGEST_STEM = 50
_UNPORTABLE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.')


def refuse_used_folder(folder: str | os.PathLike[str]) -> None:
    """People are numbered anew in each run, so an earlier run's folders would get other people."""
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise InputError(f"{folder} is in use: sort into a new or empty folder")


def write_folders(
    folder: str | os.PathLike[str], faces: Sequence[Face], people: Sequence[int], progress: Progress
) -> None:
    """Copy each photo of one face, and cut each face out of a photo of several.

    A gallery takes a photo's main face only, and holds no image under two names.
    """
    photos = [list(same) for _, same in groupby(faces, lambda face: id(face.sample))]
    files = (file for made in parallel_map(_files_of, photos) for file in made)
    digits, taken = max(3, len(str(max(people)))), set[tuple[int, str]]()
    for done, (person, (stem, suffix, content)) in enumerate(zip(people, files, strict=True), 1):
        # Some file systems ignore case.
        name = stem + suffix
        while (person, name.casefold()) in taken:
            stem += f"-{done}"
            name = stem + suffix
        taken.add((person, name.casefold()))
        _create(Path(folder, f"person-{person:0{digits}}", name), content)
        progress("Writing folders", done, len(faces))


def _files_of(faces: list[Face]) -> list[tuple[str, str, bytes]]:
    """The stem, the ending and the content of a file for each face of one photo."""
    sample = faces[0].sample
    name = Path(_UNPORTABLE.sub("_", os.path.basename(sample.path)))
    stem = name.stem[:_LONGEST_STEM]
    if len(faces) == 1 and sample.file is not None:
        return [(stem, name.suffix, Path(sample.file).read_bytes())]
    if len(faces) == 1:
        return [
            (name.name[:_LONGEST_STEM], ".png", _encoded(Image.fromarray(sample.load()), "PNG"))
        ]
    photo, boxes = Image.fromarray(sample.load()), [face.box for face in faces if face.box]
    return [
        (f"{stem}-face{number}", ".jpg", _encoded(_cut_out(photo, box, boxes), "JPEG"))
        for number, box in enumerate(boxes, 1)
    ]


def _cut_out(photo: Image.Image, box: Box, all_boxes: Sequence[Box]) -> Image.Image:
    """A square around one face. Its neighbours are covered, so that no detector takes them."""
    side = round(_CUT_OUT_WIDTHS * (box.width * box.height) ** 0.5)
    left, top = box.left + (box.width - side) // 2, box.top + (box.height - side) // 2
    square = photo.crop((left, top, left + side, top + side))

    def in_square(face: Box) -> tuple[int, int, int, int]:
        x, y = face.left - left, face.top - top
        return x, y, x + face.width, y + face.height

    face = square.crop(in_square(box))
    for other in all_boxes:
        square.paste("grey", in_square(other))
    square.paste(face, in_square(box))
    return square.resize([max(side, _LEAST_CUT_OUT_SIDE)] * 2, Image.Resampling.BICUBIC)


def _encoded(picture: Image.Image, image_format: str) -> bytes:
    encoded = io.BytesIO()
    picture.save(encoded, image_format, quality=95)
    return encoded.getvalue()


def _create(path: Path, content: bytes) -> None:
    """A file that was not there. A full disk leaves no part of it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as undo:
            with path.open("xb") as file:
                undo.callback(path.unlink)
                file.write(content)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
