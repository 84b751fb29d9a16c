"""A copy of a video with each track boxed and named."""

import os
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from hsgcore._util.files import written_whole
from hsgcore.contracts import Pixels
from hsgcore.errors import InputError, UnusableImage
from hsgcore.features.tracks import Track
from hsgcore.report.annotate import MarkedFace, draw_faces
from hsgcore.sources.containers import is_intact
from hsgcore.sources.formats import read_head, video_format
from hsgcore.sources.video import Video

if TYPE_CHECKING:
    from hsgcore.gallery import Match

SUFFIXES = (".mp4", ".mov", ".mkv", ".avi")
_CODEC = "mp4v"
"""MPEG-4 Part 2: not all of OpenCV's wheels can write H.264."""


def annotate_video(matches: Sequence["Match"], destination: str | os.PathLike[str]) -> None:
    """Write the video in which `Gallery.identify` found these tracks, with no sound or metadata."""
    if Path(destination).suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{destination}: an annotated video's name must end in {', '.join(SUFFIXES)}"
        )
    tracks = [(match.track, match.identity) for match in matches if match.track]
    if len({match.path for match in matches}) != 1 or len(tracks) < len(matches):
        raise InputError("give the tracks of one video file")
    try:
        video = Video(matches[0].sample.file or "")
    except UnusableImage as error:
        raise InputError(f"{matches[0].path}: {error}") from None
    with closing(video), written_whole(destination) as partial:
        _write(_marked_frames(video, tracks), partial, video.frame_rate)


def _marked_frames(video: Video, tracks: list[tuple[Track, str | None]]) -> Iterator[Pixels]:
    waiting = deque(sorted(tracks, key=lambda pair: pair[0].start))
    shown: list[tuple[Track, str | None]] = []
    with suppress(UnusableImage):  # Identifying has reported the damage.
        for time, pixels in video.frames():
            while waiting and waiting[0][0].start <= time:
                shown.append(waiting.popleft())
            shown = [(track, name) for track, name in shown if time <= track.end]
            faces = []
            for track, name in shown:
                _, box = track.trail[bisect_right(track.trail, time, key=lambda at: at[0]) - 1]
                faces.append(MarkedFace(box, name or "unknown", name is not None))
            yield draw_faces(pixels, faces) if faces else pixels


def _write(frames: Iterator[Pixels], path: Path, frame_rate: float) -> None:
    import cv2

    path.touch()  # OpenCV gives no cause for a failure.
    if (first := next(frames, None)) is not None:
        codec, size = cv2.VideoWriter.fourcc(*_CODEC), (first.shape[1], first.shape[0])
        name = str(path).encode(errors="replace").decode()  # It crashes on invalid Unicode.
        writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, round(frame_rate, 2), size)
        try:
            for frame in chain([first], frames):
                writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
    kind = video_format(read_head(str(path)))
    if kind is None or not is_intact(str(path), kind) or not _has_length(path):
        raise OSError("the video is incomplete, and the disk may be full")


def _has_length(path: Path) -> bool:
    """A video's length is the last thing to be written."""
    try:
        with closing(Video(str(path))) as video:
            return video.duration > 0
    except UnusableImage:
        return False
