"""One answer for each track of a video file, or of the frames that a program feeds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from hsgcore.contracts import Pixels
from hsgcore.errors import InputError, UnusableImage
from hsgcore.features.reading import Failure
from hsgcore.features.tracks import Track
from hsgcore.features.video import finder_for_frames, follower_for, samples_of, tracks_of
from hsgcore.gallery.reports import Candidate, Match, Matches
from hsgcore.search.acceptance import is_accepted
from hsgcore.sources import Sample, Source, sources_of
from hsgcore.sources.samples import UnusableSample
from hsgcore.sources.video import Frame, VideoStill

if TYPE_CHECKING:
    from hsgcore.gallery.searching import Search

_ANSWERED_AT = (1, 8, 64)
"""The sightings at which a live track is answered, besides its end."""
_LIVE = UnusableSample("frames", None, reason="the frames that a program feeds are not kept")


def identify_video(search: "Search", source: Source) -> Matches:
    """A `Match` for each track, in order of appearance. Those before any damage are kept."""
    (file,), judge, numbered = source.samples, _Judge(search), {}
    follower = follower_for(judge.reader.finder, record_trails=True)
    matches = Matches()
    matches.skipped = source.skipped
    try:
        for track in tracks_of(follower, file, search.engine.progress):
            if (match := judge.answer(track, file)) is not None:
                numbered[track.number] = match
            track.release()
    except UnusableImage as error:
        matches.failures.append(Failure(file, str(error)))
    matches.extend(numbered[number] for number in sorted(numbered))
    return matches


class Tracker:
    """Follows and names the faces in a program's own frames. Make one with `Gallery.tracker`.

    A track is answered a fixed number of times, which share the false-accept rate. So the rate
    holds for a program that acts on the first name that it sees. One thread may feed a tracker.
    """

    def __init__(self, search: "Search") -> None:
        self._judge = _Judge(search, answers=len(_ANSWERED_AT) + 1)
        self._follower = follower_for(self._judge.reader.finder)
        self._matches: dict[Track, Match] = {}
        self._clock_start: float | None = None
        self._time = -math.inf

    @property
    def tracks(self) -> list[Match]:
        """Every track so far that has not been taken, in order of appearance."""
        return list(self._matches.values())

    def feed(self, frame: Any, time: float | None = None) -> list[Match]:
        """The tracks that show in this RGB or grey frame, each with its box in it.

        `time` is in seconds. By default it is the clock's, counted from the first frame.
        """
        pixels, now = _pixels_of(frame), self._checked(time)
        for track in self._follower.advance(Frame(now, pixels)):
            self._end(track)
        shown = [track for track in self._follower.open if track.end == now]
        for track in shown:
            if track.sightings in _ANSWERED_AT:
                self._answer(track)
            if track in self._matches:
                self._matches[track] = replace(self._matches[track], box=track.last.box, end=now)
        return [self._matches[track] for track in shown if track in self._matches]

    def take_ended(self) -> list[Match]:
        """The tracks that have ended. They leave `tracks`, so that memory does not grow."""
        ended = [track for track in self._matches if track not in self._follower.open]
        return [self._matches.pop(track) for track in ended]

    def finish(self) -> list[Match]:
        """End every track, as at the end of the video, and return `tracks`."""
        while self._follower.open:
            self._end(self._follower.open.pop())
        return self.tracks

    def _end(self, track: Track) -> None:
        if track.sightings not in _ANSWERED_AT:
            self._answer(track)
        track.release()

    def _answer(self, track: Track) -> None:
        """The stronger of the earlier answer and a new one stands."""
        new, earlier = self._judge.answer(track, _LIVE), self._matches.get(track)
        if new is not None and (earlier is None or new.score >= earlier.score):
            self._matches[track] = replace(new, box=track.last.box)

    def _checked(self, time: Any) -> float:
        if time is None:
            self._clock_start = self._clock_start or perf_counter()
            time = perf_counter() - self._clock_start
        if not isinstance(time, Real) or not self._time < float(time) < math.inf:
            raise InputError(f"time must be in seconds, and later than the last frame's: {time!r}")
        self._time = float(time)
        return self._time


class _Judge:
    """Answers for tracks, each up to `answers` times."""

    def __init__(self, search: "Search", answers: int = 1) -> None:
        reader = search.reader(Source("frames", []), every_face=False)
        self.reader = replace(reader, finder=finder_for_frames(reader.finder))
        self._search, self._answers = search, answers

    def answer(self, track: Track, file: Sample) -> Match | None:
        """None if no view of the track can be used."""
        samples = samples_of(track, file)
        matches = self._search.matches(self.reader.read(samples))
        if not matches:
            return None
        candidates = [
            each._replace(score=max(1 - self._answers * (1 - each.score), 0))
            for each in _pooled(matches)[: self._search.top]
        ]
        first = candidates[0]
        best = max(matches, key=lambda match: _candidate(match, first.identity).score)
        sighting = track.views[samples.index(best.sample)].sighting
        still = VideoStill(file.path, file.identity, file.file, time=sighting.time)
        return replace(
            best,
            path=file.path,
            identity=first.identity if is_accepted(first.score, self._search.rate) else None,
            candidates=candidates,
            box=sighting.box,
            sample=file if file is _LIVE else still,
            repeated=False,
            start=track.start,
            end=track.end,
            track=track,
        )


def pooled_score(scores: Sequence[float]) -> float:
    """One score for several views of a face, which strangers reach no more often than one view's.

    One minus a score is a p-value, and this is Simes' test (1986). It holds for views that are
    independent or positively dependent, and costs nothing where they all agree.
    """
    p_values = np.sort(1 - np.array(scores))
    return 1 - float((p_values * len(scores) / np.arange(1, len(scores) + 1)).min())


def _pooled(views: Sequence[Match]) -> list[Candidate]:
    """Everyone who is a candidate for any view, the best first."""
    pooled = []
    for name in dict.fromkeys(each.identity for view in views for each in view.candidates):
        entries = [_candidate(view, name) for view in views]
        best = max(entries, key=lambda each: (each.score, each.image))
        pooled.append(best._replace(score=pooled_score([each.score for each in entries])))
    return sorted(pooled, key=lambda each: -each.score)


def _candidate(view: Match, name: str) -> Candidate:
    return next((each for each in view.candidates if each.identity == name), Candidate(name, 0, ""))


def _pixels_of(frame: Any) -> Pixels:
    first, *others = sources_of([frame], labelled=False, vectors=False)
    if others or len(first.samples) > 1 or first.holds_vectors:
        raise InputError("feed takes one frame at a time")
    return first.samples[0].load()
