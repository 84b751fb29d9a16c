import tracemalloc

import cv2
import numpy as np
import pytest

from hsgcore.contracts import Box, Detection
from hsgcore.features.tracks import VIEWS_KEPT, Follower
from hsgcore.sources import read_source
from hsgcore.sources.video import Frame
from tests.videos import scene

SIDE = 64


def texture(seed):
    noise = np.random.default_rng(seed).normal(size=(SIDE, SIDE))
    return (128 + 250 * cv2.GaussianBlur(noise, (0, 0), 1.5)).clip(0, 255).astype(np.uint8)


def follow(script, faces, rate=30):
    """Each step of the script is the (person, left) pairs of a frame, the last in front.

    The stand-in detector misses a face that is half hidden, and tells the test whose each box is.
    """
    shown = {}

    def frames():
        for number, step in enumerate(script):
            pixels = scene(*((faces[person], left, 20) for person, left in step))
            shown[id(pixels)] = step
            yield Frame(number / rate, pixels)

    def find_faces(pixels):
        step, boxes = shown[id(pixels)], []
        for depth, (person, left) in enumerate(step):
            if all(abs(left - front) > SIDE / 2 for _, front in step[depth + 1 :]):
                boxes.append(Detection((left + 4, 24, SIDE - 8, SIDE - 8)))
                boxes[-1].person = person
        return boxes

    people = {}

    class Watched(Follower):
        def advance(self, *arguments):
            ended = super().advance(*arguments)
            for track in self.open:
                people.setdefault(track.number, set()).add(track.last.box.person)
            return ended

    follower = Watched(find_faces)
    tracks = sorted([*follower.tracks_in(frames()), *follower.open], key=lambda each: each.number)
    return tracks, [people[track.number] for track in tracks]


TEXTURES = [texture(seed) for seed in range(3)]


def test_a_moving_face_is_one_track_from_its_first_frame_to_its_last():
    (track,), _ = follow([[(0, 5 * step)] for step in range(47)], TEXTURES)
    assert (track.start, track.end) == (0, 46 / 30)
    assert track.sightings < 47 / 3


@pytest.mark.parametrize("length", range(9, 14))
def test_a_cut_to_another_face_in_the_same_place_starts_a_track(length):
    _, people = follow([[(0, 99)]] * length + [[(1, 99)]] * 10, TEXTURES)
    assert people == [{0}, {1}]


@pytest.mark.parametrize(("absence", "count"), [(20, 1), (70, 2)])
def test_a_track_outlasts_a_short_absence_only(absence, count):
    tracks, _ = follow([[(0, 99)]] * 9 + [[]] * absence + [[(0, 99)]] * 9, TEXTURES)
    assert len(tracks) == count


def crossing(speed, first=0, second=1):
    return [[(first, left), (second, 200 - left)] for left in range(40, 160, speed)]


@pytest.mark.parametrize("speed", [1, 2, 6])
def test_faces_that_cross_keep_their_tracks(speed):
    assert follow(crossing(speed), TEXTURES)[1] == [{0}, {1}]


def test_no_track_passes_between_real_faces(shared):
    firsts = read_source(shared / "data/orl").samples[::10]
    faces = [cv2.resize(sample.load()[20:], (SIDE, SIDE), interpolation=3) for sample in firsts]
    cuts = [[(person, 99)] for person in range(40) for _ in range(10)]
    assert follow(cuts, faces)[1] == [{person} for person in range(40)]
    for first in range(0, 40, 4):
        people = follow(crossing(2, first, first + 1), faces)[1]
        # The one who was hidden may come back as a new track.
        assert people in ([{first}, {first + 1}], [{first}, {first + 1}, {first}])


def test_the_sharpest_view_comes_first_and_repeats_are_dropped():
    faces = [cv2.GaussianBlur(TEXTURES[0], (0, 0), blur) for blur in (1.2, 0.8, 0.01)]
    (track,), _ = follow([[(blur, 99)] for blur in (0, 1, 2, 1, 0)], faces, rate=5)
    (view,) = track.views
    assert view.sighting.time == 2 / 5
    left, top, width, height = view.box
    cut = view.pixels[top : top + height, left : left + width]
    np.testing.assert_array_equal(cut, faces[2][4:-4, 4:-4])


def test_memory_does_not_grow_with_length():
    def peak(count):
        def frames():
            for number in range(count):
                share = 0.5 + 0.5 * np.sin(number / 20)
                face = cv2.addWeighted(TEXTURES[0], share, TEXTURES[1], 1 - share, 0)
                yield Frame(number / 30, scene((face, 99, 20)))

        follower = Follower(lambda pixels: [Box(99, 20, SIDE, SIDE)], record_trails=True)
        tracemalloc.start()
        assert list(follower.tracks_in(frames())) == []
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert 1 < len(follower.open[0].views) <= VIEWS_KEPT
        return most

    short = peak(150)
    assert peak(900) < 1.2 * short
