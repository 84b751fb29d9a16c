import os

import numpy as np
import pytest
from scipy.stats import norm

from hsgcore import Gallery
from hsgcore.errors import InputError, UnusableImage
from hsgcore.gallery.video import pooled_score
from hsgcore.report.annotate import KNOWN_COLOUR
from hsgcore.report.video import annotate_video
from hsgcore.sources import read_image
from hsgcore.sources.video import Video
from hsgcore.synthetic import synthetic_faces
from tests.videos import scene, write_video

IMAGES, NAMES = synthetic_faces(12, 4, size=96)
FIRST, SECOND, BLANK = IMAGES[0], IMAGES[4], np.zeros((96, 96), np.uint8)


@pytest.fixture
def gallery(tmp_path):
    """With no detector, each whole frame is a face."""
    with Gallery.open(tmp_path / "g.hsg", create=True, preset="lbp", detector="none") as opened:
        opened.enroll(IMAGES, NAMES)
        yield opened


def spans(matches):
    return [(match.identity, round(match.start, 2), round(match.end, 2)) for match in matches]


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9, 1])
def test_pooling_keeps_the_false_accept_rate(correlation):
    rng = np.random.default_rng(0)
    shared_part, noise = rng.normal(size=(8000, 1)), rng.normal(size=(8000, 5))
    scores = norm.cdf(correlation**0.5 * shared_part + (1 - correlation) ** 0.5 * noise)
    assert 0.025 < np.mean([pooled_score(views) >= 0.95 for views in scores]) < 0.057


def test_each_track_gets_one_answer_with_its_times(gallery, tmp_path):
    path = write_video(tmp_path / "a.avi", [FIRST] * 12 + [SECOND] * 10)
    matches = gallery.identify(path)
    assert spans(matches) == [(str(NAMES[0]), 0, 0.45), (str(NAMES[4]), 0.6, 1.05)]
    assert {match.path for match in matches} == {str(path)}
    assert np.abs(matches[1].sample.load()[..., 0].astype(int) - SECOND).mean() < 3


def test_damaged_and_faceless_videos_are_reported_by_name(gallery, tmp_path):
    blank = write_video(tmp_path / "blank.avi", [BLANK] * 5)
    damaged = write_video(tmp_path / "damaged.avi", [FIRST] * 20)
    os.truncate(damaged, damaged.stat().st_size * 2 // 3)
    matches = gallery.identify([blank, damaged])
    assert [match.identity for match in matches] == [str(NAMES[0])]
    assert "blank.avi: no face" in str(matches.failures[0])
    assert "damaged.avi: damaged" in str(matches.failures[1])
    with pytest.raises(UnusableImage, match=r"damaged\.avi: damaged"):
        gallery.enroll(damaged, identity="Ada")


def test_enrolling_takes_the_main_track_or_the_one_chosen(gallery, tmp_path):
    brief, main = synthetic_faces(14, 1, size=96)[0][-2:]
    path = write_video(tmp_path / "a.avi", [brief] * 6 + [main] * 14)
    report = gallery.enroll(path, identity="Main")
    assert (report.added, report.several_faces) == (1, [(str(path), 2)])
    assert gallery.enroll(path, identity="Main").already_enrolled == 1
    gallery.enroll(path, identity="Brief", face=1)
    assert [each.candidates[0].identity for each in gallery.identify([brief, main])] == [
        "Brief",
        "Main",
    ]
    assert gallery.remove(images=[path]) == 2


def test_a_program_feeds_its_own_frames(gallery):
    tracker = gallery.tracker()
    assert tracker.feed(BLANK, 0) == []
    assert spans(tracker.feed(FIRST, 1)) == [(str(NAMES[0]), 1, 1)]
    assert spans(tracker.feed(FIRST, 1.5)) == [(str(NAMES[0]), 1, 1.5)]
    assert tracker.feed(BLANK, 2) == tracker.take_ended() == []
    tracker.feed(SECOND, 9)
    assert len(tracker.tracks) == 2
    assert spans(tracker.take_ended()) == [(str(NAMES[0]), 1, 1.5)]
    assert spans(tracker.finish()) == [(str(NAMES[4]), 9, 9)]
    for frame, time in ((FIRST, 9), (FIRST, "10"), (None, 11), (IMAGES, 12)):
        with pytest.raises(InputError):
            tracker.feed(frame, time)


def test_a_long_live_track_has_no_more_chances_than_a_short_one(gallery):
    stranger = synthetic_faces(13, 1, size=96)[0][-1]
    tracker, rng = gallery.tracker(), np.random.default_rng(0)
    frames = ((stranger + rng.normal(0, 2, stranger.shape)).clip(0, 255) for _ in range(150))
    answers = {id(match.candidates): match for frame in frames for match in tracker.feed(frame)}
    assert len(tracker.finish()) == 1
    assert len(answers) <= 3
    (photo,), (live,) = gallery.identify([FIRST]), gallery.tracker().feed(FIRST)
    assert 1 - live.score == pytest.approx(4 * (1 - photo.score))


def test_the_annotated_video_marks_only_the_tracks(gallery, tmp_path):
    matches = gallery.identify(write_video(tmp_path / "a.avi", [BLANK] * 6 + [FIRST] * 7))
    annotate_video(matches, tmp_path / "b.mp4")
    edges = [frame.pixels[0, 40] for frame in Video(str(tmp_path / "b.mp4")).frames()]
    is_marked = [bool(np.abs(edge - np.array(KNOWN_COLOUR)).max() < 50) for edge in edges]
    assert is_marked == [False] * 6 + [True] * 7
    with pytest.raises(InputError, match="must end in"):
        annotate_video(matches, tmp_path / "b.xyz")


def test_clips_are_named_by_other_clips(shared, models, tmp_path):
    clips = shared / "data/clips"
    with Gallery.open(tmp_path / "g.hsg", create=True, preset="photo") as gallery:
        for clip in ("A/again", "B/bird", "C/book"):
            assert 3 <= gallery.enroll(clips / f"{clip}.mkv", identity=clip[0]).added <= 5
        for clip in ("A/brother", "B/milk", "C/learn", "E/hungry"):
            (match,) = gallery.identify(clips / f"{clip}.mkv")
            assert match.identity == (None if clip[0] == "E" else clip[0])
            assert match.start == 0
            assert match.end > 1.5


def test_people_who_cross_keep_their_names(shared, models, tmp_path):
    people = ["Colin_Powell", "Serena_Williams"]
    photos = [sorted((shared / "data/lfw" / name).iterdir()) for name in people]
    behind, ahead = (read_image(each[0])[45:205, 65:185] for each in photos)
    frames = [
        scene((behind, left, 30), (ahead, 360 - left, 30), shape=(240, 480))
        for left in range(0, 361, 8)
    ]
    with Gallery.open(tmp_path / "g.hsg", create=True, preset="photo") as gallery:
        for name, each in zip(people, photos, strict=True):
            gallery.enroll(each[:3], identity=name)
        matches = gallery.identify(write_video(tmp_path / "a.mp4", frames))
    trails = {name: [] for name in people}
    for match in filter(None, matches):
        trails[match.identity] += match.track.trail
    rightward, leftward = ([box.left for _, box in sorted(trails[name])] for name in people)
    # Each moves 24 pixels between looks. A half-hidden face's box may lag a little.
    assert np.diff(rightward).min() > -10
    assert np.diff(leftward).max() < 10
    assert min(np.ptp(rightward), np.ptp(leftward)) > 300
