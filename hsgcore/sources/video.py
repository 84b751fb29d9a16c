"""Decoding a video file into upright frames, one at a time."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from hsgcore.contracts import Box, Pixels
from hsgcore.errors import UnusableImage
from hsgcore.sources.containers import is_intact
from hsgcore.sources.formats import SUPPORTED_VIDEO, read_head, video_format
from hsgcore.sources.samples import Sample, UnusableSample, printable

MAX_FRAME_PIXELS = 8192 * 4352
"""8K."""

_FRAGMENT = re.compile(r"(t=[\d.]+)&xywh=(\d+),(\d+),(\d+),(\d+)")
_USUAL_RATE = 25.0
_RETRIES = 100
"""Attempts to read on after a failure, which tell a damaged stretch from the end."""
# A stated length may include longer sound, or frames that an edit hides.
_SHORTFALL_SECONDS = 2.0
_SHORTFALL_SHARE = 0.1


class Frame(NamedTuple):
    time: float
    """In seconds from the start."""
    pixels: Pixels


class Video:
    """An open video file. The message of an `UnusableImage` leaves the path to the caller."""

    def __init__(self, path: str) -> None:
        import cv2

        kind = _format_of(path)
        self._is_intact = is_intact(path, kind)
        # FFmpeg would take a relative name with a colon for a network address.
        self._capture = capture = cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise UnusableImage("damaged or truncated video: it cannot be opened")
        width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if width * height > MAX_FRAME_PIXELS:
            raise UnusableImage(f"{width:.0f}x{height:.0f} is past the limit of 8K for a video")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        rate = capture.get(cv2.CAP_PROP_FPS)
        # Browsers' recordings state their clock's 1,000 ticks a second.
        self.frame_rate = rate if 0 < rate < 1000 else _USUAL_RATE
        frames = max(capture.get(cv2.CAP_PROP_FRAME_COUNT), 0)
        self.duration = frames / rate if rate > 0 else 0.0
        """In seconds, as the file states it; 0 if it does not."""

    def close(self) -> None:
        self._capture.release()

    def frames(self) -> Iterator[Frame]:
        """Every frame in RGB. Damage raises `UnusableImage` after the frames that precede it."""
        import cv2

        time = -math.inf
        for number in count():
            is_read, pixels = self._capture.read()
            if not is_read:
                self._check_end(number, time)
                return
            stated = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time = max(stated, 0.0) if stated > time else time + 1 / self.frame_rate
            yield Frame(time, np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)))

    def _check_end(self, frames_read: int, last_time: float) -> None:
        if not frames_read:
            raise UnusableImage("damaged video, or one in an unsupported codec: no frame was read")
        shortfall = self.duration - last_time - 1 / self.frame_rate
        ends_early = shortfall > max(_SHORTFALL_SECONDS, _SHORTFALL_SHARE * self.duration)
        resumes = any(self._capture.grab() for _ in range(_RETRIES))
        if ends_early or resumes or not self._is_intact:
            raise UnusableImage(f"damaged or truncated video, read as far as {last_time:.1f} s")


@dataclass(frozen=True, slots=True)
class VideoStill(Sample):
    """One frame of a video file, which is decoded again if it is asked for."""

    time: float = 0.0

    def load(self) -> Any:
        with closing(Video(self.file or self.path)) as video:
            for frame in video.frames():
                if frame.time >= self.time:
                    return frame.pixels
        raise UnusableImage("the video has changed since it was read")


def fragment_of(time: float, region: Box) -> str:
    """What follows `#` in the name of a part of a frame, in the W3C's Media Fragments syntax."""
    return f"t={time:.3f}&xywh={','.join(map(str, region))}"


def frames_at(file: str, fragments: Sequence[str]) -> list[Sample]:
    """The parts of a video's frames that `fragment_of` named, read in one pass."""
    wanted: dict[str, list[Box]] = {}
    for found in filter(None, map(_FRAGMENT.fullmatch, fragments)):
        wanted.setdefault(found[1], []).append(Box(*map(int, found.groups()[1:])))
    parts = {}
    with suppress(UnusableImage), closing(Video(file)) as video:
        for time, pixels in video.frames():
            for region in wanted.pop(f"t={time:.3f}", ()):
                parts[fragment_of(time, region)] = cut_out(pixels, region)
            if not wanted:
                break
    paths = {fragment: f"{printable(file)}#{fragment}" for fragment in fragments}
    return [
        Sample(paths[fragment], None, parts[fragment])
        if fragment in parts
        else UnusableSample(paths[fragment], None, reason="the video or that frame is gone")
        for fragment in fragments
    ]


def cut_out(pixels: Pixels, region: Box) -> Pixels:
    left, top, width, height = region
    return pixels[top : top + height, left : left + width].copy()


def _format_of(path: str) -> str:
    if not os.path.isfile(path):
        raise UnusableImage("not an ordinary file" if os.path.exists(path) else "no such file")
    try:
        os.path.abspath(path).encode()
        head = read_head(path)
    except UnicodeEncodeError:
        raise UnusableImage("a video's path must be valid Unicode: rename it") from None
    except OSError as error:
        raise UnusableImage(f"cannot be read: {error.strerror}") from None
    # FFmpeg also opens playlists, which can name other files and addresses.
    if (kind := video_format(head)) is None:
        raise UnusableImage(f"damaged, or not an {SUPPORTED_VIDEO} video")
    return kind
