"""From a video file to tracks, and from a track to samples that are read like any others."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from hsgcore._util.text import counted
from hsgcore._util.threads import Progress, no_progress
from hsgcore.contracts import Box, Pixels
from hsgcore.errors import InputError, UnusableImage, argument
from hsgcore.features.faces import FaceFinder
from hsgcore.features.framing import Framing
from hsgcore.features.pipeline import detector_of
from hsgcore.features.tracks import Follower, Track
from hsgcore.recipe import Recipe
from hsgcore.sources import Sample, Source, refuse_blank
from hsgcore.sources.samples import UnusableSample
from hsgcore.sources.video import Frame, Video, fragment_of

_LEAST_QUALITY_TO_ENROLL = 0.4
"""As a share of the best view's."""
_RIVAL_PROMINENCE = 0.2
"""The share of the main track's prominence from which another track is worth a mention."""


def finder_for_frames(finder: FaceFinder) -> FaceFinder:
    """Frames are whole photos, unless the recipe has no detector."""
    has_detector = detector_of(finder.recipe) is not None
    return replace(finder, framing=Framing("photos")) if has_detector else finder


def follower_for(finder: FaceFinder, *, record_trails: bool = False) -> Follower:
    return Follower(partial(_faces_in_frame, finder), record_trails=record_trails)


def tracks_of(follower: Follower, file: Sample, progress: Progress) -> Iterator[Track]:
    """Each track of a video file as it ends. Damage raises `UnusableImage` after the last."""
    damage = None

    def frames(video: Video) -> Iterator[Frame]:
        nonlocal damage
        try:
            for frame in video.frames():
                if frame.time < video.duration:
                    progress("Reading seconds of video", int(frame.time), int(video.duration) + 1)
                yield frame
        except UnusableImage as error:
            damage = error
        progress("Reading seconds of video", int(video.duration) + 1, int(video.duration) + 1)

    with closing(Video(file.file or file.path)) as video:
        yield from follower.tracks_in(frames(video))
    yield from follower.open
    if damage:
        raise damage
    if not follower.started:
        raise UnusableImage("no face found in the video")


def samples_of(track: Track, file: Sample) -> list[Sample]:
    """A sample for each of the track's views, the best first."""
    return [
        Sample(
            f"{file.path}#{fragment_of(view.sighting.time, view.region)}",
            file.identity,
            view.pixels,
            box=view.box,
        )
        for view in track.views
    ]


def frames_to_enroll(
    recipe: Recipe,
    source: Source,
    progress: Progress = no_progress,
    face: Any = None,
    detector: Any = None,
) -> tuple[Source, int]:
    """An ordinary source of the main track's best frames, and how many tracks vied to be that.

    `recipe` is a composed one. `face` chooses a track by its number, and `detector` stands in for
    the recipe's. For a video that cannot be used, the one sample fails with the cause.
    """
    if face is not None and (isinstance(face, bool) or not isinstance(face, Integral)):
        raise InputError(f"for a video, {argument('face')} takes a track's number")
    finder = finder_for_frames(FaceFinder(recipe))
    follower = follower_for(finder if detector is None else finder.searching_with(detector))
    (file,), main, prominences = source.samples, None, []
    try:
        for track in tracks_of(follower, file, progress):
            prominences.append(track.prominence)
            if track.number == face or (face is None and track.prominence == max(prominences)):
                main = track
        if main is None:
            raise UnusableImage(
                f"there is no track {face}: it has {counted(len(prominences), 'track')}"
            )
    except UnusableImage as error:
        failing = UnusableSample(file.path, file.identity, reason=str(error))
        return Source(source.name, [failing], source.skipped), 0
    least = _LEAST_QUALITY_TO_ENROLL * main.views[0].quality
    main.views = [view for view in main.views if view.quality >= least]
    rivals = sum(each >= _RIVAL_PROMINENCE * main.prominence for each in prominences)
    frames = Source(source.name, samples_of(main, file), source.skipped)
    return frames, rivals if face is None else 1


def _faces_in_frame(finder: FaceFinder, frame: Pixels) -> list[Box | None]:
    is_crop = finder.gallery is not None and finder.gallery.size == frame.shape[:2]
    if finder.framing is not None and not is_crop:
        return [*finder.detect(frame)]
    try:
        refuse_blank(frame)
    except UnusableImage:
        return []
    return [None]
