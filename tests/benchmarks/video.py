"""The photo preset on video, beside dlib on every frame. Neither side's start-up is timed."""

import os
import tempfile
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from hsgcore import Gallery
from hsgcore.sources import read_source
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


def swaying(photo, rng, count=16):
    """Frames in which a photo drifts, turns and zooms, with fresh noise in each."""
    for phase in rng.uniform(0, 6) + np.arange(count) / 5:
        motion = cv2.getRotationMatrix2D((125, 125), 8 * np.sin(phase), 1 + 0.1 * np.cos(phase))
        moved = cv2.warpAffine(photo, motion, (250, 250), borderMode=cv2.BORDER_REPLICATE)
        yield (moved + rng.normal(0, 3, moved.shape)).clip(0, 255).astype(np.uint8)


def strangers(folder, count=150, rate=0.05):
    """Each stranger's photo becomes a shot of 0.8 s, and the next is cut in at the same place."""
    club, rng = SHARED / "protocols" / "lfw-club", np.random.default_rng(0)
    with Gallery.open(folder / "club.hsg", create=True, preset="photo") as gallery:
        gallery.enroll(club / "gallery.csv")
        probes = {each.identity: each for each in read_source(club / "probes.csv").samples}
        photos = [each.load() for name, each in probes.items() if name not in gallery][:count]
        frames = [frame for photo in photos for frame in swaying(photo, rng)]
        tracks = gallery.identify(write_video(folder / "shots.avi", frames), false_accept_rate=rate)
        faces = gallery.identify(photos, false_accept_rate=rate)
    crossing = sum(round(20 * each.start) // 16 != round(20 * each.end) // 16 for each in tracks)
    print_header(f"{count} strangers", "Answers", f"Named at a rate of {rate:.0%}", "Across a cut")
    print_row("Photos", len(faces), sum(map(bool, faces)), "-")
    print_row("Tracks", len(tracks), sum(map(bool, tracks)), crossing)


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
        print()
        strangers(Path(folder))


if __name__ == "__main__":
    main()
