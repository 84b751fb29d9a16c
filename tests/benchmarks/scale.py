"""The selector beside exhaustive search and faiss, on up to a million embeddings."""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np

from hsgcore import Engine
from hsgcore.arrays import unit_rows
from hsgcore.features.reading import Reader
from hsgcore.search.labels import numbered
from hsgcore.sources import read_source
from tests.benchmarks.commands import Command
from tests.benchmarks.measuring import first_answers, print_header, print_row, timed
from tests.conftest import SHARED

IMAGES_EACH, PROBES, LONE_PROBES, FEW_VECTORS = 4, 2000, 21, 100
EQUAL_RANK1 = 0.005
ONE_IN_SO_MANY_PEOPLE = 3


class Speed(NamedTuple):
    rank1: float
    batch: float
    alone: float


def real_embeddings():
    """`photo`'s embeddings of some of LFW's people, and their labels."""
    source, engine = read_source(SHARED / "data/lfw"), Engine("photo")
    labels = numbered(sample.identity for sample in source.samples)[0]
    rows = np.flatnonzero(labels % ONE_IN_SO_MANY_PEOPLE == 0)
    source = replace(source, samples=[source.samples[row] for row in rows])
    found = Reader.for_new_gallery(engine.composed, source).read(source.samples)
    return unit_rows(found.features[0]), numbered(f.sample.identity for f in found.faces)[0]


def realistic(vectors, labels, count):
    """Gallery, labels, probes and truth, with these vectors' spread between and within people."""
    counts = np.bincount(labels)
    means = np.stack([vectors[labels == label].mean(axis=0) for label in range(len(counts))])
    offsets = vectors - means[labels]
    within = offsets.T @ offsets / (len(vectors) - len(counts))
    between = np.cov(means.T) - within * np.mean(1 / counts)
    random = np.random.default_rng(0)

    def drawn(covariance, rows):
        values, axes = np.linalg.eigh(covariance)
        root = (axes * np.sqrt(values.clip(0))).T.astype(np.float32)
        return random.standard_normal((rows, len(root)), np.float32) @ root

    centres = means.mean(axis=0) + drawn(between, count // IMAGES_EACH)
    labels, truth = np.arange(count) // IMAGES_EACH, random.integers(len(centres), size=PROBES)
    gallery, probes = (unit_rows(centres[who] + drawn(within, len(who))) for who in (labels, truth))
    return gallery, labels, probes, truth


def isotropic(count, dimensions=256, each=10, noise=1.6):
    """Noisy copies of random centres: every direction matters."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((count // each, dimensions), np.float32)
    labels, truth = np.arange(count) // each, random.integers(len(centres), size=PROBES)
    gallery, probes = (
        unit_rows(centres[who] + noise * random.standard_normal((len(who), dimensions), np.float32))
        for who in (labels, truth)
    )
    return gallery, labels, probes, truth


def measured(method, images, build_seconds, search, probes, truth):
    """Print a row for `search`, a function from probes to labels."""
    search(probes[: len(probes) // 10])  # Imports and compiles.
    batch, answers = timed(partial(search, probes))
    singles = iter(probes[:, None])
    alone = timed(lambda: search(next(singles)), LONE_PROBES)[0]
    speed = Speed((answers == truth).mean(), batch / len(probes), alone)
    times = f"{build_seconds:.1f}", f"{1e3 * speed.batch:.3f}", f"{1e3 * alone:.2f}"
    print_row(method, f"{images:,}", f"{100 * speed.rank1:.1f}", *times)
    return speed


def ours(preset, selector, gallery, labels, probes, truth):
    building, engine = timed(lambda: Engine(preset, selector=selector).fit(gallery, labels))
    method = f"`{preset}`" + (", no selector" if selector else "")
    return measured(method, len(labels), building, partial(first_answers, engine), probes, truth)


def peer(description, widths, gallery, labels, probes, truth):
    """A faiss index's speed for each number of lists searched."""
    index = faiss.index_factory(gallery.shape[1], description)

    def build():
        index.train(gallery[:: max(1, len(gallery) // 50_000)])
        index.add(gallery)

    def search(some):
        return labels[index.search(some, 1)[1][:, 0]]

    building, speeds = timed(build)[0], {}
    for width in widths:
        if width:
            index.nprobe = width
        method = f"faiss `{description}`" + (f", {width} lists" if width else "")
        speeds[width] = measured(method, len(labels), building, search, probes, truth)
    return speeds


def print_speed_header():
    print_header("Method", "Vectors", "Rank-1 %", "Build s", "Batch, ms a probe", "Alone, ms")


def searching(large, small, presets, exhaustive):
    print_speed_header()
    flat = peer("Flat", [None], *large)[None]
    lists = peer("IVF1024,Flat", [32, 64, 128], *large)
    speeds = {
        preset: (ours(preset, None, *large), ours(preset, None, *small)) for preset in presets
    }
    for preset in presets if exhaustive else ():
        ours(preset, "none", *large)
    # The fewest lists that come as near to the flat index as a selector must.
    width = next((w for w in lists if lists[w].rank1 >= flat.rank1 - EQUAL_RANK1), max(lists))
    print(f"\nTimes as fast as faiss, whose IVF searches {width} lists:\n")
    peers = "Flat, alone", "Flat, batch", "IVF, alone", "IVF, batch"
    print_header("Preset", *peers, "Own time alone, over that of a tenth of the gallery")
    for preset, (speed, on_a_tenth) in speeds.items():
        ratios = [
            getattr(other, work) / getattr(speed, work)
            for other in (flat, lists[width])
            for work in ("alone", "batch")
        ]
        print_row(f"`{preset}`", *(f"{r:.1f}" for r in [*ratios, speed.alone / on_a_tenth.alone]))


def commands(large, folder, programs):
    gallery, labels, probes, _ = large
    np.save(folder / "probe.npy", probes[:1])
    print_header("Program", "Vectors", "`enroll` s", "`identify` s", "`identify` GB")
    for count in FEW_VECTORS, len(labels):
        np.savez(folder / "vectors.npz", vectors=gallery[:count], identities=labels[:count])
        for number, (name, hsg) in enumerate(programs.items()):
            file = folder / f"{number}-{count}.hsg"
            enrolling = hsg.run("enroll", file, folder / "vectors.npz")
            found = hsg.median(3, "identify", file, folder / "probe.npy")
            costs = f"{enrolling.seconds:.1f}", f"{found.seconds:.2f}", f"{found.gigabytes:.2f}"
            print_row(name, f"{count:,}", *costs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["engine", "commands", "isotropic"])
    parser.add_argument("--vectors", type=int, default=1_000_000)
    parser.add_argument("--presets", nargs="+", default=["photo", "default", "fast"])
    parser.add_argument("--exhaustive", action="store_true", help="also with no selector")
    parser.add_argument("--baseline", type=Path, help="another version's hsg, for `commands`")
    chosen = parser.parse_args()
    if chosen.part == "isotropic":
        data = isotropic(chosen.vectors)
        print_speed_header()
        peer("Flat", [None], *data)
        for preset in chosen.presets:
            for selector in [None, "none"] if chosen.exhaustive else [None]:
                ours(preset, selector, *data)
        return
    real = real_embeddings()
    large = realistic(*real, chosen.vectors)
    if chosen.part == "commands":
        with tempfile.TemporaryDirectory() as folder:
            commands(large, Path(folder), Command.this_and(chosen.baseline))
    else:
        searching(large, realistic(*real, chosen.vectors // 10), chosen.presets, chosen.exhaustive)


if __name__ == "__main__":
    main()
