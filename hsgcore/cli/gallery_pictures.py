"""The pictures and videos that `hsg identify` can write."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hsgcore._util.files import written_whole
from hsgcore.cli.gallery_answers import by_file
from hsgcore.cli.outputs import Outputs
from hsgcore.cli.wording import shown_name, shown_score
from hsgcore.errors import InputError

if TYPE_CHECKING:
    from hsgcore.gallery import Match

EXPLANATION_ENDINGS = (".png", ".svg", ".pdf")
_LONGEST_STEM = 50


class Annotation:
    """Where --annotate writes: one file, or a folder with a file for each image and video."""

    def __init__(self, destination: str, outputs: Outputs) -> None:
        from hsgcore.report.annotate import FORMATS
        from hsgcore.report.video import SUFFIXES

        self._path, self._outputs = Path(destination), outputs
        self._is_video = self._path.suffix.lower() in SUFFIXES
        self._is_folder = (
            self._path.is_dir() or destination.endswith(("/", os.sep)) or not self._path.suffix
        )
        if self._is_folder:
            if self._path.exists() and not self._path.is_dir():
                raise InputError(f"{destination} exists, and is not a folder")
        elif self._is_video or self._path.suffix.lower() in FORMATS:
            outputs.claim_all([self._path])
        else:
            raise InputError(
                f"--annotate {destination}: a file's name must end in "
                f"{', '.join([*FORMATS, *SUFFIXES])}. For a folder, end the name with /"
            )

    def write(self, matches: Sequence["Match"]) -> None:
        inputs = by_file(matches)
        if not inputs:
            return
        if inputs[0][0].sample.load().ndim == 1:
            raise InputError("--annotate needs images, not vectors")
        files = self._files_in_folder(inputs) if self._is_folder else [self._only_file(inputs)]
        for faces, file in zip(inputs, files, strict=True):
            with written_whole(file) as temporary:
                _annotate(faces, temporary)

    def _only_file(self, inputs: list[list["Match"]]) -> Path:
        if len(inputs) > 1:
            raise InputError(
                f"there are {len(inputs):,} images or videos: give --annotate a folder"
            )
        if _is_video(inputs[0]) != self._is_video:
            kind, ending = ("a video", ".mp4") if _is_video(inputs[0]) else ("an image", ".jpg")
            raise InputError(
                f"{inputs[0][0].path} is {kind}: give --annotate a name such as "
                f"{self._path.with_suffix(ending)}"
            )
        return self._path

    def _files_in_folder(self, inputs: list[list["Match"]]) -> list[Path]:
        names = [
            Path(faces[0].path).stem[:_LONGEST_STEM] + (".mp4" if _is_video(faces) else ".jpg")
            for faces in inputs
        ]
        if len({name.casefold() for name in names}) < len(names):
            names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
        files = [self._path / name for name in names]
        self._path.mkdir(parents=True, exist_ok=True)
        self._outputs.claim_all(files)
        return files


def _is_video(faces: Sequence["Match"]) -> bool:
    return faces[0].start is not None


def _annotate(faces: Sequence["Match"], file: Path) -> None:
    from hsgcore.report.annotate import MarkedFace, annotate
    from hsgcore.report.video import annotate_video

    if _is_video(faces):
        annotate_video(faces, file)
    else:
        marks = [MarkedFace(face.box, shown_name(face.identity), bool(face)) for face in faces]
        annotate(faces[0].sample.load(), marks, file)


def write_explanation(
    matches: Sequence["Match"], identities: Sequence[str], destination: Path
) -> None:
    """Draw how one image's main face went through the groups, and why it was named or not."""
    from hsgcore.report.explain import Decision, draw_path

    if len(by_file(matches)) > 1:
        raise InputError("--explain draws one image's search, but there are several")
    if not matches or matches[0].result is None:
        return
    match, face = matches[0], matches[0].sample.load()
    if match.box:
        left, top, width, height = match.box
        face = face[top : top + height, left : left + width]
    scores = [candidate.score for candidate in match.candidates]
    shown = partial(shown_score, needed=match.threshold)
    decision = Decision(face if face.ndim > 1 else None, scores, 1 - match.threshold, shown)
    title = f"{match.path}: {shown_name(match.identity)}"
    with written_whole(destination) as temporary:
        draw_path(matches[0].result, identities, temporary, title, decision)
