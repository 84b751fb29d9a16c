"""The photo preset beside dlib, from file to name. The peer's start-up is never timed."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from hsgcore import Gallery
from hsgcore.sources import read_source
from tests.benchmarks import dlib_peer
from tests.benchmarks.measuring import hsg, in_new_process, print_header, print_row, timed
from tests.conftest import SHARED
from tests.photos import group_photo

CLUB = SHARED / "protocols" / "lfw-club"


def identified(gallery, source):
    return json.loads(hsg("identify", gallery, source, "--json").stdout)


def identify_in_python(gallery, source):
    with Gallery.open(gallery) as opened:
        opened.identify(source)


def rates(answers, truths, members):
    """Percent of members' probes named rightly / of strangers' probes named."""
    pairs = list(zip(answers, truths, strict=True))
    named = np.mean([answer == truth for answer, truth in pairs if truth in members])
    accepted = np.mean([answer is not None for answer, truth in pairs if truth not in members])
    return f"{100 * named:.1f} / {100 * accepted:.1f}"


def print_times(work, peer_seconds, seconds):
    print_row(work, f"{peer_seconds:.2f} s", f"{seconds:.2f} s", f"{peer_seconds / seconds:.1f}")


def club(gallery, probes, members, peer_name, pool):
    paths, truths = [probe.path for probe in probes], [probe.identity for probe in probes]

    def peer_answers():
        answers = [list(map(peer_name, faces)) for faces in pool.map(dlib_peer.encodings, paths, 8)]
        return [names[0] if names else None for names in answers]

    peer_seconds, peer = timed(peer_answers, repeats=3)
    seconds, faces = timed(lambda: identified(gallery, CLUB / "probes.csv"), repeats=3)
    main_faces = {Path(face["path"]).name: face["identity"] for face in reversed(faces)}
    ours = [main_faces.get(Path(path).name) for path in paths]
    print_times(f"lfw-club's {len(paths)} probes", peer_seconds, seconds)
    print_row("named / strangers named", *(rates(a, truths, members) for a in (peer, ours)), "")


def large_photo(gallery, probes, members, peer_name, path):
    portraits = {probe.identity: probe for probe in probes if probe.identity in members}
    photo, _ = group_photo([probe.load() for probe in portraits.values()])
    Image.fromarray(photo).save(path, quality=92)
    peer_seconds, peer = timed(lambda: list(map(peer_name, dlib_peer.encodings(path, 0))), 3)
    seconds, faces = timed(lambda: identified(gallery, path), repeats=3)
    ours = [face["identity"] for face in faces]
    print_times("a 12-megapixel photo, with our start-up", peer_seconds, seconds)
    with Gallery.open(gallery) as opened:
        seconds, _ = timed(lambda: opened.identify(path), repeats=5)
    print_times("the same, in a running program", peer_seconds, seconds)
    print_row(
        f"of its {len(members)} people, named", *(len(members & {*a}) for a in (peer, ours)), ""
    )
    _, gigabytes = in_new_process(identify_in_python, gallery, path)
    print_row("peak memory", "", f"{gigabytes:.2f} GB", "")


def main():
    os.environ.setdefault("HSG_MODELS", str(SHARED / "models"))
    enrolled, probes = (read_source(CLUB / f"{side}.csv").samples for side in ("gallery", "probes"))
    members = {sample.identity for sample in enrolled}
    with tempfile.TemporaryDirectory() as folder, dlib_peer.workers(os.cpu_count()) as pool:
        gallery = Path(folder) / "club.hsg"
        hsg("enroll", gallery, CLUB / "gallery.csv", "--preset", "photo")
        found = pool.map(dlib_peer.encodings, [sample.path for sample in enrolled])
        names = [s.identity for s, faces in zip(enrolled, found, strict=True) if len(faces)]
        vectors = np.array([faces[0] for faces in found if len(faces)])

        def peer_name(encoding):
            return dlib_peer.nearest_name(vectors, names, encoding)

        print_header("Work", "dlib", "`photo`", "Times as fast")
        club(gallery, probes, members, peer_name, pool)
        large_photo(gallery, probes, members, peer_name, Path(folder) / "group.jpg")
        seconds, _ = timed(lambda: identified(gallery, probes[0].path), repeats=5)
        print_row("one small photo", "", f"{seconds:.2f} s", "")


if __name__ == "__main__":
    main()
