"""The photo preset on video, beside dlib on every frame. Neither side's start-up is timed."""

import os
import tempfile
from itertools import chain
from pathlib import Path

from hsgcore import Gallery
from hsgcore.sources.video import Video
from tests.benchmarks import dlib_peer
from tests.benchmarks.measuring import in_new_process, print_header, print_row, timed
from tests.conftest import SHARED
from tests.videos import write_video

CLIPS = SHARED / "data" / "clips"
ENROLLED = ["A/again.mkv", "B/bird.mkv", "C/book.mkv"]
PROBES = ["A/brother.mkv", "B/milk.mkv", "C/learn.mkv", "E/hungry.mkv"]


def frames_of(clip):
    return [frame.pixels for frame in Video(str(CLIPS / clip)).frames()]


def identify(path, videos):
    with Gallery.open(path) as gallery:
        gallery.identify(videos)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, probes = Path(folder) / "clips.hsg", [CLIPS / clip for clip in PROBES]
        with Gallery.open(path, create=True, preset="photo") as gallery:
            gallery.enroll([CLIPS / clip for clip in ENROLLED], [clip[0] for clip in ENROLLED])
            seconds, matches = timed(lambda: gallery.identify(probes), repeats=5)
        with dlib_peer.workers(len(os.sched_getaffinity(0))) as pool:
            frames = chain.from_iterable(map(frames_of, PROBES))
            peer_seconds, found = timed(lambda: list(pool.imap(dlib_peer.encodings, frames)))
        print_header("Video", "dlib", "`photo`", "Times as fast")
        ratio = f"{peer_seconds / seconds:.1f}"
        print_row(f"{len(found)} frames", f"{peer_seconds:.2f} s", f"{seconds:.2f} s", ratio)
        answers = (f"{Path(each.path).parent.name} as {each.identity}" for each in matches)
        print(f"\nTracks: {', '.join(answers)}.\n")

        print_header("Frames", "Peak memory")
        there_and_back = frames_of(PROBES[0]) + frames_of(PROBES[0])[::-1]
        for repeats in (2, 20):
            video = write_video(Path(folder) / "long.mp4", there_and_back * repeats, rate=30)
            gigabytes = in_new_process(identify, path, video)[1]
            print_row(len(there_and_back) * repeats, f"{1000 * gigabytes:.0f} MB")


if __name__ == "__main__":
    main()
