"""A gallery's costs and its strangers: `python -m tests.benchmarks.gallery [strangers | scale]`."""

import os
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hsgcore import Engine, Gallery
from hsgcore.features.reading import Reader
from hsgcore.search.acceptance import EnrolledImages, Recognizer
from hsgcore.search.labels import numbered
from hsgcore.sources import read_source
from hsgcore.synthetic import synthetic_faces
from hsgplugins.acceptors._closeness import rows_by_label
from tests.benchmarks.measuring import hsg, in_new_process, print_header, print_row, timed
from tests.conftest import SHARED

_REPEATS, _MOST_PEOPLE = 5, 100
_SIZES = [(1, 1), (1, 5), (2, 1), (2, 5), (3, 5), (10, 1), (10, 5), (25, 5)]


def rates(gallery, probes, **options):
    """The share of strangers' probes that get a name, and of the others' that get the right one."""
    named = {}
    for match in gallery.identify(probes, 1, **options):
        named.setdefault(match.path, match.identity)
    known, strangers, own = set(gallery.identities), [], []
    for sample in probes.samples:
        if sample.identity in known:
            own.append(named.get(sample.path) == sample.identity)
        else:
            strangers.append(named.get(sample.path) is not None)
    return np.mean(strangers or np.nan), np.mean(own)


def extracted(folder, preset=None, most=20):
    """An engine, and the features and labels of a few images of each person who has several."""
    source, engine, random = read_source(folder), Engine(preset), np.random.default_rng(0)
    labels = numbered(sample.identity for sample in source.samples)[0]
    people = sorted(rows_by_label(labels), key=len, reverse=True)[:_MOST_PEOPLE]
    rows = np.concatenate([random.permutation(own)[:most] for own in people])
    source = replace(source, samples=[source.samples[row] for row in rows])
    reader = Reader.for_new_gallery(engine.composed, source)
    found = reader.read(source.samples)
    labels = numbered(face.sample.identity for face in found.faces)[0]
    return engine, reader.pipeline, found.features, labels


def small_gallery_rates(engine, pipeline, features, labels, people, images, trials):
    """`rates` at 1%, averaged over galleries of people drawn at random."""
    random, rows_of, found = np.random.default_rng([people, images]), rows_by_label(labels), []
    eligible = [label for label, own in enumerate(rows_of) if len(own) > images]
    for _ in range(trials):
        chosen = random.permutation(eligible)[:people]
        own = [random.permutation(rows_of[label]) for label in chosen]
        enrolled = np.concatenate([rows[:images] for rows in own])
        known = random.permutation(np.concatenate([rows[images:] for rows in own]))[:100]
        others = random.permutation(np.flatnonzero(~np.isin(labels, chosen)))[:200]
        held, asked = _rows(features, enrolled), _rows(features, np.append(known, others))
        names = labels[enrolled].tolist()
        index = engine.build_index(pipeline, held, names)
        gallery = EnrolledImages(index, partial(_rows, held), engine.build_index)
        results, scores = Recognizer.calibrated(gallery).identify(asked, 1)
        named = scores[:, 0] >= 0.99
        right = chosen[results.answers.labels[: len(known), 0]] == labels[known]
        found.append([named[len(known) :].mean(), (named[: len(known)] & right).mean()])
    return np.mean(found, axis=0)


def _rows(features, rows):
    return tuple(array[rows] for array in features)


def costs(folder):
    """Whole processes, on pie-half."""
    protocol, path = SHARED / "protocols" / "pie-half", folder / "pie.hsg"
    probe = read_source(protocol / "probes.csv").samples[0]
    hsg("enroll", folder / "warm.hsg", protocol / "gallery.csv")
    full = timed(lambda: hsg("enroll", path, protocol / "gallery.csv"))[0]

    def on_a_copy(command, *arguments):
        copy = shutil.copy(path, folder / "copy.hsg")
        with open(copy, "rb+") as file:  # Or the command would pay for flushing the copy.
            os.fsync(file)
        return timed(lambda: hsg(command, copy, *arguments))[0]

    print_header("On pie-half", "Seconds", "Of a full enrollment", "Target")
    print_row("`hsg enroll`, 5,777 images", f"{full:.2f}", 1, "")
    for label, command, target in [
        ("`hsg enroll`, one more", ("enroll", probe.file, "--identity", probe.identity), "0.1"),
        ("`hsg remove`, one person", ("remove", probe.identity), "0.1"),
        ("`hsg identify`, one image", ("identify", probe.file), "1.5 s"),
    ]:
        seconds = np.median([on_a_copy(*command) for _ in range(_REPEATS)])
        print_row(label, f"{seconds:.2f}", f"{seconds / full:.3f}", f"under {target}")
    protocol = SHARED / "protocols" / "pie-open"
    with Gallery(folder / "open.hsg") as gallery:
        gallery.enroll(protocol / "gallery.csv")
        named, right = rates(gallery, read_source(protocol / "probes.csv"))
    print(f"\npie-open: {named:.1%} of strangers' probes named; {right:.1%} of the others' right.")


def strangers(folder):
    sets = [extracted(SHARED / "data" / name) for name in ("orl", "yaleb", "pie", "lfw")]
    sets.append(extracted(SHARED / "data" / "orl", "paper"))
    print_header("People", "Images each", "ORL", "Yale B", "PIE", "LFW", "ORL, `paper`")
    for people, images in _SIZES:
        trials = 16 if people < 10 else 4
        found = [small_gallery_rates(*each, people, images, trials) for each in sets]
        print_row(people, images, *(f"{100 * a:.1f} / {100 * b:.0f}" for a, b in found))


def _enroll_file(path, source):
    with Gallery(path) as gallery:
        return timed(lambda: gallery.enroll(source))[0]


def scale(folder):
    images, identities = synthetic_faces(5000, 20, 32)
    print_header("Synthetic images", "Seconds", "Peak GB", "File GB", "Peak / (2 x file + 1 GB)")
    for count in (25_000, 100_000):
        source, path = folder / "faces.npz", folder / f"{count}.hsg"
        np.savez(source, images=images[:count], identities=identities[:count])
        seconds, peak = in_new_process(_enroll_file, path, source)
        size = path.stat().st_size / 1e9
        share = peak / (2 * size + 1)
        print_row(f"{count:,}", f"{seconds:.0f}", f"{peak:.2f}", f"{size:.2f}", f"{share:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, strangers, scale)}
    for wanted in sys.argv[1:] or ["costs"]:
        with TemporaryDirectory() as scratch:
            parts[wanted](Path(scratch))
