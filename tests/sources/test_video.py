import os
import shutil
import struct

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut

from hsgcore.contracts import Box
from hsgcore.errors import InputError, UnusableImage
from hsgcore.sources import read_source, sources_of
from hsgcore.sources.video import Video, VideoStill, fragment_of, frames_at
from tests.videos import CODECS, write_video

PHOTO = astronaut()[::4, ::4]
FRAMES = [PHOTO[:48, step : step + 64] for step in range(30)]


def frames_of(path):
    return list(Video(str(path)).frames())


def difference(found, expected):
    return np.abs(found.astype(int) - expected).mean()


@pytest.mark.parametrize("suffix", CODECS)
def test_frames_come_in_rgb_with_their_times(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", FRAMES).rename(tmp_path / "顔:1%d")
    found = frames_of(path)
    assert [frame.time for frame in found] == pytest.approx(np.arange(30) / 20)
    assert difference(np.array([frame.pixels for frame in found]), FRAMES) < 8
    still = VideoStill(str(path), None, time=found[7].time)
    np.testing.assert_array_equal(still.load(), found[7].pixels)


@pytest.mark.parametrize(("cosine", "sine", "turns"), [(0, 1, -1), (-1, 0, 2), (0, -1, 1)])
def test_a_phones_rotation_is_applied(tmp_path, cosine, sine, turns):
    path = write_video(tmp_path / "a.mp4", FRAMES[:2])
    content = bytearray(path.read_bytes())
    matrix = np.array([cosine, sine, 0, -sine, cosine]) << 16
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, *matrix)
    path.write_bytes(content)
    assert difference(frames_of(path)[0].pixels, np.rot90(FRAMES[0], turns)) < 8


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("share", [0, 0.01, 0.6, 0.97])
def test_a_video_cut_short_is_reported(tmp_path, suffix, share):
    path = write_video(tmp_path / f"a{suffix}", FRAMES)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(UnusableImage, match="damaged"):
        frames_of(path)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_video_with_a_hole_is_reported(tmp_path, suffix):
    path = write_video(tmp_path / f"a{suffix}", FRAMES)
    content = bytearray(path.read_bytes())
    third = len(content) // 3
    content[third : 2 * third] = bytes(third)
    path.write_bytes(content)
    with pytest.raises(UnusableImage, match="damaged"):
        frames_of(path)


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "a.mp4", FRAMES[:2])
    (tmp_path / "b.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(UnusableImage, match="not an MP4"):
        frames_of(tmp_path / "b.mp4")


def test_videos_in_folders_and_lists_are_sources_of_their_own(tmp_path):
    (tmp_path / "f/Ada").mkdir(parents=True)
    clip = write_video(tmp_path / "f/Ada/clip.mp4", FRAMES[:2])
    shutil.copy(clip, tmp_path / "f/Ada/live.mov")
    Image.fromarray(PHOTO).save(tmp_path / "f/Ada/live.jpg")
    (tmp_path / "list.csv").write_text("f/Ada/clip.mp4,Ada\nf/Ada/live.jpg,Ada\n")
    for location, skipped in (("f", 1), ("list.csv", 0)):
        photos, video = sources_of(tmp_path / location, labelled=True, videos=True)
        assert (photos.is_video, len(photos.samples), photos.skipped) == (False, 1, skipped)
        assert (video.is_video, video.name, video.identities) == (True, str(clip), ["Ada"])
    assert read_source(tmp_path / "f").skipped == 2
    with pytest.raises(InputError, match="only enroll and identify"):
        read_source(clip, labelled=False)


def test_parts_of_frames_are_found_again_by_name(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES)
    time, pixels = frames_of(path)[7]
    names = [fragment_of(time, Box(4, 2, 30, 20)), fragment_of(9, Box(0, 0, 8, 8)), "x"]
    found, *missing = frames_at(str(path), names)
    assert found.path == f"{path}#t=0.350&xywh=4,2,30,20"
    np.testing.assert_array_equal(found.load(), pixels[2:22, 4:34])
    for sample in missing:
        with pytest.raises(UnusableImage, match="gone"):
            sample.load()
