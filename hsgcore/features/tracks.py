"""Following faces from frame to frame, and keeping the best few views of each.

In doubt a track ends and a new one starts: one person in two tracks does less harm than two
people in one.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hsgcore.contracts import Box, Detection, Floats, Pixels
from hsgcore.features.appearance import clarity, continuity, correlation, patch_at
from hsgcore.features.detection import FoundFace
from hsgcore.sources.video import Frame, cut_out

VIEWS_KEPT = 5
DETECTION_INTERVAL = 0.125
"""Seconds between the frames of a file in which faces are looked for."""
LONGEST_ABSENCE = 1.5
"""Seconds for which a track waits for its face to come back."""

_MOST_SKIPPED_FRAMES = 7
# A face may have moved by this many of its own sizes, plus this many a second.
_REACH, _SPEED = 0.6, 4.0
_SIZE_RATIO = 1.6
_CONTINUITY_SHARE = 0.9
"""Of a track's usual continuity, which is lower in noisy or jerky video."""
_FIRST_CONTINUITY = 0.8
_NEEDED_CONTINUITY = (0.6, 0.85)
"""The least and the most that is ever asked for."""
_SAME_VIEW = 0.9
"""The correlation from which two views add nothing to each other."""
_VIEW_MARGIN = 1.0
"""What is kept around a view's box, in its sizes, for the recipe's own cut."""

FindFaces = Callable[[Pixels], Sequence[Box | None]]
"""The faces in a frame; [None] if the whole frame is one face."""


class _Place(NamedTuple):
    x: float
    y: float
    size: float


class Sighting(NamedTuple):
    """A face in one frame."""

    time: float
    box: Box | None
    place: _Place
    patch: Floats

    @classmethod
    def of(cls, frame: Frame, box: Box | None) -> "Sighting":
        left, top, width, height = box or (0, 0, frame.pixels.shape[1], frame.pixels.shape[0])
        place = _Place(left + width / 2, top + height / 2, math.sqrt(max(width * height, 1)))
        return cls(frame.time, box, place, patch_at(frame.pixels, *place))


class View(NamedTuple):
    """A sighting with the `region` of the frame around it. `box` is the face within `pixels`."""

    sighting: Sighting
    quality: float
    region: Box
    pixels: Pixels
    box: Box | None


@dataclass(eq=False)
class Track:
    """One face over time. Numbers count from 1, in order of appearance."""

    number: int
    start: float
    end: float
    last: Sighting
    sightings: int = 0
    prominence: float = 0.0
    """The sum over its sightings of the face's size, halved for each quarter frame off centre."""
    views: list[View] = field(default_factory=list)
    """The best first. They are chosen without regard to whom they resemble."""
    trail: list[tuple[float, Box | None]] = field(default_factory=list)
    """(time, box) pairs, if they are recorded. A face that stays still adds none."""
    usual_continuity: float = _FIRST_CONTINUITY

    def add(self, sighting: Sighting, pixels: Pixels) -> None:
        self.last, self.end = sighting, sighting.time
        self.sightings += 1
        x, y, size = sighting.place
        off_centre = math.hypot(x / pixels.shape[1] - 0.5, y / pixels.shape[0] - 0.5)
        self.prominence += size * 0.5 ** (4 * off_centre)
        self._keep_if_good(sighting, pixels)

    def release(self) -> None:
        """Let go of the pixels of a track that has ended."""
        self.views, self.last = [], self.last._replace(patch=np.empty(0, np.float32))

    def _keep_if_good(self, sighting: Sighting, pixels: Pixels) -> None:
        confidence = getattr(sighting.box, "confidence", None) or 1
        quality = clarity(sighting.patch) * confidence**8  # Clear faces differ by a few percent.
        if len(self.views) == VIEWS_KEPT and quality <= self.views[-1].quality:
            return
        others = []
        for view in self.views:
            if correlation(view.sighting.patch, sighting.patch) < _SAME_VIEW:
                others.append(view)
            elif view.quality >= quality:
                return
        others.append(_view(sighting, quality, pixels))
        self.views = sorted(others, key=lambda view: -view.quality)[:VIEWS_KEPT]


class Follower:
    """Joins the faces of successive frames into tracks. It holds only those that may go on."""

    def __init__(self, find_faces: FindFaces, *, record_trails: bool = False) -> None:
        self.open: list[Track] = []
        self._find_faces, self._record_trails = find_faces, record_trails
        self.started = 0
        self._previous_time = -math.inf

    def tracks_in(self, frames: Iterable[Frame]) -> Iterator[Track]:
        """Each track as it ends, looking at only some frames. `open` then holds the others."""
        skipped: list[Frame] = []
        for frame in frames:
            is_due = frame.time - self._previous_time >= DETECTION_INTERVAL
            if is_due or len(skipped) == _MOST_SKIPPED_FRAMES:
                yield from self.advance(frame, skipped)
                skipped = []
            else:
                skipped.append(frame)
        if skipped:
            yield from self.advance(skipped[-1], skipped[:-1])

    def advance(self, frame: Frame, skipped: Sequence[Frame] = ()) -> list[Track]:
        """Take the next frame, and those passed over before it. Returns the tracks that ended."""
        sightings = [Sighting.of(frame, box) for box in self._find_faces(frame.pixels)]
        links = [
            (strength, track, index)
            for track in self.open
            for index, sighting in enumerate(sightings)
            if (strength := self._link(track, sighting, frame, skipped))
        ]
        owners: dict[int, Track] = {}
        for strength, track, index in sorted(links, key=lambda link: -link[0]):
            if index not in owners and track not in owners.values():
                owners[index] = track
                weight = max(1 / track.sightings, 0.2)
                track.usual_continuity += weight * (strength - track.usual_continuity)
        for index, sighting in enumerate(sightings):
            track = owners.get(index) or self._start(sighting)
            track.add(sighting, frame.pixels)
            if self._record_trails:
                _extend_trail(track)
        self._previous_time = frame.time
        ended = [track for track in self.open if frame.time - track.end > LONGEST_ABSENCE]
        self.open = [track for track in self.open if track not in ended]
        return ended

    def _start(self, sighting: Sighting) -> Track:
        self.started += 1
        self.open.append(Track(self.started, sighting.time, sighting.time, sighting))
        return self.open[-1]

    def _link(
        self, track: Track, sighting: Sighting, frame: Frame, skipped: Sequence[Frame]
    ) -> float:
        """The continuity from a track to a sighting, or 0 if it may be another face."""
        last = track.last
        if not _is_within_reach(last, sighting):
            return 0
        needed = float(np.clip(_CONTINUITY_SHARE * track.usual_continuity, *_NEEDED_CONTINUITY))
        # A detector's box changes size more abruptly than a face does.
        steady = patch_at(frame.pixels, sighting.place.x, sighting.place.y, last.place.size)
        for earlier, later in (
            (last.patch, steady),
            (last.patch, sighting.patch),
            *((view.sighting.patch, sighting.patch) for view in track.views),
        ):
            if (strength := continuity(earlier, later)) >= needed:
                return strength
        if not skipped or last.time != self._previous_time:
            return 0
        # Quick motion changes a face a little in each frame, and a cut changes it all in one.
        patches = [last.patch, *(_patch_between(last, sighting, each) for each in skipped), steady]
        is_gradual = all(step >= needed for step in map(continuity, patches, patches[1:]))
        return needed if is_gradual else 0


def _is_within_reach(earlier: Sighting, later: Sighting) -> bool:
    smaller, larger = sorted((earlier.place.size, later.place.size))
    reach = larger * (_REACH + _SPEED * (later.time - earlier.time))
    distance = math.dist(earlier.place[:2], later.place[:2])
    return distance <= reach and larger <= _SIZE_RATIO * smaller


def _patch_between(earlier: Sighting, later: Sighting, frame: Frame) -> Floats:
    share = (frame.time - earlier.time) / (later.time - earlier.time)
    x = earlier.place.x + share * (later.place.x - earlier.place.x)
    y = earlier.place.y + share * (later.place.y - earlier.place.y)
    return patch_at(frame.pixels, x, y, earlier.place.size)


def _view(sighting: Sighting, quality: float, frame: Pixels) -> View:
    box, (height, width) = sighting.box, frame.shape[:2]
    if box is None:
        return View(sighting, quality, Box(0, 0, width, height), frame.copy(), None)
    margin = round(_VIEW_MARGIN * max(box.width, box.height))
    left, top = max(box.left - margin, 0), max(box.top - margin, 0)
    right = min(box.left + box.width + margin, width)
    bottom = min(box.top + box.height + margin, height)
    region = Box(left, top, right - left, bottom - top)
    unclipped, landmarks = getattr(box, "detected", box), getattr(box, "landmarks", None)
    moved = Detection(
        (unclipped.left - left, unclipped.top - top, unclipped.width, unclipped.height),
        None if landmarks is None else landmarks - np.array([left, top], np.float32),
        getattr(box, "confidence", None),
    )
    pixels = cut_out(frame, region)
    return View(sighting, quality, region, pixels, FoundFace.of(moved, pixels.shape))


def _extend_trail(track: Track) -> None:
    box = track.last.box
    if track.trail:
        previous = track.trail[-1][1]
        if box is None or (previous and math.dist(box, previous) < 0.08 * box.width):
            return
    track.trail.append((track.last.time, box and Box(*box)))
